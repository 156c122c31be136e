"""A table file's columns and reading options, and the pandas expression that loads it."""

from __future__ import annotations

import keyword
from dataclasses import dataclass, field
from typing import Any

from ...plan.model import Option

Row = list[Any]
"""Text, or the numbers, dates and booleans that Excel and JSON hold as such. Empty is ""."""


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
    notes: list[str] = field(default_factory=list)
    ambiguities: list[Ambiguity] = field(default_factory=list)

    def ask(self, question: str, *options: Option) -> None:
        self.ambiguities.append(Ambiguity(question, list(options)))

    def load(self, path: str) -> str:
        arguments = [repr(path), *(f"{key}={value!r}" for key, value in self.arguments.items())]
        calls = "".join(self.methods)
        named = self.conversions
        if all(name.isascii() and _is_keyword_argument(name) for name in named):
            assigned = ", ".join(f"{name}=lambda d: {code}" for name, code in named.items())
        else:
            assigned = ", ".join(f"{name!r}: lambda d: {code}" for name, code in named.items())
            assigned = f"**{{{assigned}}}"
        calls += f".assign({assigned})" if named else ""
        return f"pd.{self.reader}({', '.join(arguments)}){calls}"


def _is_keyword_argument(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)
