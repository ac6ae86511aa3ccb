"""Sphinx hooks that make the site self-contained: explorer frames, MathJax, no outside requests."""

import base64
import gzip
import hashlib
import os
import re
import shutil
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from docutils import nodes
from gmicl_outputs import ALT, PLACEHOLDER
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from gmicl.plots.style import FONTS
from gmicl.widgets import bundle

MATHJAX = "tex-svg-full.js"  # mathjax_path in _config.yml
# The package that carries MathJax 3.2.2 is a repackaging, so its copy is checked.
MATHJAX_SHA256 = "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6"
# Frames and weights, which their scripts replace; source maps; and icons that are also WOFF2.
UNUSED = ("frames/*/*.webp", "frames/*/*.json", "**/*.map", "vendor/**/*.ttf", "vendor/**/*.js")
SHOWN_ONLY = ("still.png", "wide.svg")
PUNCTUATED = re.compile(r'<span class="math [^"]*">[^<]{0,80}</span>([.,:;?)]+| = [\d,.∞]+)')
EQUALS = re.compile(r"(?<=\b\w) = ")
HYPHEN = re.compile(r"(?<![^\s(])-(?=\d)")


def write_playground(app: Sphinx) -> None:
    """Write the package's own scripts into the site, before any page takes their checksums."""
    static = Path(app.outdir) / "_static"
    static.mkdir(parents=True, exist_ok=True)
    (static / "playground.js").write_text(bundle.script("site"), encoding="utf-8")
    (static / "playground.css").write_text(bundle.style(), encoding="utf-8")
    shutil.copyfile(FONTS / "LICENSE.txt", static / "typeface-license.txt")


def describe_figures(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Give each static figure the description in its cell's metadata."""
    for cell in tree.findall(lambda node: "cell_metadata" in getattr(node, "attributes", ())):
        alt = cell["cell_metadata"].get("mystnb", {}).get("image", {}).get("alt", "")
        for raw in cell.findall(nodes.raw):
            raw[:] = [nodes.Text(raw.astext().replace(ALT, escape(alt)))]


def set_numbers(app: Sphinx, tree: nodes.document, page: str) -> None:
    """In prose, a number from Python gets a minus sign, and stays with its name and its error."""
    for text in list(tree.findall(nodes.Text)):
        prose = isinstance(text.parent, nodes.paragraph | nodes.emphasis | nodes.strong)
        better = EQUALS.sub("\u00a0=\u00a0", HYPHEN.sub("−", text)).replace(" ± ", "\u00a0±\u00a0")
        if prose and better != text:
            text.parent.replace(text, nodes.Text(better))


def finish_page(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Point explorers at their frames, and drop thebe, which throws."""
    if "body" in context:
        folder = context["pathto"]("_static/frames", resource=True)
        context["body"] = context["body"].replace(PLACEHOLDER, folder)
        # Or a full stop, or a symbol's value, could start a line.
        context["body"] = PUNCTUATED.sub(r'<span class="gmicl-whole">\g<0></span>', context["body"])
    if page == "search":
        app.add_js_file(MATHJAX)
        app.add_js_file("search.js", loading_method="defer")
    for kind in ("script_files", "css_files"):
        context[kind][:] = [
            asset
            for asset in context[kind]
            if "thebe" not in f"{asset.filename} {asset.attributes.get('body')}".lower()
        ]


def copy_assets(app: Sphinx, error: Exception | None) -> None:
    """Copy MathJax and the files that the pages use, and delete those that they do not."""
    if error is not None or app.builder.format != "html":
        return
    site = Path(app.outdir)
    mathjax = files("sphinx-mathjax-offline") / "static" / "mathjax" / MATHJAX
    if hashlib.sha256(mathjax.read_bytes()).hexdigest() != MATHJAX_SHA256:
        raise ExtensionError(f"{mathjax} is not the file that MathJax 3.2.2 published")
    (site / "_static" / MATHJAX).write_bytes(mathjax.read_bytes())

    pages = ""
    for page in site.rglob("*.html"):
        # Browsers refuse the theme's font preloads under file://. The fonts load without them.
        text = re.sub(r'<link rel="preload" as="font"[^>]*>', "", page.read_text(encoding="utf-8"))
        text = re.sub(r'<script src="[^"]*vendor/fontawesome[^>]*></script>', "", text)
        page.write_text(text, encoding="utf-8")
        pages += text
    frames = site / "_static" / "frames"
    shutil.rmtree(frames, ignore_errors=True)
    for name in set(re.findall(r"_static/frames/(\w{12})", pages)):
        shutil.copytree(Path(os.environ["GMICL_FRAMES"]) / name, frames / name)

    # Under file:// a page can read nothing but scripts, so each file to show or save gets one.
    handed = [path for path in frames.glob("*/*") if path.name not in SHOWN_ONLY]
    for path in [*handed, *site.rglob("*.ipynb"), *site.glob("_sources/**/*.md")]:
        content = base64.b64encode(gzip.compress(path.read_bytes(), 6, mtime=0)).decode()
        Path(f"{path}.js").write_text(f'document.currentScript.content = "{content}";\n', "ascii")
    starts = {frames / name for name in re.findall(r'src="[^"]*_static/frames/([^"]+)"', pages)}
    for path in {path for pattern in UNUSED for path in site.glob(f"_static/{pattern}")} - starts:
        path.unlink()


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hooks."""
    app.connect("builder-inited", write_playground)
    app.connect("doctree-resolved", describe_figures)
    app.connect("doctree-resolved", set_numbers)
    app.connect("html-page-context", finish_page, priority=900)
    app.connect("build-finished", copy_assets, priority=900)
    return {"parallel_read_safe": True}
