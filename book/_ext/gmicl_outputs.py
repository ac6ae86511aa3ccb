"""A chapter's figures as the site shows them. This runs in the kernels, which call ``building()``.

Files go to the folder ``GMICL_FRAMES``, and ``gmicl_site`` copies them into the site.
"""

import hashlib
import io
import itertools
import json
import math
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib as mpl
from gmicl_lettering import coloured_symbols
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from gmicl._util.files import write_atomically
from gmicl.experiments import recorded
from gmicl.plots.export import export
from gmicl.plots.style import CSS_DPI
from gmicl.widgets.controls import Control, Slider
from gmicl.widgets.drawing import DPI, Drawing

PLACEHOLDER = "@gmicl-frames@"  # the build puts each page's path to the files here
ALT = "@gmicl-alt@"  # and here the description in the cell's metadata
WIDER = 1.22  # so that 6.4 inches fill the column
MOST_FRAMES = 500
ON_PAGE: Counter[str] = Counter()  # playgrounds by view; each page has a kernel of its own


def hand_over(files: Mapping[str, bytes]) -> str:
    """Write files to a new folder, and return its address in the site."""
    root = Path(os.environ["GMICL_FRAMES"])
    # Named by content, so that no browser can show a cached file of an older build.
    name = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    (root / name).mkdir(parents=True, exist_ok=True)
    for key, content in files.items():
        write_atomically(root / name / key, content)
    return f"{PLACEHOLDER}/{name}"


def download_links(files: Mapping[str, bytes], what: str) -> str:
    """Hand files over, and return a link to each, which names its format."""
    address = hand_over(files)
    return "".join(
        f'<a href="{address}/{escape(name)}" download>{what} as {Path(name).suffix[1:].upper()}</a>'
        for name in files
    )


def data_link(name: str | None) -> str:
    """A link to a recorded experiment as CSV, if one is named."""
    if name is None:
        return ""
    return download_links({f"{name}.csv": recorded(name).to_text().encode()}, "Data")


def footer(downloads: str, beside: str = "") -> str:
    """The line under a figure, with its downloads in one list."""
    return (
        f'<div class="gmicl-links">{beside}<details class="gmicl-downloads">'
        f"<summary>Download</summary><div>{downloads}</div></details></div>"
    )


def static_figure(fig: Figure, name: str, alt: str = ALT, data: str | None = None) -> str:
    """A figure as SVG. Beyond a phone it is drawn again wider, so its lettering need not grow."""
    files, size = vector_files(fig, name), fig.get_size_inches()
    fig.set_size_inches(WIDER * size)
    wide = hand_over(vector_files(fig, "wide", ["svg"]))
    width, height = (WIDER * size * CSS_DPI).round().astype(int)
    narrow = f"{hand_over(files)}/{quote(name)}.svg"
    return (
        f'<picture><source media="(max-width: 620px)" srcset="{narrow}">'
        f'<img src="{wide}/wide.svg" width="{width}" height="{height}" alt="{escape(alt)}">'
        f"</picture>{footer(download_links(files, 'Picture') + data_link(data))}"
    )


@coloured_symbols()
def vector_files(fig: Figure, name: str, kinds: Iterable[str] = ("svg", "pdf")) -> dict[str, bytes]:
    """The figure in these formats, by file name."""
    # The axes are placed once. With a layout engine, each file would draw the figure twice.
    if fig.axes:
        ConstrainedLayoutEngine().execute(fig)
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        fig.set_layout_engine(None)
        return {f"{name}.{kind}": export(fig, kind) for kind in kinds}


def playground(figure: dict[str, Any], still: bytes, description: str, steps: str) -> str:
    """A live figure's element, which ``scripts/site.js`` wakes. Until then it shows the still."""

    def linked(text: str) -> str:  # a link to a chapter's source opens its page
        return re.sub(r'(href=\\?"[\w-]+)\.(ipynb|md)', r"\1.html", text)

    files = {f"{name}.json": json.dumps(each).encode() for name, each in figure["assets"].items()}
    data = linked(json.dumps(figure | {"assets": files and hand_over(files)}))
    ON_PAGE[view := figure["view"]] += 1
    name = view if ON_PAGE[view] == 1 else f"{view}-{ON_PAGE[view]}"
    markup = (
        f'<div class="gmicl-playground" id="playground-{name}" data-view="{view}" '
        f'data-figure="{escape(data)}"><div class="gmicl-still">{figure.get("diagram", "")}'
        f'<img alt="{escape(description)}" src="{hand_over({"still.png": still})}/still.png">'
        f"</div>{linked(steps)}</div>"
    )
    return f'<div class="{figure["class"]}">{markup}</div>' if "class" in figure else markup


@coloured_symbols()
def explorer(drawing: Drawing, data: str | None = None) -> str:
    """One picture for every combination of stops, which ``scripts/page/explorer.js`` swaps."""
    controls = drawing.controls
    total = math.prod(len(control.stops) for control in controls.values())
    if total > MOST_FRAMES:
        raise ValueError(
            f"these controls need {total} frames, and the limit is {MOST_FRAMES}; "
            "use fewer stops, or move a control to a second explorer"
        )
    frames: dict[str, bytes] = {}
    for place in itertools.product(*(range(len(c.stops)) for c in controls.values())):
        values = {name: c.stops[at] for (name, c), at in zip(controls.items(), place, strict=True)}
        picture = drawing.picture(values, strict=True)
        frames["-".join(map(str, place)) + ".webp"] = _encode(picture)
    folder = hand_over(frames)
    downloads = vector_files(drawing.figure(drawing.start()), drawing.file_name(drawing.start()))
    links = '<button type="button" class="gmicl-save">Save this view</button>'
    links += download_links(downloads, "Starting view") + data_link(data)

    first = "-".join(str(control.start) for control in controls.values())
    width, height = (round(side * CSS_DPI / DPI) for side in picture.size)
    rows = "".join(_row(key, drawing.labels[key], control) for key, control in controls.items())
    anchor = f"explore-{drawing.name}"
    share = f'<a class="gmicl-share" href="#{anchor}">Copy link</a>'
    return (
        f'<div class="gmicl-explorer" id="{anchor}" data-frames="{folder}">'
        f'<div class="gmicl-controls">{rows}</div><p class="gmicl-notice" role="alert"></p>'
        f'<img src="{folder}/{first}.webp" width="{width}" height="{height}" '
        f'data-frame="{first}" alt="{escape(drawing.description)}">'
        f'<p class="gmicl-status" role="status"></p>{footer(links, share)}</div>'
    )


def _encode(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # 256 colours halve the file and the time. For a lossless file, the quality is the effort.
    fewer = picture.quantize(256, Image.Quantize.MAXCOVERAGE)
    fewer.save(buffer, "webp", lossless=True, method=1, quality=0)
    return buffer.getvalue()


def _row(name: str, label: str, control: Control) -> str:
    key = f"gmicl-{uuid.uuid4().hex[:8]}"
    text = f'<label for="{key}">{escape(label)}</label>'
    names = [escape(each) for each in control.names]
    if isinstance(control, Slider):
        return (
            f'{text}<input id="{key}" name="{name}" type="range" min="0" max="{len(names) - 1}" '
            f'value="{control.start}" autocomplete="off" data-names="{"|".join(names)}">'
            f'<output for="{key}">{names[control.start]}</output>'
        )
    options = "".join(
        f'<option value="{at}"{" selected" * (at == control.start)}>{each}</option>'
        for at, each in enumerate(names)
    )
    return f'{text}<select id="{key}" name="{name}" autocomplete="off">{options}</select>'
