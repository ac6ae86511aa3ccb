"""What is shown and saved is the whole truth."""

import functools
import http.server
import json
import re
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from figures import change, link, read, settled
from PIL import Image
from playwright.sync_api import expect
from screens import LAPTOP, PHONE

from gmicl import covariance
from gmicl.widgets import Step, playground, settings

QUICK = {"d": 2, "c": 2}
LARGE = covariance.rotated(covariance.standard(50)).tolist()
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
# All the words that one painting of the picture writes, with their heights.
WRITTEN = """({playground: app}) => {
  const [{prototype}, found] = [app.load("drawing/pen.js").Pen, []];
  const {text} = prototype;
  prototype.text = function (words, x, y, style) {
    found.push([words, y]);
    text.call(this, words, x, y, style);
  };
  app.draw();
  prototype.text = text;
  return found;
}"""


def saved(root, what):
    with root.page.expect_download() as download:
        root.get_by_text("Download").click()
        root.get_by_role("button", name=f"Save {what}").click()
    return download.value.path()


def setting_in(table):
    return json.loads("".join(table["setting"].dropna()))


def drawn(root):
    """Wait for a first result only."""
    root.page.wait_for_function("(root) => root.playground.frame", arg=root.element_handle())
    return root


@pytest.mark.parametrize("name", settings.TABLE["views"])
def test_each_saved_file_makes_its_figure_again(bare_page, open_address, name):
    awkward = [[1.2345678, 0.1], [0.1, 2]]
    moved = {"covariance": awkward, "test_covariance": [[1, 0], [0, 3]], "seed": 7, "N": 100}
    moved |= {"pinned": {"N": 5}, "edits": {"0": None}, "share": 0.123456}
    if name == "layers":
        moved = {"M": 5, "c": 2, "N": 20}
    moved = {key: value for key, value in moved.items() if key in settings.rows(name)}
    page = open_address(bare_page(name) + link(name, **moved))
    root = drawn(page.locator(".gmicl-playground"))
    table, picture = pd.read_csv(saved(root, "data")), Image.open(saved(root, "picture"))
    setting = setting_in(table)
    assert json.loads(picture.text["setting"]) == setting
    assert {*table["version"], int(picture.text["version"])} == {2}
    state = root.evaluate("(root) => root.playground.frame.state")
    again = playground(**setting)._start
    assert again.items() <= (state | ({"N": 100} if name == "layers" else {})).items()


def test_matrices_that_words_cannot_tell_apart_are_told_apart(view):
    variances = covariance.standard(5)
    first, second = (covariance.rotated(variances, seed=seed).tolist() for seed in (0, 1))
    root = view("errors", c=2, covariance=first, pinned={"covariance": second})
    table = pd.read_csv(saved(root, "data"))
    assert table.groupby(table["curve"] == "pinned")["covariance"].first().nunique() == 2
    setting = setting_in(table)
    assert (setting["covariance"], setting["pinned"]["covariance"]) == (first, second)
    assert "variance" not in setting
    assert not any("this setting" in words for words, _ in root.evaluate(WRITTEN))


@pytest.fixture
def served(bare_page):
    """A page of ``errors`` from Python's own server, which refuses long addresses with 414."""
    page = Path(url2pathname(urlsplit(bare_page("errors")).path))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=page.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{page.name}"
        server.shutdown()


def test_a_large_matrix_and_its_pin_pass_through_a_server_and_a_spreadsheet(served, open_address):
    def state(page):
        return page.locator(".gmicl-playground").evaluate("(root) => root.playground.state")

    page = open_address(served, LAPTOP | CLIPBOARD | {"fresh": True})
    page.evaluate("document.querySelector('.gmicl-playground').playground.close()")  # no numbers
    changes = {
        "c": 2,
        "covariance": LARGE,
        "pinned": {"covariance": (2 * np.array(LARGE)).tolist()},
    }
    page.locator(".gmicl-playground").evaluate("(root, to) => root.playground.set(to)", changes)
    wanted = state(page)
    page.get_by_role("button", name="Copy link").click()
    address = page.evaluate("navigator.clipboard.readText()")
    assert len(address) > 65_536
    assert address.partition("#")[0] == served
    page.get_by_role("link", name="Figures").click()
    page.wait_for_url(re.compile(r"#top\?errors"))
    page.reload()
    assert state(page) == wanted
    page.go_back()
    page.go_back()
    assert state(page)["covariance"] is None
    page.close()

    page = open_address(address, LAPTOP | {"viewport": {"width": 800, "height": 300}})
    assert state(page) == wanted
    root = drawn(page.locator(".gmicl-playground"))
    assert root.bounding_box()["y"] == pytest.approx(0, abs=1)
    table = pd.read_csv(saved(root, "data"))
    assert setting_in(table)["pinned"] == wanted["pinned"]
    assert table["setting"].str.len().max() <= 32_767
    assert {piece[0] for piece in table["setting"].dropna()} <= set('{["')


