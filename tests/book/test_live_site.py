"""The playgrounds and their tours, in the built site."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from explorers import VIEWS as PAGES
from figures import link, read, scene, settled
from playwright.sync_api import expect
from screens import LAPTOP, PHONE
from walking import walk

ROOT = Path(__file__).parents[2]
CHAPTERS = [
    path.stem
    for path in sorted(ROOT.glob("book/*.ipynb"))
    if re.search(r'"(\w+ = )?(playground|workbench)\(', path.read_text("utf-8"))
]
TOURED = ["setup", "binary", "multiclass", "experiments", "lda", "beyond"]
RELEASED = json.loads((ROOT / "tests/released/v2/addresses.json").read_text("utf-8"))
STILL = {"reduced_motion": "reduce", "typeset": False}


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_step_and_every_invitation_is_true(visit, chapter):
    roots = visit(f"book/{chapter}.html", **LAPTOP, **STILL).locator(".gmicl-playground").all()
    for root in roots:
        root.scroll_into_view_if_needed()
        assert walk(root) == [], root.get_attribute("id")
    assert roots
    if chapter in ("index", *TOURED):
        tour = json.loads(roots[0].get_attribute("data-figure"))["tour"]
        assert len(tour) in (range(8, 13) if chapter == "index" else range(4, 9))


@pytest.mark.parametrize(
    "options", [{"viewport": {"width": 1366, "height": 768}}, PHONE], ids=["laptop", "phone"]
)
def test_the_front_page_opens_on_its_tour(visit, site_folder, options):
    page = visit("book/index.html", f"{site_folder.as_uri()}/", **options, reduced_motion="reduce")
    root = settled(page.locator(".gmicl-playground"))
    expect(page.locator("article pre:visible")).to_have_count(0)
    forward = root.get_by_role("button", name="Next")
    place = forward.bounding_box()
    while True:
        for part in (forward, root.locator(".gmicl-step")):
            expect(part).to_be_in_viewport(ratio=1)
        expect(root.locator("canvas")).to_be_in_viewport(ratio=0.9)
        assert root.locator("input:visible").count() <= 4
        assert forward.bounding_box() == place
        if forward.is_disabled():
            break
        page.keyboard.press("ArrowRight")  # which the theme would take to turn the page
        settled(root)
    for onward in root.locator(".gmicl-step a").all():
        assert (site_folder / "book" / onward.get_attribute("href")).is_file()


@pytest.mark.parametrize("address", RELEASED)
def test_a_released_address_shows_what_it_did(visit, address):
    root = visit(address, alone=True, **STILL).locator(f"#{address.split('#')[1]}")
    then, numbers = RELEASED[address], read(root, "frame.numbers")
    expect(root.get_by_role("alert", include_hidden=True)).to_be_empty()
    expect(root.locator(".gmicl-tour")).to_be_hidden()
    assert len(scene(root)["examples"]) == then["length"]
    for name in then.keys() - {"length"}:
        assert numbers[name] == pytest.approx(then[name], abs=1e-9)


@pytest.mark.parametrize("options", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("name", PAGES)
def test_the_picture_stays_in_view_at_both_ends_of_every_slider(visit, name, options):
    page = visit(f"book/{PAGES[name]}.html{link(name, tour=0)}", alone=True, **options, **STILL)
    root = settled(page.query_selector(f"#playground-{name}"))
    header, canvas = (
        page.locator(".bd-header-article").bounding_box(),
        root.query_selector("canvas"),
    )
    for key in ("Home", "End"):
        for slider in root.query_selector_all("input[type=range]"):
            slider.evaluate("(s) => s.scrollIntoView({block: 'end'})")
            slider.press(key)
            picture, box = canvas.bounding_box(), slider.bounding_box()
            assert picture["y"] >= header["y"] + header["height"] - 1
            assert picture["y"] + picture["height"] <= box["y"]
            assert box["y"] + box["height"] <= options["viewport"]["height"] + 1
            assert box["width"] > 200
        assert "NaN" not in settled(root).inner_text()
    assert read(root, "state.M") == (100 if name == "deep" else 10_000)


def luminance(colour):
    shares = np.array(colour[:3]) / 255
    linear = np.where(shares < 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


# For each class, the colour of an example far out in its region, and of the region beside it.
EXAMPLES = """({playground: app}) => {
  const {Plane} = app.load("plane/plane.js"), {examples} = Plane.prototype, colours = [];
  Plane.prototype.examples = function () {
    const {task} = app.load("mathematics/prompt.js").promptOf(app.frame.state);
    task.means.forEach((mean, label) => {
      const point = mean.map((v) => 1.5 * v);
      const pixel = () => [...this.pen.context.getImageData(...this.place(point), 1, 1).data];
      const region = pixel();
      examples.call(this, [{label, point}]);
      colours.push([pixel(), region]);
    });
  };
  app.draw();
  return colours;
}"""


def test_the_picture_follows_the_theme_and_its_examples_stand_out_in_the_dark(visit):
    page = visit(f"book/index.html{link('training', M=1000)}", color_scheme="dark", **STILL)
    root = page.locator(".gmicl-playground")
    corner = "picture.canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
    assert read(root, corner) < 50
    contrasts = [(luminance(a) + 0.05) / (luminance(b) + 0.05) for a, b in root.evaluate(EXAMPLES)]
    assert len(contrasts) == 3
    assert min(contrasts) > 3  # as WCAG asks of graphics
    page.evaluate("document.documentElement.dataset.theme = 'light'")
    assert read(root, corner) > 240


def test_the_setting_shows_all_its_columns_on_a_laptop(visit):
    root = visit("book/setup.html", **LAPTOP, **STILL).locator("#playground-attention")
    columns = "hand.targets.filter(({part, hover}) => part === 'scores' && hover).length"
    assert read(root, columns) == read(root, "state.M") == 8


SMOKE = """(async () => {
  const until = async (done) => {
    for (let at = 0; at < 600 && !done(); at++) await new Promise((go) => setTimeout(go, 50));
    return done();
  };
  let changed = 0;
  await until(() => document.readyState === "complete"); // Firefox may report it too early
  await MathJax.startup.promise;
  for (const root of document.querySelectorAll(".gmicl-playground, .gmicl-explorer")) {
    const [app, slider] = [root.playground, root.querySelector("[type=range]")];
    const picture = () => (app ? JSON.stringify(app.frame?.state) : root.querySelector("img").src);
    await until(picture);
    const before = picture();
    slider.value = Number(slider.value) ? 0 : 1;
    slider.dispatchEvent(new Event("input", {bubbles: true}));
    changed += await until(() => picture() !== before);
  }
  return changed + 100 * document.querySelectorAll(".math:not(:has(mjx-container))").length;
})()"""


def test_the_site_works_in_firefox(firefox, site, site_folder):
    for chapter in CHAPTERS:
        text = (site_folder / f"book/{chapter}.html").read_text("utf-8")
        figures = text.count('class="gmicl-playground"') + text.count('class="gmicl-explorer"')
        assert firefox(f"{site}book/{chapter}.html", SMOKE) == figures > 0, chapter


def test_a_handle_at_the_edge_does_not_make_a_figure_say_that_it_scrolls(visit):
    page = visit(f"book/sharper.html{link('errors', M=10**6)}", **LAPTOP, **STILL)
    settled(page.locator("#playground-errors"))
    page.set_viewport_size({"width": 700, "height": 800})  # so that it is measured again
    output = page.locator(".text_html:has(#playground-errors)")
    page.wait_for_timeout(200)
    assert output.evaluate("(each) => each.scrollWidth > each.clientWidth")
    assert output.get_attribute("tabindex") is None
