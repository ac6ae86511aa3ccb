"""The built site, in a real browser."""

import base64
import functools
import gzip
import io
import json
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect
from screens import LAPTOP
from symbols import ALL_STEPS, FEWER_ELEMENTS, UNKNOWN

from gmicl.experiments import recorded
from gmicl.experiments.results import from_text
from gmicl.widgets.settings import changed

SOURCES = sorted(
    p for p in (Path(__file__).parents[2] / "book").iterdir() if p.suffix in (".md", ".ipynb")
)
PAGES = [f"book/{path.stem}.html" for path in SOURCES]
EXPLORERS = {
    f"book/{path.stem}.html": count
    for path in SOURCES
    if path.suffix == ".ipynb" and (count := path.read_text("utf-8").count('"explore('))
}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
RANKING = "#explore-ranking"


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def assert_accessible(page, axe):
    page.evaluate(FEWER_ELEMENTS)
    page.add_script_tag(content=axe)
    found = page.evaluate("axe.run('article', {resultTypes: ['violations'], preload: false})")
    serious = [each for each in found["violations"] if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], each["nodes"][0]["html"][:200]) for each in serious]


def assert_it_fits_a_phone(page):
    folds, toggle = page.locator("article details"), "all => all.forEach(d => d.open = !d.open)"
    assert folds.and_(page.locator("[open]")).count() == 0
    folds.evaluate_all(toggle)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    cut_off = page.evaluate(
        """() => {
          const scrolls = (e) => e.tagName !== "ARTICLE" &&
            (/auto|scroll/.test(getComputedStyle(e).overflowX) || scrolls(e.parentElement));
          const parts = "article :is(p, img, table, pre, input, mjx-container > svg)";
          return [...document.querySelectorAll(parts)]
            .filter((e) => e.getBoundingClientRect().right > 390.5 && !scrolls(e.parentElement))
            .map((e) => e.parentElement.textContent.slice(0, 80));
        }"""
    )
    assert not cut_off
    folds.evaluate_all(toggle)


def assert_each_symbol_has_an_entry(page):
    assert page.evaluate("Boolean(MathJax.tex2svg)")  # for its cards, even if it has no formula
    page.evaluate(ALL_STEPS)
    assert sorted(set(page.locator("article").evaluate(UNKNOWN))) == []
    assert page.locator("article [data-explained][tabindex='0']").count() < 100
    page.locator("[data-step]").evaluate_all("all => all.forEach(step => step.remove())")


def assert_typeset_and_described(page):
    assert page.locator(".math:not(:has(mjx-container))").count() == 0
    assert page.locator('[data-mjx-error], [data-mml-node="mtext"][fill="red"]').count() == 0
    prose = page.locator("article p, article td, article th").all_inner_texts()
    assert prose
    assert not [text for text in prose if "$" in text or text.count("**") > 1]
    pictures = page.locator("article img").evaluate_all(
        "all => all.map(i => [i.naturalWidth, i.alt])"
    )
    assert all(width > 0 and len(alt.split()) > 3 for width, alt in pictures)


@pytest.mark.parametrize("name", PAGES)
def test_from_disk_a_page_is_whole_on_a_phone_and_on_a_laptop(visit, site_folder, request, name):
    """The checks share one load, since typesetting takes longer than most of them."""
    page = visit(name, f"{site_folder.as_uri()}/", reduced_motion="reduce", **PHONE)
    assert_it_fits_a_phone(page)
    page.set_viewport_size(LAPTOP["viewport"])
    assert_typeset_and_described(page)
    explorers = page.query_selector_all(".gmicl-explorer")
    assert len(explorers) == EXPLORERS.get(name, 0)
    for explorer in explorers:
        assert_every_control_changes_the_picture(explorer)
    assert_each_symbol_has_an_entry(page)
    assert_accessible(page, request.getfixturevalue("axe"))  # last, since it may be skipped


@pytest.mark.parametrize("name", ["index", "your-own"])
def test_dark_mode_is_accessible(visit, axe, name):
    assert_accessible(visit(f"book/{name}.html", color_scheme="dark"), axe)


class Links(HTMLParser):
    """A page's anchors and addresses. It has too many tags to be worth a tree."""

    def __init__(self, path):
        super().__init__()
        self.ids, self.addresses = set(), set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.ids |= {value for name, value in attributes if name == "id"}
        self.addresses |= {value or "" for name, value in attributes if name in ("href", "src")}


