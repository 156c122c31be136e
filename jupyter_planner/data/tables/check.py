"""Run a load line (the pandas call that reads a file), and compare its result with the file."""

from __future__ import annotations

import io
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..values import listed
from .cells import CellKind, kind_of
from .evaluating import evaluate
from .layout import Layout
from .table_file import TableFile

Source = Path | bytes
"""The file, or a part of it that stands for the whole."""

_KINDS = {
    "boolean": CellKind.BOOLEAN,
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal"), CellKind.NUMBER),
    **dict.fromkeys(("datetime64", "datetime", "date"), CellKind.DATE),
}
"""By the name that pandas's `infer_dtype` gives. Anything else is text."""


def check_load_line(table: TableFile, layout: Layout, source: Source, most_rows: int = 0) -> bool:
    """Make the table list what its load line gives. False if that is not what the file holds.

    With `most_rows`, only that many rows are loaded.
    """
    try:
        import pandas  # noqa: F401
    except ImportError:
        table.notes.append("The load line was not checked, since pandas is not installed.")
        return True
    limit = {"nrows": most_rows} if most_rows else {}
    try:
        frame = _load(table, layout, source, limit)
    except Exception as error:  # Its message may quote the file.
        table.notes.insert(0, f"The load line fails on this file ({type(error).__name__}).")
        return False
    if most_rows:
        layout = replace(layout, body=layout.body[: len(frame)])
        frame = frame.iloc[: len(layout.body)]
    columns = {str(name): frame.iloc[:, n] for n, name in enumerate(frame.columns)}
    if table.reader == "read_json":  # Its rare keys are not listed, since they may be data.
        columns = {name: columns[name] for name in table.types if name in columns}
    fault = _fault(table, layout, columns, len(frame))
    if fault:
        table.notes.insert(0, f"The load line {fault}. Look at the result before you use it.")
    if table.count is not None:
        table.count += len(frame) - len(layout.body)
    _list_types(table, columns)
    return not fault


def _load(table: TableFile, layout: Layout, source: Source, limit: dict[str, int]) -> Any:
    """Run the line in stages, and mend it where a stage goes wrong."""
    frame = _run(replace(table, conversions={}), source, limit)
    if _keep_texts(table, layout, frame):
        frame = _run(replace(table, conversions={}), source, limit)
    if not table.conversions:
        return frame
    try:
        return _run(table, source, limit)
    except (AttributeError, KeyError, TypeError, ValueError):
        table.notes.insert(0, f"These need converting: {listed(map(repr, table.conversions))}.")
        table.conversions = {}
        return frame


def _run(table: TableFile, source: Source, more_arguments: dict[str, int]) -> Any:
    import pandas

    line = replace(table, arguments=table.arguments | more_arguments).expression("source")
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    return evaluate(line, pandas, file)


def _kind(column: Any) -> CellKind:
    from pandas.api.types import infer_dtype

    if column.isna().all():
        return CellKind.EMPTY
    return _KINDS.get(infer_dtype(column), CellKind.TEXT)


def _keep_texts(table: TableFile, layout: Layout, frame: Any) -> bool:
    """Where pandas takes text for numbers, as it does postcodes, tell it not to. True if it did."""
    raw_names = {name.strip(): name for name in layout.names}
    misread = [
        raw_names[str(name)]
        for position, name in enumerate(frame.columns)
        if table.types.get(str(name)) == CellKind.TEXT
        and _kind(frame.iloc[:, position]) == CellKind.NUMBER
    ]
    for name in misread:
        table.keep_as_text(name)
    return bool(misread)


def _fault(table: TableFile, layout: Layout, columns: dict[str, Any], rows: int) -> str:
    """How the loaded table differs from the file, to follow "The load line"."""
    if list(columns) != list(table.types):
        return "does not give the file's header"
    if rows != len(layout.body):
        return f"gives {'fewer' if rows < len(layout.body) else 'more'} rows than the file has"
    for position in layout.positions:
        name = layout.names[position].strip()
        column, is_text = columns[name], table.types[name] == CellKind.TEXT
        for row, value, is_missing in zip(layout.body, column.tolist(), column.isna(), strict=True):
            saved = row[position]
            is_lost = is_missing and kind_of(saved) != CellKind.EMPTY
            if is_lost or (is_text and _is_other_text(saved, value)):
                return f"changes values of {name!r}"
    return ""


def _is_other_text(saved: object, loaded: object) -> bool:
    """Whether two texts differ in more than spaces and accent coding, which the line tidies."""
    if saved == loaded or not (isinstance(saved, str) and isinstance(loaded, str)):
        return False
    return len({"".join(unicodedata.normalize("NFC", t).split()) for t in (saved, loaded)}) > 1


def _list_types(table: TableFile, columns: dict[str, Any]) -> None:
    expected, table.types = table.types, {}
    for name, column in columns.items():
        if name not in expected and not table.show_values:
            continue  # It may be a value that was taken for a name.
        is_unseen = column.empty or expected.get(name) == "nested"
        table.types[name] = expected.get(name, "empty") if is_unseen else _kind(column).value
    if list(table.types) != list(expected):
        table.rows = []
