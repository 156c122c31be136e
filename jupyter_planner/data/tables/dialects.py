"""Split delimited text into records, and find the quoting and comments that it was written with."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from .cells import CellKind, kind_of

_OTHER_QUOTINGS = (('"', "\\"), ("", ""), ("", "\\"), ("'", ""), ("'", "\\"))
"""Besides the standard: a quote mark and an escape, either of which may be missing."""
_MEASURED_ROWS = 1000
_BROKEN_LINE, _BROKEN_QUOTE = 20, 3
"""How much worse these are than a quote mark that is left in a cell."""


class Record(NamedTuple):
    cells: list[str]
    lines: list[str]
    """As they are in the file."""
    is_comment: bool = False
    is_malformed: bool = False


@dataclass(frozen=True)
class Dialect:
    separator: str
    is_spaced: bool = False
    quote: str = '"'
    escape: str = ""
    width: int = 0
    """How many cells most records have. While it is not known, every `#` line is a comment."""
    typed: frozenset[int] = frozenset()
    """The columns that hold numbers or dates."""

    def arguments(self) -> dict[str, Any]:
        """What `read_csv` has to be told."""
        arguments: dict[str, Any] = {}
        if self.separator != ",":
            arguments["sep"] = self.separator
        if self.is_spaced:
            arguments["skipinitialspace"] = True
        if not self.quote:
            arguments["quoting"] = csv.QUOTE_NONE
        elif self.quote != '"':
            arguments["quotechar"] = self.quote
        if self.escape:
            arguments["escapechar"] = self.escape
        return arguments

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        taken: list[str] = []
        comments: list[Record] = []

        def without_comments() -> Iterator[str]:
            for line in lines:
                if not taken and line.startswith("#") and self._is_comment(line):
                    comments.append(Record(self.cells([line]), [line], is_comment=True))
                else:
                    taken.append(line)
                    yield line

        reader = self._reader(without_comments(), strict=True)
        while True:
            try:
                record = Record(next(reader), taken[:])
            except csv.Error:
                record = Record(self.cells(taken), taken[:], is_malformed=True)
            except StopIteration:
                break
            if comments:
                yield from comments
                comments.clear()
            taken.clear()
            yield record
        yield from comments

    def cells(self, lines: list[str]) -> list[str]:
        """The cells of one record, read as leniently as pandas reads them."""
        try:
            return next(self._reader(lines, strict=False), [])
        except csv.Error:  # A cell of over 128 KB.
            return "".join(lines).rstrip("\r\n").split(self.separator)

    def is_like_a_row(self, cells: list[str]) -> bool:
        """Whether these are as many cells as a row has, with no text where numbers belong."""
        return len(cells) == self.width and all(
            kind_of(cells[position]) != CellKind.TEXT for position in self.typed
        )

    def _reader(self, lines: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.is_spaced,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            strict=strict,
        )

    def _is_comment(self, line: str) -> bool:
        """Whether a `#` line is a comment, and not a header (`#id,name`) or a row (`#f00,red`)."""
        cells = self.cells([line])
        if len(cells) != self.width or (self.width > 1 and not any(cells[1:])):
            return True
        if 0 in self.typed and kind_of(cells[0][1:]) in (CellKind.NUMBER, CellKind.DATE):
            return True  # A row that was commented out.
        is_prose = line.startswith(("# ", "##"))
        return is_prose and not (self.typed and self.is_like_a_row(cells))


def lines_of(text: str) -> list[str]:
    """Split at line breaks only. `str.splitlines` also splits at characters that cells hold."""
    return list(io.StringIO(text, newline=""))


def likeliest_dialect(lines: list[str], separator: str, is_spaced: bool) -> Dialect:
    """The dialect that explains these lines best. The standard one wins a tie."""
    text = "".join(lines)
    plausible = [Dialect(separator, is_spaced)]
    for quote, escape in _OTHER_QUOTINGS:
        if escape in text and (quote == '"' or (quote or '"') in text):
            plausible.append(Dialect(separator, is_spaced, quote, escape))
    if not is_spaced and f'{separator} "' in text:
        plausible.append(Dialect(separator, is_spaced=True))
    flaws = {}
    for unmeasured in plausible:
        dialect = _measured(unmeasured, lines)
        flaws[dialect] = _flaws(dialect, dialect.records(lines)) if len(plausible) > 1 else 0
        if not flaws[dialect]:
            break
    return min(flaws, key=flaws.__getitem__)


def _measured(dialect: Dialect, lines: list[str]) -> Dialect:
    """The dialect, with the width and the typed columns that it finds."""
    found = (r.cells for r in dialect.records(lines) if r.cells and not r.is_comment)
    rows = list(islice(found, _MEASURED_ROWS))
    if not rows:  # Every line starts with #, so none is a comment.
        rows = [r.cells for r in islice(dialect.records(lines), _MEASURED_ROWS) if r.cells]
    if not rows:
        return dialect
    width = Counter(map(len, rows)).most_common(1)[0][0]
    usual = [row for row in rows if len(row) == width][1:50]
    typed = set()
    for position, column in enumerate(zip(*usual, strict=True)):
        kinds = Counter(map(kind_of, column))
        if kinds[CellKind.NUMBER] + kinds[CellKind.DATE] > 2 * kinds[CellKind.TEXT]:
            typed.add(position)
    return replace(dialect, width=width, typed=frozenset(typed))


def _flaws(dialect: Dialect, records: Iterable[Record]) -> int:
    """How much of the text this dialect fails to account for."""
    records = [record for record in records if record.cells and not record.is_comment]
    flaws = 0
    for record in records:
        if len(record.cells) > dialect.width or swallows_rows(dialect, record):
            flaws += _BROKEN_LINE * len(record.lines)
        elif len(record.cells) < dialect.width:
            flaws += len(record.lines)  # It may only be a title.
        if record.is_malformed:
            flaws += _BROKEN_QUOTE * len(record.lines)
    text = "".join(line for record in records for line in record.lines)
    return flaws + _unread_quotes(dialect, text) + _misread_escapes(dialect, text)


def swallows_rows(dialect: Dialect, record: Record) -> bool:
    """Whether a cell that spans lines is rather a stray quote mark, and the rows that follow it."""
    if len(record.lines) == 1 or dialect.width == 1:
        return False
    if dialect.width == 2 and dialect.separator == "," and not dialect.typed:
        return False  # Any line of prose with one comma would pass for a row.
    unquoted = replace(dialect, quote="")
    rows = [cells for line in record.lines if (cells := unquoted.cells([line]))]
    return all(map(dialect.is_like_a_row, rows[1:])) and len(rows[0]) >= dialect.width


def _unread_quotes(dialect: Dialect, text: str) -> int:
    """How many cells keep quote marks around them."""
    edge = re.escape(dialect.separator) + r"\r\n"

    def quoted_cells(mark: str) -> int:
        cell = rf"{mark}(?:[^{mark}\r\n]|{mark}{mark})*+{mark}"
        return len(re.findall(rf"(?<![^{edge}]) *+{cell}(?![^{edge}])", text))

    count = quoted_cells('"') if dialect.quote != '"' else 0
    # Here and there, single quotes are part of a text. On most lines, they are quoting.
    if dialect.quote != "'" and (single := quoted_cells("'")) > max(1, text.count("\n") // 2):
        count += single
    return count


def _misread_escapes(dialect: Dialect, text: str) -> int:
    """How many escapes are left in cells, or how many plain backslashes are taken out of them."""
    escaped = Counter(re.findall(r"(?s)\\(.)", text))
    special = {dialect.separator, dialect.quote or '"', "\n", "\r"}
    if dialect.escape:
        return sum(count for mark, count in escaped.items() if mark not in {*special, *"\\'\""})
    return sum(escaped[mark] for mark in special)
