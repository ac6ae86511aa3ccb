"""One state behind every view: the screen, the link, the saved files and Python agree."""

import csv
import json
import re
from random import Random

import numpy as np
import pytest
from figures import centre, change, drag, handle, read, scene, settled
from PIL import Image
from playwright.sync_api import expect
from screens import LAPTOP, PHONE

from gmicl.widgets import playground
from gmicl.widgets import settings as _settings

VIEWS = list(_settings.TABLE["views"])
PLANE = _settings.TABLE["settings"]["edits"]["views"]
PROOFS = ["cloud", "troughs", "trap", "mirror", "contraction", "terms"]
SMALL = PHONE | {"viewport": {"width": 360, "height": 720}}
CONTROLS = (
    ".gmicl-running :is(input, select, button):not(.gmicl-handle, .gmicl-aside *):enabled:visible"
)
SCREEN = """(root) => ({
  numbers: JSON.stringify(root.playground.frame.numbers),
  words: root.querySelector(".gmicl-say").textContent,
  picture: root.querySelector("canvas").toDataURL(),
  controls: [...root.querySelectorAll("input, select, textarea, button")]
    .filter((each) => each.checkVisibility() && !each.closest(".gmicl-aside"))
    .map((each) => [each.ariaLabel, each.value, each.checked, each.textContent].join())
    .sort(),
})"""
PLACES = """(root) => [...root.querySelectorAll("input, select, button:not(.gmicl-handle)")]
  .map((each) => each.getBoundingClientRect()).filter(({width}) => width)
  .map(({x, y}) => [x, y + scrollY].map(Math.round))"""

# Each slider to its end, and each switch and button once, with the places after each.
USE_EACH = f"""async (controls) => {{
  const root = controls[0].closest(".gmicl-playground"), after = [];
  for (const each of controls) {{
    if (each.type === "range") {{
      each.value = each.max;
      for (const kind of ["input", "change"]) each.dispatchEvent(new Event(kind));
    }} else if (/checkbox|button/.test(each.type) && !/^(Save|Reset)/.test(each.textContent)) {{
      each.click();
    }} else continue;
    await new Promise(requestAnimationFrame);
    after.push([each.name || each.textContent, ({PLACES})(root)]);
  }}
  return after;
}}"""


def press(root, name):
    root.get_by_role("button", name=name, exact=True).click()
    return settled(root)


def enter(root, label, text):
    root.get_by_label(label, exact=True).fill(text)
    root.get_by_label(label, exact=True).press("Enter")
    return settled(root)


def address(root):
    """The address bar, once the writes that wait have been made."""
    current = """({playground: app}) =>
      app.load("page/address.js").linkTo() === location.href && location.href"""
    return root.page.wait_for_function(current, arg=root.element_handle()).json_value()


