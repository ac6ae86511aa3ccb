"""The book's colours and type."""

import json
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.colors import to_rgb
from matplotlib.font_manager import fontManager

from gmicl._util.progress import in_notebook

CSS_DPI = 88  # at which 12 points are the size of a caption, and 6.4 inches can be read on a phone
# The site and the live figures take their colours and their typeface from the same files.
PALETTE = json.loads(Path(__file__).with_name("palette.json").read_text("utf-8"))
TYPEFACE, FONTS = "Gmicl Sans", Path(__file__).with_name("typeface")
for _font in sorted(FONTS.glob("*.ttf")):
    fontManager.addfont(_font)

#: One colour for each method or kind of curve, chosen to stay apart with colour blindness, and
#: for the symbols ``"W"``, ``"q"`` and ``"noise"`` (Λ).
COLORS: dict[str, str] = PALETTE["curves"] | {k: PALETTE["light"][k] for k in ("W", "q", "noise")}
CLASS_COLORS = tuple(PALETTE["classes"])
CLASS_MARKERS = "os^DvPX<>p"
STYLE: dict[Any, Any] = {
    "figure.figsize": (6.4, 3.5),
    "figure.dpi": CSS_DPI,
    "figure.constrained_layout.use": True,
    "font.family": [TYPEFACE, "DejaVu Sans"],  # the second for a user's own letters
    "font.size": 12,
    "text.hinting": "no_hinting",
    "mathtext.fontset": "custom",
    **{f"mathtext.{kind}": TYPEFACE for kind in ("rm", "sf", "cal")},
    "mathtext.it": f"{TYPEFACE}:italic",
    "mathtext.bf": f"{TYPEFACE}:bold",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), COLORS["guide"]),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), "black"),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=CLASS_COLORS),
    "legend.frameon": False,
    "legend.handlelength": 2.2,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.25,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
}


def use_style() -> None:
    """Set matplotlib's defaults to the book's: its typeface and its colours."""
    mpl.rcParams.update(STYLE)
    if in_notebook():
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        set_matplotlib_formats("retina")


def shades(count: int, method: str = "sparse") -> list[tuple[float, ...]]:
    """A method's colour from light to dark, for several values of a parameter."""
    base = np.array(to_rgb(COLORS[method]))
    ramp = np.linspace(-0.4, 0.65, count)  # towards white, then towards black
    return [tuple(base * (1 - abs(at)) + max(-at, 0)) for at in ramp]
