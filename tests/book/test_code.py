"""Reading and code: the two modes of the built site."""

from pathlib import Path

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from screens import LAPTOP, PHONE

ROOT = Path(__file__).parents[2]
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PARTS = {part["caption"]: [each["file"] for each in part["chapters"]] for part in CONTENTS["parts"]}
ARTICLES = [CONTENTS["root"], *PARTS["The paper"], *PARTS["What we add"]]
HIDDEN = ".cell_input:not(:visible)"


def switch(page):
    return page.get_by_role("button", name="Code", exact=True)


def test_only_the_articles_leave_out_code_and_none_folds_it(site_folder):
    for name in (*ARTICLES, *PARTS["Put it to use"]):
        if not (source := ROOT / f"{name}.ipynb").exists():
            continue
        cells = [cell for cell in nbformat.read(source, 4).cells if cell.cell_type == "code"]
        tags = [set(cell.metadata.get("tags", [])) for cell in cells]
        there = [each for each in tags if not each & {"remove-cell", "remove-input"}]
        page = BeautifulSoup((site_folder / f"{name}.html").read_text("utf-8"), "html.parser")
        always = page.select(":not(.gmicl-optional) > .cell_input:not(.gmicl-optional)")
        assert len(page.select(".cell_input")) == len(there), name
        assert len(always) == sum(name not in ARTICLES or "show-code" in t for t in there), name
        assert not page.select("details.hide"), name
        assert name not in ARTICLES or not page.select("details > div:not(.gmicl-optional) pre")


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_switch_keeps_the_place_and_is_remembered(visit, site, screen):
    page = visit("book/lda.html", typeset=False, **screen)
    expect(switch(page)).to_have_attribute("aria-pressed", "false")
    assert page.locator(HIDDEN).count() > 3
    page.add_style_tag(content="* { overflow-anchor: none }")  # as in Safari
    heading = page.locator("article h2").nth(2)
    heading.evaluate("heading => scrollBy(0, heading.getBoundingClientRect().top - 20)")
    for pressed in ("true", "false", "true"):
        switch(page).dispatch_event("click")
        expect(switch(page)).to_have_attribute("aria-pressed", pressed)
        assert heading.bounding_box()["y"] == pytest.approx(20, abs=2)
    assert page.locator(HIDDEN).count() == 0
    expect(switch(page)).to_be_in_viewport(ratio=1)
    script = page.locator(".cell_input pre").first  # the tour's, which leaves room for its figure
    assert script.bounding_box()["height"] < 200
    expect(script).to_have_attribute("tabindex", "0")

    page.goto(f"{site}book/setup.html")
    expect(switch(page)).to_have_attribute("aria-pressed", "true")
    assert page.locator(HIDDEN).count() == 0


def test_the_mode_is_set_before_the_page_has_a_body_even_if_storage_is_refused(visit):
    page = visit("book/limits.html", typeset=False, fresh=True)
    expect(switch(page)).to_have_count(0)  # it would do nothing here
    page.add_init_script(
        """
        for (const name of ["getItem", "setItem"]) {
          const usual = Storage.prototype[name];
          Storage.prototype[name] = function (key, value) {
            if (key.startsWith("gmicl")) throw new DOMException("refused", "SecurityError");
            return usual.call(this, key, value);
          };
        }
        const note = () => document.body && (window.first ??= document.documentElement.className);
        new MutationObserver(note).observe(document, {childList: true, subtree: true});
        """
    )
    page.goto(page.url.replace("limits", "lda"))
    assert "gmicl-no-code" in page.evaluate("first")
    switch(page).press("Enter")
    assert page.locator(HIDDEN).count() == 0


def test_without_scripts_all_code_shows(open_address, site_folder):
    page = open_address((site_folder / "book/lda.html").as_uri(), {"java_script_enabled": False})
    assert page.locator(".cell_input:visible").count() == page.locator(".cell_input").count() > 3
