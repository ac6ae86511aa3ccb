"""What every function that takes a path does with it."""

import pytest

import gmicl
from gmicl.cli import main


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    prior, model = gmicl.TaskPrior([1, 4], 2), gmicl.SparseTransformer(2, 2)
    gmicl.train(model, prior, 5, 2, checkpoint="~/run")
    with pytest.raises(ValueError, match="length"):
        gmicl.train(model, prior, 6, 2, checkpoint="~/run")
    gmicl.save(gmicl.load("~/run"), "~draft")
    gmicl.compare({"model": model}, prior, [5], 20).to_csv("~/table.csv")
    assert main(["init", "~/book"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"run", "~draft", "table.csv", "book"}
