"""Find the cells under or beside a given label in a displayed table, in text and in HTML."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

IsWanted = Callable[[str], bool]

_HTML_ROW = re.compile(r"<tr\b[^<>]*+>|</table>")
_HTML_CELL = re.compile(r"<t[hd]\b[^<>]*+>\s*+([^<]*+)")
_BORDER = re.compile(r"[│┆|]")
_RULE = re.compile(r"[\s│┆|:╞═╪╡├┼┤─╌-]*")
_WORD = re.compile(r"\S+")
_SPACED_CELL = re.compile(r"\S+(?: \S+)*")
_SERIES_OF_TEXT = re.compile(r"^(?:Name: .*)?(?:Length: \d+, )?dtype: (?:object|str)", re.MULTILINE)
_SERIES_LINES = 200


@dataclass(frozen=True)
class Cell:
    start: int
    text: str


@dataclass(frozen=True)
class Labelled:
    label: str
    cell: Cell
    certain: bool
    """It is a value. What stands beside a label may also be the next label, or prose."""


def labelled_cells(text: str, is_wanted: IsWanted) -> Iterator[Labelled]:
    """Yield the cells that are under or beside a label for which `is_wanted` is true."""
    if "<tr" in text:
        yield from _in_grid(_html_rows(text), is_wanted)
    lines = [Cell(line.start(), line[0]) for line in re.finditer(r"(?m)^.*$", text)]
    yield from _in_grid(map(_bordered_row, lines), is_wanted)
    for number, line in enumerate(lines):
        if "  " in line.text and any(map(is_wanted, line.text.split())):
            yield from _beside(lines, number, is_wanted)
            yield from _beneath(lines, number, is_wanted)


def _html_rows(markup: str) -> Iterator[list[Cell]]:
    """Yield the rows of the HTML tables, with an empty row at the end of each table."""
    for row, following in pairwise(_HTML_ROW.finditer(markup)):
        cells = _HTML_CELL.finditer(markup, row.end(), following.start())
        yield [] if row[0] == "</table>" else [_cell(c.start(1), c[1]) for c in cells]


def _bordered_row(line: Cell) -> list[Cell]:
    """A row as Polars, DuckDB or Markdown draws it. A rule has blank cells."""
    if line.text.startswith(("╞", "├")) or (line.text and _RULE.fullmatch(line.text)):
        return [Cell(line.start, "")]
    if not _BORDER.match(line.text):
        return []
    borders = [border.start() for border in _BORDER.finditer(line.text)]
    return [_cell(line.start + a + 1, line.text[a + 1 : b]) for a, b in pairwise(borders)]


def _cell(start: int, text: str) -> Cell:
    return Cell(start + len(text) - len(text.lstrip()), text.strip())


def _in_grid(rows: Iterable[list[Cell]], is_wanted: IsWanted) -> Iterator[Labelled]:
    header: list[Cell] = []
    for row in rows:
        if not row or not header:
            header = row
            continue
        # Counted from the right, since the cells of an index may span rows.
        for label, cell in zip(reversed(header), reversed(row), strict=False):
            if is_wanted(label.text):
                yield Labelled(label.text, cell, certain=True)
        for label, cell in pairwise(row[-2:]):
            if is_wanted(label.text):
                yield Labelled(label.text, cell, certain=False)


def _beside(lines: list[Cell], number: int, is_wanted: IsWanted) -> Iterator[Labelled]:
    """The cells beside a label, as pandas prints a Series or a table of names and values."""
    line = lines[number]
    cells = list(_SPACED_CELL.finditer(line.text))
    if len(cells) < 2 or line.text[0] == " " or not is_wanted(cells[-2][0]):
        return
    following = "\n".join(one.text for one in lines[number : number + _SERIES_LINES])
    in_series = bool(_SERIES_OF_TEXT.search(following.partition("\n\n")[0]))
    yield Labelled(cells[-2][0], Cell(line.start + cells[-1].start(), cells[-1][0]), in_series)


def _beneath(lines: list[Cell], number: int, is_wanted: IsWanted) -> Iterator[Labelled]:
    """The cells under a label, as pandas prints a DataFrame: right-aligned with the label."""
    header = lines[number].text.rstrip(" \\")
    if not header.startswith("  ") or re.search(r"[=:#,]", header):
        return
    labels = list(_WORD.finditer(header))
    for following in range(number + 1, len(lines)):
        row = lines[following]
        if len(row.text.rstrip(" \\")) != len(header):
            if following == number + 1 and row.text.endswith("  "):
                continue  # The row that names the index.
            return
        if row.text[0] == " ":
            return
        for previous, label in zip([None, *labels], labels, strict=False):
            if is_wanted(label[0]) and not row.text[label.end() : label.end() + 1].strip():
                left = previous.end() if previous else row.text.find(" ")
                value = row.text[left : label.end()].rpartition("  ")[2].lstrip()
                yield Labelled(label[0], Cell(row.start + label.end() - len(value), value), True)
