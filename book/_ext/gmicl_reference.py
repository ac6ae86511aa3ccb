"""A Sphinx hook that writes the tables of Live figures from the package's own table of settings."""

from collections.abc import Iterable
from typing import Any

from sphinx.application import Sphinx

from gmicl.widgets.settings import TABLE, rows

MARKER = "<!-- The build writes each view's tables here, from gmicl/widgets/settings.toml. -->"


def names(items: Iterable[object]) -> str:
    """A list of names, as code."""
    return ", ".join(f"`{item}`" for item in items)


def allowed(row: dict[str, Any]) -> str:
    """The values that a setting takes, in words."""

    def span(key: str) -> str:
        return " to ".join(f"{end:,.10g}" for end in dict.fromkeys(row[key]))

    match row["kind"]:
        case "switch":
            return names([True, False])
        case "choice":
            return names(map(repr, row["options"]))
        case "pin":
            return f"A dictionary with any of {names(row['holds'])}"
        case "covariance":
            return f"{span('sizes')} rows, with variances of {span('range')}"
        case "points":
            return f"{span('sizes')} points, with coordinates of {span('range')}"
        case "point" | "edits":
            return f"Coordinates of {span('range')}"
    return span("range")


def table(settings: dict[str, dict[str, Any]]) -> list[str]:
    """The lines of a table of settings."""
    header = ["| Setting | On screen | Default | Values |", "|---|---|---|---|"]
    return header + [
        f"| `{name}` | {row['label']} | `{row.get('default')!r}` | {allowed(row)} |"
        for name, row in settings.items()
    ]


def departure(name: str, row: dict[str, Any]) -> str:
    """A view's setting by name, with whatever differs from its row in the table of all."""
    usual, notes = TABLE["settings"][name], []
    if row["label"] != usual["label"]:
        notes.append(f"“{row['label']}”")
    if row.get("default") != usual.get("default"):
        notes.append(f"default `{row.get('default')!r}`")
    if allowed(row) == str(row.get("default")):
        notes = [f"always {allowed(row)}"]
    elif allowed(row) != allowed(usual):
        notes.append(allowed(row))
    return f"`{name}` ({'; '.join(notes)})" if notes else f"`{name}`"


def section(view: str) -> str:
    """A view's settings, and what a step can name in it."""
    about = TABLE["views"][view]
    settings = ", ".join(departure(name, row) for name, row in rows(view).items())
    named = {f"Panel `{panel}`": parts for panel, parts in about["panels"].items()}
    named |= {
        title: about[key]
        for key, title in (("extras", "Extras"), ("controls", "Controls"), ("numbers", "Numbers"))
        if key in about
    }
    items = [f"- {title}: {names(each)}".removesuffix(": ") for title, each in named.items()]
    return "\n".join([f"### {view}", "", f"- Settings: {settings}", *items, ""])


def fill_tables(app: Sphinx, page: str, source: list[str]) -> None:
    """Replace the marker with the table of all settings, and a section for each view."""
    if MARKER in source[0]:
        lines = [*table(TABLE["settings"]), "", *map(section, TABLE["views"])]
        source[0] = source[0].replace(MARKER, "\n".join(lines))


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the hook."""
    app.connect("source-read", fill_tables)
    return {"parallel_read_safe": True}
