"""Drive a real JupyterLab, for the browser tests and the explorer benchmark."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page

NOTEBOOK = "window.jupyterapp?.shell.currentWidget"


def find_browser() -> str | None:
    """The Chromium or Chrome on PATH."""
    names = ["chromium-headless-shell"]  # the same engine, and far cheaper for each page
    names += ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def lab_server(folder: Path) -> Iterator[Callable[[str], str]]:
    """Serve a folder on loopback with private settings, and yield a function for addresses."""
    token, state = secrets.token_hex(), folder / ".state"
    env = {key: value for key, value in os.environ.items() if not key.startswith("GMICL_")}
    for name in ("CONFIG", "DATA", "RUNTIME"):
        env[f"JUPYTER_{name}_DIR"] = str(state / name)
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        f"--ServerApp.root_dir={folder}",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.tornado_settings={'page_config_data': {'buildCheck': False}}",
        "--log-level=ERROR",
    ]
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 90
            while not (
                files := [f for f in state.glob("RUNTIME/jpserver-*.json") if f.stat().st_size]
            ):
                assert server.poll() is None, "JupyterLab exited"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            time.sleep(1)
            url = json.loads(files[0].read_text("utf-8"))["url"]
            yield lambda name: f"{url}lab/tree/{name}?reset&token={token}"
        finally:
            server.terminate()


def run_all(page: Page, address: str) -> list[str]:
    """Open a notebook, run every cell, and return the names of the errors in its outputs."""
    page.goto(address)
    idle = f"{NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'"
    page.wait_for_function(idle, timeout=120_000)
    page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
    cells = page.evaluate(f"{NOTEBOOK}.model.toJSON().cells")
    return [out["ename"] for cell in cells for out in cell.get("outputs", []) if "ename" in out]


def scroll_to(page: Page, text: str) -> None:
    """Bring the first cell that holds this text into view; JupyterLab renders only those."""
    page.evaluate(
        f"""(text) => {{
          const notebook = {NOTEBOOK}.content;
          const at = notebook.widgets.findIndex((w) => w.model.sharedModel.source.includes(text));
          return notebook.scrollToItem(at, "start");
        }}""",
        text,
    )
