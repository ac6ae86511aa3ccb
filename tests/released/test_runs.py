"""Runs that the second release stopped, in v2, must go on in every later one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from released import calls

import gmicl
from gmicl.experiments.results import from_text

V2 = Path(__file__).with_name("v2")
EXPECTED = json.loads((V2 / "expected.json").read_text("utf-8"))


def resumed(file, name, folder, **changes):
    build, options = calls.RUNS[name]
    model, steps, path = build(), [], shutil.copy(V2 / f"{file}.safetensors", folder)
    options = options | {"steps": calls.STEPS, "callback": steps.append} | changes
    return model, gmicl.train(model, checkpoint=path, **options), steps


@pytest.mark.parametrize("name", calls.RUNS)
def test_a_stopped_run_goes_on_from_where_it_was(name, tmp_path):
    model, history, steps = resumed(name, name, tmp_path)
    expected = EXPECTED["runs"][name]
    assert steps == list(range(calls.STOP + 1, calls.STEPS + 1))
    assert history.loss[: calls.STOP].tolist() == expected["loss"][: calls.STOP]
    assert [entry["steps"] for entry in model.training_record] == [calls.STEPS]
    # Fresh tasks may be drawn in another way, but fixed prompts leave no freedom.
    for key, weight in expected.get("weights", {}).items():
        np.testing.assert_allclose(model.state_dict()[key], weight, atol=1e-4)


def test_a_finished_run_is_only_loaded(tmp_path):
    model, history, steps = resumed("finished", "full", tmp_path)
    assert not steps
    assert history.loss.tolist() == EXPECTED["runs"]["full"]["loss"]
    assert model.value.equal(gmicl.load(V2 / "finished.safetensors").value)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("sparse", {"seed": 1}, "seed = 0, not 1"),
        ("full", {"source": gmicl.TaskPrior([1, 5], 3)}, "source = "),
        ("full", {"lr": 0.5}, "lr = "),
        ("fixed", {"source": calls.PRIOR.draw(24, 6, 2, seed=1)}, "other data"),
    ],
)
def test_another_run_is_still_refused(name, changes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        resumed(name, name, tmp_path, **changes)


def test_a_wishart_prior_draws_what_it_did():
    found = gmicl.WishartPrior([1, 4], 3, 6, concentration=2.0).draw(1, 2, seed=5)
    np.testing.assert_allclose(found.x, EXPECTED["draws"]["wishart"], atol=1e-12)


def never(M, shrink, seed):
    raise AssertionError("every point is in the folder")


def test_a_sweeps_folder_opens_whole_and_its_points_count(tmp_path):
    folder = shutil.copytree(V2 / "sweep", tmp_path / "sweep")
    stored = from_text((folder / "results.csv").read_text("utf-8"))
    version = json.loads((folder / "manifest.json").read_text("utf-8"))["function"]
    found = gmicl.sweep(never, calls.GRID, folder, jobs=1, version=version)
    assert len(found.rows) == len(stored.rows) == 8 * 5
    where = {"M": 20, "shrink": 0.5, "seed": 1}
    for results in (found, stored):
        error = results.estimate("error", **where).value
        assert error == pytest.approx(calls.scores(**where).error.value)
