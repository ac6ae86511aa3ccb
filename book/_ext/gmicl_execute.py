"""Sphinx hooks that run the chapters: several at once, and again whenever the package changes."""

import gc
import hashlib
import importlib.metadata
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from gmicl_kernels import COLLECT_AFTER, fork_kernels
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from jupyter_cache.executors.utils import single_nb_execution
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError
from sphinx.util import logging

import gmicl
from gmicl.widgets.views.statements import statements

logger = logging.getLogger(__name__)
# The longest start first, so that none runs on alone. The last has workers for an idle core.
ORDER = {"scorecard": -1, "your-own": -1, "your-study": 1}
HOOKS = Path(__file__).parent
IN_KERNELS = ("gmicl_outputs.py", "gmicl_lettering.py")


def fingerprint(package: Path) -> str:
    """Hash everything outside a notebook that its results depend on."""
    digest = hashlib.sha256(b"".join((HOOKS / name).read_bytes() for name in IN_KERNELS))
    for path in sorted(package.rglob("*")):
        if path.is_file() and not {"__pycache__", "scripts"} & set(path.relative_to(package).parts):
            digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    digest.update(repr(statements()).encode())  # which the map of the proof quotes
    for library in ("torch", "numpy", "matplotlib"):
        digest.update(importlib.metadata.version(library).encode())
    return digest.hexdigest()[:16]


def choose_cache(app: Sphinx, config: Config) -> None:
    """Give each state of the package its own notebook cache, which sees only the cells."""
    config["gmicl_fingerprint"] = fingerprint(Path(gmicl.__file__).parent)
    cache = Path(app.outdir).parent / "cache" / config["gmicl_fingerprint"]
    for old in cache.parent.glob("*"):
        if old != cache:
            shutil.rmtree(old)
    cache.mkdir(parents=True, exist_ok=True)
    config["nb_execution_cache_path"] = str(cache / "notebooks")
    # For the kernels. Drawing uses one core, so chapters run side by side on one thread each.
    os.environ.update(GMICL_FRAMES=str(cache / "frames"), GMICL_PROGRESS="0", OMP_NUM_THREADS="1")
    folders = (str(HOOKS), os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def fill_cache(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    """Run the chapters that the cache lacks. MyST-NB would run them one at a time."""
    cache = get_cache(app.config["nb_execution_cache_path"])
    sources = [Path(env.doc2path(page)) for page in pages]
    missing = []
    for path in sorted(sources, key=lambda path: (ORDER.get(path.stem, 0), -path.stat().st_size)):
        if path.suffix == ".ipynb":
            try:
                cache.match_cache_file(str(path))
            except KeyError:
                missing.append(path)

    def run(path: Path) -> Any:
        logger.info("running %s", path.name)
        timeout = app.config["nb_execution_timeout"]
        return single_nb_execution(nbformat.read(path, 4), str(path.parent), timeout, False)

    if len(missing) > 2:  # for fewer, the libraries that they may not need cost more
        fork_kernels()
    failures = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for path, result in zip(missing, pool.map(run, missing), strict=True):
            if result.err is not None:
                failures.append(f"{path.name} failed:\n{result.err}")
                continue
            logger.info("ran %s in %.0f s", path.name, result.time)
            bundle = CacheBundleIn(result.nb, str(path), data={"execution_seconds": result.time})
            cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
    if failures:
        raise ExtensionError("\n".join(failures))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hooks."""
    gc.set_threshold(COLLECT_AFTER)
    app.add_config_value("gmicl_fingerprint", "", "env")  # a change rereads every page
    app.connect("config-inited", choose_cache)
    app.connect("env-before-read-docs", fill_cache)
    return {"parallel_read_safe": True}
