"""Tell the model how to load a table file as it was really saved."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..errors import PlannerError
from .budget import Budget
from .credentials import redact
from .frames import column_list, label
from .outputs import clip
from .privacy import Privacy
from .tables.binary import read_excel, read_parquet
from .tables.delimited import read_delimited, read_json_lines
from .tables.table_file import Ambiguity, Preview, TableFile
from .values import counted, fit, show, size

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), ("read_csv", read_delimited)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), ("read_excel", read_excel)),
    **dict.fromkeys((".parquet", ".pq"), ("read_parquet", read_parquet)),
    **dict.fromkeys((".jsonl", ".ndjson"), ("read_json", read_json_lines)),
}
TABLE_SUFFIXES = frozenset(_READERS)
DEFAULT_BUDGET = Budget(window=8_000).page


def preview_table(
    path: Path, shown: str, privacy: Privacy, budget: int = DEFAULT_BUDGET
) -> Preview:
    """What the file holds and how to load it, in at most `budget` bytes.

    `shown` is its path as code should spell it.
    """
    reader, read = _READERS.get(path.suffix.lower(), _READERS[".csv"])
    table = TableFile(reader, show_values=privacy.allows(Privacy.SAMPLES))
    try:
        if not path.is_file():
            raise PlannerError("there is no such file")
        read(path, table)
    except PlannerError as error:
        raise PlannerError(f"Cannot read {shown} as a table: {error}. Check the file.") from None
    except ImportError:
        needed = {".xls": "xlrd", ".ods": "odfpy"}.get(path.suffix.lower(), "openpyxl")
        needed = "pyarrow" if reader == "read_parquet" else f"pandas and {needed}"
        raise PlannerError(f"Reading {shown} needs {needed}. Install with %pip install.") from None
    except Exception as error:  # Each library has errors of its own, and they may quote the data.
        raise PlannerError(
            f"Cannot read {shown} ({type(error).__name__}). Check that it is readable, "
            "undamaged and of the kind that its extension says."
        ) from None
    load = redact(table.load(shown))
    return Preview(_text(shown, load, table, privacy, budget), load, table.ambiguities)


def _text(shown: str, load: str, table: TableFile, privacy: Privacy, budget: int) -> str:
    head = f"{shown}: table"
    if privacy.allows(Privacy.STATS) and table.types:
        rows = "" if table.count is None else f"{counted(table.count, 'row')} x "
        head += f", {rows}{counted(len(table.types), 'column')}"
    if (
        size(head) + size(load) > budget * 9 // 10
    ):  # Half an expression would be worse than a plain one.
        short = {key: value for key, value in table.arguments.items() if len(repr(value)) < 80}
        plain = TableFile(table.reader, False, short).load(shown)
        load = f"{plain}\nMany columns need more options or converting: check them after loading."
    questions = table.ambiguities
    lines = [head, f"Load with: {load}"]
    room = budget - sum(size(line) + 1 for line in lines)
    lines += [
        fit(map(_question, questions), len(questions), room // 2, "questions", "\n"),
        fit(table.notes, len(table.notes), room // 4, "notes", "\n"),
    ]
    room = budget - sum(size(line) + 1 for line in lines)
    rows = ""
    if table.show_values and table.rows:
        rows = fit(_first_rows(table), len(table.rows) + 2, room // 3, "rows", "\n")
    if table.types:
        room = room - size(rows) - 12
        lines.insert(1, "Columns: " + column_list(table.types, list(table.types), room))
    return clip("\n".join(filter(None, [*lines, rows])), budget)


def _question(ambiguity: Ambiguity) -> str:
    first, *others = ambiguity.options
    options = [f"{first.label} (as loaded above)"]
    options += [f"{option.label} ({option.description.rstrip('.')})" for option in others]
    return f"Ask the user: {ambiguity.question} Options: {'; '.join(options)}."


def _first_rows(table: TableFile) -> Iterator[str]:
    names = list(table.types)[:12]
    yield "First rows, as saved:"
    yield " | ".join(map(label, names))
    for row in table.rows:
        cells = (show(cell, name, depth=1) for name, cell in zip(names, row, strict=False))
        yield " | ".join(cells)
