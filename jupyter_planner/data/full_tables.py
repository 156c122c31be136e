"""A table's text with all of its columns, for when its own display has left some out.

Each function takes the table and the text that it was displayed with. It returns None if that
text is whole. Only the rows that are shown are read, so a huge table is as cheap as a small one.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .budget import WHOLE
from .credentials import MARK, find_secrets, is_credentials_label, is_secret_beside, redact

MOST_ROWS = 100
"""A table of up to this many rows is given whole."""
END_ROWS = 10
"""A longer one is given by this many rows from each end."""
MOST_COLUMNS = 500
MOST_CELLS = 10_000
MOST_ITEMS = 1000
"""Of an array, an index, or a list in a cell."""
_UNWRAPPED = 65_535
"""The widest line that Polars accepts."""


def of_pandas(table: Any, shown: str) -> str | None:
    """The full text of a pandas DataFrame or Series."""
    import pandas

    is_abridged = ".." in shown or "\\\n" in shown or shown.startswith("<class ")
    if table.empty or not is_abridged:
        return None
    is_series = table.ndim == 1
    rows, columns = len(table), 1 if is_series else table.shape[1]
    most = pandas.get_option("display.max_rows")
    asked_for = rows if most is None or rows <= most else pandas.get_option("display.min_rows")
    count = _rows_to_give(rows, columns, asked_for or most)
    part = table.iloc[_positions(rows, count)]
    part = (part.to_frame() if is_series else part.iloc[:, :MOST_COLUMNS]).copy()
    if _any_is_credentials_label(part.index.names):
        return None
    cells = [part.iloc[:, position].tolist() for position in range(part.shape[1])]
    for position, masked in _masked(list(part.columns), list(part.index), cells).items():
        part.isetitem(position, masked)

    width = _cell_width(cells)
    options = ("display.max_colwidth", width, "display.max_seq_items", MOST_ITEMS)
    with pandas.option_context(*options, "display.multi_sparse", False):
        if is_series:
            series = part.iloc[:, 0].rename(table.name)
            text = series.to_string(max_rows=count, min_rows=count, name=True, dtype=True)
        else:
            text = part.to_string(max_rows=count, min_rows=count, max_colwidth=width)
    return _safe(f"{text}\n{_footer(rows, columns, count, cells)}", shown)


def of_index(index: Any, shown: str) -> str | None:
    """The full text of a pandas Index, such as `df.columns`."""
    if ".." not in shown or len(index) > MOST_ITEMS or _any_is_credentials_label(index.names):
        return None
    import pandas

    with pandas.option_context("display.max_seq_items", None):
        return _safe(repr(index), shown)


def of_polars(table: Any, shown: str) -> str | None:
    """The full text of a Polars DataFrame or Series."""
    import polars

    is_wrapped = re.search(r"(?m)^│ +┆|┆ +[│┆]", shown.partition("╞")[2])
    if table.is_empty() or not ("…" in shown or "..." in shown or is_wrapped):
        return None
    frame = table.to_frame() if isinstance(table, polars.Series) else table
    rows, columns = frame.shape
    asked_for = int(polars.Config.state().get("POLARS_FMT_MAX_ROWS") or 0)
    count = _rows_to_give(rows, columns, rows if asked_for < 0 else asked_for)
    part = frame[_positions(rows, count), :MOST_COLUMNS]
    cells = [column.to_list() for column in part]
    for position, masked in _masked(part.columns, [""] * len(part), cells).items():
        texts = [None if cell is None else str(cell) for cell in masked]
        part = part.with_columns(polars.Series(part.columns[position], texts))
    with polars.Config(
        tbl_rows=count,
        tbl_cols=-1,
        tbl_width_chars=_UNWRAPPED,
        fmt_str_lengths=_cell_width(cells),
        fmt_table_cell_list_len=MOST_ITEMS,
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_names=False,
        tbl_hide_dataframe_shape=True,
    ):
        text = str(part)
    return _safe(f"{text}\n{_footer(rows, columns, count, cells)}", shown)


def of_array(array: Any, shown: str) -> str | None:
    """The full text of a NumPy array of numbers. `shown` is its text from `[` to `]`."""
    import numpy

    if "..." not in shown or array.dtype.kind not in "biuf" or array.ndim > 2:
        return None
    if array.shape[-1] > MOST_COLUMNS or array.size > MOST_CELLS:
        return None
    if array.ndim == 2 and len(array) > MOST_ROWS:
        return None
    text = numpy.array2string(array, _UNWRAPPED, threshold=MOST_CELLS, separator=", ")
    return _safe(text, shown)


def _rows_to_give(rows: int, columns: int, asked_for: int) -> int:
    """How many rows the model gets: never fewer than the user's own display shows."""
    is_small = rows <= MOST_ROWS and rows * min(columns, MOST_COLUMNS) <= MOST_CELLS
    if is_small or rows <= max(asked_for, 2 * END_ROWS):
        return rows
    return 2 * max(END_ROWS, asked_for // 2)


def _positions(rows: int, count: int) -> list[int]:
    """The rows to give, with one more between the two ends, which the library shows as dots."""
    if count == rows:
        return list(range(rows))
    return [*range(count // 2 + 1), *range(rows - count // 2, rows)]


def _cell_width(cells: list[list[Any]]) -> int:
    """Each cell's share of the most that a model is given."""
    return max(WHOLE // sum(map(len, cells)), 100)


def _footer(rows: int, columns: int, count: int, cells: list[list[Any]]) -> str:
    facts = [f"{rows} rows x {columns} columns" if columns > 1 else f"{rows} rows"]
    if count < rows:
        facts.append(f"{rows - count} rows in the middle are left out")
    if columns > MOST_COLUMNS:
        facts.append(f"the last {columns - MOST_COLUMNS} columns are left out")
    width = _cell_width(cells)
    if any(isinstance(cell, str) and len(cell) > width for column in cells for cell in column):
        facts.append(f"cells are cut at {width} characters")
    return f"[{'; '.join(facts)}]"


def _credentials_label(label: object) -> str:
    """The part of a label that names a credential, if there is one."""
    parts = label if isinstance(label, tuple) else (label,)
    return next((p for p in parts if isinstance(p, str) and is_credentials_label(p)), "")


def _any_is_credentials_label(labels: Sequence[object]) -> bool:
    return any(map(_credentials_label, labels))


def _masked(
    names: Sequence[object], row_labels: Sequence[object], cells: list[list[Any]]
) -> dict[int, list[Any]]:
    """The columns that hold credentials, by position, with a mark in the place of each.

    This goes by the table's own labels, which are surer than a reading of its text.
    """
    of_rows = list(map(_credentials_label, row_labels))
    beside = [""] * len(of_rows)
    changed: dict[int, list[Any]] = {}
    for position, (name, column) in enumerate(zip(names, cells, strict=True)):
        above = _credentials_label(name)
        for row, cell in enumerate(column):
            labels = [(above, True), (of_rows[row], True), (beside[row], False)]
            if any(label and is_secret_beside(label, str(cell), sure) for label, sure in labels):
                changed.setdefault(position, list(column))[row] = MARK
        beside = list(map(_credentials_label, column))
    return changed


def _safe(full: str, shown: str) -> str | None:
    """The full text, redacted. None if it would give away what is redacted in the short one."""
    full = redact(full)
    for secret in find_secrets(shown):
        if shown[secret.start : secret.end].rstrip('.…"') in full:
            return None
    # One long cell has every other cell of its column padded to its width.
    return re.sub(r"-{80,}", "---", re.sub(r" {40,}", "  ", full))
