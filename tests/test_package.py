import ast
import graphlib
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import gmicl
from gmicl._util import files, progress, streams


def test_training_one_layer_loads_no_compiler_and_no_plotting_or_book_library():
    code = """import sys, gmicl
for options in ({}, {"optimizer": "gd", "lr": 0.1}):
    gmicl.train(gmicl.SparseTransformer(2, 2), gmicl.TaskPrior([1, 4], 2), 10, 3, **options)
print(*sorted(sys.modules))"""
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "torch" in loaded.stdout.split()
    later = {f"gmicl.{name}" for name in ("baselines", "claims", "experiments", "theory")}
    libraries = {"matplotlib", "ipywidgets", "sphinx", "transformers", "torch._dynamo"}
    assert not (libraries | later) & set(loaded.stdout.split())


PACKAGE = Path(gmicl.__file__).parent
LAYERS = [
    "_util",
    "covariance estimate tasks",
    "attention baselines language models theory",
    "classifier scoring training",
    "claims experiments",
    "plots widgets",
    "cli",
    "__init__ __main__",
]


def imports():
    """Each pair of a part of the package and another that it imports, wherever in a file."""
    parts = {path.stem for path in PACKAGE.iterdir()}
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                for top, other, *_ in ([*start, *each.name.split("."), ""] for each in node.names):
                    if top == "gmicl" and other in parts - {part}:
                        yield part, other


def test_each_part_imports_only_from_its_own_layer_and_those_before():
    depth = {name: at for at, names in enumerate(LAYERS) for name in names.split()}
    upward = {(part, other) for part, other in imports() if depth[other] > depth[part]}
    assert upward == {("scoring", "plots")}  # Table.plot, when it is called


def test_no_parts_import_each_other():
    order = graphlib.TopologicalSorter()
    for part, other in set(imports()) - {("scoring", "plots")}:
        order.add(part, other)
    assert set(order.static_order()) == set(" ".join(LAYERS).split())


def test_training_scoring_and_saving_name_no_model():
    for path in [
        *PACKAGE.glob("training/*.py"),
        PACKAGE / "scoring/evaluation.py",
        PACKAGE / "models/checkpoints.py",
    ]:
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        assert not [n.id for n in nodes if isinstance(n, ast.Name) and "Transformer" in n.id]


def test_global_generators_are_left_alone():
    def states():
        return torch.get_rng_state().tolist(), str(np.random.get_state()), random.getstate()  # noqa: NPY002

    before = states()
    prior = gmicl.TaskPrior(gmicl.covariance.rotated([1, 2]), 3)
    model = gmicl.SparseTransformer(2, 3)
    gmicl.train(model, prior, 10, steps=2)
    gmicl.evaluate(model, prior, 10, count=10)
    gmicl.minimizer(prior, 10)
    gmicl.sample_labels([0.5, 0.5])
    assert states() == before


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "Λ.txt"
    files.write_atomically(path, "Λ")

    def full_disk(_):
        raise OSError("full")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="full"):
        files.write_atomically(path, "new")
    assert [each.read_text("utf-8") for each in tmp_path.iterdir()] == ["Λ"]


@pytest.mark.parametrize(
    ("setting", "delay", "shown"), [("1", 0, True), ("1", 60, False), ("0", 0, False)]
)
def test_progress_shows_only_for_slow_work(monkeypatch, capsys, setting, delay, shown):
    monkeypatch.setenv("GMICL_PROGRESS", setting)
    monkeypatch.setattr(progress, "DELAY", delay)
    gmicl.train(gmicl.SparseTransformer(1, 2), gmicl.TaskPrior([1], 2), 5, steps=3)
    assert ("train" in capsys.readouterr().err) == shown
    gmicl.theory.Risk.sample(gmicl.TaskPrior([1], 2), 5, count=4).hessian([[1]])
    assert bool(re.search("Hessian.*/4 ", capsys.readouterr().err)) == shown


@pytest.mark.skipif(os.name == "nt", reason="links and modes differ on Windows")
def test_saving_goes_through_a_link_and_keeps_the_mode(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    files.write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_seeding_mps_passes_no_device_as_torch_before_2_4_needs(monkeypatch):
    states = ["before"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", states.append)
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with streams.seeded_torch(0, "test", torch.device("mps")):
        assert states[-1] == streams.subseed(0, "test")
    assert states[-1] == "before"
