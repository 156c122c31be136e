"""CSV, TSV and JSON Lines: tables that are text."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...errors import PlannerError
from ...plan.model import Option
from ..encoding import Text, read_text
from .cells import WITH_POINT
from .columns import read_columns
from .layout import Layout, find_layout
from .table_file import Row, TableFile

_HEAD_BYTES = 512_000
_TAIL_BYTES = 32_000
_SEPARATORS = ("\t", ";", "|", ",")
"""The comma loses ties, since it also turns up inside names and numbers."""


def read_delimited(path: Path, table: TableFile) -> None:
    text = _text(path, table)
    declared = re.match(r'"?sep=(.)"?[\r\n]', text.content)
    separator = declared[1] if declared else _separator(text.content)
    table.arguments |= {"sep": separator} if separator != "," else {}
    sample = text.content[:20_000]
    is_spaced = separator == " " or 0 < 0.9 * sample.count(separator) < sample.count(
        separator + " "
    )
    table.arguments |= {"skipinitialspace": True} if is_spaced else {}
    rows = _rows(text.content, separator, is_spaced)
    if not any(cell.strip() for row in rows for cell in row):
        raise PlannerError("it has no values")
    if declared:
        rows[0] = []
    tail: list[Row] = []
    if not text.complete:
        rows = rows[:-1] or rows  # It may end inside a quoted field.
        tail = _rows(_tail(path, text), separator, is_spaced)
        # The tail may start inside a quoted field too, and then it is read inside out.
        usual = Counter(map(len, rows)).most_common(1)[0][0]
        tail = tail if all(len(row) in (0, usual) for row in tail[:-10]) else []
    layout = find_layout(rows + tail, text.complete or bool(tail), table)
    read_columns(layout, table)
    table.count = len(layout.body) if text.complete else None


def read_json_lines(path: Path, table: TableFile) -> None:
    # Left to itself, pandas turns "007" into 7 and guesses dates from the names of columns.
    table.arguments |= {"lines": True, "dtype": False, "precise_float": True}
    if _pandas_version() < (3, 1):  # From then on `dtype` covers dates, and this option warns.
        table.arguments["convert_dates"] = False
    text = _text(path, table)
    records = _records(text, table)
    if not all(isinstance(record, dict) for record in records):
        raise PlannerError("its lines are not JSON objects")
    keys = Counter(key for record in records for key in record)
    # Keys that few records share may be data, such as a customer's name.
    names = [key for key in keys if table.show_values or keys[key] > min(1, len(records) - 1)]
    names = names[:2000]
    body = [["" if (v := record.get(name)) is None else v for name in names] for record in records]
    read_columns(Layout(names, body, list(range(len(names)))), table)
    for position, name in enumerate(names):
        if any(isinstance(row[position], dict | list) for row in body):
            table.types[name.strip()] = "nested"
            table.conversions.pop(name.strip(), None)
    if "nested" in table.types.values():
        table.notes.append("pd.json_normalize or .explode flattens a nested column.")
    table.count = len(body) if text.complete else None


def _records(text: Text, table: TableFile) -> list[Any]:
    if text.content.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            whole = list(json.loads(text.content))
            del table.arguments["lines"]
            table.notes.append("It is one JSON array, not JSON Lines.")
            return whole
    records = []
    for number, line in enumerate(text.content.split("\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            raise PlannerError(f"line {number} is not one whole JSON value") from None
    return records


def _pandas_version() -> tuple[int, ...]:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return tuple(int(part) for part in re.findall(r"\d+", version("pandas"))[:2])
    except PackageNotFoundError:
        return (0,)


def _text(path: Path, table: TableFile) -> Text:
    # The first accent, which gives the encoding away, may come long after the rows that we parse.
    text = read_text(path, 16 * _HEAD_BYTES)
    if text is None:
        raise PlannerError("it is not text in a known encoding, so its extension may be wrong")
    if not text.content.strip():
        raise PlannerError("it is empty")
    if text.encoding != "utf-8":
        table.arguments["encoding"] = text.encoding
    if text.alternatives and text.encoding != "cp1252":
        table.ask(
            "The file is not UTF-8. Which encoding is it in?",
            Option(text.encoding, recommended=True),
            *(Option(other, f"Use encoding={other!r}.") for other in text.alternatives),
        )
    elif not text.encoding.startswith("utf"):
        others = " or ".join(text.alternatives) or "another"
        table.notes.append(f"The encoding is a guess. If accents look wrong, try {others}.")
    end = re.compile(r"[\r\n]").search(text.content, _HEAD_BYTES)
    return Text(text.content[: end.end()], text.encoding, False) if end else text


def _tail(path: Path, text: Text) -> str:
    size = path.stat().st_size
    if text.encoding.startswith(("utf-16", "utf-32")):
        return ""
    with path.open("rb") as file:
        file.seek(max(size - _TAIL_BYTES, 0))
        return file.read(_TAIL_BYTES).decode(text.encoding, "replace").partition("\n")[2]


def _rows(content: str, separator: str, is_spaced: bool, limit: int | None = None) -> list[Row]:
    reader = csv.reader(
        io.StringIO(content, newline=""), delimiter=separator, skipinitialspace=is_spaced
    )
    rows: list[Row] = []
    with suppress(csv.Error):  # A field of over 128 KB. The rows before it will do.
        for row in islice(reader, limit):
            rows.append(row)
    return rows


def _separator(content: str) -> str:
    """The one that splits the most rows into the same number of fields."""

    def score(separator: str) -> tuple[float, int]:
        rows = [row for row in _rows(content, separator, True, 100) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        # In a lone column of decimal commas, the header is the one row that is not split.
        if separator == "," and len(rows[0]) == 1 and len(rows) > 1:
            numbers = (re.fullmatch(r"-?[\d.]+(,\d+)?", ",".join(row)) for row in rows[1:])
            if all(numbers):
                return -1, 0
        return (count / len(rows), width) if count * 3 >= len(rows) else (0, 0)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator][0])
    if scores[","][0] == scores[best][0] and scores[","][1] > 2 * scores[best][1]:
        return ","
    if scores[best][0]:
        return best
    return ";" if scores[","][0] < 0 else " " if _is_aligned(content) else ","


def _is_aligned(content: str) -> bool:
    """Columns of numbers with spaces between them, as instruments write them."""
    rows = [row for line in content[:20_000].splitlines()[:50] if (row := line.split())]
    numbers = (sum(bool(WITH_POINT.fullmatch(cell)) for cell in row) for row in rows[1:])
    return len({len(row) for row in rows}) == 1 and min(numbers, default=0) > 1
