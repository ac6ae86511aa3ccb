"""Processes that do calls: on this machine, or on a Dask cluster."""

import asyncio
import gc
import math
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeAlias

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

Calls: TypeAlias = Sequence[partial[Any]]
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
                "resuming tries only what is missing"
            ) from None


@contextmanager
def _local(jobs: int) -> Iterator[Workers]:
    """Each process has an executor of its own, so that one that dies fails only its own call."""
    idle: list[Any] = []
    busy: dict[Any, tuple[int, Any]] = {}
    start = {"initializer": _start(os.getpid()), "env": _QUIET}

    def do(calls: Calls) -> Finished:
        waiting = list(enumerate(calls))[::-1]
        while waiting or busy:
            while waiting and len(busy) < jobs:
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


def _start(parent: int) -> Callable[[], None]:
    """What a worker does first. A closure is sent whole, so it runs before torch is imported."""

    def watch() -> None:  # a worker whose parent was killed would burn a core for nothing
        try:
            owner = psutil.Process(parent)
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    def start() -> None:
        # Full collections take a third of torch's import. loky still makes one if memory grows.
        gc.set_threshold(*gc.get_threshold()[:2], 100)
        multiprocessing.set_start_method(None, force=True)  # loky's own cannot start a DataLoader
        threading.Thread(target=watch, daemon=True).start()

    return start


def _on_cluster(client: Any, calls: Calls) -> Finished:
    """Dask gets every call at once. It scales, schedules, and retries when a worker is lost."""
    from distributed import KilledWorker

    @cache
    def held(content: bytes) -> Any:  # a function or a model that many calls share is sent once
        return client.submit(bytes, content, pure=False)

    def submit(at: int) -> Any:
        arguments = [held(each) if isinstance(each, bytes) else each for each in calls[at].args]
        task = client.submit(calls[at].func, *arguments, pure=False, priority=-at)
        # Dask's own executor never answers if a result is lost and its next attempt fails.
        fetching = client.gather(task, asynchronous=True)
        return asyncio.run_coroutine_threadsafe(fetching, client.loop.asyncio_loop)

    blamed = []
    _present(client, None)  # refuses a wrong cluster before it gets any work
    for at, future in _finished(client, {submit(at): at for at in range(len(calls))}):
        if isinstance(future.exception(), KilledWorker):
            blamed.append((at, future))
        else:
            yield at, future
    if len(blamed) == 1:
        yield blamed.pop()
    for at, _ in blamed:  # Dask also blames the calls that waited behind the killer
        yield from _finished(client, {submit(at): at})


def _finished(client: Any, futures: dict[Any, int]) -> Finished:
    """Wait for the futures, but not in silence or for ever if the cluster has gone."""
    present = None
    deadline = math.inf  # a cluster's first worker may wait long in a queue
    while futures:
        done = wait(futures, 1, FIRST_COMPLETED).done
        before, present = present, _present(client, present)
        for future in done:
            if future.cancelled():
                raise ConnectionError("its scheduler cancelled the runs")
            yield futures.pop(future), future
        if present:
            deadline = time.monotonic() + PATIENCE
        elif futures and present != before:
            print("waiting for the Dask cluster to get a worker", file=sys.stderr)
        elif futures and time.monotonic() > deadline:
            raise ConnectionError(f"it has had no worker for {PATIENCE} s")


def _present(client: Any, checked: dict[str, int] | None) -> dict[str, int]:
    """The workers. Runs seed the global generators, so each needs a process to itself."""
    try:
        threads: dict[str, int] = client.nthreads()
    except (OSError, RuntimeError):
        raise ConnectionError("its scheduler does not answer") from None
    if threads != checked:
        found = client.run(
            lambda: (socket.gethostname(), hash(psutil.Process())), on_error="ignore"
        )
        if len(set(found.values())) < sum(threads.get(address, 1) for address in found):
            raise RuntimeError(
                "Dask workers must have one thread each, in processes of their own: use "
                "--nthreads 1, or LocalCluster(processes=True, threads_per_worker=1)"
            )
    return threads
