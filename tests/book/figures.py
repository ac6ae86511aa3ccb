"""Playgrounds in a browser: on a bare page of their own, and read once they have settled."""

import base64
import gzip
import json
import os
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

import numpy as np
from gmicl_outputs import ON_PAGE, PLACEHOLDER
from matplotlib.figure import Figure
from playwright.sync_api import Locator

from gmicl.widgets import Playground, bundle

SETTLED = """(root) => new Promise((done, fail) => {
  root.getBoundingClientRect().top < innerHeight || root.scrollIntoView();
  const end = performance.now() + 120000;
  const look = () => root.ariaBusy === "false" && !root.playground.request ? done()
    : performance.now() > end ? fail(new Error("it never settles")) : setTimeout(look, 5);
  look();
})"""


def markup(folder, playgrounds):
    """What the build puts in a page for these playgrounds, with blank stills, and their files."""
    with (
        mock.patch.dict(os.environ, GMICL_FRAMES=str(folder)),
        mock.patch.dict(ON_PAGE, clear=True),
        mock.patch.object(Playground, "_still", return_value=Figure((1, 1))),
    ):
        html = "".join(live._outputs()[0].data for live in playgrounds)
    for path in folder.glob("*/*.json"):
        content = base64.b64encode(gzip.compress(path.read_bytes(), 1)).decode()
        Path(f"{path}.js").write_text(f'document.currentScript.content = "{content}";')
    return html.replace(PLACEHOLDER, ".")


def write_page(path, *playgrounds):
    """A page with nothing but these playgrounds, which needs no built book."""
    for name, text in {"site.js": bundle.script("site"), "site.css": bundle.style()}.items():
        if not path.with_name(name).exists():  # the pages of a folder share them
            path.with_name(name).write_text(text, "utf-8")
    path.write_text(
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        '<style>body { margin: 16px }</style><link rel="stylesheet" href="site.css">'
        '<script src="site.js"></script>'
        f'<h1 id="top"><a href="#top">Figures</a></h1>{markup(path.parent, playgrounds)}',
        "utf-8",
    )


def link(name, **state):
    query = urlencode({f"{name}.{key}": json.dumps(value) for key, value in state.items()})
    return f"{query and '?'}{query}#playground-{name}"


def on_figure(root, body, given=None):
    """Run the body of an async function of ``root``, its ``app`` and ``given``, in one call."""
    script = f"""async (found, given) => {{
      const [root, ...others] = [found].flat(), settle = () => ({SETTLED})(root);
      if (!root || others.length) throw new Error("there must be exactly one figure");
      const app = root.playground;
      {body}
    }}"""
    # A locator's evaluate makes a handle and drops it, which costs four times as much.
    return (root.evaluate_all if isinstance(root, Locator) else root.evaluate)(script, given)


def settled(root):
    on_figure(root, "await settle()")
    return root


def read(root, what):
    return on_figure(root, f"await settle(); return app.{what}")


def scene(root):
    """The task, prompt and test points in the plane. Playwright is slow to carry so many."""
    prompt = 'app.load("mathematics/prompt.js").promptOf(app.frame.state)'
    return json.loads(on_figure(root, f"await settle(); return JSON.stringify({prompt})"))


def change(root, **settings):
    """Change the state as a control does."""
    body = "if (!app.set(given)) throw new Error(app.alert.textContent); await settle()"
    on_figure(root, body, settings)
    return root


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def handle(root, name):
    return root.get_by_role("button", name=f"{name}:")


def drag(root, name, by):
    start, mouse = centre(handle(settled(root), name)), root.page.mouse
    mouse.move(*start)
    mouse.down()
    mouse.move(*(start + by), steps=4)
    mouse.up()
    settled(root)
