"""An explorer in the built site: its link, its history and its files."""

import functools
import io
import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect
from screens import LAPTOP, PHONE

RANKING = "#explore-ranking"
INVITING = [
    path.stem
    for path in sorted(Path(__file__).parents[2].glob("book/*.ipynb"))
    if "**Try it.**" in path.read_text("utf-8")
]
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(params=["served", "from disk"])
def base(request, site, site_folder):
    return site if request.param == "served" else f"{site_folder.as_uri()}/"


@pytest.fixture
def visit(visit):
    return functools.partial(visit, typeset=False)


def pixels(explorer):
    place = explorer.locator("input, select").evaluate_all("all => all.map(c => c.value).join('-')")
    image = explorer.locator("img")
    expect(image).to_have_attribute("data-frame", place)
    image.evaluate("image => image.decode()")
    return Image.open(io.BytesIO(image.screenshot())).tobytes()


def saved(link):
    with link.page.expect_download() as found:
        link.dispatch_event("click")
    return found.value.suggested_filename, Path(found.value.path()).read_bytes()


def test_a_tap_moves_the_picture_and_a_link_keeps_it(visit, base):
    explorer = visit("book/lda.html", base, **PHONE, **CLIPBOARD).locator(RANKING)
    before = pixels(explorer)
    explorer.locator("input").tap(position={"x": 4, "y": 16})
    expect(explorer.locator("input")).to_have_value("0")
    assert pixels(explorer) != before
    explorer.locator("select").last.select_option("Rotated")
    pixels(explorer)
    explorer.get_by_text("Copy link").click()
    expect(explorer.locator(".gmicl-status")).to_have_text("The link is copied.")
    link = explorer.page.evaluate("navigator.clipboard.readText()")
    assert link == explorer.page.url

    again = visit(link.removeprefix(base), base, **PHONE).locator(RANKING)
    expect(again).to_be_in_viewport()
    expect(again.locator("img")).to_have_attribute("data-frame", "0-0-1")
    expect(again.locator(".gmicl-notice")).to_be_empty()


SETTINGS = """(root) => Object.fromEntries([...root.querySelectorAll("input, select")].map(
  (each) => [each.name, each.ariaValueText?.replace(",", "") ?? each.selectedOptions[0].text]))"""


@pytest.mark.parametrize("chapter", INVITING)
def test_each_invitation_has_links_that_move_only_what_they_name(visit, chapter):
    page = visit(f"book/{chapter}.html", **LAPTOP)
    page.evaluate("window.stayed = true")
    paragraphs = page.locator("section > p:has(> strong:text-is('Try it.'))").all()
    assert paragraphs
    for paragraph in paragraphs:
        links = paragraph.locator("a.gmicl-go").all()
        assert links, paragraph.inner_text()
        for link in links + links[-2::-1]:
            address = urlsplit(link.get_attribute("href"))
            explorer = page.locator(f"#{address.fragment}")
            named = {re.sub(r".*\.", "", key): value for key, value in parse_qsl(address.query)}
            expected = explorer.evaluate(SETTINGS) | named
            link.dispatch_event("click")
            assert explorer.evaluate(SETTINGS) == expected
            expect(explorer.locator("img")).to_be_in_viewport()
            expect(explorer).not_to_have_attribute("aria-busy", "true")
            expect(explorer.locator(".gmicl-notice")).to_be_empty()
    assert page.evaluate("window.stayed")


def test_files_and_views_are_saved(visit, base, site_folder):
    name, content = saved(visit("book/teaching.html", base).get_by_text("the homework notebook"))
    assert (name, content) == ("homework.ipynb", (site_folder / "_static" / name).read_bytes())
    page = visit("book/lda.html", base, alone=True)
    assert json.loads(saved(page.locator('a[href$="lda.ipynb"]').first)[1])["cells"]
    explorer = page.locator(RANKING)
    assert saved(explorer.get_by_text("PDF"))[1].startswith(b"%PDF")
    assert saved(explorer.get_by_text("CSV"))[0] == "figure3.csv"
    explorer.locator("input").press("End")
    name, content = saved(explorer.get_by_text("Save this view"))
    assert name == "ranking-M=1000-score=Error_Δ-shape=Diagonal.png"
    assert Image.open(io.BytesIO(content)).width > 1000


def test_back_restores_a_view_and_overwrites_no_entry(visit):
    page = visit("book/lda.html")
    explorer = page.locator(RANKING)
    slider, value, before = explorer.locator("input"), explorer.locator("output"), pixels(explorer)
    for keys in (["ArrowLeft"], ["ArrowRight", "End"]):
        for key in keys:
            slider.press(key)
        expect(value).not_to_have_text("100")
        page.go_back()
        expect(value).to_have_text("100")
        assert "ranking" not in page.url
    assert pixels(explorer) == before
    page.go_forward()
    expect(value).to_have_text("1,000")


def test_a_link_to_what_was_not_drawn_says_so(visit):
    page = visit("book/lda.html?ranking.M=990&ranking.shape=<b>&ranking.K=1#explore-ranking")
    notice, value = (page.locator(f"{RANKING} {part}") for part in (".gmicl-notice", "output"))
    expect(notice).to_be_in_viewport()
    expect(notice).to_contain_text("asks for M = 990, which was not drawn. This is M = 1,000.")
    expect(notice).to_contain_text("asks for shape = <b>, which was not drawn.")
    expect(notice).to_contain_text("has no setting K.")
    expect(value).to_have_text("1,000")
    page.locator(f"{RANKING} input").press("Home")
    expect(notice).to_be_empty()
    for spelling in ("1,000", "1e3"):
        page.evaluate("query => history.pushState({}, '', query)", f"?ranking.M={spelling}")
        page.go_back()
        expect(value).not_to_have_text("1,000")
        page.go_forward()
        expect(value).to_have_text("1,000")
        expect(notice).to_be_empty()
        page.go_back()


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_back_to_top_never_covers_the_article(visit, screen):
    page = visit("book/lda.html#explore-ranking", **screen)
    page.evaluate("scrollBy(0, -50)")  # the theme shows the button on the way up
    page.wait_for_function("document.getElementById('pst-back-to-top').style.display === 'block'")
    button = page.locator("#pst-back-to-top").bounding_box()
    article = page.locator("article").bounding_box()
    assert button is None or button["x"] >= article["x"] + article["width"]
