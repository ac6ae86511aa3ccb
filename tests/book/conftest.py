"""A browser, and the built site served from a sub-path."""

import functools
import http.server
import json
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
import websocket
from figures import link, settled, write_page
from lab import find_browser
from playwright.sync_api import Error, sync_playwright
from screens import LAPTOP
from tabs import Tabs

from gmicl.widgets import playground

SITE = Path(__file__).parents[2] / "_build" / "html"
OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# A test's page lives for seconds, so most of what V8 optimises by default never repays the work.
LATE_JIT = "--js-flags=--invocation-count-for-maglev=3000 --invocation-count-for-turbofan=30000"


def playwrights_own(engine, **options):
    """Launch the browser that Playwright installs, for a machine that has none on PATH."""
    install = [sys.executable, "-m", "playwright", "install", "--only-shell", engine.name]
    subprocess.run(install, capture_output=True)
    try:
        return engine.launch(**options)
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
        instance = playwright.chromium.launch(executable_path=path, args=[*OFFLINE, LATE_JIT])
    else:
        instance = playwrights_own(playwright.chromium, args=[*OFFLINE, LATE_JIT])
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


@pytest.fixture(scope="session")
def tabs(browser):
    return Tabs(browser)


@pytest.fixture
def visit(tabs, site):
    """Open a page of the site, with the options of ``Tabs.lent``.

    Any error fails the test, and so does a request for anything outside the site.
    """
    problems = []

    def open_page(name, base=site, **options):
        own = (base, "blob:", "data:")
        listeners = {
            "request": lambda r: r.url.startswith(own) or problems.append(f"request to {r.url}"),
            "response": lambda r: r.status >= 400 and problems.append(f"{r.status} {r.url}"),
            "pageerror": lambda error: problems.append(str(error)),
            "console": lambda line: line.type == "error" and problems.append(line.text),
        }
        page = borrowed.enter_context(tabs.lent(base + name, listeners, **options))
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    with ExitStack() as borrowed:
        yield open_page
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
def open_address(tabs):
    """Open a page from disk, with no gliding unless asked for. Any error fails the test."""
    problems = []
    listeners = {"pageerror": lambda error: problems.append(error.stack)}

    def open_page(address, options=LAPTOP):
        options = {"reduced_motion": "reduce"} | options
        return borrowed.enter_context(tabs.lent(address, listeners, **options))

    with ExitStack() as borrowed:
        yield open_page
    assert not problems


@pytest.fixture
def view(bare_page, open_address):
    """``view(name, **state)``: one playground on a bare page, opened from a link and settled."""

    def open_view(name, options=LAPTOP, **state):
        page = open_address(bare_page(name) + link(name, **state), options)
        return settled(page.locator(".gmicl-playground"))

    return open_view
