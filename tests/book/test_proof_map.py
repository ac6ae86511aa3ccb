"""The map of the proof: on a bare page, and in its chapter."""

import pytest
from figures import link, read, settled
from playwright.sync_api import expect
from screens import LAPTOP, PHONE
from symbols import FEWER_ELEMENTS

from gmicl.widgets import Step, playground
from gmicl.widgets.views.diagram import ASSUMPTIONS, STEPS

FOCUSED = "document.activeElement.closest('[data-node]')?.dataset.node"
OVERFLOWING = """(texts) => texts.filter((text) => {
  const [inner, outer] = [text, text.parentElement].map((each) => each.getBoundingClientRect());
  return inner.width > outer.width || inner.height > outer.height - 8;
}).map((text) => text.textContent)"""


def step(root, name):
    return root.get_by_role("button", name=STEPS[name]["statement"])


def test_a_switch_marks_the_steps_in_words_and_a_link_keeps_it(view):
    root = view("map")
    for broken, assumption in ASSUMPTIONS.items():
        root.get_by_role("switch", name=assumption["title"]).click()
        assert read(root, "frame.state.broken") == broken
        expect(root.get_by_role("switch", checked=False)).to_have_count(1)
        for name, declared in STEPS.items():
            mark = "false" if broken in declared["fails"] else "holds"
            expect(step(root, name).get_by_role("img", name=mark)).to_be_visible()
    expect(root.locator(".gmicl-verdict")).to_contain_text("Lemma D.2 (2) fails first.")
    step(root, "D4").click()
    root.page.wait_for_url("**map.statement=D4**")
    root.page.reload()
    expect(root.get_by_role("switch", name="Means that point every way")).not_to_be_checked()
    expect(root.locator(".gmicl-statement")).to_contain_text("False without means that point")
    root.get_by_role("switch", checked=False).click()
    expect(root.locator(".gmicl-steps").get_by_role("img")).to_have_count(0)


def test_the_keyboard_has_four_stops_and_reaches_every_step(bare_page, open_address):
    page = open_address(bare_page(playground("map", tour=[Step("One."), Step("Two.")])))
    root, stops = settled(page.locator(".gmicl-playground")), []
    root.get_by_role("switch").first.focus()
    page.keyboard.press("Space")
    while stop := page.evaluate(FOCUSED):
        stops.append(stop)
        page.keyboard.press("Tab")
    assert stops == [*ASSUMPTIONS, "D1"]
    step(root, "D1").focus()
    for name in STEPS:
        assert page.evaluate(FOCUSED) == name
        page.keyboard.press("ArrowRight")
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert read(root, "state").items() >= {"broken": "priors", "statement": "D5", "tour": 1}.items()


def test_it_fits_a_phone(view):
    root = view("map", PHONE)
    root.get_by_text("Means that point every way").last.tap()
    step(root, "T36").tap()
    expect(root.locator(".gmicl-statement strong").first).to_be_in_viewport()
    assert read(root, "state.broken") == "directions"
    assert root.locator(".gmicl-steps [data-node] > :is(b, span)").evaluate_all(OVERFLOWING) == []
    assert root.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("scripts", [True, False], ids=["print", "no scripts"])
def test_it_is_a_plain_diagram_in_print_and_without_scripts(bare_page, open_address, scripts):
    page = open_address(bare_page("map"), {"java_script_enabled": scripts})
    page.emulate_media(media="print" if scripts else "screen")
    root = page.locator(".gmicl-proof-map")
    expect(root.locator("button:visible, input:visible")).to_have_count(0)
    expect(root.locator("[data-node]:visible")).to_have_count(len(ASSUMPTIONS) + len(STEPS))
    expect(root.get_by_role("link", name="Lemma D.4")).to_have_attribute("href", "#lemma-d-4")
    expect(root.locator("li:visible", has_text="Without equal norms.")).to_contain_text(
        "The residual fails first."
    )


def test_in_its_chapter_each_step_leads_to_its_proof_and_axe_passes(visit, site_folder, axe):
    address = f"book/proofs.html{link('map', broken='priors')}"
    page = visit(address, f"{site_folder.as_uri()}/", reduced_motion="reduce", **LAPTOP)
    root = settled(page.locator(".gmicl-proof-map .gmicl-playground"))
    fold = page.locator("details", has_text="Why the two Hessians are this close")
    expect(fold).not_to_have_attribute("open", "")
    steps = read(root, "figure.steps")
    lacking = "(links) => links.filter((link) => !document.querySelector(link))"
    assert page.evaluate(lacking, [each["href"] for each in steps.values()]) == []
    for name, declared in ((name, steps[name]) for name in ("D4", "T36")):
        step(root, name).click()
        expect(root.locator(".gmicl-statement")).to_contain_text(
            declared["statement"].split(" (")[0]
        )
        root.get_by_role("link", name="Read the proof").click()
        expect(page.locator(declared["href"])).to_be_in_viewport()
    expect(fold).to_have_attribute("open", "")
    assert read(root, "state.broken") == "priors"

    step(root, "D3-2").click()
    page.evaluate(FEWER_ELEMENTS)
    page.evaluate(axe)
    for theme in ("light", "dark"):
        page.evaluate("(theme) => (document.documentElement.dataset.theme = theme)", theme)
        found = page.evaluate("axe.run('.gmicl-proof-map', {preload: false})")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