def test_only_an_entry_that_is_zero_is_written_so(view):
    root = view("weights", covariance=[0.01, 1, 20], N=10**6)
    ideal = [words for words, _ in root.evaluate(WRITTEN)]
    at = ideal.index("cΛ⁻¹, ideal") + 1
    assert ideal[at : at + 9] == ["300", "0", "0", "0", "3", "0", "0", "0", "0.15"]


def test_each_dot_has_its_own_value_and_the_legend_lists_what_is_drawn(view):
    root = view("errors", **QUICK)
    height = root.locator("canvas").bounding_box()["height"]
    assert "pinned" not in dict(root.evaluate(WRITTEN))
    for pinned, now in ((10, 1000), (1000, 10)):
        written = dict(change(root, N=now, pinned={"N": pinned}).evaluate(WRITTEN))
        own, other = (y for words, y in sorted(written.items()) if "±" in words)
        assert (own - other) * np.sign(now - pinned) > 26  # the larger error is the higher
    assert "pinned" in written
    assert root.locator("canvas").bounding_box()["height"] == height


def test_the_approximation_is_shown_only_where_it_holds(view):
    root = view("errors", covariance=[1e-6, 1e6])
    assert "approximation gives" not in root.locator(".gmicl-say").inner_text()
    change(root, covariance=[50, 100], N=10, M=3)
    expect(root.locator(".gmicl-say")).to_contain_text("does not hold here")
    curve = read(root, "frame.solved.curves.prediction")
    lengths = [point["length"] for point in curve if point["estimate"]]
    assert (min(lengths) > 30, max(lengths)) == (True, 10**6)


def test_python_reads_a_given_matrix_as_the_screen_does():
    live = playground("weights", covariance=[[2, 1], [1, 2]])
    assert (live.variance, live.condition) == pytest.approx((2, 3))
    assert (live.shape, playground("weights", d=1).condition) == ("as given", 1)


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_step_can_be_shared_and_no_message_covers_its_picture(bare_page, open_address, screen):
    live = playground("attention", tour=[Step("One."), Step("Two.", M=30)])
    address = bare_page(live) + link("attention", tour=2, N=0)
    page = open_address(address, screen | CLIPBOARD | {"fresh": True})
    root = settled(page.locator(".gmicl-playground"))
    expect(root.get_by_role("alert")).to_be_in_viewport(ratio=1)
    picture, alert = (
        each.bounding_box() for each in (root.locator("canvas"), root.get_by_role("alert"))
    )
    assert alert["y"] >= picture["y"] + picture["height"]
    assert setting_in(pd.read_csv(saved(change(root, seed=3), "data")))["M"] == 30

    page.clock.install()
    root.get_by_role("button", name="Copy link").click()
    expect(root.get_by_role("status")).to_have_text("The link is copied.")
    assert "tour=2" in page.evaluate("navigator.clipboard.readText()")
    expect(root.get_by_role("alert", include_hidden=True)).to_be_empty()
    page.clock.fast_forward(5000)
    expect(root.get_by_role("status", include_hidden=True)).to_be_empty()


def test_the_result_is_on_a_laptops_screen_when_the_page_opens(visit):
    page = visit("book/workbench.html", viewport={"width": 1280, "height": 800})
    expect(drawn(page.locator("#playground-errors")).locator(".gmicl-say")).to_be_in_viewport(
        ratio=1
    )
