"""Sphinx hooks that mark what shows only while the Code switch, ``_static/code.js``, is on."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms.post_transforms import SphinxPostTransform

ARTICLES = ("The paper", "What we add")  # captions in _toc.yml
OPTIONAL = "gmicl-optional"


def is_article(config: Config, page: str) -> bool:
    """Whether a page opens without its code."""
    root = config["external_site_map"].root
    parts = (part for part in root.subtrees if part.caption in ARTICLES)
    return page == root.docname or any(page in part.files() for part in parts)


class MarkCode(SphinxPostTransform):
    """Mark optional code, in cells and in solutions, and leave MyST-NB none to fold."""

    default_priority = 190  # it folds at 199

    def run(self, **options: Any) -> None:
        article = is_article(self.config, self.env.docname)
        for block in self.document.findall(nodes.literal_block):
            if article and isinstance(block.parent, nodes.section):  # a solution's
                block["classes"].append(OPTIONAL)
        for cell in self.document.findall(nodes.container):
            if cell.get("nb_element") != "cell_code":
                continue
            cell["hide_mode"] = None
            tags = cell["cell_metadata"].get("tags", [])
            if not article or "show-code" in tags:
                continue
            code = [part for part in cell.children if "cell_input" in part["classes"]]
            for part in [cell] if "code-only" in tags or code == cell.children else code:
                part["classes"].append(OPTIONAL)


def mark_prose(app: Sphinx, page: str, source: list[str]) -> None:
    """Mark the Markdown cells that are tagged ``code-only``, whose tags MyST-NB drops."""
    if Path(app.env.doc2path(page)).suffix != ".ipynb":
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and "code-only" in cell["metadata"].get("tags", []):
            cell["source"] = f'<div class="{OPTIONAL}">\n\n{"".join(cell["source"])}\n\n</div>'
    source[0] = json.dumps(notebook, ensure_ascii=False)


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hooks."""
    app.add_post_transform(MarkCode)
    app.connect("source-read", mark_prose, priority=900)
    app.add_js_file("code.js")
    return {"parallel_read_safe": True}
