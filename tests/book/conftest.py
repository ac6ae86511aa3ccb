"""A browser, and the built site served from a sub-path."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import websocket
from figures import link, settled, write_page
from lab import find_browser
from playwright.sync_api import Error, sync_playwright
from screens import LAPTOP

from gmicl.widgets import playground

SITE = Path(__file__).parents[2] / "_build" / "html"
NO_MATHJAX = "MathJax.startup = {promise: Promise.resolve()};"
ALONE = """document.addEventListener("DOMContentLoaded", () => {
  for (const root of document.querySelectorAll(".gmicl-playground"))
    if (`#${root.id}` !== location.hash) root.classList.remove("gmicl-playground");
})"""


def playwrights_own(engine):
    """Launch the browser that Playwright installs, for a machine that has none on PATH."""
    install = [sys.executable, "-m", "playwright", "install", "--only-shell", engine.name]
    subprocess.run(install, capture_output=True)
    try:
        return engine.launch()
    except Error:
        command = f".venv/bin/playwright install --with-deps {engine.name}"
        pytest.skip(f"the tests in {engine.name.title()} (add them with: {command})")


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as instance:
        yield instance


@pytest.fixture(scope="session")
def browser(playwright):
    if path := find_browser():
        instance = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
    else:
        instance = playwrights_own(playwright.chromium)
    yield instance
    instance.close()


@pytest.fixture
def firefox(playwright, tmp_path):
    """``firefox(address, script)``: the value of a script on that page."""
    if path := shutil.which("firefox") or shutil.which("firefox-esr"):
        yield from by_webdriver(path, tmp_path)
        return
    with playwrights_own(playwright.firefox) as instance:
        page = instance.new_page()
        yield lambda address, script: page.goto(address) and page.evaluate(script)


def by_webdriver(path, profile):
    """Drive an ordinary Firefox, which Playwright cannot, by WebDriver BiDi."""
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            socket = websocket.create_connection(f"{server}/session", 90, suppress_origin=True)

            def call(method, **params):
                socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(socket.recv())["result"]

            def run(address, script):
                call("browsingContext.navigate", context=tab, url=address, wait="complete")
                target = {"context": tab}
                found = call("script.evaluate", expression=script, target=target, awaitPromise=True)
                assert found["type"] == "success", found["exceptionDetails"]["text"]
                return found["result"]["value"]

            call("session.new", capabilities={})
            tab = call("browsingContext.getTree")["contexts"][0]["context"]
            yield run
            socket.close()
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def site_folder():
    if not (SITE / "index.html").exists():
        pytest.skip("the tests of the site (add them with: make book)")
    return SITE


class Handler(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        inside = path.startswith("/some/where/")
        return super().translate_path(path.removeprefix("/some/where") if inside else "/outside")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site(site_folder):
    handler = functools.partial(Handler, directory=site_folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some/where/"
        server.shutdown()


@pytest.fixture
def visit(browser, site):
    """Open a page with other requests blocked. Any error or blocked request fails the test.

    ``typeset=False`` saves the time that MathJax takes, where formulas do not matter.
    ``alone=True`` wakes no playground but the one that the address ends in.
    """
    contexts, problems = [], []

    def block(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    def open_page(name, base=site, typeset=True, alone=False, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route(re.compile(f"^(?!{re.escape(base)})"), block)
        if not typeset:
            page.route("**/tex-svg-full.js*", lambda route: route.fulfill(body=NO_MATHJAX))
        if alone:
            page.add_init_script(ALONE)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("response", lambda r: r.status >= 400 and problems.append(f"{r.status} {r.url}"))
        page.goto(base + name)
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="session")
def axe():
    """The source of axe-core."""
    script = SITE.parents[1] / "node_modules/axe-core/axe.min.js"
    if not script.exists():
        pytest.skip("the accessibility tests (add them with: npm ci)")
    return script.read_text("utf-8")


@pytest.fixture(scope="session")
def bare_page(tmp_path_factory):
    """The address of a page with only these playgrounds. A name stands for that view."""
    folder = tmp_path_factory.mktemp("figures")

    @functools.cache
    def address(*figures):
        path = folder / f"{address.cache_info().currsize}.html"
        write_page(path, *(playground(each) if isinstance(each, str) else each for each in figures))
        return path.as_uri()

    return address


@pytest.fixture
def open_address(browser):
    """Open a page from disk, with no gliding unless asked for. Any error fails the test."""
    contexts, problems = [], []

    def open_page(address, options=LAPTOP):
        contexts.append(browser.new_context(**{"reduced_motion": "reduce"} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def view(bare_page, open_address):
    """``view(name, **state)``: one playground on a bare page, opened from a link and settled."""

    def open_view(name, options=LAPTOP, **state):
        page = open_address(bare_page(name) + link(name, **state), options)
        return settled(page.locator(".gmicl-playground"))

    return open_view
