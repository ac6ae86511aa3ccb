"""Fork the chapters' kernels from one process, since importing torch is a third of their time.

The build and nbval both use it. Only Linux forks safely, so other systems start them as usual.
"""

import gc
import multiprocessing
import os
import sys
import time
from typing import Any
from unittest import mock

LIBRARIES = ["torch._dynamo", "sklearn.neighbors", "matplotlib.figure", "ipykernel.kernelapp"]
# Python's default searches the heap for garbage so often that it takes a quarter of Sphinx's time.
COLLECT_AFTER = 100_000  # new objects
INLINE = "module://matplotlib_inline.backend_inline"  # which a kernel would set before the import


def fork_kernels() -> None:
    """From now on, Jupyter's client starts each kernel as a :class:`Kernel`."""
    if sys.platform == "linux":
        mock.patch("jupyter_client.provisioning.local_provisioner.launch_kernel", Kernel).start()


class Kernel:
    """As much of a ``subprocess.Popen`` as Jupyter's client uses."""

    stdin = stdout = stderr = None

    def __init__(self, command: list[str], env: dict[str, str], cwd: str, **_: Any) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(LIBRARIES)
        self._process = context.Process(
            target=_run, args=(command[command.index("-f") :], env, cwd)
        )
        self._process.start()
        self.pid = self._process.pid or 0
        while os.getpgid(self.pid) != self.pid:  # or the client's signals would reach our own group
            time.sleep(0.01)

    def poll(self) -> int | None:
        return self._process.exitcode

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)

    wait = poll  # which the client calls once the kernel has ended


def _run(arguments: list[str], env: dict[str, str], cwd: str) -> None:
    os.setsid()
    multiprocessing.set_start_method(None, force=True)  # as in a Python of its own
    os.chdir(cwd)
    os.environ.update(env)
    sys.modules["matplotlib"].rcParams["backend"] = INLINE
    gc.set_threshold(COLLECT_AFTER)
    sys.modules["ipykernel.kernelapp"].launch_new_instance(arguments, parent_handle=os.getppid())
