"""The table of symbols and terms is sound, and the build links every reference."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from gmicl_cards import cards
from gmicl_notation import address, table
from gmicl_statements import Target, linked, named, targets

BOOK = Path(__file__).parents[2] / "book"
ROWS = table(BOOK)
KNOWN = {
    name: Target(page, anchor, "", name)
    for name, page, anchor in [
        ("Theorem 3.3", "binary", "theorem-3-3"),
        ("Lemma D.1", "proofs", "lemma-d-1"),
        ("Lemma D.5", "proofs", "lemma-d-5"),
        ("binary (1)", "binary", "equation-1"),
        ("binary (2)", "binary", "equation-2"),
        ("setup (2)", "setup", "equation-2"),
    ]
}
D1, D5 = "proofs.html#lemma-d-1", "proofs.html#lemma-d-5"
THEOREM = "binary.html#theorem-3-3"


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("By Lemma\nD.1.", {"Lemma\nD.1": D1}),
        ("Lemmas D.1 to D.5, at d = 2.5", {"Lemmas D.1": D1, "D.5": D5}),
        ("as lemma D.1 says", {"lemma D.1": D1}),
        ('<a href="proofs.html#moments">Lemma D.1</a>', {"Lemma D.1": D1}),
        ("Lemma D.10 and Lemma Z.9", {}),
        ("Theorem 3.3 (2), by (1).", {"Theorem 3.3": THEOREM, "(1)": "binary.html#equation-1"}),
        ("<p>(1) Parts (1) and (2) give O(1), but not (7).</p>", {}),
        ('<code>Lemma D.1</code><span class="math">x (1)</span>', {}),
        ('<blockquote id="theorem-3-3">Theorem 3.3. Lemma D.1</blockquote>', {"Lemma D.1": D1}),
        ('<a href="binary.html#training">Theorem 3.3 (2)</a>', {"Theorem 3.3 (2)": THEOREM}),
        ('<a href="proofs.html#plan">Theorem 3.3</a>', {"Theorem 3.3": "proofs.html#plan"}),
        ('<a href="setup.html#tasks">formula (2)</a>', {"formula (2)": "setup.html#equation-2"}),
    ],
)
def test_references_become_links_and_nothing_else_does(html, wanted):
    page = BeautifulSoup(linked(html, "binary", KNOWN), "html.parser")
    assert {link.text: link["href"] for link in page.select("a[data-card]")} == wanted
    assert page.text == BeautifulSoup(html, "html.parser").text


def test_each_symbol_and_term_has_one_meaning_in_the_whole_book():
    said = cards(BOOK)
    entries = said["symbols"] + said["terms"]
    uses = Counter(form for entry in entries for form in entry["forms"])
    assert [use for use, count in uses.items() if count > 1] == []
    rows = Counter(entry["row"] for entry in entries)
    assert [row for row, count in rows.items() if count > 1] == []
    assert [row["name"] for row in ROWS["symbol"] if not row.get("shape")] == []


def test_each_statement_is_stated_once():
    sources = (json.loads(path.read_text("utf-8"))["cells"] for path in BOOK.glob("*.ipynb"))
    text = "\n".join("".join(cell["source"]) for cells in sources for cell in cells)
    titles = re.findall(r"(?m)^> \*\*([^(*]+)", text)
    names = Counter(name for title in titles for name, _, _ in named(title))
    assert len(names) > 20
    assert [name for name, count in names.items() if count > 1] == []


@pytest.fixture(scope="module")
def pages(site_folder):
    paths = [
        site_folder / f"book/{p.stem}.html" for p in BOOK.iterdir() if p.suffix in (".md", ".ipynb")
    ]
    return {path.name: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in paths}


def test_every_card_links_to_a_place_that_exists(pages):
    said = cards(BOOK)
    entries = [*said["symbols"], *said["terms"], *said["statements"].values()]
    places = [place for row in ROWS["symbol"] + ROWS["term"] for place in row.get("only", [])]
    wanted = {entry["href"] for entry in entries}
    wanted |= {address(place) for place in places}
    ids = {f"{name}#{each['id']}" for name, page in pages.items() for each in page.select("[id]")}
    assert wanted - ids - set(pages) == set()


def test_every_reference_has_an_entry_and_is_a_link(pages):
    """The pattern here is looser than the build's, so that a misspelt reference fails too."""
    loose = r"(?i)\b(?:theorem|thm|lemma|assumption|remark|corollar|definition)(?:s|y|ies|\.)?"
    loose += r"\s+\w+\.\d+|\b(?:equations?|eq\.|figures?|fig\.) \d+|(?-i:\b[CDFG]\.\d\b)"
    missing = []
    for name, page in pages.items():
        article = BeautifulSoup(str(page.article), "html.parser")
        for figure in article.select(".gmicl-playground[data-figure]"):
            described = json.loads(figure["data-figure"])
            for step in described["tour"] + described["tries"]:
                words = [step["words"], *dict(step["guess"]).values(), *step["notice"].values()]
                figure.append(BeautifulSoup(" ".join(words), "html.parser"))
        own = "blockquote > div > p:first-of-type > strong:first-child, h1, h2, h3"
        for part in article.select(f"a[data-card], code, pre, script, style, summary, svg, {own}"):
            part.replace_with(" | ")
        text = re.sub("“[^”]*”", "", article.text)  # examples of what to search for
        missing += [(name, found) for found in re.findall(loose, text)]
    assert missing == []
    assert {target.href for target in targets(BOOK).values()} >= {
        link["data-card"] for page in pages.values() for link in page.select("a[data-card]")
    }
