"""Settings for every test, and for the kernels that nbval starts."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

# A false claim then fails. A live explorer raises its errors, and moves each control to both ends.
os.environ["GMICL_STRICT"] = "1"
os.environ["GMICL_PROGRESS"] = "0"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def examples_run_as_pasted(request: pytest.FixtureRequest) -> None:
    """Take from a docstring's example the names of its own module, which a reader lacks."""
    if isinstance(request.node, pytest.DoctestItem):
        request.node.dtest.globs.clear()
        request.node.dtest.globs["__name__"] = "__main__"


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if len({item.path for item in items if item.path.suffix == ".ipynb"}) > 2:
        from gmicl_kernels import fork_kernels

        fork_kernels()


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Gather what was skipped, for the last line of make test."""
    if log := os.environ.get("GMICL_SKIPPED"):
        with Path(log).open("a", encoding="utf-8") as file:
            for report in terminalreporter.stats.get("skipped", ()):
                print(report.longrepr[2].removeprefix("Skipped: "), file=file)
