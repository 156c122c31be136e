"""Excel and Parquet: tables that only the user's own libraries can read."""

from __future__ import annotations

import warnings
import zipfile
from pathlib import Path
from typing import Any

from ...errors import PlannerError
from ...plan.model import Option
from .cells import is_blank
from .check import check_load_line
from .columns import read_columns
from .layout import find_layout
from .table_file import MOST_ROWS, Row, TableFile

_ROWS = 2000
_SHEETS = 12
_PARQUET_COLUMNS = 100
"""How many columns get sample values. Each needs a separate read."""
_LARGEST = 50_000_000
"""Bytes that a library would load whole before it gave us the first row."""


def read_excel(path: Path, table: TableFile) -> TableFile:
    if _loaded_at_once(path) > _LARGEST:
        table.notes.append("It is too large to preview. Load it with nrows=20 first.")
        return table
    if not path.stat().st_size:
        raise PlannerError("it is empty")
    import pandas

    with warnings.catch_warnings(action="ignore"), pandas.ExcelFile(path) as book:
        names = [str(name) for name in book.sheet_names]
        sizes = {name: _filled_cells(_sheet(book, name, 50)) for name in names[:_SHEETS]}
        used = [name for name in sizes if sizes[name]]
        if not used:
            raise PlannerError("it is empty")
        # A cover sheet or a page of notes has far fewer cells than the data.
        sheet = next(name for name in used if sizes[name] * 2 > max(sizes.values()))
        rows = _sheet(book, sheet, _ROWS)
    if len(names) > 1:
        table.arguments["sheet_name"] = sheet
        table.notes.append(f"Sheets: {', '.join(map(repr, names[:30]))}.")
    if len(used) > 1:
        others = [name for name in used if name != sheet][:5]
        table.ask(
            "Which sheet holds the data?",
            Option(sheet, recommended=True),
            *(Option(name, f"Use sheet_name={name!r}, and check its layout.") for name in others),
        )
    complete = len(rows) < _ROWS - 50  # pandas trims empty rows from the end of what it read.
    layout = find_layout(rows, complete, table)
    read_columns(layout, table)
    table.count = len(layout.body) if complete else None
    check_load_line(table, layout, path, most_rows=0 if complete else len(layout.body))
    return table


def _loaded_at_once(path: Path) -> int:
    if path.suffix.lower() in (".xls", ".ods") or not zipfile.is_zipfile(path):
        return 5 * path.stat().st_size
    with zipfile.ZipFile(path) as archive:  # Sheets are streamed, but their strings are not.
        return sum(part.file_size for part in archive.infolist() if "Strings" in part.filename)


def _sheet(book: Any, name: str, count: int) -> list[Row]:
    frame = book.parse(name, header=None, nrows=count, dtype=object, na_filter=False)
    rows: list[Row] = frame.where(frame.notna(), "").to_numpy().tolist()
    return rows


def _filled_cells(rows: list[Row]) -> int:
    return sum(not is_blank(cell) for row in rows for cell in row)


def read_parquet(path: Path, table: TableFile) -> TableFile:
    """Describe a Parquet file. It has a schema, so its load line needs no options or check."""
    import pyarrow.parquet

    parquet: Any = pyarrow.parquet
    with parquet.ParquetFile(path, buffer_size=65536, pre_buffer=False) as file:
        schema = file.schema_arrow
        saved_index = (schema.pandas_metadata or {}).get("index_columns", [])
        fields = [field for field in schema if not field.name.startswith("__index_level")]
        if any(field.name in saved_index for field in fields):
            index = [field.name for field in fields if field.name in saved_index]
            table.notes.append(f"pandas makes its index of {', '.join(map(repr, index))}.")
            fields = [field for field in fields if field.name not in index]
        table.types = {field.name: str(field.type) for field in fields}
        table.count = file.metadata.num_rows
        if table.show_values and table.count and fields:
            names = list(table.types)[:_PARQUET_COLUMNS]
            batch = next(file.iter_batches(batch_size=MOST_ROWS, columns=names))
            table.rows = [list(row.values()) for row in batch.to_pylist()]
    return table
