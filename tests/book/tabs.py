"""Tabs that tests use in turn. One that has already compiled a page loads it a little faster."""

import base64
import json
from collections import defaultdict
from contextlib import ExitStack, contextmanager

# Playwright's own routes would turn the cache off, so this one goes by Chromium's protocol.
MATHJAX = {"patterns": [{"urlPattern": "*/tex-svg-full.js*"}]}
NO_MATHJAX = base64.b64encode(b"MathJax.startup = {promise: Promise.resolve()};").decode()
ALONE = """document.addEventListener("DOMContentLoaded", () => {
  for (const root of document.querySelectorAll(".gmicl-playground"))
    if (`#${root.id}` !== location.hash) root.classList.remove("gmicl-playground");
})"""


class Tabs:
    def __init__(self, browser):
        self._browser, self._idle = browser, defaultdict(list)

    @contextmanager
    def lent(
        self,
        address,
        listeners,
        *,
        fresh=False,
        typeset=True,
        alone=False,
        viewport=None,
        color_scheme="light",
        reduced_motion="no-preference",
        **device,
    ):
        """A tab at this address, with no history or storage. ``device`` is for ``new_context``.

        ``typeset=False`` saves the time that MathJax takes, where formulas do not matter.
        ``alone=True`` wakes no playground but the one that the address ends in.
        ``fresh=True`` gives a tab of its own, with an empty cache. Only such a tab may be closed,
        list its requests, or get a route, a clock or a script for its later pages.
        """
        idle = self._idle[json.dumps([address[:4], typeset, device], sort_keys=True)]
        page, tools = idle.pop() if idle and not fresh else self._new(typeset, device)
        page.set_viewport_size(viewport or {"width": 1280, "height": 720})
        page.emulate_media(media="null", color_scheme=color_scheme, reduced_motion=reduced_motion)
        with ExitStack() as undo:
            for event, listener in listeners.items():
                page.on(event, listener)
                undo.callback(page.remove_listener, event, listener)
            if alone:
                undo.enter_context(page.add_init_script(ALONE))
            page.goto(address)
            yield page
        if fresh:
            return page.context.close()
        page.evaluate("localStorage.clear(), sessionStorage.clear()")
        page.goto("about:blank")
        page.mouse.move(-1, -1)  # or it would point at whatever comes to lie under it
        tools.send("Page.resetNavigationHistory")
        idle.append((page, tools))

    def _new(self, typeset, device):
        page = self._browser.new_context(**device).new_page()
        tools = page.context.new_cdp_session(page)

        def answer(request):
            reply = {"requestId": request["requestId"], "responseCode": 200, "body": NO_MATHJAX}
            tools.send("Fetch.fulfillRequest", reply)

        if not typeset:
            tools.on("Fetch.requestPaused", answer)
            tools.send("Fetch.enable", MATHJAX)
        return page, tools
