"""The chapters in a real JupyterLab."""

import json
import re
import shutil
import time
from pathlib import Path

import nbformat
import pytest
from figures import scene
from lab import NOTEBOOK, lab_server, run_all, scroll_to
from playwright.sync_api import expect

FRAGILE = """
import time
from gmicl.widgets import explore

drawn = []

def draw(fig, n):
    drawn.append(n)
    time.sleep(0.3)
    if n == 31:
        raise ArithmeticError("unlucky")
    if n == 0:
        raise LookupError(f"{len(drawn)} draws")
    fig.text(0.5, 0.5, n)

explore(draw, n=range(61))
"""
TYPED = """
import gmicl
from gmicl.widgets import Text, explore

def draw(fig, covariance):
    fig.subplots().imshow(covariance)

explore(draw, covariance=Text({"Diagonal": "1 2", "Tilted": "2 1; 1 2"}, gmicl.covariance.parse))
"""
SLOW = """
import time
from gmicl._util import progress

progress.DELAY = 0
for _ in progress.bar(range(2), desc="kept"):
    with progress.progress("passing", "step") as report:
        for done in range(4):
            report(done, 3)
            time.sleep(0.2)
"""


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for chapter in (Path(__file__).parents[2] / "book").glob("*.ipynb"):
        shutil.copy(chapter, folder)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    new = nbformat.v4.new_code_cell
    explorers = nbformat.v4.new_notebook(cells=[new(FRAGILE), new(TYPED)], metadata=kernel)
    nbformat.write(explorers, folder / "explorers.ipynb")
    bench = nbformat.read(folder / "workbench.ipynb", 4)
    bench.cells.insert(0, new(SLOW))
    nbformat.write(bench, folder / "workbench.ipynb")
    with lab_server(folder) as address:
        yield address


@pytest.fixture(scope="module")
def context(browser):
    """One for all tests, so that JupyterLab's scripts are fetched and compiled once."""
    expect.set_options(timeout=30_000)
    size, allowed = {"width": 1300, "height": 1300}, ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=size, permissions=allowed) as context:
        yield context


@pytest.fixture
def page(context):
    with context.new_page() as page:
        yield page


def python(page, code):
    """Run code in the open notebook's kernel, and return what it prints."""
    return page.evaluate(
        f"""async (code) => {{
          const future = {NOTEBOOK}.sessionContext.session.kernel.requestExecute({{code}});
          let text = "";
          future.onIOPub = ({{content}}) => (text += content.text ?? content.evalue ?? "");
          await future.done;
          return text.trim();
        }}""",
        code,
    )


def assert_python_comes_to(page, expression, value):
    """The page's changes reach the kernel a moment after they are made."""
    deadline = time.monotonic() + 30
    while (found := json.loads(python(page, f"print({expression})"))) != value:
        assert time.monotonic() < deadline, f"{expression} is {found}, not {value}"


def test_the_playground_is_shared_with_python(page, address):
    assert run_all(page, address("index.ipynb")) == []
    root = page.locator(".gmicl-playground")
    scroll_to(page, "playground(")
    root.scroll_into_view_if_needed()  # it is below a long cell, and off screen it does not compute
    expect(root).to_have_attribute("aria-busy", "false")
    expect(page.locator(".gmicl-asleep")).to_be_hidden()
    root.get_by_role("button", name="Next").click()
    expect(root.locator(".gmicl-step math")).to_be_visible()
    root.get_by_role("button", name="Leave the tour").click()
    expect(root).to_have_attribute("aria-busy", "false")
    before = python(page, "print(live.task.means[0, 0].tolist())")
    root.get_by_role("button", name="Mean 1:").hover()
    page.mouse.down()
    box = root.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 220, steps=4)
    page.mouse.up()
    shown = scene(root)["task"]["means"][0]
    assert json.loads(before) != pytest.approx(shown)
    assert_python_comes_to(page, "live.task.means[0, 0].tolist()", pytest.approx(shown))

    root.get_by_label("Type a value for M").fill("77")
    root.get_by_label("Type a value for M").press("Enter")
    assert root.evaluate("(root) => root.playground.state.M") == 77
    assert_python_comes_to(page, "live.M", 77)

    picture = root.locator("canvas").screenshot()
    python(page, "live.covariance = [[3, -1], [-1, 1]]")
    expect(root.get_by_label("Matrix: first variance")).to_have_value("3")
    expect(root).to_have_attribute("aria-busy", "false")
    assert root.locator("canvas").screenshot() != picture
    weight = root.evaluate("(root) => root.playground.frame.numbers.W.flat()")
    assert_python_comes_to(page, "live.model.weight.flatten().tolist()", weight)
    assert page.locator(".gmicl-asleep li").count() == 12


