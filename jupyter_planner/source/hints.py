"""A line or two that help a model repair a failed attempt.

Hints are sent at every privacy level. So they name only variables, columns, types and what the
code itself spells out: the exception's text chooses a hint, and is never part of one.
"""

from __future__ import annotations

import ast
import difflib
import re
import sys
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..data.kinds import is_table
from ..data.table_view import TableView
from .imports import HOMES, is_available, usual_import
from .names import imported_modules, names_in
from .syntax import dotted_name, last_name, parse, text_of

_LISTED = 12
_LIBRARIES = (
    "pandas",
    "numpy",
    "scipy",
    "sklearn",
    "statsmodels",
    "matplotlib",
    "seaborn",
    "polars",
)
_MISSING_COLUMN = re.compile(
    r"ColumnNotFound|UndefinedVariable|Could not interpret|not the name of a column"
)
_TEXT_AS_NUMBER = re.compile(
    r"(?i)could not convert|agg function failed|dtype '?(str|object)|string dtype|"
    r"unsupported operand|not supported (between|for)|only concatenate str|multiply sequence|"
    r"cast to numpy dtype of object"
)
_REPLACED = {
    "append": "pd.concat([a, b])",
    "iteritems": ".items()",
    "applymap": ".map()",
    "ix": ".loc or .iloc",
    "as_matrix": ".to_numpy()",
}


@dataclass(frozen=True)
class _Table:
    name: str
    is_pandas: bool
    columns: dict[str, str]
    """Types by name."""


def hint(code: str, error: BaseException, line: int | None, namespace: Mapping[str, Any]) -> str:
    try:
        return _Failure(code, error, line, namespace).hint()
    except Exception:  # The user's objects can fail in any way, and a hint is only a nicety.
        return ""


