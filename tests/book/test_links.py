"""Where a link leaves the reader, on a page that grows while it loads."""

import pytest
from screens import LAPTOP, PHONE

LINKS = ["binary.html#playground-prompts", "binary.html#summary", "lda.html#explore-ranking"]
TOPS = """async () => {
  const tops = [];
  while (tops.length < 20) {
    tops.push(document.querySelector(":target").getBoundingClientRect().top);
    await new Promise(requestAnimationFrame);
  }
  return tops;
}"""


def assert_at_rest_on_target(page):
    tops = page.evaluate(TOPS)
    assert 48 <= min(tops) <= max(tops) <= min(tops) + 1 <= 80  # just below the header


@pytest.mark.parametrize("link", LINKS)
def test_a_link_lands_without_scroll_anchoring(visit, site, site_folder, link):
    page = visit("genindex.html", fresh=True, **PHONE)
    style = (site_folder / "_static/book.css").read_text("utf-8") + "* { overflow-anchor: none; }"
    page.route("**/book.css*", lambda route: route.fulfill(body=style, content_type="text/css"))
    page.goto(f"{site}book/{link}")
    assert_at_rest_on_target(page)


def test_back_restores_the_place_only_once_a_slow_page_is_typeset(visit, site):
    page = visit(f"book/{LINKS[0]}", fresh=True, **LAPTOP)
    page.evaluate("scrollBy({top: 100, behavior: 'instant'})")  # to what a script has made
    before = page.evaluate(TOPS)[-1]
    page.goto(f"{site}genindex.html")
    held = []
    page.route("**/tex-svg-full.js*", lambda route: held.append(route))
    page.go_back(wait_until="commit")
    page.wait_for_function("document.readyState === 'interactive'")
    early = page.evaluate(TOPS.replace(":target", "#playground-prompts"))
    assert min(early) > 2000  # a place that is restored now may drift
    held[0].continue_()
    page.wait_for_load_state()
    assert page.evaluate(TOPS) == pytest.approx([before] * 20, abs=1)


@pytest.mark.parametrize("options", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("link", LINKS)
def test_a_link_lands_on_its_target_and_reload_and_back_keep_it(visit, site, link, options):
    page = visit(f"book/{link}", fresh=True, **options)
    assert_at_rest_on_target(page)
    page.reload()
    assert_at_rest_on_target(page)
    page.goto(f"{site}genindex.html")
    page.go_back()
    assert_at_rest_on_target(page)
