"""Work out each column's type, and what pandas needs to be told to read it so."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from ...plan.model import Option
from ..values import show
from . import cells
from .cells import Kind
from .layout import Layout
from .recipe import Recipe

_DATE_NAME = re.compile(
    r"(?<![a-z])(?:date(?:time)?|timestamp|datum|fecha|day|when|created|updated)(?![a-z])|_(?:at|on)$",
    re.IGNORECASE,
)


@dataclass
class _Column:
    raw_name: str
    values: list[object]
    kind: Kind = Kind.TEXT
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


def read_columns(layout: Layout, recipe: Recipe) -> None:
    columns = [_column(layout.names[n], [row[n] for row in layout.body]) for n in layout.positions]
    if any(column.name != column.raw_name for column in columns):
        recipe.methods.append(".rename(columns=lambda name: str(name).strip())")
    recipe.types = {column.name: column.kind.value for column in columns}
    recipe.rows = [[row[n] for n in layout.positions] for row in layout.body[:3]]
    _read_numbers([column for column in columns if column.kind == Kind.NUMBER], recipe)
    _read_dates([column for column in columns if column.kind == Kind.DATE], recipe)
    for column in columns:
        if column.kind == Kind.TEXT:
            _read_text(column, recipe)
        elif column.kind == Kind.NUMBER:
            _ask_about_serial_dates(column, recipe)
        if column.kind in (Kind.NUMBER, Kind.DATE):
            _read_missing(column, recipe)


def _column(name: str, values: list[object]) -> _Column:
    values = [str(value) if isinstance(value, list | dict) else value for value in values]
    kinds = {value: cells.kind_of(value) for value in dict.fromkeys(values)}
    counts = Counter(kinds[value] for value in values if kinds[value] != Kind.EMPTY)
    texts = [v.strip() for v, kind in kinds.items() if isinstance(v, str) and kind != Kind.EMPTY]
    column = _Column(name, values, texts=texts)
    if not counts:
        column.kind = Kind.EMPTY
    elif len(counts) == 1:
        (column.kind,) = counts
    elif counts[Kind.NUMBER] >= max(min(0.8 * counts.total(), counts.total() - 1), 3):
        column.strays = [v for v, kind in kinds.items() if kind not in (Kind.NUMBER, Kind.EMPTY)]
    if column.kind == Kind.NUMBER:
        # Postcodes and card numbers lose digits as numbers, and mixed units do not add up.
        is_code = any(re.fullmatch(r"0\d+|\d{20,}|\+\d[\d ]{9,}", text) for text in texts)
        units = {unit.strip() for text in texts for unit in re.findall(cells.UNIT, text)}
        if is_code or len(units) > 1:
            column.kind = Kind.TEXT
    return column


def _example(value: object, recipe: Recipe) -> str:
    return f", such as {show(value)}" if recipe.show_values else ""


def _set_for_column(recipe: Recipe, argument: str, column: _Column, value: object) -> None:
    earlier = recipe.arguments.get(argument)
    recipe.arguments[argument] = {
        **(earlier if isinstance(earlier, dict) else {}),
        column.raw_name: value,
    }


def _keep_as_text(column: _Column, recipe: Recipe) -> None:
    if recipe.reader != "read_json":
        dtype = "str" if recipe.reader == "read_csv" else "object"
        _set_for_column(recipe, "dtype", column, dtype)


def _read_numbers(columns: list[_Column], recipe: Recipe) -> None:
    bare = {c.name: [cells.undecorated(text) for text in c.texts] for c in columns}
    marks = {name: _decimal_marks([text for text, _ in found]) for name, found in bare.items()}
    decimal = _decimal_of_file(columns, marks, recipe)
    for column in columns:
        if not marks[column.name]:
            recipe.types[column.name] = Kind.TEXT.value
            recipe.notes.append(f"{column.name!r} mixes decimal points and decimal commas.")
            _keep_as_text(column, recipe)
            continue
        own = decimal if decimal in marks[column.name] else marks[column.name]
        group = "," if own == "." else "."
        used = {pattern for _, patterns in bare[column.name] for pattern in patterns}
        is_grouped = any(group in text for text, _ in bare[column.name])
        if recipe.reader == "read_csv" and not used and own == decimal:
            recipe.arguments |= {"decimal": ","} if decimal == "," else {}
            recipe.arguments |= {"thousands": group} if is_grouped else {}
            continue
        steps = {pattern: new for pattern, new in cells.DECORATIONS.items() if pattern in used}
        steps |= {f"[{group}]": ""} if is_grouped else {}
        steps |= {",": "."} if own == "," and any("," in text for text in column.texts) else {}
        if cells.UNIT in used:
            example = _example(column.texts[0], recipe)
            recipe.notes.append(f"The unit is taken off the values of {column.name!r}{example}.")
        if steps or (column.texts and recipe.reader != "read_excel"):
            calls = "".join(f".replace({old!r}, {new!r}, regex=True)" for old, new in steps.items())
            recipe.conversions[column.name] = f"pd.to_numeric({column.code}{calls})"
            _keep_as_text(column, recipe)


def _decimal_marks(numbers: list[str]) -> str:
    """The decimal marks with which all of these are numbers."""
    patterns = {".": cells.WITH_POINT, ",": cells.WITH_COMMA}
    return "".join(mark for mark, form in patterns.items() if all(map(form.fullmatch, numbers)))


def _decimal_of_file(columns: list[_Column], marks: dict[str, str], recipe: Recipe) -> str:
    votes = Counter(mark for mark in marks.values() if len(mark) == 1)
    if votes:
        return votes.most_common(1)[0][0]
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    has_semicolons = recipe.arguments.get("sep") == ";"
    for column in columns:
        for text in column.texts if marks[column.name] else ():
            if "," in text or ("." in text and has_semicolons):
                mark, word = (",", "comma") if "," in text else (".", "point")
                other = ".,".replace(mark, "")
                fraction = Option("Decimals", f"Use decimal={mark!r} and no thousands.")
                thousands = Option("Thousands", f"Use thousands={mark!r}, decimal={other!r}.")
                recipe.ask(
                    f"Does the {word} in {column.name!r}{_example(text, recipe)}"
                    f"{',' * recipe.show_values} mark decimals or thousands?",
                    *((fraction, thousands) if has_semicolons else (thousands, fraction)),
                )
                return mark if has_semicolons else other
    return "."


def _read_dates(columns: list[_Column], recipe: Recipe) -> None:
    formats = {column.name: cells.date_formats(column.texts) for column in columns}
    # One program wrote the file, so a column whose order is clear settles the others.
    orders = {found[0][:2] for found in formats.values() if len(found) == 1} & {"%d", "%m"}
    parsed: dict[str, str] = {}
    for column in columns:
        found = formats[column.name]
        if not column.texts:
            continue
        if not found:
            recipe.types[column.name] = Kind.TEXT.value
            recipe.notes.append(f"{column.name!r} looks like dates, but no one format fits all.")
            _keep_as_text(column, recipe)
            continue
        if len(found) > 1 and len(orders) == 1:
            found = [form for form in found if form[:2] in orders]
        if len(found) > 1:
            recipe.ask(
                f"Are the dates in {column.name!r}{_example(column.texts[0], recipe)}"
                f"{',' * recipe.show_values} day first or month first?",
                Option("Day first", f"Use the format {found[0]!r}."),
                Option("Month first", f"Use the format {found[1]!r}."),
            )
        offsets = {"".join(re.findall(r":\d\d(Z|[-+][\d:]+)$", text)) for text in column.texts}
        is_padded = any(isinstance(v, str) and v != v.strip() for v in column.values)
        if recipe.reader == "read_csv" and len(offsets) == 1 and not is_padded:
            parsed[column.raw_name] = found[0]
            continue
        code = column.code + (r".replace(r'^\s+|\s+$', '', regex=True)" if is_padded else "")
        utc = ", utc=True" if len(offsets) > 1 else ""
        recipe.conversions[column.name] = f"pd.to_datetime({code}, format={found[0]!r}{utc})"
        _keep_as_text(column, recipe)
    if parsed:
        shared = set(parsed.values())
        recipe.arguments["parse_dates"] = list(parsed)
        recipe.arguments["date_format"] = shared.pop() if len(shared) == 1 else parsed


def _ask_about_serial_dates(column: _Column, recipe: Recipe) -> None:
    values = [str(value) for value in column.values if cells.kind_of(value) == Kind.NUMBER]
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)
    if _DATE_NAME.search(name) and all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", v) for v in values):
        code = f"pd.to_datetime(pd.to_numeric({column.code}), unit='D', origin='1899-12-30')"
        recipe.conversions[column.name] = code
        recipe.types[column.name] = Kind.DATE.value
        recipe.ask(
            f"Are the numbers in {column.name!r} a spreadsheet's serial dates?",
            Option("Dates", recommended=True),
            Option("Numbers", "Remove its pd.to_datetime."),
        )


def _read_missing(column: _Column, recipe: Recipe) -> None:
    marks = {v for v in column.values if isinstance(v, str) and cells.kind_of(v) == Kind.EMPTY}
    if recipe.reader == "read_json":
        if (marks := marks - {""}) and (code := recipe.conversions.get(column.name)):
            masked = f"{column.code}.mask({column.code}.isin({sorted(marks)}))"
            recipe.conversions[column.name] = code.replace(column.code, masked)
        elif marks:
            recipe.conversions[column.name] = f"pd.to_numeric({column.code}, errors='coerce')"
    elif marks := marks - cells.PANDAS_MISSING:
        _set_for_column(recipe, "na_values", column, sorted(marks))


def _read_text(column: _Column, recipe: Recipe) -> None:
    texts = [value for value in column.values if isinstance(value, str)]
    if column.strays:
        recipe.ask(
            f"{column.name!r} is numbers but for a few values{_example(column.strays[0], recipe)}."
            " What should be done with those?",
            Option("Keep the column as text, and repair them", recommended=True),
            Option("Treat them as missing", "Use pd.to_numeric(..., errors='coerce')."),
        )
    if all(re.fullmatch(r"[-+\d.,]+", text) for text in column.texts) and column.texts:
        _keep_as_text(column, recipe)  # pandas would take them for numbers.
    if len(texts) < len(column.values):
        return  # The `.str` methods would blank the cells that are not text.
    if "NA" in texts and all(re.fullmatch("[A-Z]{2}", text) for text in column.texts):
        recipe.notes.append(
            f"pandas reads NA in {column.name!r} as missing. If it is a code, as for Namibia,"
            " add keep_default_na=False, na_values=['']."
        )
    _note_spellings(column, recipe)
    calls = ""
    if any(not unicodedata.is_normalized("NFC", text) for text in column.texts):
        calls += ".str.normalize('NFC')"
    if any("\u00a0" in text for text in column.texts):
        calls += r".str.replace('\xa0', ' ')"
    if any(text != text.strip() for text in texts):
        calls += ".str.strip()"
    if calls:
        recipe.conversions[column.name] = column.code + calls


def _note_spellings(column: _Column, recipe: Recipe) -> None:
    """Labels that differ only in case, width or a full stop would split a group in two."""
    if not recipe.show_values or len(column.texts) > 50:
        return
    seen: dict[str, str] = {}
    for text in column.texts:
        other = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if other != text:
            spellings = f"{show(other, column.name)} and {show(text, column.name)}"
            recipe.notes.append(f"{column.name!r} has both {spellings}, which may be one value.")
            return