def test_no_link_is_broken(site_folder):
    paths = [path.resolve() for path in site_folder.rglob("*.html") if "_static" not in path.parts]
    pages, broken = {path: Links(path) for path in paths}, []
    for path, page in pages.items():
        for link in map(urlsplit, page.addresses):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            lost = link.fragment and target in pages and link.fragment not in pages[target].ids
            if not link.scheme and (lost or not target.exists()):
                broken.append((path.name, link.geturl()))
    assert len(pages) > len(PAGES)
    assert not broken


# Waits for the picture of the present controls, and gives its file's checksum and its description.
SHOWN = """async (root) => {
  const place = [...root.querySelectorAll("input, select")].map((each) => each.value).join("-");
  const [image, end] = [root.querySelector("img"), performance.now() + 30000];
  while (image.dataset.frame !== place) {
    if (performance.now() > end) throw new Error(`the frame ${place} never comes`);
    await new Promise((done) => setTimeout(done, 10));
  }
  await image.decode();
  const file = await (await fetch(image.src)).arrayBuffer();
  return [String(new Uint8Array(await crypto.subtle.digest("SHA-1", file))), image.alt];
}"""


def assert_every_control_changes_the_picture(explorer):
    for control in explorer.query_selector_all("input, select"):
        assert control.evaluate("control => control.labels[0].textContent")
        start, ends = int(control.input_value()), []
        if start:  # leave the page's own first picture, which cannot be fetched from disk
            control.press("Home")
            explorer.evaluate(SHOWN)
        for key in ("End", "Home"):
            control.press(key)
            ends.append(explorer.evaluate(SHOWN))
        assert ends[0][0] != ends[1][0]
        assert ends[0][1] != ends[1][1]
        slider = control.get_attribute("type") == "range"
        if slider:
            names = control.get_attribute("data-names").split("|")
            assert len(names) >= 5
            assert control.evaluate("control => control.nextElementSibling.value") == names[0]
        for _ in range(start):
            explorer.owner_frame().page.keyboard.press("ArrowRight" if slider else "ArrowDown")


def test_every_frame_exists(site_folder):
    for name in EXPLORERS:
        for explorer in parsed(site_folder / name).select(".gmicl-explorer"):
            total = 1
            for control in explorer.select("input, select"):
                total *= len(control.select("option")) or int(control["max"]) + 1
            folder = site_folder / "book" / explorer["data-frames"]
            assert len(list(folder.glob("*.webp.js"))) == total


def test_theorem_3_6_fits_a_phone_and_a_wider_equation_scrolls(visit):
    equations = visit("book/binary.html", alone=True, **PHONE).locator(
        "blockquote:has-text('Theorem 3.6') div.math"
    )
    assert equations.evaluate("e => e.scrollWidth <= e.clientWidth")
    equations = visit("book/sharper.html", **PHONE).locator("div.math")
    equations.page.get_by_text("The formula for R").click()
    hints = (
        "all => all.filter(e => getComputedStyle(e, '::before').content.includes('Scrolls')).length"
    )
    expect(equations.and_(equations.page.locator("[tabindex]")).first).to_be_attached()
    assert 0 < equations.evaluate_all(hints) < equations.count()
    assert equations.evaluate_all("all => all.some(e => (e.scrollLeft = 50, e.scrollLeft === 50))")


def contrast(element):
    """The contrast ratio between the darkest and lightest pixels, and the commonest luminance."""
    grey = Image.open(io.BytesIO(element.screenshot())).convert("L")
    low, high, ground = (
        ((level / 255 + 0.055) / 1.055) ** 2.4
        for level in (*grey.getextrema(), max(grey.getcolors())[1])
    )
    return (high + 0.05) / (low + 0.05), ground


def test_dark_mode_is_readable_on_screen_and_in_print(visit):
    page = visit("book/binary.html", color_scheme="dark", device_scale_factor=2)
    texts = [
        ".gmicl-step",
        ".gmicl-playground label:visible",
        "blockquote p",
        "div.math",
        ".cell + p > em",
        "td",
    ]
    parts = [page.locator(f"article {each}") for each in (*texts, "details:not([class]) > summary")]
    other = visit(
        "book/lda.html", typeset=False, alone=True, color_scheme="dark", device_scale_factor=2
    )
    explorer = other.locator(RANKING)
    for part in (*parts, explorer.locator("label"), explorer.locator("output")):
        ratio, ground = contrast(part.first)
        assert (ratio >= 4.5, ground < 0.1) == (True, True), part
    assert contrast(explorer.locator("img"))[0] >= 4.5

    page.get_by_role("button", name="Code", exact=True).click()
    page.emulate_media(media="print")
    for selector in ("blockquote p", "div.math", "td", "pre"):
        ratio, ground = contrast(page.locator(f"article {selector}:visible").first)
        assert (ratio > 7, ground > 0.9) == (True, True), selector


