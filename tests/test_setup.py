"""The Pythons and the versions that the project installs with."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from install import NEWEST, OLDEST, lock_refusal, refusal

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LOCK = (ROOT / "constraints.txt").read_text("utf-8")


def test_a_python_that_cannot_work_gets_one_line():
    assert PROJECT["requires-python"] == f">=3.{OLDEST},<3.{NEWEST + 1}"
    refused = [minor for minor in range(9, 17) if refusal((3, minor), "Linux", "x86_64")]
    assert refused == [9, 10, 15, 16]
    assert "3.11 to 3.12 here, and this is 3.13" in refusal((3, 13), "Darwin", "x86_64")


@pytest.mark.parametrize(
    ("system", "machine", "release", "said"),
    [
        ("Linux", "aarch64", "2.28", "^$"),
        ("Linux", "x86_64", "2.5", "glibc 2.28 or later.*pip install"),
        ("Linux", "x86_64", "", "glibc 2.28 or later"),
        ("Linux", "riscv64", "2.39", "Linux on riscv64"),
        ("Darwin", "arm64", "13.6.1", "^$"),
        ("Darwin", "arm64", "11.7", "macOS 12.0 or later"),
        ("Windows", "win-amd64", "", "^$"),
        ("Windows", "win-arm64", "", "use the x64 Python"),
    ],
)
def test_a_system_without_wheels_is_told_what_to_do(system, machine, release, said):
    assert re.search(said, lock_refusal(system, machine, release))


def test_the_lock_pins_everything_that_is_asked_for_and_names_no_index():
    pins = [Requirement(line) for line in LOCK.splitlines() if not line.startswith("#")]
    extras = [text for group in PROJECT["optional-dependencies"].values() for text in group]
    tools = re.findall(r"^[\w-]+$", (ROOT / "requirements.txt").read_text("utf-8"), re.M)
    for wanted in map(Requirement, [*PROJECT["dependencies"], *extras, *tools]):
        locked = [str(pin.specifier) for pin in pins if pin.name == canonicalize_name(wanted.name)]
        assert locked, wanted
        assert all(each.removeprefix("==") in wanted.specifier for each in locked), wanted
    assert "://" not in LOCK


@pytest.mark.parametrize(("name", "version"), [("ipython", "7.34.0"), ("ipywidgets", "7.7.1")])
def test_colab_keeps_its_versions(name, version):
    (wanted,) = (each for each in map(Requirement, PROJECT["dependencies"]) if each.name == name)
    assert version in wanted.specifier
