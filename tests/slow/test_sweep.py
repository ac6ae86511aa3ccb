"""gmicl.sweep, with real worker processes."""

import errno
import os
import re
import subprocess
import sys
import threading
import time
import warnings
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
import torch
from distributed import LocalCluster
from tiny_models import save_tiny

import gmicl
from gmicl import cli
from gmicl.experiments import Results, sweeping, workers

WAITING = """
import pathlib, time
def run(N):
    while N > 2 and not pathlib.Path(home, "go").exists():
        time.sleep(0.05)
    with open(pathlib.Path(home, "calls"), "a") as file:
        file.write(str(N))
    return {"square": N * N}
"""
CELL = """
import dataclasses, functools, torch, gmicl
layer = gmicl.SoftmaxTransformer(2, 2, width=4, seed=0)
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
twice, mine, calls = scaled(5), Mine(), []
def run(N):
    calls.append(N)
    return {"it": twice(helper(N)) + mine.half + layer.dim + len(column) + 100 * len(calls)}
"""


@pytest.fixture(scope="module")
def pool():
    with workers.workers(2, None) as processes:
        yield processes


@pytest.fixture
def warm(pool, monkeypatch):
    """Sweeps share their processes, each of which takes seconds to import torch."""
    monkeypatch.setattr(sweeping, "workers", lambda jobs, scheduler: nullcontext(pool))


def cluster_of(size, **options):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    return LocalCluster(n_workers=size, **local, **{"threads_per_worker": 1} | options)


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

    gmicl.sweep(run, {"M": np.array([10, 30]), "seed": 0}, out, jobs=2, version="v1")
    assert not capsys.readouterr().err
    results = gmicl.sweep(run, {"seed": range(2), "M": [10, 30, 10]}, out, jobs=2, version="v1")
    assert len(list(tmp_path.glob("*.ran"))) == 4
    assert re.search(r"reusing 2 of 4 .* from 2\d+-.* another version", capsys.readouterr().err)
    direct = gmicl.evaluate(gmicl.LDA(2), prior, 30, 300, seed=1).error
    found = results.estimate("error", M=30, seed=1)
    assert (found.value, found.stderr) == pytest.approx((direct.value, direct.stderr))
    assert Results.read(out / "results.csv").rows == results.rows
    assert len(results.rows) == 4 * 5


def test_a_notebooks_function_is_copied_afresh_for_each_point(warm, tmp_path):
    results = gmicl.sweep(notebook_function(CELL), {"N": [1, 2, 3]}, tmp_path)
    assert [each["value"] for each in results.rows] == [15 + 1 + 2 + 4 + 100] * 3


def test_a_language_model_goes_to_the_workers(warm, tmp_path):
    save_tiny("opt", tmp_path / "opt")
    half = gmicl.LanguageModel(tmp_path / "opt", 3, bfloat16=True)

    def run(M):
        return gmicl.evaluate(half, gmicl.TaskPrior([1, 4], 3), M, count=2, queries=2)

    results = gmicl.sweep(run, {"M": [3]}, tmp_path / "out")
    assert results.estimate("error").value == pytest.approx(run(3).error.value, abs=0.01)


