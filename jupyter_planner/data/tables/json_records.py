"""JSON Lines, and JSON arrays of objects."""

from __future__ import annotations

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import PlannerError
from ..encoding import Text, read_text
from .check import Source, check_load_line
from .columns import read_columns
from .layout import Layout
from .table_file import TableFile
from .texts import HEAD_BYTES, MOST_READ, estimate_rows, read_head

_BETWEEN_ITEMS = re.compile(r"\s*[\[,]\s*")
_RECORDS = re.compile(r"\s*\[\s*\{|\s*\{.*\}\s*\n\s*\{")


def holds_records(path: Path) -> bool:
    """Whether a `.json` file starts as a table does, and not as a document or settings do."""
    text = read_text(path, HEAD_BYTES // 16)
    return bool(text and _RECORDS.match(text.content))


def read_json(path: Path, table: TableFile) -> TableFile:
    # Left to itself, pandas turns "007" into 7 and guesses dates from the names of columns.
    table.arguments |= {"lines": True, "dtype": False, "precise_float": True}
    if _pandas_version() < (3, 1):  # From then on `dtype` covers dates, and this option warns.
        table.arguments["convert_dates"] = False
    text = read_head(path, table)
    is_array = text.content.lstrip().startswith("[")
    if is_array:
        del table.arguments["lines"]
    records, sample = _items(text) if is_array else (_lines(text), text.content)
    if not records or not all(isinstance(record, dict) for record in records):
        raise PlannerError(f"its {'items' if is_array else 'lines'} are not JSON objects")
    layout = _read_columns(records, table)
    is_readable = table.show_values and not table.is_brief and path.suffix.lower() == ".json"
    if is_readable and "nested" in table.types.values():
        table.notes.append("read_file with a limit gives its text.")
    if text.complete and sample == text.content:
        source: Source = path
        table.count = len(records)
    else:
        source = sample.encode(text.encoding, "replace")
        if not table.is_brief:
            _count(path, text.encoding, len(records) / len(sample), table)
    check_load_line(table, layout, source)
    return table


def _read_columns(records: list[dict[str, Any]], table: TableFile) -> Layout:
    keys = Counter(key for record in records for key in record)
    # Keys that few records share may be data, such as a customer's name.
    names = [key for key in keys if table.show_values or keys[key] > min(1, len(records) - 1)]
    names = names[:2000]
    body = [["" if (v := record.get(name)) is None else v for name in names] for record in records]
    layout = Layout(names, body, list(range(len(names))))
    read_columns(layout, table)
    for position, name in enumerate(names):
        if any(isinstance(row[position], dict | list) for row in body):
            table.types[name.strip()] = "nested"
            table.conversions.pop(name.strip(), None)
    if "nested" in table.types.values():
        table.notes.append("pd.json_normalize or .explode flattens a nested column.")
    return layout


def _items(text: Text) -> tuple[list[Any], str]:
    """The first items of an array, and the text of an array of just those."""
    items, end = [], 0
    decoder = json.JSONDecoder()
    with suppress(ValueError, RecursionError):  # The text may end inside an item.
        while end < HEAD_BYTES and (gap := _BETWEEN_ITEMS.match(text.content, end)):
            item, end = decoder.raw_decode(text.content, gap.end())
            items.append(item)
    if text.content[end:].strip() == "]":
        return items, text.content
    if items and text.complete and end < HEAD_BYTES:
        raise PlannerError(f"it is not valid JSON after item {len(items)}")
    return items, text.content[:end] + "]"


def _lines(text: Text) -> list[Any]:
    records = []
    for number, line in enumerate(text.content.split("\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            raise PlannerError(f"line {number} is not one whole JSON value") from None
    return records


def _count(path: Path, encoding: str, rows_per_character: float, table: TableFile) -> None:
    size, is_array = path.stat().st_size, "lines" not in table.arguments
    if size > MOST_READ:
        table.is_count_exact = False
        by_size = int(float(f"{size * rows_per_character:.2g}"))
        table.count = by_size if is_array else estimate_rows(path, 1)
        return
    with path.open(encoding=encoding, errors="replace") as file:
        if not is_array:
            table.count = sum(not line.isspace() for line in file)
            return
        try:
            table.count = len(json.load(file, object_hook=lambda _: None))
        except (ValueError, RecursionError):
            raise PlannerError("it is not valid JSON to its end") from None


def _pandas_version() -> tuple[int, ...]:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return tuple(int(part) for part in re.findall(r"\d+", version("pandas"))[:2])
    except PackageNotFoundError:
        return (0,)
