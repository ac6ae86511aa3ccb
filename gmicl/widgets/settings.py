"""A playground's settings, checked against settings.toml as scripts/page/state.js checks them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from gmicl import covariance
from gmicl._util import checks

State: TypeAlias = dict[str, Any]

TABLE = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))


def rows(view: str) -> dict[str, dict[str, Any]]:
    """The settings that a view takes, each with its own default and range."""
    return {
        name: {"default": None}
        | {key: value for key, value in row.items() if key not in ("views", *row["views"])}
        | row.get(view, {})
        | ({"default": None} if row.get(view, {}).get("optional") else {})
        for name, row in TABLE["settings"].items()
        if view in row["views"]
    }


def changed(view: str, state: State, settings: Mapping[str, Any]) -> State:
    """The state with these settings, once they are checked."""
    taken, new = rows(view), dict(state)
    for name, value in settings.items():
        if name in taken:
            new[name] = _checked(name, taken[name], value, view)
        elif (row := TABLE["settings"].get(name)) is None:
            raise TypeError(f"there is no setting {name}; there are {', '.join(taken)}")
        else:
            owners = ", ".join(map(repr, row["views"]))
            owners = f"views {owners}" if len(row["views"]) > 1 else f"view {owners}"
            raise ValueError(f"{name} belongs to the {owners}, not to {view!r}")
    for name, row in taken.items():  # a matrix sets its size, and gives way to a new one
        if (size := row.get("sets")) and new[name] is not None and len(new[name]) != new[size]:
            if name in settings and size in settings:
                raise ValueError(f"{size} is {new[size]}, but {name} has {len(new[name])} rows")
            new |= {size: len(new[name])} if name in settings else {name: None}
    for name, row in taken.items():  # a pin is checked, and completed, as a change would be
        if row["kind"] == "pin" and settings.get(name) is not None:
            pin = {checks.choice(name, key, row["holds"]): new[name][key] for key in new[name]}
            new[name] = {k: v for k, v in changed(view, new, pin).items() if k in row["holds"]}
    return new


def named(settings: Mapping[str, Any], state: State) -> State:
    """The part of a state that these settings speak of. So too for a pin that they set."""
    names = {*settings, *(each for name in settings for each in TABLE["also"].get(name, ()))}
    part = {name: value for name, value in state.items() if name in names}
    if part.get("pinned"):
        part["pinned"] = named(settings["pinned"], part["pinned"])
    return part


def _checked(name: str, row: dict[str, Any], value: Any, view: str) -> Any:
    if value is None and row["default"] is None:
        return None
    if row["kind"] == "switch":
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} must be True or False, got {value!r}")
        return bool(value)
    if row["kind"] == "choice":
        options = {str(option): option for option in row["options"]}
        return options[checks.choice(name, str(value), options)]
    if row["kind"] == "pin":
        return dict(value)

    low, high = row["range"]
    fewest, most = row.get("sizes", (2, 2))
    if row["kind"] == "covariance":
        size = most if fewest == most else None
        read = covariance.parse(value, size) if isinstance(value, str) else covariance.matrix(value)
        if len(checks.square(name, read, size)) > most:
            raise ValueError(f"{name} can have up to {most} rows, got {len(read)}")
        least, largest = torch.linalg.eigvalsh(read)[[0, -1]].tolist()
        if least < 0.999 * low or largest > 1.001 * high:
            raise ValueError(
                f"the playground takes variances from {low} to {high} along the axes of {name}, "
                f"got {least:.3g} and {largest:.3g}"
            )
        return read.tolist()
    if row["kind"] == "edits":
        if not isinstance(value, Mapping):
            raise TypeError(f"{name} must map ids to [x, y, label] or to None, got {value!r}")
        return {
            str(checks.integer("an example's id", int(key), 0)): edit
            and [
                *_checked(name, row | {"kind": "point"}, edit[:2], view),
                _checked("a label", row | {"kind": "whole", "range": (0, 9)}, edit[2], view),
            ]
            for key, edit in value.items()
        }
    if row["kind"] in ("point", "points"):
        points, one = checks.doubles(name, value).squeeze(), row["kind"] == "point"
        shapes = [(2,)] if one else [(count, 2) for count in range(fewest, most + 1)]
        if points.shape not in shapes or points.abs().max() > high:
            wanted = "one point" if one else f"{fewest} to {most} points"
            raise ValueError(f"{name} must be {wanted} in the plane, no further out than {high:,}")
        return points.tolist()
    whole = row["kind"] == "whole"
    number = checks.integer(name, value, 0) if whole else checks.number(name, value)
    if not low <= number <= high:
        wanted = f"{low:,}" if low == high else f"from {low:,} to {high:,}"
        raise ValueError(f"{name} must be {wanted} in the view {view!r}, got {number:,}")
    return number