@pytest.fixture
def reading(warm, tmp_path, monkeypatch):
    """A data file that holds 1, and the arguments of a sweep that reads it."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (data := tmp_path / "data").write_text("1")
    return data, ((lambda N: {"it": int(data.read_text())}), {"N": [1]}, "~/out")


def versions_in(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    return re.findall(r"version='(.*?)'", line)


def test_without_a_version_all_is_computed_and_one_line_names_both(reading, tmp_path, capsys):
    data, call = reading
    assert value(*call) == 1
    (first,) = versions_in(capsys)
    data.write_text("a slip")
    with pytest.raises(RuntimeError):
        value(*call)
    assert not (tmp_path / "out/results.csv").exists()  # or it would pass for this call's
    (aside,) = tmp_path.glob("out/earlier/*")
    assert aside.name not in capsys.readouterr().err  # it does not hold this call's results
    data.write_text("2")
    assert value(*call) == 2
    second, earlier = versions_in(capsys)
    assert earlier == first
    assert [Results.read(each).rows[0]["value"] for each in tmp_path.glob("out/earlier/*")] == [1]
    data.write_text("3")
    assert value(*call, version="new") == 3
    assert versions_in(capsys) == [second]
    assert [value(*call, version=name) for name in (first, second)] == [1, 2]


def test_rerun_reads_an_edited_file_and_keeps_the_old_results(reading, tmp_path):
    data, call = reading
    named = partial(value, version="v1")
    assert named(*call, rerun=True) == 1
    data.write_text("2")
    assert [named(*call), named(*call, rerun=True), named(*call)] == [1, 2, 2]
    (earlier,) = tmp_path.glob("out/earlier/*")
    assert Results.read(earlier).rows[0]["value"] == named(*call[:2], earlier) == 1
    assert Results.read("~/out").rows[0]["value"] == 2


def test_rerun_leaves_other_versions_where_they_are(reading, capsys):
    data, call = reading
    assert [value(*call, version=name) for name in ("v1", "v2")] == [1, 1]
    data.write_text("2")
    assert value(*call, version="v1", rerun=True) == 2
    capsys.readouterr()
    assert [value(*call, version=name) for name in ("v2", "v1")] == [1, 2]
    assert "take up" not in capsys.readouterr().err


@pytest.mark.parametrize("held", ["results.csv", "manifest.json", "runs/*.json"])
def test_a_file_that_windows_cannot_replace_costs_no_result(held, reading, tmp_path, monkeypatch):
    def refusing(method):
        def refuse(*paths, **options):
            if paths[-1].match(held):
                raise PermissionError(errno.EACCES, "Access is denied")
            return method(*paths, **options)

        return refuse

    data, call = reading
    value(*call, version="v1")
    data.write_text("2")
    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        with pytest.warns(UserWarning, match="not up to date.*Access is denied"):
            assert value(*call, version="v2") == 2
    assert value(*call, version="v2") == Results.read("~/out").rows[0]["value"] == 2
    assert value(*call, version="v1") == 1


def test_a_generator_from_outside_gives_each_point_its_own_draws_repeatably(warm, tmp_path):
    rng = np.random.default_rng(0)

    def draws(lengths):
        rows = gmicl.sweep(lambda N: {"it": rng.random()}, {"N": lengths}, tmp_path).rows
        return [each["value"] for each in rows]

    found = draws([1, 2, 3])
    assert len(set(found)) == 3
    assert draws([3, 1]) == [found[2], found[0]]


def test_a_warning_reaches_the_caller_as_in_a_loop_even_from_a_point_that_fails(warm, tmp_path):
    class Mine(DeprecationWarning):
        pass

    class Particular(Mine):  # which cannot be made again from its text
        def __init__(self, name, size):
            super().__init__(f"{name} is {size}")

    def run(N):
        warnings.warn(Particular("N", "large") if N else Mine("N is zero"), stacklevel=1)
        np.log(np.zeros(1)).mean(where=np.array([False]))
        return {"it": 1 / N}

    with warnings.catch_warnings(record=True, action="default") as caught:
        warnings.filterwarnings("ignore", module="numpy")
        with pytest.raises(RuntimeError, match="N=0: ZeroDivisionError"):
            gmicl.sweep(run, {"N": [0, 1, 2]}, tmp_path)
    assert {(each.filename, each.category) for each in caught} == {
        (__file__, Mine),
        (__file__, RuntimeWarning),
    }
    said = sorted(str(each.message) for each in caught if each.category is Mine)
    assert said == ["N is large", "N is zero"]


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
    lengths, processes = Results.read(folder).curve("pid", "N")
    assert os.getpid() not in [each.value for each in processes]
    return lengths, str(caught.value)


def test_failed_points_are_named_and_the_others_kept(warm, tmp_path):
    kept, message = troubled(tmp_path)
    assert (kept, (tmp_path / "deaths").read_text()) == ([1, 4, 5], "+")
    assert re.match("(?s)3 of the runs.*N=2: its process died", message)
    assert Results.read(tmp_path).estimate("inverse", N=5).value == 1 / 5


def test_a_run_that_kills_its_dask_worker_fails_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 300)
    retries = {"distributed.scheduler.allowed-failures": 0}  # each would import torch again
    with dask.config.set(retries), cluster_of(1) as cluster:
        kept, message = troubled(tmp_path, scheduler=cluster.scheduler_address)
    assert kept == [1, 4]
    for part in ("4 of the runs", "N=2: its Dask worker died", "N=5: .*worker.daemon"):
        assert re.search(part, message)


def test_an_adaptive_cluster_grows_and_another_worker_finishes_a_run_that_one_left(
    tmp_path, monkeypatch
):
    def call(at, shared):  # with nothing from gmicl, so that the workers need not import torch
        (tmp_path / f"{at}-{os.getpid()}").touch()
        deadline = time.monotonic() + 120
        while len({each.name.split("-")[1] for each in tmp_path.glob("*-*")}) < 2:
            assert time.monotonic() < deadline, "the cluster stayed at one worker"
            time.sleep(0.05)
        if at == 0 and len(list(tmp_path.glob("0-*"))) == 1:
            # Not while the new worker is being checked, or Dask would call this one for 30 s.
            while not (tmp_path / "answered").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            os._exit(1)
        return at

    monkeypatch.setattr(workers, "PATIENCE", 300)
    call.__module__ = "__main__"
    calls, found = [partial(call, at, b"a function") for at in range(20)], {}
    with cluster_of(0) as cluster:
        cluster.adapt(minimum=0, maximum=2, interval="100ms", wait_count=1000)
        with workers.workers(-1, cluster.scheduler_address) as on:
            for at, future in on(calls):
                found[at] = future.result()
                (tmp_path / "answered").touch()
    assert found == {at: at for at in range(20)}
    assert len(list(tmp_path.glob("0-*"))) == 2


def test_equal_process_numbers_on_two_hosts_are_two_workers(monkeypatch):
    class Client:
        def nthreads(self):
            return {"a": 1, "b": 1}

        def run(self, identity, on_error):
            found = {}
            for host in self.nthreads():
                monkeypatch.setattr("socket.gethostname", lambda host=host: host)
                found[host] = identity()
            return found

    assert workers._present(Client(), None) == {"a": 1, "b": 1}


@pytest.mark.parametrize(("size", "threads"), [(2, 1), (1, 2)])
def test_dask_workers_that_share_a_process_are_refused(size, threads, tmp_path):
    with (
        cluster_of(size, threads_per_worker=threads, processes=False) as cluster,
        pytest.raises(RuntimeError, match="one thread each, in processes of their own"),
    ):
        gmicl.sweep(lambda N: {"it": N}, {"N": 1}, tmp_path, scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(
    ("lost", "cause"), [("workers", "no worker for"), ("all", "its scheduler")]
)
def test_a_lost_cluster_is_named_and_what_is_done_is_kept(lost, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 1)
    monkeypatch.setattr(workers, "TIMEOUT", 2)
    add, run = sweeping.Store.add, notebook_function(WAITING, home=tmp_path)

    def add_and_lose(*arguments):
        add(*arguments)
        (worker,) = cluster.workers.values()
        leave = partial(worker.close, executor_wait=False)
        cluster.sync(leave if lost == "workers" else cluster.scheduler.close)
        (tmp_path / "go").touch()

    monkeypatch.setattr(sweeping.Store, "add", add_and_lose)
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
    with impatient, cluster_of(1, processes=False) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(RuntimeError, match=f"lost the Dask cluster.*{cause}.*are kept"):
            gmicl.sweep(run, {"N": [1, 3]}, tmp_path / "out", scheduler=address)
    assert Results.read(tmp_path / "out").curve("square", "N")[0] == [1]


def test_a_killed_sweep_resumes_and_its_folder_is_locked_meanwhile(warm, tmp_path, capsys):
    grid, out = {"N": [1, 2, 3]}, tmp_path / "out"
    script = f"import gmicl\nhome = '.'\n{WAITING}\ngmicl.sweep(run, {grid}, 'out', jobs=1)"
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        try:
            (version,) = re.findall(r"version='(.*?)'", process.stderr.readline())
            while len(list(out.glob("runs/*.json"))) < 2:
                assert process.poll() is None
                time.sleep(0.05)
            children = psutil.Process(process.pid).children()
            assert cli.main(["reproduce", "curves", "--quick", "--out", str(out)]) == 2
        finally:
            process.kill()
    assert "another gmicl reproduce is using" in capsys.readouterr().err
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children):
        assert time.monotonic() < deadline, "a worker outlived its sweep"
        time.sleep(0.05)
    (tmp_path / "go").touch()
    results = gmicl.sweep(notebook_function(WAITING, home=tmp_path), grid, out, version=version)
    assert [each["value"] for each in results.rows] == [1, 4, 9]
    assert (tmp_path / "calls").read_text() == "123"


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
