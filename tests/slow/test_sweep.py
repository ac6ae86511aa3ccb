"""gmicl.sweep, with real worker processes."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import nullcontext

import dask
import numpy as np
import psutil
import pytest
import torch
from distributed import LocalCluster

import gmicl
from gmicl.experiments import Results, _workers, sweeping
from gmicl.experiments._functions import fingerprint

pytestmark = pytest.mark.xdist_group("sweep")  # its tests share their processes

SCRIPT = """
import pathlib, time, gmicl
def run(N):
    while N > 2 and not pathlib.Path("go").exists():
        time.sleep(0.05)
    with open("calls", "a") as file:
        file.write(str(N))
    return {"square": N * N}
print(gmicl.sweep(run, {"N": [1, 2, 3, 4]}, "out", jobs=1).curve("square", "N")[0])
"""


@pytest.fixture(scope="module")
def pool():
    with _workers.workers(2, None) as processes:
        yield processes


@pytest.fixture
def warm(pool, monkeypatch):
    """Sweeps share their processes, each of which takes seconds to import torch."""
    monkeypatch.setattr(sweeping, "workers", lambda jobs, scheduler: nullcontext(pool))


def cluster_of(workers, **options):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    return LocalCluster(n_workers=workers, **local, **{"threads_per_worker": 1} | options)


def value(*arguments, **options):
    return gmicl.sweep(*arguments, **options).rows[0]["value"]


def notebook_function(source, **names):
    names["__name__"] = "__main__"
    exec(source, names)
    return names["run"]


def test_scores_become_rows_and_a_grown_grid_runs_only_its_new_points(warm, tmp_path, capsys):
    prior, out = gmicl.TaskPrior([1, 4], 2), tmp_path / "out"

    def run(M, seed):
        (tmp_path / f"{M}-{seed}.ran").touch(exist_ok=False)
        return gmicl.evaluate(gmicl.LDA(2), prior, M, 300, seed=seed)

    gmicl.sweep(run, {"M": np.array([10, 30]), "seed": 0}, out, jobs=2)
    assert not capsys.readouterr().err
    results = gmicl.sweep(run, {"seed": range(2), "M": [10, 30, 10]}, out, jobs=2)
    assert len(list(tmp_path.glob("*.ran"))) == 4
    assert re.search(r"reusing 2 of 4 .* from 2\d+-.* pass rerun=True", capsys.readouterr().err)
    direct = gmicl.evaluate(gmicl.LDA(2), prior, 30, 300, seed=1).error
    found = results.estimate("error", M=30, seed=1)
    assert (found.value, found.stderr) == pytest.approx((direct.value, direct.stderr))
    assert Results.read(out / "results.csv").rows == results.rows
    assert len(results.rows) == 4 * 5


def test_a_changed_function_starts_afresh_and_the_old_results_remain(warm, tmp_path):
    source, grid = "def run(N): return {'it': N * factor}", {"N": [2]}
    assert gmicl.sweep(notebook_function(source, factor=3), grid, tmp_path).rows[0]["value"] == 6
    changed = notebook_function(source, factor=5)
    with pytest.warns(UserWarning, match="has changed since") as caught:
        assert gmicl.sweep(changed, grid, tmp_path).rows[0]["value"] == 10
    old = str(caught[0].message).split("'")[1]
    with pytest.warns(UserWarning, match="has changed since"):
        assert gmicl.sweep(changed, grid, tmp_path, version=old).rows[0]["value"] == 6


def test_rerun_reads_an_edited_file_and_keeps_the_old_results(warm, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (data := tmp_path / "data").write_text("1")
    call = (lambda N: {"it": int(data.read_text())}), {"N": [1]}, "~/runs"
    assert value(*call, rerun=True) == 1
    data.write_text("2")
    assert [value(*call), value(*call, rerun=True), value(*call)] == [1, 2, 2]
    (earlier,) = (tmp_path / "runs/earlier").iterdir()
    assert Results.read(earlier).rows[0]["value"] == value(*call[:2], earlier) == 1
    assert Results.read("~/runs").rows[0]["value"] == 2


def test_a_folder_with_a_rough_fingerprint_resumes_and_then_notices_details(warm, tmp_path, capsys):
    source = "a, b = lambda n: n, lambda n: 9 * n\nR = [a, b, {}]\nrun = lambda N: dict(it=R[2](N))"
    old, new = (notebook_function(source.format(last)) for last in "ab")
    rough, grid = fingerprint((old, "torch.float32"), rough=True), {"N": [1]}
    gmicl.sweep(old, grid, tmp_path, version=rough)
    (tmp_path / "manifest.json").write_text(json.dumps({"version": 1, "function": rough}))
    assert value(old, grid, tmp_path) == value(old, grid, tmp_path) == 1
    assert capsys.readouterr().err.count("reusing 1 of 1") == 2
    with pytest.warns(UserWarning, match="has changed since"):
        assert value(new, grid, tmp_path) == 9


def test_a_generator_is_blamed_on_the_line_that_sweeps(warm, tmp_path):
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="random generator") as caught:
        gmicl.sweep(lambda seed: {"it": rng.random()}, {"seed": 0}, tmp_path, version="1")
    assert caught[0].filename == __file__


TROUBLED = """
def run(N):
    if N == 2:
        with open(deaths, "a") as file:
            file.write("+")
        os._exit(1)
    if N == 5:
        N = int(sum(torch.utils.data.DataLoader([2, 3], num_workers=1)))
    return [N] if N == 3 else {"pid": os.getpid(), "inverse": 1 / N}
