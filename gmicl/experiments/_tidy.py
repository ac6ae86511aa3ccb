"""The CSV of a tidy table, as gmicl writes it and as a spreadsheet saves it again."""

import csv
import io
import re
from itertools import zip_longest
from typing import Any

from gmicl._util.files import to_cell

_NUMBERS = ("value", "stderr")
MEASURED = ("metric", *_NUMBERS)
_WORDS = {"true": True, "false": False} | {word: float(word) for word in ("nan", "inf", "-inf")}
_MISSING = re.compile(r"(?i)#?n/?a|<na>|null|-nan")  # texts that pandas would save as empty cells
_NUMBER = r"""(?x) [-+−]?
    ( (\d+ | [1-9]\d?\d? ({thousands}\d\d\d)+) ([{point}]\d*)?  # 1234 or 1,234, and a fraction
    | [{point}]\d+ )                                             # or a fraction alone
    ([eE][-+]?\d+)? %?"""
_OTHER = {".": ",", ",": "."}  # the decimal points


def written(value: object) -> object:
    """A cell. An apostrophe marks text that would otherwise be read as something else."""
    if not isinstance(value, str):
        return "None" if value is None else value
    bare = value.lstrip("'")
    blank_edge = not bare or bare != bare.strip()
    misread = _MISSING.fullmatch(bare) or any(_value(bare, point) != bare for point in _OTHER)
    return f"'{value}" if blank_edge or misread else to_cell(value)


def _value(text: str, point: str) -> Any:
    """A number with this decimal point, a truth value, None, or else the text."""
    thousands = f"[{_OTHER[point]} '’\u00a0\u202f]"
    if not re.fullmatch(_NUMBER.format(thousands=thousands, point=point), text):
        return None if text == "None" else _WORDS.get(text.lower(), text)
    digits = re.sub(thousands, "", text).replace(point, ".").replace("−", "-")
    if digits.endswith("%"):
        return float(digits[:-1]) / 100
    return int(digits) if digits.lstrip("-+").isdigit() else float(digits)


def _cell(text: str, point: str) -> Any:
    """What a cell holds. A setting may have the other decimal point than the measurements."""
    if text.startswith("'") and text == written(text[1:]):  # marked as text
        return text[1:]
    found = _value(text.strip(), point)
    return _value(found, _OTHER[point]) if isinstance(found, str) else found


def _header(line: list[str]) -> list[str]:
    """A measured column may be typed in any case. A setting keeps its own, as N and n differ."""
    line = [cell.strip() for cell in line]
    return [name.lower() if name.lower() in set(MEASURED) - set(line) else name for name in line]


def _check_columns(names: list[str]) -> None:
    if missing := [name for name in MEASURED if name not in names]:
        raise ValueError(f"the table has no column named {' or '.join(missing)}")


def _below_header(text: str) -> tuple[Any, list[str]]:
    """A reader of the lines that follow the header, which may have a title above it, and that."""
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        for header in map(_header, reader):
            if set(MEASURED) <= set(header):
                return reader, header
    _check_columns(re.findall(r"\w+", text.lower()))
    raise ValueError(f"no line names the columns {', '.join(MEASURED)}")


def _records(reader: Any, header: list[str]) -> dict[int, dict[str, str]]:
    """The filled cells of each row, by the number of its line."""
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"there are two columns named {twice[0]}")
    first = 0 if header[0] else 1  # pandas writes its index in a column with no name
    records = {}
    for line in reader:
        pairs = zip_longest(header[first:], line[first:], fillvalue="")
        cells = {name: cell for name, cell in pairs if cell.strip()}
        if "" in cells:
            raise ValueError(f"line {reader.line_num} has {cells['']!r} in a column with no name")
        if cells:
            records[reader.line_num] = cells
    return records


def _unreadable(records: dict[int, dict[str, str]], point: str) -> list[str]:
    """A complaint for each measurement that is no number with this decimal point."""
    cells = [(at, name, records[at].get(name, "").strip()) for at in records for name in _NUMBERS]
    return [
        f"line {at} has {cell!r} for its {name}, where a number should be"
        for at, name, cell in cells
        if type(_value(cell, point)) not in (int, float)
    ]


def _check_one_reading(line: int, cell: str, delimiter: str) -> None:
    one, other = _cell(cell, "."), _cell(cell, ",")
    usual = delimiter == "," and "," not in cell  # commas between cells imply the point "."
    if repr(one) != repr(other) and not usual:
        raise ValueError(
            f"line {line} has {cell!r}, which reads in two ways: {one} or {other}. Save "
            "the table without thousands separators, and with commas between the cells"
        )


def rows_of(text: str) -> list[dict[str, Any]]:
    """Read a table. Its measurements show whether the decimal point is a comma."""
    reader, header = _below_header(text)
    records = _records(reader, header)
    complaints = {point: _unreadable(records, point) for point in _OTHER}
    point = min(complaints, key=lambda mark: len(complaints[mark]))
    if complaints[point]:
        raise ValueError(complaints[point][0])
    rows = []
    for line, cells in records.items():
        if "metric" not in cells:
            raise ValueError(f"line {line} has no metric")
        if not complaints[_OTHER[point]]:  # either point fits the measurements
            for cell in cells.values():
                _check_one_reading(line, cell, reader.dialect.delimiter)
        row = {name: _cell(cell, point) for name, cell in cells.items()}
        rows.append(row | {name: float(row[name]) for name in _NUMBERS})
    return _with_none(rows, [name for name in header if name])


def rows_of_frame(frame: Any) -> list[dict[str, Any]]:
    """Read a DataFrame, in which a setting's NaN is an empty cell."""
    _check_columns(list(frame))
    rows = [
        {name: cell for name, cell in each.items() if name in MEASURED or cell == cell}
        for each in frame.to_dict("records")
    ]
    return _with_none(rows, list(frame))


def _with_none(rows: list[dict[str, Any]], columns: list[str]) -> list[dict[str, Any]]:
    """Put back the None that pandas saves as an empty cell, which also means "does not apply".

    It was None if it alone tells the row from another, or if its whole column is empty.
    """
    named = [name for name in columns if name not in _NUMBERS]
    for name in [name for name in named if not all(name in row for row in rows)]:
        # Each row's other settings, and those that some row has together with this one.
        rests = [tuple(row.get(other) for other in named if other != name) for row in rows]
        filled = {rest for rest, row in zip(rests, rows, strict=True) if name in row}
        for rest, row in zip(rests, rows, strict=True):
            if rest in filled or not filled:
                row.setdefault(name, None)
    return rows
