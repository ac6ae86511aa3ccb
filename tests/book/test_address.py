"""The address that a page's figures share, on a blank page with a clock that the test moves."""

import pytest

from gmicl.widgets.bundle import SCRIPTS

PAGE = """<a href="#heading" id="heading">Heading</a><script type="module">
import * as address from "./address.js";
Object.assign(window, address, { heard: [], writes: [], refuse: false });
for (const prefix of ["a", "b"]) follow(prefix, (values) => heard.push([prefix, values]));
for (const name of ["pushState", "replaceState"]) {
  const write = history[name].bind(history);
  history[name] = (...given) => {
    if (refuse) throw new DOMException("too many", "SecurityError");
    writes.push(performance.now());
    write(...given);
  };
}
</script>"""


@pytest.fixture
def page(browser):
    def serve(route):
        if route.request.url.endswith(".js"):
            route.fulfill(path=SCRIPTS / "page/address.js")
        else:
            route.fulfill(body=PAGE, content_type="text/html")

    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.route("**", serve)  # so nothing reaches a socket
    page.clock.install(time=0)
    page.goto("http://localhost/?q=kept")
    page.clock.pause_at(3600)
    yield page
    page.close()


def address(page):
    return page.evaluate("location.search + location.hash")


def test_pairs_replace_their_own_and_stay_readable(page):
    page.evaluate("remember('a', {x: '1', y: '2'}); remember('ab', {x: 'é &'})")
    page.evaluate("remember('a', {m: '[[2,1],[1,2]]'}, {anchor: 'here'})")
    assert address(page) == "?q=kept&ab.x=%C3%A9+%26&a.m=[[2,1],[1,2]]#here"
    page.reload()
    assert page.evaluate("[recall('a'), recall('ab')]") == [{"m": "[[2,1],[1,2]]"}, {"x": "é &"}]


def test_back_undoes_one_run_of_one_figure(page):
    for prefix, value, run in ["b1r", "a1r", "a2r", "a3s", "a4s"]:
        page.evaluate(f"remember('{prefix}', {{x: '{value}'}}, {{run: '{run}'}})")
    page.go_back()
    assert page.evaluate("heard") == [["a", {"x": "2"}]]
    page.evaluate("remember('a', {x: '5'}, {run: 's'})")
    page.go_back()
    assert address(page) == "?q=kept&b.x=1&a.x=2"


def test_a_held_key_stays_far_below_safaris_limit_and_its_last_value_is_kept(page):
    press = "() => x < 200 && remember('a', {x: `${++x}`}, {run: 'r'})"
    page.evaluate(f"let x = 0; window.key = setInterval({press}, 150)")
    page.clock.run_for(30_000)
    assert page.evaluate("writes.length") <= 50
    page.evaluate("clearInterval(key); remember('b', {x: '1'})")
    page.clock.run_for(1500)
    assert address(page) == "?q=kept&a.x=200&b.x=1"
    page.go_back()
    assert address(page) == "?q=kept&a.x=200"


@pytest.mark.parametrize("jump", ["heading.click()", "location.hash = 'heading'"])
def test_a_refused_write_is_copied_outlives_a_jump_and_is_tried_again(page, jump):
    page.evaluate("refuse = true; remember('a', {x: '1'})")
    assert page.evaluate("copyLink('here')") == "http://localhost/?q=kept&a.x=1#here"
    assert page.evaluate("navigator.clipboard.readText()").endswith("a.x=1#here")
    page.evaluate(f"{jump}; refuse = false")
    page.clock.run_for(1000)
    assert (address(page), page.evaluate("heard")) == ("?q=kept&a.x=1#heading", [])


def test_a_link_that_cannot_be_copied_is_handed_back(page):
    page.evaluate("void (navigator.clipboard.writeText = () => Promise.reject(new Error()))")
    assert page.evaluate("copyLink('here').then(() => '', (error) => error.link)").endswith("#here")