"""


def troubled(folder, **where):
    """Sweep points that raise, die, return nonsense, and start a process."""
    run = notebook_function(TROUBLED, os=os, torch=torch, deaths=folder / "deaths")
    with pytest.raises(RuntimeError, match="N=0: ZeroDivisionError") as caught:
        gmicl.sweep(run, {"N": [0, 1, 2, 3, 4, 5]}, folder, **where)
    assert "N=3: TypeError: run must" in str(caught.value)
    assert (folder / "deaths").read_text() == "+"
    lengths, processes = Results.read(folder).curve("pid", "N")
    assert os.getpid() not in [each.value for each in processes]
    return lengths, str(caught.value)


def test_failed_points_are_named_and_the_others_kept(warm, tmp_path):
    kept, message = troubled(tmp_path)
    assert kept == [1, 4, 5]
    assert re.match("(?s)3 of the runs.*N=2: its process died", message)
    assert Results.read(tmp_path).estimate("inverse", N=5).value == 1 / 5


def test_one_dask_worker_does_the_work_and_a_run_that_kills_it_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(_workers, "PATIENCE", 300)
    with cluster_of(1) as cluster:
        kept, message = troubled(tmp_path, scheduler=cluster.scheduler_address)
    assert kept == [1, 4]
    assert re.match("(?s)4 of the runs.*N=2: its Dask worker died.*N=5: .*worker.daemon", message)


@pytest.mark.parametrize(("workers", "threads"), [(2, 1), (1, 2)])
def test_dask_workers_that_share_a_process_are_refused(workers, threads, tmp_path):
    with (
        cluster_of(workers, threads_per_worker=threads, processes=False) as cluster,
        pytest.raises(RuntimeError, match="one thread each, in processes of their own"),
    ):
        gmicl.sweep(lambda N: {"it": N}, {"N": 1}, tmp_path, scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(
    ("lost", "cause"), [("workers", "no worker for"), ("all", "its scheduler")]
)
def test_a_lost_cluster_is_named_and_what_is_done_is_kept(lost, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(_workers, "PATIENCE", 1)
    monkeypatch.setattr(_workers, "TIMEOUT", 2)
    add = sweeping.Store.add

    def add_and_lose(*arguments):
        add(*arguments)
        cluster.sync(cluster.workers[0].close if lost == "workers" else cluster.scheduler.close)

    monkeypatch.setattr(sweeping.Store, "add", add_and_lose)
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with impatient, cluster_of(1, processes=False) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(RuntimeError, match=f"lost the Dask cluster.*{cause}.*are kept"):
            gmicl.sweep(lambda N: {"it": N}, {"N": [1, 2]}, tmp_path, scheduler=address)
    assert Results.read(tmp_path).curve("it", "N")[0] == [1]


def test_a_killed_sweep_resumes(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while len(list(tmp_path.glob("out/runs/*.json"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children()
        process.kill()
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children):
        assert time.monotonic() < deadline, "a worker outlived its sweep"
        time.sleep(0.05)
    (tmp_path / "go").touch()
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "[1, 2, 3, 4]\n"
    assert (tmp_path / "calls").read_text() == "1234"


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"n": [1]}, "cannot be called with the settings"),
        ({"N": []}, "no values for N"),
        ({"N": [[1, 2]]}, "Give each a name"),
        ({"N": [1], "value": [1]}, "cannot be named 'value'"),
        ({"N": [False, 0]}, "a table would merge"),
        ([1, 2], "grid must map"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(grid, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        gmicl.sweep(lambda N, value=0: {"it": 1}, grid, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_users_own_table_is_not_replaced_and_a_lock_cannot_be_sent(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="no sweep wrote"):
        gmicl.sweep(lambda N: {"it": 1}, {"N": [1]}, tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"
    lock = threading.Lock()
    with pytest.raises(TypeError, match="make that inside run"):
        gmicl.sweep(lambda N: {"it": lock.locked()}, {"N": [1]}, tmp_path)
