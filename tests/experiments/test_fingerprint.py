"""What makes a sweep's function count as changed."""

import pickle
import subprocess
import sys

import pytest

from gmicl.experiments._functions import fingerprint, packed

CELL = """
import dataclasses, functools, torch, gmicl
prior = gmicl.TaskPrior([1, 4], 2)
layer = gmicl.SoftmaxTransformer(2, 2, width=4, seed=0)
unused = 1
column = torch.ones(4, 3)[:, 0]
@dataclasses.dataclass
class Mine:
    size: int = 2
    @functools.cached_property
    def half(self):
        return self.size / 2
@functools.cache
def helper(n, power=3):
    return helper(n - 1) if n else power
def scaled(by):
    return lambda v: by * v
twice, mine = scaled(5), Mine()
def run(N):
    found = [twice(helper(n)) for n in range(N) if "a" in {"a", "b", "c"}]
    return {"sum": sum(found) + mine.half + prior.dim + layer.dim + len(column)}
"""


def of(source, **options):
    names = {"__name__": "__main__"}
    exec(source, names)
    return fingerprint(names["run"], **options)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[1, 4]", "[1, 5]"),
        ("seed=0", "seed=1"),
        ("size / 2", "size / 3"),
        ("int = 2", "int = 4"),
        ("power=3", "power=4"),
        ("scaled(5)", "scaled(6)"),
        ("by * v", "by + v"),
        ("sum(found)", "max(found)"),
    ],
)
def test_a_change_to_anything_that_it_uses_counts(old, new):
    assert of(CELL.replace(old, new)) != of(CELL)


PAIRS = "a, b = lambda n: n, lambda n: 9 * n; w, v = torch.ones(2), np.ones(2)"
LAYERS = "torch.nn.Sequential(collections.OrderedDict({}))"


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("[a, b, {}]", "a", "b"),
        ("[w, {}]", "w", "w.clone()"),
        ("[v, {}]", "v", "v.copy()"),
        ("dict({})", "x=1, y=2", "y=2, x=1"),
        (LAYERS, "f=torch.nn.ReLU(), g=torch.nn.Tanh()", "g=torch.nn.Tanh(), f=torch.nn.ReLU()"),
        ("set({})", "[0, 8]", "[8, 0]"),
        ("{}([1])", "set", "frozenset"),
        ("w.requires_grad_({})", "True", "False"),
        ("{}(w, requires_grad=False)", "torch.nn.Parameter", "torch.asarray"),
        ("torch.ones(2, 2){}", "", ".T"),
        ("(w * {}).to_sparse()", "1", "2"),
        ("setattr(w, 'scale', {}) or w", "1", "2"),
        ("np.ma.array(v, 'uint8', mask={})", "[0, 1]", "[1, 0]"),
        ("lambda {}: n", "n", "*n"),
        ("lambda n, {}m: n", "", "*, "),
        ("setattr(a, '__name__', {}) or a", "'f'", "'g'"),
        ("type({}, (), dict())", "'A'", "'B'"),
        ("type('C', (), dict(f={}(a)))", "staticmethod", "classmethod"),
        ("type('C', (), dict(f=property(a, {})))", "a", "b"),
        ("type('C', (), dict(__call__=staticmethod({})))", "a", "b"),
        ("type('C', (), dict(__version__={}))", "1", "2"),
        ("dataclasses.make_dataclass('C', [('n', int, {})])", "1", "2"),
        ("torch.vmap(torch.nn.functional.relu, in_dims={})", "0", "1"),
        ("torch.no_grad()({})", "a", "b"),
    ],
)
def test_nothing_that_can_change_an_answer_is_dropped_or_put_in_order(form, one, other):
    start = f"import collections, dataclasses, numpy as np, torch\n{PAIRS}\ndef run(): return it\n"
    first, again, second = (of(f"{start}it = {form.format(each)}") for each in (one, one, other))
    assert first == again != second


def test_the_reach_of_a_try_counts():
    source = "def run():\n try:\n  f()\n{} except E:\n  return\n{}"
    assert of(source.format("  g()\n", "")) != of(source.format("", " else:\n  g()"))


@pytest.mark.parametrize(
    "made", ["np.random.default_rng(0)", "np.random.normal", "random.Random()", "torch.Generator()"]
)
def test_a_generator_from_outside_gets_a_warning(made):
    names = {"__name__": "__main__"}
    exec(f"import random, numpy as np, torch\nrng = {made}\ndef run(): return rng", names)
    with pytest.warns(UserWarning, match="make the generator inside run"):
        packed(names["run"])


def test_a_notebooks_function_can_be_sent_to_a_new_process():
    names = {"__name__": "__main__"}
    exec(CELL, names)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(2))"
    found = subprocess.check_output([sys.executable, "-c", code], input=packed(names["run"]))
    assert found.decode().strip() == str(names["run"](2))


def test_comments_other_names_and_a_new_process_do_not(monkeypatch):
    assert of(CELL.replace("unused = 1", "\n# a note\nunused = dim = 2")) == of(CELL)
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    code = f"{CELL}\nfrom {fingerprint.__module__} import fingerprint\nprint(fingerprint(run))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == of(CELL)


@pytest.mark.parametrize(
    "source",
    [
        "import my_helper\ndef run(): return my_helper.f()",
        "import my_package.inner\ndef run(): return my_package.inner.f()",
        "from my_helper import f\ndef run(): return f()",
        "def run():\n    import my_helper\n    return my_helper.f()",
        "def run():\n    import my_folder.inner\n    return my_folder.inner.f()",
        "from my_package.lazy import run",
    ],
)
def test_a_users_modules_count_and_go_to_the_worker_as_they_are_in_memory(
    source, tmp_path, monkeypatch
):
    (tmp_path / "my_package").mkdir()
    (tmp_path / "my_package/__init__.py").touch()
    (tmp_path / "my_package/lazy.py").write_text("def run():\n from .inner import f\n return f()")
    (tmp_path / "my_folder").mkdir()
    for name in ("my_helper.py", "my_folder/inner.py"):
        (tmp_path / name).write_text("from my_package.inner import f")
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for answer in (1, 200):
        (tmp_path / "my_package/inner.py").write_text(f"def f(): return {answer}")
        found.append(of(source))
        names = {"__name__": "__main__"}
        exec(source, names)
        copy = packed(names["run"])
        for name in ("my_helper", "my_package", "my_package.inner", "my_package.lazy"):
            sys.modules.pop(name, None)
    assert found[0] != found[1]
    if not source.startswith("def") and "lazy" not in source:
        (tmp_path / "my_package/inner.py").write_text("def f(): return 30000")
        assert pickle.loads(copy)() == 200
