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
    page = visit("genindex.html", **PHONE)
    style = (site_folder / "_static/book.css").read_text("utf-8") + "* { overflow-anchor: none; }"
    page.route("**/book.css*", lambda route: route.fulfill(body=style, content_type="text/css"))
    page.goto(f"{site}book/{link}")
    assert_at_rest_on_target(page)


@pytest.mark.parametrize("options", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("link", LINKS)
def test_a_link_lands_on_its_target_and_reload_and_back_keep_it(visit, site, link, options):
    page = visit(f"book/{link}", **options)
    assert_at_rest_on_target(page)
    page.reload()
    assert_at_rest_on_target(page)
    page.goto(f"{site}genindex.html")
    page.go_back()
    assert_at_rest_on_target(page)
