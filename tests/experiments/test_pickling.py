"""The copy of a sweep's function that each point gets."""

import random
import sys

import numpy as np
import pytest
import torch
from scipy import stats

from gmicl.experiments._pickling import packed, unpacked


def defined(source):
    names = {"__name__": "__main__"}
    exec(f"import random, numpy as np, torch\nfrom scipy import stats\n{source}", names)
    return names["run"]


def global_states():
    return np.random.get_state(), random.getstate(), torch.get_rng_state()  # noqa: NPY002


@pytest.fixture(autouse=True)
def global_generators_are_put_back():
    of_numpy, of_python, of_torch = global_states()
    yield
    np.random.set_state(of_numpy)  # noqa: NPY002
    random.setstate(of_python)
    torch.set_rng_state(of_torch)


@pytest.mark.parametrize(
    ("made", "drawn"),
    [
        ("rng = np.random.default_rng(SEED)", "rng.normal()"),
        ("rng = np.random.Philox(SEED)", "np.random.Generator(rng).normal()"),
        ("rng = np.random.default_rng(SEED)", "rng.spawn(1)[0].normal()"),
        ("rng = np.random.SeedSequence(SEED)", "np.random.default_rng(*rng.spawn(1)).normal()"),
        ("rng = np.random.RandomState(SEED); rng.normal()", "rng.normal()"),  # it keeps a spare
        ("rng = random.Random(SEED); rng.gauss()", "rng.gauss()"),
        ("rng = torch.Generator().manual_seed(SEED)", "torch.randn((), generator=rng).item()"),
        ("np.random.seed(SEED); normal = np.random.normal", "normal()"),
        ("np.random.seed(SEED); law = stats.norm()", "law.rvs()"),
        ("np.random.seed(SEED)", "np.random.normal()"),
        ("random.seed(SEED)", "random.gauss()"),
        ("torch.manual_seed(SEED)", "torch.randn(()).item()"),
    ],
)
def test_each_point_draws_its_own_numbers_and_the_same_ones_again(made, drawn):
    def draws(seed, points):
        content = packed(defined(f"SEED = {seed}\n{made}\ndef run(): return {drawn}"))
        return [unpacked(content, {"N": N})() for N in points]

    found = draws(0, range(30))
    assert len(set(found)) == 30
    assert stats.kstest(found, "norm").pvalue > 1e-4
    assert draws(0, [7, 3]) == [found[7], found[3]]
    assert draws(1, [7]) != [found[7]]


def test_a_generator_that_run_seeds_draws_as_it_would_at_home():
    run = defined(
        "rng = torch.Generator()\n"
        "def run(): return torch.rand(1, generator=rng.manual_seed(5)).item()"
    )
    assert unpacked(packed(run), {"N": 1})() == run()


def test_packing_leaves_the_callers_generators_alone():
    rng, before = np.random.default_rng(0), str(global_states())
    content = packed(lambda: rng.random())
    assert str(global_states()) == before
    unpacked(content, {})()
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.parametrize(
    "source",
    [
        "import my_helper\ndef run(): return my_helper.f()",
        "import my_package.inner\ndef run(): return my_package.inner.f()",
        "import my_folder.inner\ndef run(): return my_folder.inner.f()",
        "from my_helper import f\ndef run(): return f()",
    ],
)
def test_a_users_modules_go_as_they_are_in_memory(source, tmp_path, monkeypatch):
    for folder in ("my_package", "my_folder"):
        (tmp_path / folder).mkdir()
    (tmp_path / "my_package/__init__.py").touch()
    (tmp_path / "my_package/inner.py").write_text("def f(): return 1")
    for name in ("my_helper.py", "my_folder/inner.py"):
        (tmp_path / name).write_text("from my_package.inner import f")
    monkeypatch.syspath_prepend(tmp_path)
    content = packed(defined(source))
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]
    (tmp_path / "my_package/inner.py").write_text("def f(): return 30000")
    assert unpacked(content, {})() == 1
