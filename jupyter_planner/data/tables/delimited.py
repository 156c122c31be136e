"""CSV and TSV: propose load lines, and keep the first that gives what the file holds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from ...errors import PlannerError
from ..encoding import Text
from .cells import WITH_POINT, CellKind, kind_of
from .check import Source, check_load_line
from .columns import read_columns
from .dialects import Dialect, Record, likeliest_dialect, lines_of, swallows_rows
from .layout import Layout, find_layout
from .survey import is_filled, survey
from .table_file import TableFile
from .texts import MOST_READ, estimate_rows, read_head, read_tail

_SEPARATORS = ("\t", ";", "|", ",")
"""The comma loses ties, since it also turns up inside names and numbers."""
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[\r\n]')


@dataclass(frozen=True)
class _Sample:
    """The whole of a short file. Of a long one, its start, its odd records and its end."""

    lines: list[str]
    dialect: Dialect
    head_lines: int
    has_end: bool


def read_delimited(path: Path, blank: TableFile) -> TableFile:
    text = read_head(path, blank)
    is_surveyed = not (text.complete or blank.is_brief) and path.stat().st_size <= MOST_READ
    sample = _sample(path, text, is_surveyed)
    records = list(sample.dialect.records(sample.lines))
    if not any(map(is_filled, records)):
        raise PlannerError("it has no values")
    source: Source = path
    if not text.complete:
        source = "".join(sample.lines).encode(text.encoding, "replace")

    tried = []
    for table, layout in _proposals(sample, records, blank):
        table.count = len(layout.body)
        is_right = check_load_line(table, layout, source)
        tried.append(table)
        if is_right:
            break
    table = tried[-1] if is_right else tried[0]

    if text.complete:
        return table
    in_sample, table.count = table.count or 0, None
    if is_surveyed:
        filled = survey(path, text.encoding, sample.dialect, sample.head_lines).filled
        table.count = in_sample + filled - sum(map(is_filled, records))
    elif not table.is_brief:
        table.count = estimate_rows(path, in_sample / len(sample.lines))
        table.is_count_exact = False
    return table


def _sample(path: Path, text: Text, is_surveyed: bool) -> _Sample:
    declared = _DECLARED_SEPARATOR.match(text.content)
    head = lines_of(text.content)
    separator = declared[1] if declared else _separator(head)
    start = text.content[:20_000]
    is_spaced = separator == " " or 0 < 0.9 * start.count(separator) < start.count(separator + " ")
    dialect = likeliest_dialect(head, separator, is_spaced)
    if text.complete:
        return _Sample(head, dialect, len(head), has_end=True)

    records = list(dialect.records(head))
    head = [line for record in records[:-1] or records for line in record.lines]  # It may be cut.
    tail = read_tail(path, text.encoding)
    # The tail may start inside a quoted cell, and then it is read inside out.
    last = [record for record in dialect.records(lines_of(tail)) if not record.is_comment]
    if any(len(record.cells) not in (0, dialect.width) for record in last[:-10]):
        tail = ""
    odd = survey(path, text.encoding, dialect, len(head)).odd if is_surveyed else ()
    middle = "".join(record for record in odd if record not in tail)
    lines = head + lines_of(middle) + lines_of(tail)
    if odd or tail:
        dialect = likeliest_dialect(lines, separator, is_spaced)
    return _Sample(lines, dialect, len(head), has_end=bool(tail))


def _proposals(
    sample: _Sample, records: list[Record], blank: TableFile
) -> Iterator[tuple[TableFile, Layout]]:
    """The load lines that may be right, the plainest first."""
    if _DECLARED_SEPARATOR.match(sample.lines[0]):
        records = [Record([], records[0].lines), *records[1:]]
    table, layout = _read_records(sample, records, blank)
    above = len(list(takewhile(lambda record: record.is_comment, records)))
    if above and "names" in table.arguments and len(records[above - 1].cells) == len(layout.names):
        # The last comment is the header, as NumPy writes it.
        header = records[above - 1]._replace(is_comment=False)
        records = [*records[: above - 1], header, *records[above:]]
        table, layout = _read_records(sample, records, blank)
    comments = [number for number, record in enumerate(records) if record.is_comment]
    if not comments:
        yield table, layout
        return

    # The layout has counted rows without the comments, and pandas counts them in.
    numbers = [number for number, record in enumerate(records) if not record.is_comment]
    rows = table.arguments.pop("skiprows", 0)
    skipped = [numbers[row] for row in (range(rows) if isinstance(rows, int) else rows)]
    footer = table.arguments.get("skipfooter", 0)
    by_mark = deepcopy(table)
    by_mark.arguments |= {"comment": "#", **_skipping(skipped)}
    if footer:
        by_mark.arguments["skipfooter"] = len(records) - numbers[-footer]
    yield by_mark, layout
    # `comment` also cuts a row short at a `#` in one of its cells. Line numbers do not.
    if comments[-1] < sample.head_lines:
        table.arguments |= _skipping(sorted(skipped + comments))
        yield table, layout


def _skipping(numbers: list[int]) -> dict[str, int | list[int]]:
    if not numbers:
        return {}
    return {"skiprows": len(numbers) if numbers[-1] == len(numbers) - 1 else numbers}


def _read_records(
    sample: _Sample, records: list[Record], blank: TableFile
) -> tuple[TableFile, Layout]:
    table = deepcopy(blank)
    table.arguments |= sample.dialect.arguments()
    if not sample.dialect.quote:
        table.notes.append("Its quote marks do not enclose cells, so they are kept as text.")
    elif any(record.is_malformed or swallows_rows(sample.dialect, record) for record in records):
        table.notes.append("Some quote marks do not pair up. Check the rows that have them.")
    rows = [record.cells for record in records if not record.is_comment]
    layout = find_layout(rows, sample.has_end, table)
    read_columns(layout, table)
    return table, layout


def _separator(lines: list[str]) -> str:
    """The separator that splits the most rows into the same number of fields."""
    lines = list(islice((line for line in lines if not line.startswith("#")), 1000)) or lines
    uncommented = [line.lstrip("#") for line in lines[:1000]]

    def score(dialect: Dialect) -> tuple[float, int]:
        rows = [r.cells for r in islice(dialect.records(uncommented), 100) if r.cells]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        # In a lone column of decimal commas, the header is the one row that is not split.
        if dialect.separator == "," and len(rows[0]) == 1 and len(rows) > 1:
            numbers = (kind_of(",".join(row)) == CellKind.NUMBER for row in rows[1:])
            if all(numbers):
                return -1, 0
        return (count / len(rows), width) if count * 3 >= len(rows) else (0, 0)

    scores = {}
    for separator in _SEPARATORS:
        is_used = any(separator in line for line in uncommented)
        scores[separator] = (
            score(likeliest_dialect(uncommented, separator, True)) if is_used else (0, 0)
        )
    best = max(scores, key=lambda separator: scores[separator][0])
    if scores[","][0] == scores[best][0] and scores[","][1] > 2 * scores[best][1]:
        return ","
    if scores[best][0]:
        return best
    return ";" if scores[","][0] < 0 else " " if _is_aligned(uncommented) else ","


def _is_aligned(lines: list[str]) -> bool:
    """Whether these are columns of numbers aligned with spaces, as instruments write them."""
    rows = [row for line in lines[:50] if (row := line.split())]
    numbers = (sum(bool(WITH_POINT.fullmatch(cell)) for cell in row) for row in rows[1:])
    return len({len(row) for row in rows}) == 1 and min(numbers, default=0) > 1
