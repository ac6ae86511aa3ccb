"""The reproduce command. test_sweep.py has the kills and the faults of clusters."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from distributed import LocalCluster

from gmicl import cli
from gmicl.experiments import Results
from gmicl.experiments.catalogue import EXPERIMENTS, experiment_key, trainings
from gmicl.experiments.store import key_of


def reproduce(folder, *arguments):
    command = [sys.executable, "-m", "gmicl", "reproduce", "--quick", "--out", folder, *arguments]
    shown = os.environ | {"GMICL_PROGRESS": "1"}
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=shown)


def in_this_process(folder, *arguments):
    return cli.main(["reproduce", "--quick", "--out", str(folder), *arguments])


def keys(name, quick):
    runs = EXPERIMENTS[name](quick)
    return {key_of(run.settings) for run in [*trainings(runs), *runs]}


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    result = reproduce(folder, "--jobs", "2")
    assert result.returncode == 0, result.stderr
    assert "training" in result.stderr  # the progress bar
    return folder


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiment_writes_its_table_figure_and_manifest(everything, name, capsys):
    if name == "language":  # it downloads a model, so it runs only when it is named
        assert not list(everything.glob("language-*"))
        status, said = in_this_process(everything, name, "--jobs", "1"), capsys.readouterr().err
        if "cannot reach the Hugging Face hub" in said:
            pytest.skip("the tests of GPT-2 (add them with: a connection to the Hugging Face hub)")
        assert status == 0, said
    folder = everything / f"{name}-quick-{experiment_key(name, True)}"
    assert Results.read(folder).rows
    assert (folder / "figure.pdf").read_bytes().startswith(b"%PDF")
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
    assert manifest["version"] == 1
    assert set(manifest["runs"]) == keys(name, quick=True)
    assert keys(name, quick=False).isdisjoint(manifest["runs"])  # or a full run would reuse them
    assert all({"settings", "versions", "seconds"} <= set(run) for run in manifest["runs"].values())


def test_a_damaged_or_newer_report_is_named_and_kept(tmp_path, capsys):
    path = tmp_path / f"runs/{min(keys('curves', quick=True))}.json"
    path.parent.mkdir()
    for content, cause in (('{"vers', "is damaged"), ('{"version": 2}', "has format version 2")):
        path.write_text(content)
        assert (in_this_process(tmp_path, "curves"), path.read_text()) == (2, content)
        assert f"{path.name} {cause}" in capsys.readouterr().err


def test_one_dask_worker_resumes_to_the_results_of_two_local_jobs(everything, tmp_path):
    """The folder is as a kill might leave it: two seeds done, and a model without its report."""
    (tmp_path / "runs").mkdir()
    for run in trainings(EXPERIMENTS["rules"](True)):
        for ending in ("safetensors", "json") if run.seed else ("safetensors",):
            shutil.copy(everything / f"runs/{key_of(run.settings)}.{ending}", tmp_path / "runs")
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.json")}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        assert in_this_process(tmp_path, "curves", "rules", "--scheduler", address) == 0
        assert cluster.scheduler.n_tasks >= 5 + 3
    assert len(kept) == 4
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    for name in ("curves", "rules"):
        table = f"{name}-quick-{experiment_key(name, True)}/results.csv"
        assert (tmp_path / table).read_bytes() == (everything / table).read_bytes()
