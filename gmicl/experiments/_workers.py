"""Processes that do calls: on this machine, or on a Dask cluster."""

import math
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

Calls: TypeAlias = Sequence[Callable[[], Any]]
Finished: TypeAlias = Generator[tuple[int, Any], None, None]  # a call's place, and its future
Workers: TypeAlias = Callable[[Calls], Finished]

_QUIET = {"GMICL_PROGRESS": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
TIMEOUT = 10  # seconds to reach a scheduler
PATIENCE = 30  # seconds for a cluster to get a worker back, once it has lost them all


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    """Local processes, one a core if ``jobs`` is -1, or those of a Dask cluster."""
    if scheduler is None:
        with _local(joblib.cpu_count() if jobs < 0 else jobs) as local:
            yield local
        return
    try:
        from distributed import Client
    except ImportError:
        raise RuntimeError(
            "a scheduler needs the extra gmicl[dask]: in the project's folder, "
            'run pip install ".[dask]"'
        ) from None
    try:
        client = Client(scheduler, timeout=TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RuntimeError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            yield partial(_on_cluster, client)
        except ConnectionError as error:
            raise RuntimeError(
                f"lost the Dask cluster at {scheduler}: {error}. The finished runs are kept, and "
                "running it again tries only what is missing"
            ) from None


@contextmanager
def _local(jobs: int) -> Iterator[Workers]:
    """Each process has an executor of its own, so that one that dies fails only its own call."""
    idle: list[Any] = []
    busy: dict[Any, tuple[int, Any]] = {}

    def do(calls: Calls) -> Finished:
        waiting = list(enumerate(calls))[::-1]
        while waiting or busy:
            while waiting and len(busy) < jobs:
                start = {"initializer": _start, "initargs": (os.getpid(),), "env": _QUIET}
                executor = idle.pop() if idle else ProcessPoolExecutor(1, **start)
                at, call = waiting.pop()
                busy[executor.submit(call)] = at, executor
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                at, executor = busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(executor)
                yield at, future

    try:
        yield do
    finally:
        for executor in [*idle, *(executor for _, executor in busy.values())]:
            executor.shutdown(kill_workers=True)


def _start(parent: int) -> None:
    """End this worker when its parent is killed, so that it does not burn a core for nothing."""
    multiprocessing.set_start_method(None, force=True)  # loky's own cannot start a DataLoader
    owner = psutil.Process(parent)

    def watch() -> None:
        try:
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(client: Any, calls: Calls) -> Finished:
    """Each call is tied to one worker. Dask would try a call that kills it on the others."""
    waiting = list(enumerate(calls))[::-1]
    busy: dict[str, tuple[int, Any]] = {}
    present: dict[str, int] | None = None
    deadline, demand = math.inf, None  # a cluster's first worker may wait long in a queue
    while waiting or busy:
        present = _present(client, present)
        lost = [each for each in busy if each not in present or busy[each][1].cancelled()]
        for address in [each for each in present if each not in busy][: len(waiting)]:
            at, call = waiting.pop()
            busy[address] = at, client.get_executor(pure=False, workers=[address]).submit(call)
        if present:
            deadline = time.monotonic() + PATIENCE
            wait([future for _, future in busy.values()], 1, FIRST_COMPLETED)
        elif waiting and not lost:
            if demand is None or demand.done():
                print("waiting for the Dask cluster to get a worker", file=sys.stderr)
                demand = client.submit(int)  # which makes an adaptive cluster start one
            if time.monotonic() > deadline:
                raise ConnectionError(f"it has had no worker for {PATIENCE} s")
            time.sleep(0.2)
        for address, (at, future) in list(busy.items()):
            if address in lost or (future.done() and not future.cancelled()):
                busy.pop(address)[1].cancel()
                yield at, future


def _present(client: Any, checked: dict[str, int] | None) -> dict[str, int]:
    """The workers. Runs seed torch's global generator, so each needs a process to itself."""
    try:
        threads: dict[str, int] = client.nthreads()
    except (OSError, RuntimeError):
        raise ConnectionError("its scheduler does not answer") from None
    if threads != checked:
        found = client.run(lambda: hash(psutil.Process()), on_error="ignore")
        if len(set(found.values())) < sum(threads.get(address, 1) for address in found):
            raise RuntimeError(
                "Dask workers must have one thread each, in processes of their own: use "
                "--nthreads 1, or LocalCluster(processes=True, threads_per_worker=1)"
            )
    return threads
