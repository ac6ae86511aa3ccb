"""One typeface and one palette, and a figure's downloads, in the built site."""

import io
import re

import numpy as np
import pytest
from figures import settled
from PIL import Image
from playwright.sync_api import expect
from screens import LAPTOP, PHONE

from gmicl.plots.style import PALETTE, STYLE, TYPEFACE


def fonts_used(page, selector):
    """The families that the browser really drew an element's text with."""
    tools = page.context.new_cdp_session(page)
    for domain in ("DOM", "CSS"):
        tools.send(f"{domain}.enable")
    root = tools.send("DOM.getDocument")["root"]["nodeId"]
    node = tools.send("DOM.querySelector", {"nodeId": root, "selector": selector})
    return {font["familyName"] for font in tools.send("CSS.getPlatformFontsForNode", node)["fonts"]}


def test_prose_tours_and_figures_share_the_typeface_and_the_palette(visit, site_folder):
    page = visit("book/binary.html", f"{site_folder.as_uri()}/")
    root = settled(page.locator("#playground-descent"))
    page.evaluate("document.fonts.ready")
    for selector in ("h1", "section > p", ".cell + p > em", ".gmicl-step > span", ".gmicl-step mi"):
        assert fonts_used(page, f"article {selector}") == {TYPEFACE}, selector
    assert TYPEFACE in root.locator("canvas").evaluate("canvas => canvas.getContext('2d').font")
    for source in page.locator("picture img").evaluate_all("all => all.map(i => i.src)"):
        svg = (site_folder / source.partition("/html/")[2]).read_text("utf-8")
        assert set(re.findall(r'<path id="([A-Za-z]+)-', svg)) == {"GmiclSans"}, source
    for theme in ("dark", "light"):
        page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        for place in (page.locator("h1").last, settled(root).locator(".gmicl-step")):
            colour = place.evaluate("e => getComputedStyle(e).getPropertyValue('--gmicl-W')")
            assert colour == PALETTE[theme]["W"]


def test_a_symbol_has_its_colour_in_every_static_figure(site_folder):
    svgs = "".join(path.read_text("utf-8") for path in site_folder.glob("_static/frames/*/*.svg"))
    texts = re.findall(r'<!-- ([^$\n]*) -->\s*<g (?:style="fill: (#\w+)")?', svgs)
    for symbol, key in {r"\bW\b": "W", r"\bq\b": "q", "Λ": "noise"}.items():
        colours = {colour for words, colour in texts if re.search(symbol, words)}
        assert colours == {PALETTE["light"][key].lower()}, symbol


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_lettering_is_sharp_and_no_larger_than_a_caption(visit, site_folder, screen):
    page = visit("book/lda.html", typeset=False, alone=True, color_scheme="dark", **screen)
    caption = page.locator(".cell + p > em").first.evaluate("e => getComputedStyle(e).fontSize")
    static, frame = page.locator("picture img").first, page.locator(".gmicl-explorer img").first
    assert frame.evaluate("image => image.naturalWidth / image.width") >= 2
    svg = site_folder / static.evaluate("image => image.currentSrc").partition("/some/where/")[2]
    points = float(re.search(r'width="([\d.]+)pt"', svg.read_text("utf-8"))[1])
    for image, width in ((static, points), (frame, 72 * STYLE["figure.figsize"][0])):
        size = STYLE["font.size"] * image.bounding_box()["width"] / width
        wanted = float(caption.removesuffix("px")) if screen is LAPTOP else 10
        assert size == pytest.approx(wanted, abs=0.3)
        assert np.median(Image.open(io.BytesIO(image.screenshot())).convert("L")) < 30


def test_every_kind_of_figure_has_one_list_of_downloads(visit):
    page = visit("book/lda.html", typeset=False, **PHONE)
    for kind in (".text_html:has(picture)", ".gmicl-explorer", "#playground-errors"):
        links = page.locator(f"{kind} .gmicl-links").first
        opener, entries = links.locator("summary"), links.locator("details > div > *")
        assert links.inner_text().split() in (["Download"], ["Copy", "link", "Download"])
        opener.click()
        assert entries.count() >= 2
        for entry in entries.all():
            entry.click(trial=True)  # nothing covers it
        entries.first.press("Escape")
        expect(entries.first).to_be_hidden()
        expect(opener).to_be_focused()
        opener.press("Enter")
        with page.expect_download():
            entries.first.click()
        expect(entries.first).to_be_hidden()