def test_every_figure_has_its_downloads(site_folder):
    starts, tables = {".svg": b"<?xml", ".pdf": b"%PDF"}, set()
    for name in PAGES:
        soup = parsed(site_folder / name)
        for output in soup.select(".cell_output:has(img):not(:has(.gmicl-playground))"):
            files = [site_folder / "book" / link["href"] for link in output.select("a[download]")]
            assert [path.suffix for path in files[:2]] == list(starts), name
            assert all(path.read_bytes().startswith(starts[path.suffix]) for path in files[:2])
            tables.update(files[2:])
    for path in tables:
        assert from_text(path.read_text("utf-8")).rows == recorded(path.stem).rows
    assert {path.stem for path in tables} >= {
        "scaling",
        "figure1",
        "figure2",
        "figure3",
        "curves",
        "rules",
    }


def test_each_explorer_offers_the_recorded_experiment_that_it_draws(site_folder):
    offered = {}
    for name in EXPLORERS:
        for explorer in parsed(site_folder / name).select(".gmicl-explorer"):
            tables = "".join(Path(a["href"]).stem for a in explorer.select('a[href$=".csv"]'))
            offered.setdefault(tables, set()).add(explorer["id"].removeprefix("explore-"))
    assert offered == {
        "": {"sweep"},  # computed in its chapter
        "figure1": {"trend"},
        "figure3": {"ranking"},
        "freedom": {"freedom"},
        "language": {"regions", "length", "classes", "shape", "rules"},
        "scaling": {"powers", "best"},
        "shifts": {"shift"},
        "unlabelled": {"unlabelled"},
    }


def test_the_site_stays_small_and_keeps_the_solution_out(site_folder):
    files = [path for path in site_folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 34e6
    assert max(path.stat().st_size for path in files if path.suffix == ".html") < 1e6
    texts = [path.read_bytes() for path in files if path.suffix in (".ipynb", ".html", ".js")]
    packed = (path.read_bytes().split(b'"')[1] for path in site_folder.rglob("*.ipynb.js"))
    texts += [gzip.decompress(base64.b64decode(each)) for each in packed]
    assert not any(b"+ counts.log()" in text for text in texts)
    assert "NotImplementedError" in (site_folder / "_static/homework.ipynb").read_text("utf-8")


@pytest.mark.parametrize("page", ["teaching.html", "ten-minutes.html"])
def test_links_to_figures_name_real_steps_controls_and_values(site_folder, page):
    def soup(name):
        return parsed(site_folder / "book" / name)

    links = [urlsplit(a["href"]) for a in soup(page).select('article a[href*="?"]')]
    assert links
    for link in links:
        for key, value in parse_qsl(link.query):
            explorer, name = key.split(".")
            if playground := soup(link.path).select_one(f"#playground-{explorer}"):
                figure = json.loads(playground["data-figure"])
                if name == "tour":
                    assert 0 <= int(value) <= len(figure["tour"])
                    continue
                assert name in figure["rows"]
                changed(figure["view"], figure["start"], {name: json.loads(value)})
                continue
            control = soup(link.path).select_one(f'#explore-{explorer} [name="{name}"]')
            assert value in (control.get("data-names") or control.get_text("|")).split("|")


def test_the_contents_close_after_a_tap(visit):
    page = visit("book/binary.html", typeset=False, alone=True, **PHONE)
    page.locator(".secondary-toggle").last.tap()
    link = page.locator(".bd-sidebar-secondary").get_by_text("Summary")
    expect(link).to_be_in_viewport()
    link.tap()
    expect(link).not_to_be_in_viewport()


def test_the_reference_links_to_the_source_and_its_examples_copy_without_prompts(visit):
    page = visit("book/api.html", typeset=False, permissions=["clipboard-read", "clipboard-write"])
    assert page.locator('a[href*="_modules/gmicl/training/loop"]').count()
    page.locator(".highlight .copybtn").first.dispatch_event("click")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("from gmicl import")
    exec(copied, {})
