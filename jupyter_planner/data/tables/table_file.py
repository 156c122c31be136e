"""A table file's columns and reading options, and the pandas expression that loads it."""

from __future__ import annotations

import keyword
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ...plan.model import Option

Row = list[Any]
"""Text, or the numbers, dates and booleans that Excel and JSON hold as such. Empty is ""."""
MOST_ROWS = 100
"""The most rows that a preview shows."""


@dataclass(frozen=True)
class Ambiguity:
    question: str
    options: list[Option]
    """`load` follows the first. Each of the others says what to change in it."""


@dataclass(frozen=True)
class Preview:
    text: str
    """For the model. It holds `load` and the ambiguities too."""
    load: str
    """One pandas expression."""
    ambiguities: list[Ambiguity] = field(default_factory=list)


@dataclass
class TableFile:
    """What is known of one file. The readers in this package fill it in."""

    reader: str
    show_values: bool
    """Whether notes and questions may quote the file."""
    arguments: dict[str, Any] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)
    """Calls that follow the reader, such as `.dropna(how='all')`."""
    conversions: dict[str, str] = field(default_factory=dict)
    """An expression of the frame `d`, for each column that needs one."""
    types: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    count: int | None = None
    """The number of rows, where it is known."""
    is_count_exact: bool = True
    is_brief: bool = False
    """Only a glance is wanted, so a long file is not read to its end."""
    notes: list[str] = field(default_factory=list)
    ambiguities: list[Ambiguity] = field(default_factory=list)

    def ask(self, question: str, *options: Option) -> None:
        self.ambiguities.append(Ambiguity(question, list(options)))

    def keep_as_text(self, raw_name: str) -> None:
        """Have the reader leave a column's values as they are saved."""
        if self.reader != "read_json":
            dtype = "str" if self.reader == "read_csv" else "object"
            self.arguments.setdefault("dtype", {})[raw_name] = dtype

    def load(self, path: str) -> str:
        return self.expression(repr(path))

    def expression(self, source: str) -> str:
        """The load line, with this code for what it reads."""
        arguments = [source, *(f"{key}={value!r}" for key, value in self.arguments.items())]
        calls = "".join(self.methods) + _assignments(self.conversions)
        return f"pd.{self.reader}({', '.join(arguments)}){calls}"


def _assignments(conversions: dict[str, str]) -> str:
    """The `.assign` calls. Columns that are converted alike share one, to keep the line short."""
    general = {name: code.replace(f"d[{name!r}]", "d[c]") for name, code in conversions.items()}
    calls = ""
    single = dict(conversions)
    for code, count in Counter(general.values()).items():
        if count > 1:
            names = [name for name in general if general[name] == code]
            calls += f".assign(**{{c: lambda d, c=c: {code} for c in {names!r}}})"
            single = {name: own for name, own in single.items() if name not in names}
    if not single:
        return calls
    if all(map(_is_keyword_argument, single)):
        assigned = ", ".join(f"{name}=lambda d: {code}" for name, code in single.items())
        return f"{calls}.assign({assigned})"
    assigned = ", ".join(f"{name!r}: lambda d: {code}" for name, code in single.items())
    return f"{calls}.assign(**{{{assigned}}})"


def _is_keyword_argument(name: str) -> bool:
    is_reserved = keyword.iskeyword(name) or name.startswith("__")
    return name.isascii() and name.isidentifier() and not is_reserved
