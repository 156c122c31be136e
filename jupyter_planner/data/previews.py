"""Tell the model how to load a table file as it was really saved."""

from __future__ import annotations

from pathlib import Path

from ..errors import PlannerError
from .budget import Budget
from .credentials import redact
from .frames import column_list, label
from .outputs import clip
from .privacy import Privacy
from .tables.table_file import Ambiguity, Preview, Row, TableFile
from .values import counted, fit, show, size

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "read_csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "read_excel"),
    **dict.fromkeys((".parquet", ".pq"), "read_parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "read_json"),
}
TABLE_SUFFIXES = frozenset(_READERS)
DEFAULT_BUDGET = Budget.for_window(8_000).page
BRIEF = DEFAULT_BUDGET // 2
"""A preview with no larger a budget is a glance: a few rows, and no count for a long file."""
_FEW_ROWS, _FEW_COLUMNS, _FEW_CHARACTERS = 3, 12, 40


def is_table_file(path: Path) -> bool:
    """Whether the suffix is that of a table file. A `.json` file also has to hold records."""
    suffix = path.suffix.lower()
    if suffix != ".json":
        return suffix in TABLE_SUFFIXES
    from .tables.json_records import holds_records

    try:
        return holds_records(path)
    except OSError:
        return False


def preview_table(
    path: Path, shown: str, privacy: Privacy, budget: int = DEFAULT_BUDGET
) -> Preview:
    """What the file holds and how to load it, in at most `budget` bytes.

    `shown` is its path as code should spell it.
    """
    reader = _READERS.get(path.suffix.lower(), "read_csv")
    table = TableFile(reader, show_values=privacy.allows(Privacy.SAMPLES), is_brief=budget <= BRIEF)
    try:
        if not path.is_file():
            raise PlannerError("there is no such file")
        table = _read(path, table)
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


def _read(path: Path, table: TableFile) -> TableFile:
    from .tables import binary, delimited, json_records  # A first request often does without them.

    read = {
        "read_csv": delimited.read_delimited,
        "read_excel": binary.read_excel,
        "read_parquet": binary.read_parquet,
        "read_json": json_records.read_json,
    }[table.reader]
    return read(path, table)


def _text(shown: str, load: str, table: TableFile, privacy: Privacy, budget: int) -> str:
    """The preview's text. The load line is never cut, and the other parts share the rest."""
    head = _heading(shown, table, privacy)
    types, how = table.types, f"Load with: {load}"
    if size(head) + size(how) >= budget:  # Half an expression would be worse than a plain one.
        short = {key: value for key, value in table.arguments.items() if len(repr(value)) < 80}
        plain = redact(TableFile(table.reader, False, short).load(shown))
        how = f"Load with: {plain}\nMany columns need more options or converting after loading."
        types = dict.fromkeys(types, "unchecked")
    room = budget - size(head) - size(how) - 1

    def within(text: str) -> str:
        """The text, if there is room for it, which it then takes."""
        nonlocal room
        if not text or size(text) >= room:
            return ""
        room -= size(text) + 1
        return text

    asked = table.ambiguities
    questions = within(fit(map(_question, asked), len(asked), room // 2, "questions", "\n"))
    notes = within(fit(table.notes, len(table.notes), room // 2, "notes", "\n"))
    columns = ""
    if types:
        share = room if table.is_brief or not table.show_values else room * 2 // 3
        columns = within("Columns: " + column_list(types, list(types), share - 12))
    rows = within(_rows(table, room - 1)) if table.show_values and table.rows else ""
    return clip("\n".join(filter(None, [head, columns, how, questions, notes, rows])), budget)


def _heading(shown: str, table: TableFile, privacy: Privacy) -> str:
    if not (privacy.allows(Privacy.STATS) and table.types):
        return f"{shown}: table"
    shape = counted(len(table.types), "column")
    if table.count is not None:
        about = "" if table.is_count_exact else "about "
        shape = f"{about}{counted(table.count, 'row')} x {shape}"
    return f"{shown}: table, {shape}"


def _question(ambiguity: Ambiguity) -> str:
    first, *others = ambiguity.options
    options = [f"{first.label} (as loaded above)"]
    options += [f"{option.label} ({option.description.rstrip('.')})" for option in others]
    return f"Ask the user: {ambiguity.question} Options: {'; '.join(options)}."


def _rows(table: TableFile, room: int) -> str:
    """The whole of a small table, if it fits. Otherwise its first rows, as widely as they fit."""
    names = list(table.types)[: len(table.rows[0])]
    if not table.is_brief:
        if table.count == len(table.rows):
            whole = _grid("All rows, as saved:", names, table.rows, room)
            if size(whole) <= room:
                return whole
        wide = _grid("First rows, as saved:", names, table.rows[:_FEW_ROWS], room // 30)
        if size(wide) <= room:
            return wide
    for count in range(_FEW_ROWS, 0, -1):
        rows = table.rows[:count]
        narrow = _grid("First rows, as saved:", names[:_FEW_COLUMNS], rows, _FEW_CHARACTERS)
        if size(narrow) <= room:
            return narrow
    return ""


def _grid(heading: str, names: list[str], rows: list[Row], width: int) -> str:
    lines = [heading, " | ".join(map(label, names))]
    for row in rows:
        cells = zip(names, row, strict=False)
        lines.append(
            " | ".join(show(cell, name, max(width, _FEW_CHARACTERS), 1) for name, cell in cells)
        )
    return "\n".join(lines)
