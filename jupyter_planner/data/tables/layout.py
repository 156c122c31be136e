"""Find the table in a grid of cells: below its titles and above its totals."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from statistics import median_high

from ...plan.model import Option
from .cells import CellKind, is_blank, kind_of
from .table_file import Row, TableFile

_TOP = 30
"""A header is looked for in this many rows."""
_TOTAL = re.compile(
    r"(?:grand )?(?:totals?|totale?|totaal|sum|summe|suma|gesamt|итого|合计|合計)\W*", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """The columns as the reader names them, spaces and all."""
    body: list[Row]
    positions: list[int]
    """The columns that have a name or a value."""


def find_layout(rows: list[Row], end_is_known: bool, table: TableFile) -> Layout:
    """Locate the header and the data, and tell the table how to skip the rest."""
    width = max(map(len, rows))
    grid = [row + [""] * (width - len(row)) for row in rows]
    typed = _typed_columns(grid)
    first, has_header = _first_row(grid, typed)
    start = first + has_header
    skipped = list(range(first))
    if first:
        table.notes.append("The rows above the table are skipped.")
        above = grid[first - 1]
        if _filled(above) > 1 and len(rows[first - 1]) == width:
            table.notes.append("The row just above the header may name groups of columns.")
    if has_header and start < len(grid) and _is_units_row(grid[start], typed):
        table.notes.append("The row of units below the header is skipped.")
        skipped.append(start)
        start += 1
    if skipped:
        table.arguments["skiprows"] = first if len(skipped) == first else skipped

    end = _end_of_data(grid, start, table) if end_is_known else len(grid)
    body = [row for row in grid[start:end] if _filled(row)]
    # The CSV reader skips an empty line by itself, but not a line of bare separators.
    is_csv = table.reader == "read_csv"
    if any(not _filled(row) and (len(row) > 1 or not is_csv) for row in rows[start:end]):
        table.methods.append(".dropna(how='all').reset_index(drop=True)")

    own_width = len(rows[first]) if is_csv else width
    if has_header:
        names = _reader_names(grid[first][:own_width])
    else:
        names = [f"column_{n}" for n in range(1, own_width + 1)]
        table.arguments |= {"header": None, "names": names}
        table.notes.append("It has no header row.")
    positions = [
        n
        for n in range(own_width)
        if not is_blank(grid[first][n]) or any(not is_blank(row[n]) for row in body)
    ]
    if any(len(row) > own_width for row in rows[start:end]):
        _note_long_rows(body, own_width, table)
    if len(positions) < own_width:
        table.arguments["usecols"] = positions
    return Layout(names, body, positions)


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row)


def _typed_columns(grid: list[Row]) -> dict[int, CellKind]:
    """The columns that hold something other than text, going by the later rows."""
    rows = [row for row in grid[:100] if _filled(row)]
    typed: dict[int, CellKind] = {}
    for position, column in enumerate(zip(*rows[len(rows) // 2 :][:20], strict=True)):
        kinds = Counter(kind for kind in map(kind_of, column) if kind != CellKind.EMPTY)
        if kinds and kinds[CellKind.TEXT] * 2 <= kinds.total():
            del kinds[CellKind.TEXT]
            typed[position] = kinds.most_common(1)[0][0]
    return typed


def _first_row(grid: list[Row], typed: dict[int, CellKind]) -> tuple[int, bool]:
    """Where the table starts, and whether that row is a header."""
    counts = [_filled(row) for row in grid[:200]]
    if _has_unnamed_index(grid):
        return 0, True
    usual = median_high(filter(None, counts))
    wide = [n for n, count in enumerate(counts) if count > usual / 2]
    labels = [n for n in wide if n < _TOP and _is_labels(grid, n, typed)]
    if not typed:
        fullest = max(counts[:_TOP])
        first = next((n for n in wide if counts[n] >= min(usual, fullest - 1)), wide[0])
        return first, not _reads_as_data(grid, first, range(len(grid[0])))
    # Details of an export look like short rows of data, and an empty row usually ends them.
    after_gap = [n for n in labels if n and not counts[n - 1] and counts[n] >= counts[wide[0]]]
    fuller = [n for n in labels if n == wide[0] or max(counts[:n]) < min(counts[n], usual)]
    if not (found := after_gap[:1] or fuller[-1:]):
        return wide[0], False
    block = list(takewhile(labels.__contains__, range(found[0], found[0] + 2)))
    if len(block) == 2:
        upper, lower = grid[block[0]], grid[block[1]]
        # The upper row may name groups. A row of names is the one with no gap and no repeat.
        is_names = _distinct(lower) == len(lower) and not _is_bracketed(lower)
        if is_names and _distinct(upper) < len(upper) - is_blank(upper[0]):
            return block[1], True
    return found[0], not _reads_as_data(grid, found[0], typed)


def _has_unnamed_index(grid: list[Row]) -> bool:
    """Whether the first column is an unnamed index from 0, as pandas writes by default."""
    first, *names = grid[0]
    is_numbered = len(grid) > 1 and str(grid[1][0]) == "0"
    return is_numbered and is_blank(first) and all(kind_of(name) == CellKind.TEXT for name in names)


def _reads_as_data(grid: list[Row], number: int, positions: Iterable[int]) -> bool:
    """Whether a row of text looks like data, and so must not be taken for a header."""
    row = grid[number]
    others = [other for other in grid[number + 1 : number + 200] if other != row]
    return any(re.search(r"\w@\w+\.|://", str(cell)) for cell in row) or any(
        not is_blank(row[n]) and any(other[n] == row[n] for other in others) for n in positions
    )


def _is_bracketed(row: Row) -> bool:
    return any(str(cell).strip().startswith(("(", "[", "-")) for cell in row)


def _distinct(row: Row) -> int:
    return len({str(cell) for cell in row if not is_blank(cell)})


def _is_labels(grid: list[Row], number: int, typed: dict[int, CellKind]) -> bool:
    row = grid[number]
    if len(row) > 1 and [str(cell) for cell in row] == [str(n) for n in range(len(row))]:
        return True  # What pandas writes for a frame whose columns have no names.
    below = grid[number + 1 : number + 6]
    verdicts = [
        kind_of(row[n]) != kind
        or (_is_year(row[n]) and not any(_is_year(other[n]) for other in below))
        for n, kind in typed.items()
        if kind_of(row[n]) != CellKind.EMPTY
    ]
    return sum(verdicts) * 2 > len(verdicts)


def _is_year(cell: object) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", str(cell).strip()))


def _is_units_row(row: Row, typed: dict[int, CellKind]) -> bool:
    texts = [str(cell).strip() for cell in row]
    if not any(texts) or any(kind_of(row[n]) not in (CellKind.TEXT, CellKind.EMPTY) for n in typed):
        return False
    units = [n for n in typed if kind_of(row[n]) == CellKind.TEXT]
    others = [text for n, text in enumerate(texts) if n not in typed]
    is_bare = bool(others) and all(text in ("", "-") for text in others)
    return bool(typed) and all(len(texts[n]) <= 12 for n in units) and (len(units) > 1 or is_bare)


def _end_of_data(grid: list[Row], start: int, table: TableFile) -> int:
    filled = [n for n in range(start, len(grid)) if _filled(grid[n])]
    end = len(grid)
    notes = list(takewhile(lambda n: _is_footnote(grid[n]), reversed(filled)))
    if 0 < len(notes) < min(len(filled), 10):
        set_apart = not _filled(grid[notes[-1] - 1])
        if set_apart or re.match(r"```|\*|#|(?i:source|note)s?\b", str(grid[notes[-1]][0])):
            table.notes.append("The notes below the table are skipped.")
            end, filled = notes[-1], filled[: -len(notes)]
    if len(filled) > 1 and any(_TOTAL.fullmatch(str(c).strip()) for c in grid[filled[-1]][:3]):
        end = filled[-1]
        table.ask(
            "The last row looks like a total. Is it data?",
            Option("A total: leave it out", recommended=True),
            Option("Data: keep it", "Remove skipfooter."),
        )
    if end < len(grid):
        table.arguments["skipfooter"] = len(grid) - end
        if table.reader == "read_csv":
            table.arguments["engine"] = "python"
    return end


def _is_footnote(row: Row) -> bool:
    return _filled(row) == 1 < len(row) and kind_of(row[0]) == CellKind.TEXT


def _note_long_rows(body: list[Row], width: int, table: TableFile) -> None:
    if not any(_filled(row[width:]) for row in body):
        table.arguments["usecols"] = list(range(width))
    elif all(_filled(row[width:]) == 1 and not is_blank(row[width]) for row in body):
        table.notes.append("Each row has one more field than the header: the first is the index.")
        body[:] = [row[1:] for row in body]
    else:
        table.ask(
            "Some rows have more fields than the header, so loading fails. What should be done?",
            Option("Find and repair those rows", recommended=True),
            Option("Leave those rows out", "Add on_bad_lines='warn'."),
        )


def _reader_names(header: Row) -> list[str]:
    """The names as pandas makes them, for empty and repeated ones too."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header):
        name = f"Unnamed: {position}" if cell == "" else str(cell)
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names
