"""The table of symbols and terms, and a Sphinx hook that writes it into the notation page."""

import html
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from docutils.nodes import make_id
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from sphinx.application import Sphinx

Row = dict[str, Any]
MARKER = re.compile(r"<!-- The build writes the (\w+) here, from notation\.toml\. -->")

_READER = MarkdownIt("commonmark").use(dollarmath_plugin, double_inline=True).use(amsmath_plugin)
for _rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
    _READER.add_render_rule(_rule, lambda self, tokens, at, *_: _formula(tokens[at]))


def _formula(token: Any) -> str:
    tex = html.escape(token.content, quote=False)
    if token.type == "math_inline":
        return rf'<span class="math">\({tex}\)</span>'
    return rf'<div class="math">\[{tex}\]</div>'


@cache
def table(book: Path) -> dict[str, list[Row]]:
    """The rows of notation.toml, each symbol and term with the anchor of its row on the page."""
    rows = tomllib.loads((book / "notation.toml").read_text("utf-8"))
    for row in rows["symbol"]:
        row["tex"] = [row["tex"]] if isinstance(row["tex"], str) else row["tex"]
        row["anchor"] = make_id(f"symbol {row['name']}")
    for row in rows["term"]:
        row["anchor"] = make_id(f"term {row['name']}")
    for row in rows["symbol"] + [row for row in rows["term"] if "phrase" in row]:
        if "only" in row:
            row.setdefault("defined", row["only"][0])
    return rows


def scope(place: str) -> str:
    """A page, or one of its sections as JupyterLab names it, with the site's anchor."""
    page, _, heading = place.partition("#")
    if not heading or heading.startswith("gmicl."):  # an object's anchor is its name
        return place
    return f"{page}#{make_id(heading)}"


def address(place: str) -> str:
    """The address of such a place."""
    return re.sub(r"^[\w-]+", r"\g<0>.html", scope(place))


def scopes(row: Row) -> str:
    """Where the symbols in a row's own words are looked up."""
    home = scope(row.get("only", [""])[0])
    return f"{home} {home.partition('#')[0]}"


def rendered(text: str, page: str = "", *, inline: bool = False) -> str:
    """Markdown as HTML, with its mathematics left for MathJax and its links made the site's."""

    def link(match: re.Match[str]) -> str:
        return f"]({address((match[1] or page) + (match[2] or ''))})"

    text = re.sub(r"\]\((?:([\w-]+)\.(?:ipynb|md))?(#[^)]*)?\)", link, text)
    return str(_READER.renderInline(text) if inline else _READER.render(text))


def meaning(row: Row) -> str:
    """A row's meaning in Markdown. The paper's own symbols are not ours, and get no cards."""
    paper = (
        f' The paper writes <span data-cards="off">{row["paper"]}</span>.' if "paper" in row else ""
    )
    return f"{row.get('meaning', '')}{paper}"


def shown(row: Row) -> str:
    """A symbol as the head of its row or its card, in Markdown."""
    colour = f' data-colour="{row["colour"]}"' if "colour" in row else ""
    return f"<span{colour}>${row.get('shown', row['tex'][0])}$</span>"


def _row(row: Row, head: str, *cells: str) -> str:
    """The first cell is explained by its row, so it gets no card."""
    rest = "".join(f"<td>{rendered(cell, inline=True)}</td>" for cell in cells)
    return (
        f'<tr id="{row["anchor"]}" data-row="{row["anchor"]}" data-scope="{scopes(row)}">'
        f'<td data-cards="off">{rendered(head, inline=True)}</td>{rest}</tr>'
    )


def _defined(row: Row) -> str:
    name = row["name"]
    return f'<a href="{address(row["defined"])}">{name}</a>' if "defined" in row else str(name)


def _symbol(row: Row, terms: list[Row]) -> str:
    if any(term["name"].lower() == row["name"].lower() for term in terms):
        row = row | {"meaning": ""}  # the glossary has it, and the name has that term's card
    words = f"{_defined(row)}. {meaning(row)} {row.get('code', '')}"
    return _row(row, shown(row), words, row.get("shape", ""))


def written(part: str, book: Path) -> str:
    """One of the page's tables. It is HTML, so that a wrong link fails a test and not the build."""
    rows = table(book)
    if part == "glossary":
        heads = ["Term", "Meaning"]
        listed = (row for row in rows["term"] if "phrase" not in row)
        terms = sorted(listed, key=lambda row: row["name"].lower())
        body = [_row(row, _defined(row), row["meaning"]) for row in terms]
    else:
        heads = ["Symbol", "Meaning, and name in the code", "Shape"]
        body = [_symbol(row, rows["term"]) for row in rows["symbol"] if row.get("part") == part]
    head = "".join(f"<th>{each}</th>" for each in heads)
    return (
        '<div class="pst-scrollable-table-container"><table class="table gmicl-notation">'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table></div>"
    )


def fill_tables(app: Sphinx, page: str, source: list[str]) -> None:
    """Replace each marker with its table."""
    book = Path(app.srcdir) / "book"
    source[0], count = MARKER.subn(lambda match: written(match[1], book), source[0])
    if count:
        app.env.note_dependency(str(book / "notation.toml"))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hook."""
    app.connect("source-read", fill_tables)
    return {"parallel_read_safe": True}
