"""Sphinx hooks for links that work in JupyterLab too, and for finding the paper's statements."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

KINDS = "Assumption|Corollary|Definition|Equation|Figure|Lemma|Remark|Theorem"
# A row of the map: a kind, its numbers, and the page and the heading of its first link.
ROW = re.compile(rf"^\| ({KINDS})s? ([^|:]+).*?\]\((\w+)\.ipynb#(.*?)\)", re.MULTILINE)


def slug(heading: str) -> str:
    """A heading's anchor in JupyterLab. MyST turns a link to it into one to the site's own."""
    return heading.replace(" ", "-")


def point_at_views(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any
) -> None:
    """A link to a notebook with ``data-view="?…#…"`` opens that view in the site."""
    if page.startswith("_modules/"):  # viewcode's links back assume one public name for a module
        context["body"] = re.sub(r'<a class="viewcode-back".*?</a>', "", context["body"])
    elif "body" in context:
        link = r'href="([\w-]+)\.ipynb[^"]*" data-view="([^"]*)"'
        body = re.sub(link, r'href="\1.html\2"', context["body"])
        context["body"] = body.replace(
            '"../homework/homework.ipynb"', '"../_static/homework.ipynb"'
        )


def statements(source: Path) -> dict[str, tuple[str, str]]:
    """The page and the heading of each statement in the map, by a name such as "Lemma D.2"."""
    path = source / "book/map.md"
    rows = ROW.findall(path.read_text("utf-8")) if path.exists() else []
    return {
        f"{kind} {number}": (page, heading)
        for kind, numbers, page, heading in rows
        for number in numbers.strip().split(", ")
    }


def mark_statements(app: Sphinx, tree: nodes.document) -> None:
    """Anchor and index each statement: at its block quote, or else where its section names it."""
    sections = {slug(each[0].astext()): each for each in tree.findall(nodes.section)}
    for name, (page, heading) in statements(Path(app.srcdir)).items():
        if app.env.docname != f"book/{page}" or heading not in sections:
            continue  # a wrong heading fails the build at the map's own link
        kind, number = name.split()
        pattern = rf"(?s){kind}.*\b{re.escape(number)}\b" if "." in number else rf"{name}\b"
        blocks = list(sections[heading].findall(nodes.paragraph))
        quotes = [each.parent for each in blocks if isinstance(each.parent, nodes.block_quote)]
        named = (each for each in (*quotes, *blocks) if re.search(pattern, each.astext()))
        next(named, sections[heading])["ids"].append(nodes.make_id(name))
        entry = ("single", name, nodes.make_id(name), "main", None)
        sections[heading].insert(1, addnodes.index(entries=[entry]))


def point_at_statements(app: Sphinx, tree: nodes.document, page: str) -> None:
    """A link that reads "Theorem 3.3 (2)" opens the theorem. In JupyterLab it needs a heading."""
    known = statements(Path(app.srcdir))
    for link in tree.findall(nodes.reference):
        name = re.sub(r" \(\w\)$", "", link.astext())
        target = link.get("refuri", "").partition("#")[0]
        if name in known and target == f"{known[name][0]}.html":
            link["refuri"] = f"{target}#{nodes.make_id(name)}"


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hooks."""
    app.connect("doctree-read", mark_statements, priority=100)
    app.connect("doctree-resolved", point_at_statements)
    app.connect("html-page-context", point_at_views)
    return {"parallel_read_safe": True}