class _Failure:
    def __init__(
        self, code: str, error: BaseException, line: int | None, namespace: Mapping[str, Any]
    ) -> None:
        self.code, self.error, self.namespace = code, error, namespace
        tree = parse(code)
        around = [
            s
            for s in ast.walk(tree)
            if isinstance(s, ast.stmt) and s.lineno <= (line or 0) <= (s.end_lineno or 0)
        ]
        self.place: ast.AST = around[-1] if around else tree
        self.spelled = {
            w
            for n in ast.walk(tree)
            for w in (last_name(n), text_of(n), getattr(n, "name", ""))
            if w
        }
        self.spelled |= set(re.findall(r"[^\W\d]\w*", code))
        self.variables = [name for name in namespace if not name.startswith("_")]
        self.tables = [t for name in self.variables if (t := _table(name, namespace[name]))]
        on_line, in_code = names_in(self.place), names_in(tree)
        self.tables.sort(key=lambda table: (table.name not in on_line, table.name not in in_code))
        self.used = [t for t in self.tables if t.name in on_line] or [
            t for t in self.tables if t.name in in_code
        ]

    def hint(self) -> str:
        error, message = self.error, f"{type(self.error).__name__} {self.error}"
        if isinstance(error, KeyError) or _MISSING_COLUMN.search(message):
            return self._column(message)
        if isinstance(error, NameError):
            return self._name(error.name or "")
        if isinstance(error, ImportError):
            return self._import(error)
        if isinstance(error, AttributeError):
            return self._attribute(error, message)
        if isinstance(error, FileNotFoundError) and self.tables:
            names = _listed(table.name for table in self.tables)
            return (
                f"That file does not exist. These tables are already loaded, so use them: {names}."
            )
        if re.search(r"contains? (NaN|inf)|infs or NaNs|inf or nans", message):
            return (
                "The estimator cannot take missing values. Drop those rows from the features "
                "and the target together, with dropna(subset=[...]), or fill them."
            )
        return self._text_columns() if _TEXT_AS_NUMBER.search(message) else ""

    def _column(self, message: str) -> str:
        if not self.used:
            return ""
        table = self.used[0]
        texts = [text for node in ast.walk(self.place) if (text := text_of(node))]
        texts += [word for text in texts for word in re.findall(r"\w+", text)]
        quoted = (t for t in texts if re.search(rf"(['\"`]|: ){re.escape(t)}(['\"`]|$)", message))
        wrong = [(name, t) for name in quoted for t in self.used if name not in t.columns]
        if not wrong:
            return f"The columns of {table.name} are {_listed(map(repr, table.columns))}."
        name, table = wrong[0]
        start = f"{table.name} has no column {name!r}."
        if close := _close(name, table.columns):
            return f"{start} Did you mean {' or '.join(map(repr, close))}?"
        if name in getattr(getattr(self.namespace[table.name], "index", None), "names", ()):
            return f"{start} It is the index: use {table.name}.reset_index() first."
        if others := [other.name for other in self.tables if name in other.columns]:
            return f"{start} It is in {_listed(others)}."
        return f"{start} Its columns are {_listed(map(repr, table.columns))}."

    def _name(self, name: str) -> str:
        if name not in self.spelled:
            return ""
        if line := usual_import(name):
            return f"Add the import: {line}"
        if table := next((t for t in self.tables if name in t.columns), None):
            return f"{name} is a column, not a variable: use {table.name}[{name!r}]."
        if close := _close(name, self.variables):
            return f"There is no variable {name}. Did you mean {' or '.join(close)}?"
        tables = f" The tables are {_listed(t.name for t in self.tables)}." if self.tables else ""
        return f"There is no variable {name}: a failed attempt leaves none behind.{tables}"

    def _import(self, error: ImportError) -> str:
        package = (error.name or "").partition(".")[0]
        if package in imported_modules([self.code]) and not is_available(package):
            installed = _listed(filter(is_available, _LIBRARIES)) or "the standard library"
            return f"{package} is not installed. Do not install it; use {installed}."
        for node in ast.walk(self.place):
            if isinstance(node, ast.ImportFrom):
                contents = getattr(sys.modules.get(node.module or ""), "__dict__", {})
                for name in (alias.name for alias in node.names if alias.name not in contents):
                    if name in HOMES and HOMES[name] != node.module:
                        return f"Use: from {HOMES[name]} import {name}"
                    if close := _close(name, contents):
                        return f"{node.module} has no {name}. Did you mean {' or '.join(close)}?"
        if isinstance(error, ModuleNotFoundError) and is_available(package):
            return ""
        return "A package that this call needs is not installed. Do it another way."

    def _attribute(self, error: AttributeError, message: str) -> str:
        if accessor := re.match(r"AttributeError Can only use \.(dt|str) accessor", message):
            fix = "pd.to_datetime(...)" if accessor[1] == "dt" else ".astype(str)"
            return f"The column has the wrong type for .{accessor[1]}: convert it first with {fix}."
        name, owner = error.name or "", error.obj
        if name not in self.spelled:
            return ""
        if owner is None:
            return f"The value before .{name} is None. A call with inplace=True returns None."
        nodes = (n for n in ast.walk(self.place) if isinstance(n, ast.Attribute) and n.attr == name)
        label = next(filter(None, (dotted_name(n.value) for n in nodes)), "The value")
        table = _table(label, owner)
        if table and table.is_pandas and name in _REPLACED:
            return f"pandas no longer has .{name}: use {_REPLACED[name]}."
        if table and (close := _close(name, table.columns)):
            return f"{label} has no column {name!r}. Did you mean {' or '.join(map(repr, close))}?"
        # An object's own `dir` can hold data, such as the labels of a Series.
        is_module = isinstance(owner, types.ModuleType)
        close = _close(name, vars(owner) if is_module else dir(type(owner)))
        kind = (
            "module"
            if is_module
            else f"{type(owner).__module__.partition('.')[0]} {type(owner).__name__}"
        )
        guess = f" Did you mean {' or '.join(close)}?" if close else ""
        return f"{label} is a {kind.removeprefix('builtins ')}, which has no {name}.{guess}"

    def _text_columns(self) -> str:
        for table in self.used:
            text = [
                c
                for c, kind in table.columns.items()
                if re.match(r"(?i)object|str|categor|utf8", kind)
            ]
            if named := [column for column in text if column in self.spelled] or text:
                return (
                    f"In {table.name}, these columns hold text: {_listed(map(repr, named))}. "
                    "Select only numeric columns, or convert or encode these first."
                )
        return ""


def _table(name: str, value: Any) -> _Table | None:
    if not is_table(value):
        return None
    view = TableView(value)
    return _Table(name, view.is_pandas, {c: kind for c, kind in view.schema if isinstance(c, str)})


def _close(name: str, options: Iterable[str]) -> list[str]:
    folded = {option.casefold().strip(): option for option in options if not option.startswith("_")}
    wanted = name.casefold().strip()
    if wanted in folded:
        return [folded[wanted]]
    close = difflib.get_close_matches(wanted, folded, 2, 0.7)
    return [
        folded[key] for key in close or [k for k in folded if len(wanted) > 2 and wanted in k][:2]
    ]


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - _LISTED} more" if len(every) > _LISTED else ""
    return ", ".join(every[:_LISTED]) + more
