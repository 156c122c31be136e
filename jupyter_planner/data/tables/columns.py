"""Work out each column's type, and what pandas needs to be told to read it so."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from ...plan.model import Option
from ..values import show
from . import cells
from .cells import CellKind
from .layout import Layout
from .table_file import MOST_ROWS, TableFile

_DATE_NAME = re.compile(
    r"(?<![a-z])(?:date(?:time)?|timestamp|datum|fecha|day|when|created|updated)(?![a-z])|_(?:at|on)$",
    re.IGNORECASE,
)


@dataclass
class _Column:
    raw_name: str
    values: list[object]
    kind: CellKind = CellKind.TEXT
    texts: list[str] = field(default_factory=list)
    """Its distinct values that are stored as text, without those that mean "missing"."""
    strays: list[object] = field(default_factory=list)
    """The few values that keep it from being numbers or dates."""

    @property
    def name(self) -> str:
        return self.raw_name.strip()

    @property
    def code(self) -> str:
        return f"d[{self.name!r}]"


def read_columns(layout: Layout, table: TableFile) -> None:
    columns = [_column(layout.names[n], [row[n] for row in layout.body]) for n in layout.positions]
    if any(column.name != column.raw_name for column in columns):
        table.methods.append(".rename(columns=lambda name: str(name).strip())")
    table.types = {column.name: column.kind.value for column in columns}
    table.rows = [[row[n] for n in layout.positions] for row in layout.body[:MOST_ROWS]]
    _read_numbers([column for column in columns if column.kind == CellKind.NUMBER], table)
    _read_dates([column for column in columns if column.kind == CellKind.DATE], table)
    for column in columns:
        if column.kind == CellKind.TEXT:
            _read_text(column, table)
        elif column.kind == CellKind.NUMBER:
            _ask_about_serial_dates(column, table)
        if column.kind in (CellKind.NUMBER, CellKind.DATE):
            _read_missing(column, table)


def _column(name: str, values: list[object]) -> _Column:
    values = [str(value) if isinstance(value, list | dict) else value for value in values]
    kinds = {value: cells.kind_of(value) for value in dict.fromkeys(values)}
    counts = Counter(kinds[value] for value in values if kinds[value] != CellKind.EMPTY)
    texts = [
        v.strip() for v, kind in kinds.items() if isinstance(v, str) and kind != CellKind.EMPTY
    ]
    column = _Column(name, values, texts=texts)
    if not counts:
        column.kind = CellKind.EMPTY
    elif len(counts) == 1:
        (column.kind,) = counts
    elif counts[CellKind.NUMBER] >= max(min(0.8 * counts.total(), counts.total() - 1), 3):
        column.strays = [
            v for v, kind in kinds.items() if kind not in (CellKind.NUMBER, CellKind.EMPTY)
        ]
    if column.kind == CellKind.NUMBER:
        # Postcodes and card numbers lose digits as numbers, and mixed units do not add up.
        is_code = any(re.fullmatch(r"0\d+|\d{20,}|\+\d[\d ]{9,}", text) for text in texts)
        units = {unit.strip() for text in texts for unit in re.findall(cells.UNIT, text)}
        if is_code or len(units) > 1:
            column.kind = CellKind.TEXT
    return column


def _example(value: object, table: TableFile) -> str:
    return f", such as {show(value)}" if table.show_values else ""


def _read_numbers(columns: list[_Column], table: TableFile) -> None:
    bare = {c.name: [cells.undecorated(text) for text in c.texts] for c in columns}
    marks = {name: _decimal_marks([text for text, _ in found]) for name, found in bare.items()}
    decimal = _decimal_of_file(columns, marks, table)
    for column in columns:
        if not marks[column.name]:
            table.types[column.name] = CellKind.TEXT.value
            table.notes.append(f"{column.name!r} mixes decimal points and decimal commas.")
            continue
        own = decimal if decimal in marks[column.name] else marks[column.name]
        group = "," if own == "." else "."
        used = {pattern for _, patterns in bare[column.name] for pattern in patterns}
        is_grouped = any(group in text for text, _ in bare[column.name])
        if table.reader == "read_csv" and not used and own == decimal:
            table.arguments |= {"decimal": ","} if decimal == "," else {}
            table.arguments |= {"thousands": group} if is_grouped else {}
            continue
        steps = {pattern: new for pattern, new in cells.DECORATIONS.items() if pattern in used}
        steps |= {f"[{group}]": ""} if is_grouped else {}
        steps |= {",": "."} if own == "," and any("," in text for text in column.texts) else {}
        if cells.UNIT in used:
            example = _example(column.texts[0], table)
            table.notes.append(f"The unit is taken off the values of {column.name!r}{example}.")
        if steps or (column.texts and table.reader != "read_excel"):
            calls = "".join(f".replace({old!r}, {new!r}, regex=True)" for old, new in steps.items())
            table.conversions[column.name] = f"pd.to_numeric({column.code}{calls})"
            table.keep_as_text(column.raw_name)


def _decimal_marks(numbers: list[str]) -> str:
    """The decimal marks with which all of these are numbers."""
    patterns = {".": cells.WITH_POINT, ",": cells.WITH_COMMA}
    return "".join(mark for mark, form in patterns.items() if all(map(form.fullmatch, numbers)))


def _decimal_of_file(columns: list[_Column], marks: dict[str, str], table: TableFile) -> str:
    votes = Counter(mark for mark in marks.values() if len(mark) == 1)
    if votes:
        return votes.most_common(1)[0][0]
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    has_semicolons = table.arguments.get("sep") == ";"
    for column in columns:
        for text in column.texts if marks[column.name] else ():
            if "," in text or ("." in text and has_semicolons):
                mark, word = (",", "comma") if "," in text else (".", "point")
                # Dollars and pounds are written with commas between their thousands.
                is_fraction = has_semicolons and not (mark == "," and re.search("[$£]", text))
                other = ".,".replace(mark, "")
                fraction = Option("Decimals", f"Use decimal={mark!r} and no thousands.")
                thousands = Option("Thousands", f"Use thousands={mark!r}, decimal={other!r}.")
                table.ask(
                    f"Does the {word} in {column.name!r}{_example(text, table)}"
                    f"{',' * table.show_values} mark decimals or thousands?",
                    *((fraction, thousands) if is_fraction else (thousands, fraction)),
                )
                return mark if is_fraction else other
    return "."


def _read_dates(columns: list[_Column], table: TableFile) -> None:
    formats = {column.name: cells.date_formats(column.texts) for column in columns}
    # One program wrote the file, so a column whose order is clear settles the others.
    orders = {found[0][:2] for found in formats.values() if len(found) == 1} & {"%d", "%m"}
    parsed: dict[str, str] = {}
    for column in columns:
        found = formats[column.name]
        if not column.texts:
            continue
        if not found:
            table.types[column.name] = CellKind.TEXT.value
            table.notes.append(f"{column.name!r} looks like dates, but no one format fits all.")
            continue
        if len(found) > 1 and len(orders) == 1:
            found = [form for form in found if form[:2] in orders]
        if len(found) > 1:
            table.ask(
                f"Are the dates in {column.name!r}{_example(column.texts[0], table)}"
                f"{',' * table.show_values} day first or month first?",
                Option("Day first", f"Use the format {found[0]!r}."),
                Option("Month first", f"Use the format {found[1]!r}."),
            )
        offsets = {"".join(re.findall(r":\d\d(Z|[-+][\d:]+)$", text)) for text in column.texts}
        is_padded = any(isinstance(v, str) and v != v.strip() for v in column.values)
        if table.reader == "read_csv" and len(offsets) == 1 and not is_padded:
            parsed[column.raw_name] = found[0]
            continue
        code = column.code + (r".replace(r'^\s+|\s+$', '', regex=True)" if is_padded else "")
        utc = ", utc=True" if len(offsets) > 1 else ""
        table.conversions[column.name] = f"pd.to_datetime({code}, format={found[0]!r}{utc})"
        table.keep_as_text(column.raw_name)
    if parsed:
        shared = set(parsed.values())
        table.arguments["parse_dates"] = list(parsed)
        table.arguments["date_format"] = shared.pop() if len(shared) == 1 else parsed


def _ask_about_serial_dates(column: _Column, table: TableFile) -> None:
    values = [str(value) for value in column.values if cells.kind_of(value) == CellKind.NUMBER]
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)
    if _DATE_NAME.search(name) and all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", v) for v in values):
        code = f"pd.to_datetime(pd.to_numeric({column.code}), unit='D', origin='1899-12-30')"
        table.conversions[column.name] = code
        table.types[column.name] = CellKind.DATE.value
        table.ask(
            f"Are the numbers in {column.name!r} a spreadsheet's serial dates?",
            Option("Dates", recommended=True),
            Option("Numbers", "Remove its pd.to_datetime."),
        )


def _read_missing(column: _Column, table: TableFile) -> None:
    marks = {v for v in column.values if isinstance(v, str) and cells.kind_of(v) == CellKind.EMPTY}
    if table.reader == "read_json":
        if (marks := marks - {""}) and (code := table.conversions.get(column.name)):
            masked = f"{column.code}.mask({column.code}.isin({sorted(marks)}))"
            table.conversions[column.name] = code.replace(column.code, masked)
        elif marks:
            table.conversions[column.name] = f"pd.to_numeric({column.code}, errors='coerce')"
    elif marks := marks - cells.PANDAS_MISSING:
        table.arguments.setdefault("na_values", {})[column.raw_name] = sorted(marks)


def _read_text(column: _Column, table: TableFile) -> None:
    texts = [value for value in column.values if isinstance(value, str)]
    if column.strays:
        table.ask(
            f"{column.name!r} is numbers but for a few values{_example(column.strays[0], table)}."
            " What should be done with those?",
            Option("Keep the column as text, and repair them", recommended=True),
            Option("Treat them as missing", "Use pd.to_numeric(..., errors='coerce')."),
        )
    if len(texts) < len(column.values):
        return  # The `.str` methods would blank the cells that are not text.
    if "NA" in texts and all(re.fullmatch("[A-Z]{2}", text) for text in column.texts):
        table.notes.append(
            f"pandas reads NA in {column.name!r} as missing. If it is a code, as for Namibia,"
            " add keep_default_na=False, na_values=['']."
        )
    _note_spellings(column, table)
    calls = ""
    if any(not unicodedata.is_normalized("NFC", text) for text in column.texts):
        calls += ".str.normalize('NFC')"
    if any("\u00a0" in text for text in column.texts):
        calls += r".str.replace('\xa0', ' ')"
    if any(text != text.strip() for text in texts):
        calls += ".str.strip()"
    if calls:
        table.conversions[column.name] = column.code + calls


def _note_spellings(column: _Column, table: TableFile) -> None:
    """Note labels that differ only in case, width or a full stop, which would split a group."""
    if not table.show_values or len(column.texts) > 50:
        return
    seen: dict[str, str] = {}
    for text in column.texts:
        other = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if other != text:
            spellings = f"{show(other, column.name)} and {show(text, column.name)}"
            table.notes.append(f"{column.name!r} has both {spellings}, which may be one value.")
            return