def test_a_readers_work_survives_saving_reloading_restarting_and_reopening(page, address):
    assert run_all(page, address("workbench.ipynb")) == []
    root, still = page.locator(".gmicl-playground"), page.locator(".gmicl-asleep")
    lost, broken = root.get_by_text("has lost Python"), page.get_by_text("model not found")

    def open_again():
        page.goto(address("workbench.ipynb"))
        expect(page.locator(".jp-OutputArea").first).to_contain_text("kept: 100%")
        scroll_to(page, "workbench(")

    def copied_values():
        root.get_by_role("button", name="Copy this setting").click()
        expect(root).to_contain_text("Copied.")
        exec(page.evaluate("navigator.clipboard.readText()"), names := {})
        return names["live"].covariance.tolist(), names["live"].M, names["live"].pinned["M"]

    scroll_to(page, "workbench(")
    root.locator("textarea").fill("array([[2. , 0.7],\n       [0.7, 1. ]])")
    root.locator("textarea").blur()
    root.get_by_role("button", name="Pin curve").click()
    assert_python_comes_to(page, "[bench.values['d'], int(bool(bench.pinned))]", [2, 1])
    python(page, "bench.M = 500")
    expect(root.get_by_label("Type a value for M")).to_have_value("500")
    made = ([[2, 0.7], [0.7, 1]], 500, 100)
    assert copied_values() == made
    expect(still.locator("pre")).to_contain_text("M=500")
    page.evaluate(f"{NOTEBOOK}.context.save()")
    bars = json.dumps(page.evaluate(f"{NOTEBOOK}.model.toJSON().cells[0].outputs"))
    assert re.findall(r"widget|passing|\d+%", bars) == ["100%"] * 2  # as text and as HTML

    open_again()
    expect(root.get_by_label("Type a value for M")).to_have_value("500")
    python(page, "bench.N = 70")
    expect(root.get_by_label("Type a value for N")).to_have_value("70")
    expect(lost).to_be_hidden()
    expect(broken).to_have_count(0)

    page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    expect(lost).to_be_visible()
    assert copied_values() == made

    open_again()  # the new kernel has no widget, as for a student who is sent the file
    expect(broken).to_have_count(1)
    expect(broken).to_be_hidden()
    expect(still.locator("img")).to_be_visible()
    expect(still).to_contain_text("To wake it")
    expect(still.locator("pre")).to_contain_text("M=500, covariance=[[2, 0.7], [0.7, 1]]")


def test_explorers_show_what_is_wrong_and_do_not_queue_fast_moves(page, address):
    assert run_all(page, address("explorers.ipynb")) == []
    explorers = page.locator(".gmicl-live")
    expect(explorers).to_have_count(2)  # each is shown once, though it is also its cell's value
    fragile, typed = explorers.all()
    handle, alert = fragile.locator(".noUi-handle"), fragile.get_by_role("alert")
    handle.press("ArrowRight")
    expect(alert).to_contain_text("ArithmeticError: unlucky")
    handle.press("ArrowLeft")
    expect(alert).to_have_count(0)
    handle.evaluate(
        """(handle) => { for (let i = 0; i < 30; i++)
          handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft"})); }"""
    )
    expect(alert).to_contain_text("draws")
    assert int(alert.inner_text().split()[-2]) < 10

    image, box = typed.locator("img"), typed.locator("textarea")
    start = image.get_attribute("src")
    box.fill("1 -0.5\n-0.5 3")
    typed.get_by_role("button", name="Apply").click()
    expect(image).not_to_have_attribute("src", start)
    good = image.get_attribute("src")
    box.fill("1 2; 2 1")
    typed.get_by_role("button", name="Apply").click()
    expect(typed.get_by_role("alert")).to_contain_text("must be positive definite")
    assert image.get_attribute("src") == good

    page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
    expect(page.get_by_text("To wake it").last).to_be_visible()
    expect(typed).to_be_hidden()


def test_a_link_lands_on_its_section(page, address):
    page.goto(address("ten-minutes.ipynb"))
    page.get_by_role("link", name="4.5", exact=True).click()
    expect(page.get_by_role("heading", name="The error at test time")).to_be_in_viewport()
