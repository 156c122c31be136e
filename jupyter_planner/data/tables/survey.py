"""Go through a long delimited file, to count its rows and find those that are unlike the rest."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from .dialects import Dialect, Record, swallows_rows

_EXAMPLES = 10
"""How many examples are kept of each kind of unusual row."""
_MOST_SHAPES = 10_000


@dataclass(frozen=True)
class Survey:
    filled: int
    """How many records are neither blank nor comments."""
    odd: tuple[str, ...]
    """The text of some records that a load line might get wrong."""


class _Shapes:
    """How numbers and dates have been spelled so far, their digits aside."""

    def __init__(self, dialect: Dialect) -> None:
        self._width, self._typed = dialect.width, sorted(dialect.typed)
        self._of_rows: set[bytes] = set()
        self._of_cells: set[tuple[int, bytes]] = set()

    def novelty(self, cells: list[str]) -> str:
        """Names a column whose cell is spelled in a new way, such as `$1,200` among `300`s."""
        if len(cells) != self._width or len(self._of_cells) > _MOST_SHAPES:
            return ""
        typed = "\0".join([cells[position] for position in self._typed])
        shape = typed.encode(errors="replace").translate(None, b"0123456789")
        if shape in self._of_rows:
            return ""
        if len(self._of_rows) < _MOST_SHAPES:
            self._of_rows.add(shape)
        new = set(enumerate(shape.split(b"\0"))) - self._of_cells
        self._of_cells |= new
        return f"spelling in column {min(new)[0]}" if new else ""


def survey(path: Path, encoding: str, dialect: Dialect, known_lines: int) -> Survey:
    """Count the file's rows, and look for unusual ones after the first `known_lines`."""
    status = path.stat()
    return _survey(path, (status.st_mtime_ns, status.st_size), encoding, dialect, known_lines)


def is_filled(record: Record) -> bool:
    return not record.is_comment and bool("".join(record.cells).strip())


@lru_cache(maxsize=32)
def _survey(
    path: Path, version: tuple[int, int], encoding: str, dialect: Dialect, known_lines: int
) -> Survey:
    filled = lines = 0
    odd: list[str] = []
    kinds: Counter[str] = Counter()
    shapes = _Shapes(dialect)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        for record in dialect.records(file):
            has_values = is_filled(record)
            filled += has_values
            lines += len(record.lines)
            kind = _oddity(record, has_values, dialect) or shapes.novelty(record.cells)
            if kind and lines > known_lines:
                kinds[kind] += 1
                if kinds[kind] <= _EXAMPLES:
                    odd.append("".join(record.lines))
    return Survey(filled, tuple(odd))


def _oddity(record: Record, has_values: bool, dialect: Dialect) -> str:
    if record.is_comment:
        return "comment"
    if record.is_malformed or (len(record.lines) > 1 and swallows_rows(dialect, record)):
        return "quoting"
    if not has_values:
        return "separators alone" if len(record.cells) > 1 else ""
    if len(record.cells) > dialect.width:
        return "too long"
    return "holds #" if "#" in record.lines[0] else ""
