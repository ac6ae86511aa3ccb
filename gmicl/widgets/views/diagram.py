"""The map of the proof as plain HTML, which scripts/page/proof-map.js brings to life."""

import re
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from gmicl._util.building import building
from gmicl.widgets.tours import rendered
from gmicl.widgets.views.statements import statements

MAP = tomllib.loads((Path(__file__).parents[1] / "proof_map.toml").read_text("utf-8"))
ASSUMPTIONS = MAP["assumptions"]
STEPS = {key: {"uses": [], "fails": [], "note": {}} | step for key, step in MAP["steps"].items()}
NODES = {key: {"uses": []} | node for key, node in (ASSUMPTIONS | STEPS).items()}
COLUMN, WIDTH = 35, 30  # in percent
ROW, HEIGHT = 66, 41  # in pixels


def described() -> dict[str, Any]:
    """The assumptions and steps, the diagram, and what its switches tell as a list for print."""
    quotes, assumptions, listed = statements(), {}, ""
    steps: dict[str, dict[str, Any]] = {}
    for key, step in STEPS.items():
        name, _, part = step["statement"].partition(" (")
        heading = step.get("proof", quotes[name].heading)
        anchor = re.sub(r"\W+", "-", step.get("proof", name)).lower()
        steps[key] = {field: step[field] for field in ("statement", "title", "at", "uses")} | {
            "words": _quoted(quotes[name].text, part),
            "heading": heading,
            "href": f"#{anchor if building() else heading.replace(' ', '-')}",
            "verdicts": {broken: _verdict(step, broken) for broken in ASSUMPTIONS},
        }
    for key, assumption in ASSUMPTIONS.items():
        found = {step["statement"]: step["verdicts"][key] for step in steps.values()}
        verdict = rendered(f"In training, {assumption['instead']}.")
        for at, name in enumerate(k for k, each in found.items() if each["status"] == "first"):
            fails = f"{name} {'fails too, for its own reason' if at else 'fails first'}."
            verdict += f" <strong>{fails}</strong> {found[name]['reason']}"
        later = sorted(name for name, each in found.items() if each["status"] == "false")
        assumptions[key] = {"title": assumption["title"], "verdict": verdict}
        listed += (
            f"<li><em>Without {assumption['title'].lower()}.</em> {verdict} "
            f"Also false: {', '.join(later)}. The rest hold.</li>"
        )
    listed = f'<ul class="gmicl-listed">{listed}</ul>'
    return {"assumptions": assumptions, "steps": steps, "diagram": _drawn(steps), "listed": listed}


def _verdict(step: dict[str, Any], broken: str) -> dict[str, str]:
    """A step fails first if it is false, and no step that it uses is."""
    if broken not in step["fails"]:
        return {"status": "holds", "reason": rendered(step["note"].get(broken, ""))}
    later = any(broken in STEPS[used]["fails"] for used in step["uses"] if used in STEPS)
    reason = rendered(step["note"].get(broken) or step["why"])
    return {"status": "false" if later else "first", "reason": reason}


def _quoted(statement: str, part: str) -> str:
    """A statement, in which any parts but this one are set aside."""
    text = re.sub(r"\[([^][]+)\]\([\w.-]*#\S*\)", r"\1", statement)  # links of another page
    start, *parts = re.split(r"(?:\n\n|(?<=\*\*) )(?=\(\d\) )", text) if part else [text]
    html = rendered(start, blocks=True)
    for each in parts:
        kind = "part" if each.startswith(f"({part}") else "aside"
        html += f'<div class="gmicl-{kind}">{rendered(each, blocks=True)}</div>'
    return html


def arrows() -> list[tuple[str, str]]:
    """Each use of one step by another, unless a chain of other arrows implies it."""
    above: dict[str, set[str]] = {}
    for key in TopologicalSorter({k: v["uses"] for k, v in NODES.items()}).static_order():
        above[key] = {far for near in NODES[key]["uses"] for far in (near, *above[near])}
    pairs = [(used, key) for key, node in NODES.items() for used in node["uses"]]
    return [(a, b) for a, b in pairs if not any(a in above[near] for near in NODES[b]["uses"])]


def _arrow(start: str, end: str) -> str:
    (a, b), (x, y) = ((COLUMN * i, ROW * j) for i, j in (NODES[start]["at"], NODES[end]["at"]))
    if b == y:  # from side to side
        (a, x), turn = ((a + WIDTH, x), -90) if a < x else ((a, x + WIDTH), 90)
        y += HEIGHT // 2
        path = f"M{a} {y}H{x}"
    else:  # each end leans towards the other, so that arrows to one step stay apart
        a, x = (WIDTH / 2 + near + (far - near) * 0.3 for near, far in ((a, x), (x, a)))
        path, turn = f"M{a} {b + HEIGHT}C{a} {y - 9} {x} {y - 20} {x} {y - 5}", 0
    return (
        f'<g data-from="{start}" data-to="{end}"><svg height="1" viewBox="0 0 100 1" '
        f'preserveAspectRatio="none"><path d="{path}"/></svg><svg x="{x}%" y="{y}">'
        f'<polygon points="0,0 -3.5,-6 3.5,-6" transform="rotate({turn})"/></svg></g>'
    )


def _drawn(steps: dict[str, Any]) -> str:
    boxes = ""
    for key, node in NODES.items():
        i, j = node["at"]
        box = f"left:{COLUMN * i}%;width:{WIDTH}%;top:{ROW * j}px;height:{HEIGHT}px"
        start = f'data-node="{key}" style="{box}"'
        if step := steps.get(key):
            name, kind = step["statement"], step["statement"].split()[0].lower()
            title = re.sub(r"([WŴΛ])\*?", r'<span data-symbol="\1">\g<0></span>', step["title"])
            words = f"<b>{name}</b> <span>{title}</span>"
            boxes += f'<a {start} data-kind="{kind}" href="{step["href"]}">{words}</a>'
        else:
            boxes += f'<label {start} data-kind="assumption"><b>{node["title"]}</b></label>'
    height = HEIGHT + ROW * max(node["at"][1] for node in NODES.values())
    return (
        f'<div class="gmicl-diagram" style="height:{height}px" data-cards="off" role="group" '
        'aria-label="The steps of the proof, from its assumptions to its theorems">'
        f'<svg aria-hidden="true">{"".join(_arrow(*pair) for pair in arrows())}</svg>{boxes}</div>'
    )