def act(root, which, how):
    """Use one of the controls, the handles or the browser's buttons, as a reader might."""
    page, controls = root.page, root.locator(CONTROLS).all()
    choices = [*controls, *root.locator(".gmicl-handle:visible").all(), "tap", "back", "heading"]
    chosen = choices[which % len(choices)]
    if chosen == "back":
        if "?" in address(root):
            page.go_back()
    elif chosen == "heading":
        page.get_by_role("link", name="Figures").click()
    elif chosen == "tap":
        root.locator("canvas").click(position={"x": 40 + 7 * how, "y": 60 + how}, force=True)
    elif chosen not in controls:
        drag(root, chosen.get_attribute("aria-label").split(":")[0], [how - 50, 20 - how // 2])
    elif (kind := chosen.evaluate("(each) => each.type")) == "range":
        chosen.fill(str(how * int(chosen.get_attribute("max")) // 200))
    elif kind == "select-one":
        chosen.select_option(index=how % chosen.locator("option").count())
    elif kind == "text":
        chosen.fill(["2", "0,3", "7", "lots"][how % 4])
        chosen.press("Enter")
    elif not re.match("Save|Copy", label := chosen.inner_text()):
        chosen.click()
        if label in ("Train from zero", "Resume"):
            page.wait_for_timeout(3 * how)
            root.evaluate("(root) => root.playground.playing && root.playground.play('trained')")
    page.mouse.move(0, 0)
    settled(root)


@pytest.mark.parametrize("name", PLANE + PROOFS)
def test_after_any_actions_the_link_opens_the_same_screen(view, open_address, name):
    root, random = view(name), Random(name)
    for _ in range(2):
        for _ in range(12 if name in PLANE else 4):
            act(root, random.randrange(1000), random.randrange(100))
        fresh = open_address(address(root)).locator(".gmicl-playground")
        root.evaluate("() => document.activeElement.blur()")
        assert settled(fresh).evaluate(SCREEN) == settled(root).evaluate(SCREEN)
        assert not fresh.get_by_role("alert", include_hidden=True).text_content()


def test_a_paused_training_is_in_the_link_and_pointing_at_the_loss_previews_it(view, open_address):
    root = view("training")
    last = read(root, "frame.numbers")
    root.get_by_role("button", name="Train from zero").click()
    expect(root.locator(".gmicl-say")).to_contain_text(re.compile("step [1-9]"))
    root.get_by_role("button", name="Pause").click()
    paused = read(root, "frame.numbers")
    again = open_address(address(root)).locator(".gmicl-playground")
    assert read(again, "frame.numbers") == paused
    assert 0 < paused["steps"] < last["steps"]
    press(again, "Resume")
    box = read(again, "picture.boxes[1].loss")
    again.locator("canvas").hover(position={"x": box["x"] + 34, "y": box["y"] + 80})
    assert read(again, "frame.numbers.W") == [[0, 0], [0, 0]]
    again.page.mouse.move(0, 0)
    assert read(again, "frame.numbers") == last


def test_nothing_is_lost_by_changing_c_or_a_switch(view):
    root = view("assumptions", share=0.4)
    drag(root, "Mean 2", [30, 10])
    root.get_by_role("switch", name="Test on another").click()
    drag(root, "Axis 1 of the covariance", [20, 20])
    task = scene(root)["task"]
    for c in (2, 7, 4):
        now = scene(enter(root, "Type a value for c", str(c)))["task"]
        assert (now["means"][:2], now["shares"][0]) == (task["means"][:2], 0.4)
    root.get_by_role("switch", name="Test on another").click()
    assert scene(root)["task"]["covariance"] == read(root, "start.covariance")
    root.get_by_role("switch", name="Test on another").click()
    assert scene(root)["task"] == task


def test_two_figures_of_one_view_keep_their_own_history(bare_page, open_address):
    page = open_address(bare_page("ladder", "ladder"))
    first, second = (page.locator(f"#playground-{name}") for name in ("ladder", "ladder-2"))

    def lengths():
        return read(first, "state.M"), read(second, "state.M")

    enter(first, "Type a value for M", "20")
    slider = second.get_by_label("M, examples")
    slider.press("ArrowRight")
    slider.press("ArrowRight")
    assert lengths() == (20, 17)
    page.go_back()
    assert lengths() == (20, 15)
    slider.press("ArrowLeft")
    page.reload()
    assert lengths() == (20, 14)
    page.go_back()
    assert lengths() == (20, 15)


@pytest.mark.parametrize("name", VIEWS)
def test_python_and_the_page_take_the_same_values(bare_page, open_address, name):
    """Each setting at its ends and just past them."""
    root = open_address(bare_page(name)).locator(".gmicl-playground")
    live, cases = playground(name), []
    for setting, row in _settings.rows(name).items():
        low, high = row.get("range", (0, 1))
        past = [low - 1, high + 1] if row["kind"] == "whole" else [low - abs(low) / 9, 1.1 * high]
        edges = [low, high, *past]
        shaped = {
            "point": lambda v: [v, 0],
            "points": lambda v: [[1, 0], [0, v]],
            "covariance": lambda v: [[v, 0], [0, v]],
            "edits": lambda v: {"3": [0, v, 1]},
        }.get(row["kind"], lambda v: v)
        values = [*map(shaped, edges), *row.get("options", ()), None, True, "x"]
        cases += [{setting: value} for value in values]

    def in_python(changes):
        try:
            return _settings.changed(name, live._start, changes)
        except (TypeError, ValueError):
            return None

    in_page = """({playground: app}, cases) => cases.map((changes) => {
      try { return app.load("page/state.js").changed(app.rows, app.figure.start, changes); }
      catch { return null; }
    })"""
    for changes, state in zip(cases, root.evaluate(in_page, cases), strict=True):
        assert state == in_python(changes), changes
    assert 0.2 < np.mean([in_python(changes) is None for changes in cases]) < 0.8


def test_a_bad_link_says_what_it_left_out_and_equal_norms_are_equal(view):
    root = view("ladder", M="many", covariance=[[1, 5], [5, 1]], edits=[3], white=[[1, 0], [0, 3]])
    for words in ("M must be a whole number", "positive definite", "link's edits"):
        expect(root.get_by_role("alert")).to_contain_text(words)
    assert read(root, "state.M") == 15
    task = scene(root)["task"]
    norms = (task["means"] @ np.linalg.inv(task["covariance"]) * task["means"]).sum(1)
    assert norms == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("name", PLANE)
def test_the_saved_files_tell_every_setting(view, name):
    root, rows = view(name), _settings.rows(name)
    caption = """({playground: app}) => app.load("page/links.js").caption(app, app.frame)"""
    others = {"share": 0.6, "step": 0.2, "trained": 0.5, "white": [[0, 2], [1, 0], [-2, 1]]}
    others |= {"equal_norms": False, "edits": {"10000": [1, 1, 0]}, "query": [1, 1], "rung": 2}
    others |= {
        "covariance": [[2, 0], [0, 1]],
        "test_covariance": [[1, 0], [0, 3]],
        "shifted": False,
    }
    for setting, row in rows.items():
        if setting == "brush" or len(set(row.get("range", "no"))) == 1:
            continue  # neither changes the picture
        before = root.evaluate(caption)
        value = others.get(setting, 2 if row["default"] != 2 else 3)
        assert change(root, **{setting: value}).evaluate(caption) != before, setting
    length = len(scene(root)["examples"])
    assert root.evaluate(caption).startswith(f"{length} examples ({length - 1} drawn, then edited)")
    with root.page.expect_download() as picture:
        root.get_by_text("Download").click()
        press(root, "Save picture")
    with root.page.expect_download() as data:
        root.get_by_text("Download").click()
        press(root, "Save data")
    assert re.fullmatch(rf"{name}-N\d+-M\d+-c\d\.png", picture.value.suggested_filename)
    sheet = Image.open(picture.value.path()).convert("RGB")
    assert len(sheet.getcolors(10**7)) > 100
    x, y = read(root, "hand.placed.find(({handle}) => handle.name === 'Query').at")
    assert sheet.getpixel((2 * (x + 17), 2 * (y + 10))) == (0x6B, 0x35, 0xC8)  # q's badge
    table = list(csv.DictReader(data.value.path().read_text("utf-8").splitlines()))
    saved = [
        [float(r["first"]), float(r["second"])] for r in table if r["what"] == "example of class"
    ]
    assert saved == [each["point"] for each in scene(root)["examples"]]


@pytest.mark.parametrize("name", PROOFS)
def test_a_figure_of_the_proofs_saves_every_setting_and_survives_their_ends(view, name):
    root, rows = view(name), _settings.rows(name)
    saved = """({playground: app}) => [
      app.load("page/links.js").caption(app, app.frame), app.view.table(app.frame),
    ]"""
    others = {"covariance": [[25, 0], [0, 0.05]], "white": [[0, 0], [0, 0]], "query": [0, 0]}
    others |= {"point": [3, 3]}
    for setting in sorted(rows.keys() - {"c", "equal_norms"}):  # the means tell their norms
        before, value = root.evaluate(saved)[0], others.get(setting) or rows[setting]["range"][0]
        caption, table = change(root, **{setting: value}).evaluate(saved)
        assert caption != before, setting
        assert [json.loads(row[2]) for row in table if row[0] == setting] == [value]
        assert not re.search("NaN|Infinity|undefined", root.inner_text() + caption), setting
        assert np.isfinite([cell for row in table for cell in row if type(cell) is float]).all()
        assert not root.get_by_role("alert", include_hidden=True).text_content()


@pytest.mark.parametrize(
    ("name", "screen"),
    [*((name, "laptop") for name in PLANE), *((name, "phone") for name in PLANE + PROOFS)],
)
def test_controls_hold_still_whatever_is_said(view, name, screen):
    root = view(name, LAPTOP if screen == "laptop" else SMALL)
    places = root.evaluate(PLACES)
    enter(root, "Matrix: covariance", "5")
    expect(root.get_by_role("alert")).to_contain_text("positive definite")
    assert root.evaluate(PLACES) == places
    after = root.locator(CONTROLS).evaluate_all(USE_EACH)
    assert len(after) > 1
    assert [label for label, now in after if now != places] == []
    played = {"trained": 1} if "trained" in _settings.rows(name) else {}  # without the wait
    assert "NaN" not in change(root, **played).inner_text()


def test_values_are_taken_as_people_type_them_and_a_refused_one_leaves_its_box(view):
    root = view("training")
    for text, value in (("1,234", 1234), ("1 000", 1000), ("1e2", 100), ("10^3", 1000), (" 7 ", 7)):
        assert read(enter(root, "Type a value for M", text), "state.M") == value
    for text in ("[[1,0],[0,1]]", "[2,1;1,2]", "np.array([[2,1],[1,3]])", "[5E-1 0; 0 1]"):
        expected = playground(covariance=text).covariance.tolist()
        assert read(enter(root, "Matrix: second variance", text), "state.covariance") == expected
    assert read(enter(root, "Matrix: covariance", "−0,3"), "state.covariance")[1] == [-0.3, 1]
    for label, text, message, kept in (
        ("Matrix: covariance", "5", "positive definite", "-0.3"),
        ("Matrix: first variance", "100", "between 0.05 and 25", "0.5"),
        ("Matrix: first variance", "", "", "0.5"),
        ("Type a value for N", "lots", "whole number from 1 to 10,000", "100"),
        ("Type a value for N", "1.000", "whole number", "100"),
    ):
        expect(enter(root, label, text).get_by_role("alert")).to_contain_text(message)
        expect(root.get_by_label(label, exact=True)).to_have_value(kept)

    # Cells that are pasted after what a box holds replace the matrix.
    first = root.get_by_label("Matrix: first variance")
    first.press("End")
    root.page.keyboard.insert_text("2,1\n1,2")
    assert read(root, "state.covariance") == [[2, 1], [1, 2]]
    # Entry by entry, it may pass through matrices that are no covariance.
    for label, text in (("first variance", "0.1"), ("covariance", "0")):
        root.get_by_label(f"Matrix: {label}", exact=True).fill(text)
    assert read(enter(root, "Matrix: second variance", "0.1"), "state.covariance") == [
        [0.1, 0],
        [0, 0.1],
    ]
    # A frame that is drawn during typing leaves the box alone.
    root.get_by_label("Type a value for M").fill("77")
    root.evaluate("(root) => root.playground.draw()")
    expect(root.get_by_label("Type a value for M")).to_have_value("77")
    first.fill("-1")
    assert read(press(root, "Reset"), "state") == read(root, "start")


def test_the_formula_and_the_picture_light_each_other(view):
    root = view("attention")
    plain, term = root.evaluate(SCREEN)["picture"], root.locator("[data-part=sums]")
    expect(term).to_contain_text(f"{read(root, 'frame.numbers.total'):.2f}")
    for part in root.locator(".gmicl-formula [data-part]").all():
        part.hover()
        assert settled(root).evaluate(SCREEN)["picture"] != plain
    box = read(root, "picture.boxes[1].sums")
    root.locator("canvas").hover(position={"x": box["x"] + 50, "y": box["y"] + 40})
    expect(root.locator(".gmicl-lit")).to_have_attribute("data-part", "sums")
    box = read(root, "picture.boxes[1].scores")
    root.locator("canvas").hover(position={"x": box["x"] + 42 + 2.5 * 43, "y": box["y"] + 40})
    assert read(root, "state.example") == 3
    phone = view("attention", PHONE)
    phone.locator("[data-part=query]").tap()
    assert read(phone, "pointed.part") == "query"


def test_examples_can_be_added_moved_relabelled_and_deleted(view):
    root = view("ladder")
    root.get_by_label("A tap on the plane").select_option("2")
    root.locator("canvas").click(position={"x": 30, "y": 45})
    added = scene(root)["examples"][15]
    drag(root, "The ringed example", [25, 0])
    moved = scene(press(root, "Relabel it"))["examples"][15]
    assert (added["label"], moved["label"]) == (1, 2)
    assert moved["point"][0] > added["point"][0]
    for _ in range(17):
        root.get_by_role("button", name="Delete").click()
    assert len(scene(root)["examples"]) == 1
    expect(press(root, "Reset").get_by_label("A tap on the plane")).to_have_value("1")


def test_what_is_spoken_of_is_in_view(view):
    root = view("ladder", M=20)
    where = "hand.placed.map(({handle: {name, at, box}}) => [name, at, box])"
    for changes in ({"example": 14}, {"M": 9000, "example": 8000}, {"edits": {"7999": [40, 9, 0]}}):
        _, (x, y), box = next(
            each for each in read(change(root, **changes), where) if "ring" in each[0]
        )
        assert box["x"] < x < box["x"] + box["w"]
        assert box["y"] < y < box["y"] + box["h"]
    root = view("attention", covariance=[[0.05, 0], [0, 0.05]])
    assert np.linalg.norm(centre(handle(root, "Mean 1")) - centre(handle(root, "Mean 2"))) > 80
    root = view("descent")
    for step in (0.8, 0.9, 1):
        solved = read(change(root, step=step), "frame.solved")
        low, high = np.transpose(solved["spans"])
        assert ((low < solved["path"]) & (solved["path"] < high)).all()


def test_the_sentence_names_the_right_cause(view):
    root = view("training", N=10_000)
    assert "smaller weights" not in root.locator(".gmicl-say").inner_text()
    assert "smaller weights" in change(root, N=10).locator(".gmicl-say").inner_text()
    change(root, N=1000, M=10_000, c=2, equal_norms=False, white=[[3, 0], [-1, 0]], query=[0.5, 0])
    expect(root.locator(".gmicl-say")).to_contain_text("No length of prompt")
    change(root, equal_norms=True, M=1, query=[0.5, 0], edits={"0": [3, 0, 1]})
    expect(root.locator(".gmicl-say")).to_contain_text("A long enough prompt")


def test_a_result_is_only_drawn_with_the_state_that_it_belongs_to(view):
    root = view("training", covariance=[[1, 0], [0, 1]], N=10_000)
    seen = root.evaluate(
        """async ({playground: app}) => {
          const frames = [];
          for (let at = 0; at < 5000 && new Set(frames).size < 5; at++) {
            app.change({covariance: [[1 + (at % 41) / 2, 0], [0, 1]], c: 2 + (at % 5)});
            await new Promise(requestAnimationFrame);
            frames.push(app.frame.numbers.scale);
          }
          return frames;
        }"""
    )
    assert len(set(seen)) == 5
    assert seen == pytest.approx([1] * len(seen), abs=0.08)


def test_a_figure_that_is_settled_hidden_or_closed_asks_for_no_frames(view):
    root = view("training")
    count = """async (root) => {
      await new Promise((done) => setTimeout(done, 200));
      const plain = requestAnimationFrame;
      let frames = 0;
      window.requestAnimationFrame = (work) => (frames++, plain(work));
      await new Promise((done) => setTimeout(done, 300));
      window.requestAnimationFrame = plain;
      return frames;
    }"""
    assert root.evaluate(count) == 0
    root.evaluate("({playground: app}) => { app.rows.trained.pace = 1e6; app.play('trained'); }")
    assert root.evaluate(count) > 0
    root.evaluate("(root) => { root.hidden = true; }")
    root.page.wait_for_function("!document.querySelector('[data-view]').playground.solver.visible")
    assert root.evaluate(count) == 0
    root.evaluate("(root) => { root.hidden = false; root.playground.close(); }")
    assert root.evaluate(count) == 0


def test_a_small_drag_of_a_handle_that_has_stepped_aside_is_a_small_change(view):
    root = view("training", covariance=[[4, 0], [0, 1]], query=[2, 0])  # q covers the long axis
    drag(root, "Axis 1 of the covariance", (1, 0))
    (long, tilt), (_, short) = read(root, "state.covariance")
    assert 4 < long < 4.5
    assert (tilt, short) == pytest.approx((0, 1), abs=0.02)


def test_handles_in_one_place_step_apart_and_a_finger_drags_one(view):
    root = view("training", PHONE, white=[[1, 0]] * 3, covariance=[[1, 0], [0, 1]], query=[1, 0])
    places = np.array([centre(each) for each in root.locator(".gmicl-handle").all()])
    gaps = np.linalg.norm(places[:, None] - places, axis=2)
    assert gaps[np.triu_indices(6, 1)].min() > 21
    touch, (x, y) = root.page.context.new_cdp_session(root.page), centre(handle(root, "Query"))
    for kind, shift in (("Start", 0), ("Move", 20), ("Move", 50), ("End", None)):
        points = [] if shift is None else [{"x": x, "y": y + shift}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert read(root, "state.query")[1] < 0
    assert read(root, "state.white") == [[1, 0]] * 3


def test_a_figure_is_busy_until_its_typeface_has_come(browser, bare_page):
    """The titles are the first bold words, and come only with the result."""
    with browser.new_context() as context:
        context.add_init_script(
            """window.firstSettled = new Promise((done) => new MutationObserver(([{target}]) => {
              if (target.ariaBusy === "false" && target.playground.frame)
                done(target.querySelector("canvas").toDataURL());
            }).observe(document, {subtree: true, attributeFilter: ["aria-busy"]}))"""
        )
        page = context.new_page()
        page.goto(bare_page("trap"))
        first = page.evaluate(
            "firstSettled.then((picture) => document.fonts.ready.then(() => picture))"
        )
        assert first == settled(page.locator(".gmicl-playground")).evaluate(SCREEN)["picture"]
