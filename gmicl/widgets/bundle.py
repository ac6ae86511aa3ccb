"""Join the playground's scripts into one, since neither of its hosts can import a module."""

import posixpath
import re
from functools import cache
from pathlib import Path
from typing import Literal

SCRIPTS = Path(__file__).with_name("scripts")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|const|class) (\w+))", re.MULTILINE)


def _module(path: Path) -> str:
    name, text = path.relative_to(SCRIPTS).as_posix(), path.read_text(encoding="utf-8")

    def loaded(match: re.Match[str]) -> str:
        source = posixpath.normpath(posixpath.join(name, "..", match[2]))
        return f'const {match[1].replace(" as ", ": ")} = load("{source}");'

    exports = ", ".join(match[2] for match in _EXPORT.finditer(text))
    body = _EXPORT.sub(r"\1", _IMPORT.sub(loaded, text))
    return f'"{name}"() {{\n{body}return {{ {exports} }};\n}},\n'


def program() -> str:
    """A function that returns a loader of the modules, each of which runs once, in its own scope.

    It refers to nothing outside itself, so a worker can be started from its text.
    """
    modules = "".join(map(_module, sorted(SCRIPTS.rglob("*.js"))))
    return (
        f'function program() {{\n"use strict";\nconst modules = {{\n{modules}}};\n'
        "const loaded = {};\nconst load = (name) => (loaded[name] ??= modules[name]());\n"
        "return Object.assign(load, { source: `(${program})()` });\n}"
    )


@cache
def script(host: Literal["site", "notebook"]) -> str:
    """A host's script."""
    started = f'((load) => load("{host}.js").start(load))(({program()})());\n'
    return started if host == "site" else f"export default {started}"


def style() -> str:
    """The style sheet."""
    return (SCRIPTS / "playground.css").read_text(encoding="utf-8")
