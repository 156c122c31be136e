"""A line or two that help a model repair a failed attempt.

Hints are sent at every privacy level. So they name only variables, columns, types and what the
code itself spells out: the exception's text chooses a hint, and is never part of one. Where the
code's literals are hidden, `without_literals` takes those out too.
"""

from __future__ import annotations

import ast
import difflib
import re
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..data.kinds import is_a, is_table, schema
from ..data.values import listed
from .imports import HOMES, is_available, usual_import
from .names import imported_modules, names_in
from .syntax import dotted_name, parse, text_of

COMMAND_HINT = (
    "A shell command that fails stops the step. "
    "If that failure is expected, end the command with `|| true`."
)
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
_KEYS_DIFFER = re.compile(r"You are trying to merge on|datatypes of join keys don't match")
_TEXT_TYPE = re.compile(r"(?i)object|str|categor|utf8")
_REPLACED = {
    "append": "pd.concat([a, b])",
    "iteritems": ".items()",
    "applymap": ".map()",
    "ix": ".loc or .iloc",
    "as_matrix": ".to_numpy()",
}


def hint(code: str, error: BaseException, line: int | None, namespace: Mapping[str, Any]) -> str:
    try:
        return _Failure(code, error, line, namespace).hint()
    except Exception:  # The user's objects can fail in any way, and a hint is only a nicety.
        return ""


def without_literals(advice: str) -> str:
    return re.sub(r"""has no column (['"])(?:\\.|(?!\1).)*\1""", "has no such column", advice)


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
            *re.findall(r"[^\W\d]\w*", code),
            *filter(None, map(text_of, ast.walk(tree))),
        }
        self.variables = [name for name in namespace if not name.startswith("_")]
        on_line, in_code = names_in(self.place), names_in(tree)
        tables = [name for name in self.variables if is_table(namespace[name])]
        tables.sort(key=lambda name: (name not in on_line, name not in in_code))
        self.tables = {name: _columns(namespace[name]) for name in tables}
        self.used = [t for t in tables if t in on_line] or [t for t in tables if t in in_code]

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
            names = listed(self.tables)
            return (
                f"That file does not exist. These tables are already loaded, so use them: {names}."
            )
        if re.search(r"contains? (NaN|inf)|infs or NaNs|inf or nans", message):
            return (
                "The estimator cannot take missing values. Drop those rows from the features "
                "and the target together, with dropna(subset=[...]), or fill them."
            )
        if _KEYS_DIFFER.search(message):
            return self._join_keys()
        return self._text_columns() if _TEXT_AS_NUMBER.search(message) else ""

    def _column(self, message: str) -> str:
        if not self.used:
            return ""
        texts = [text for node in ast.walk(self.place) if (text := text_of(node))]
        texts += [word for text in texts for word in re.findall(r"\w+", text)]
        quoted = (t for t in texts if re.search(rf"(['\"`]|: ){re.escape(t)}(['\"`]|$)", message))
        wrong = ((name, t) for name in quoted for t in self.used if name not in self.tables[t])
        name, table = next(wrong, ("", self.used[0]))
        columns = listed(map(repr, self.tables[table]))
        if not name:
            return f"The columns of {table} are {columns}."
        start = f"{table} has no column {name!r}."
        if guess := _guess(name, self.tables[table], repr):
            return start + guess
        if name in getattr(getattr(self.namespace[table], "index", None), "names", ()):
            return f"{start} It is the index: use {table}.reset_index() first."
        if others := [other for other in self.tables if name in self.tables[other]]:
            return f"{start} It is in {listed(others)}."
        return f"{start} Its columns are {columns}."

    def _name(self, name: str) -> str:
        if name not in self.spelled:
            return ""
        if line := usual_import(name):
            return f"Add the import: {line}"
        if table := next((t for t in self.tables if name in self.tables[t]), None):
            return f"{name} is a column, not a variable: use {table}[{name!r}]."
        if guess := _guess(name, self.variables):
            return f"There is no variable {name}.{guess}"
        tables = f" The tables are {listed(self.tables)}." if self.tables else ""
        return f"There is no variable {name}. Code that is rolled back leaves none behind.{tables}"

    def _import(self, error: ImportError) -> str:
        package = (error.name or "").partition(".")[0]
        if package in imported_modules([self.code]) and not is_available(package):
            installed = listed(filter(is_available, _LIBRARIES)) or "the standard library"
            return f"{package} is not installed. Do not install it; use {installed}."
        for node in ast.walk(self.place):
            if isinstance(node, ast.ImportFrom):
                contents = getattr(sys.modules.get(node.module or ""), "__dict__", {})
                for name in (alias.name for alias in node.names if alias.name not in contents):
                    if name in HOMES and HOMES[name] != node.module:
                        return f"Use: from {HOMES[name]} import {name}"
                    if guess := _guess(name, contents):
                        return f"{node.module} has no {name}.{guess}"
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
        if is_a(owner, "pandas", "DataFrame") and name in _REPLACED:
            return f"pandas no longer has .{name}: use {_REPLACED[name]}."
        if is_table(owner) and (guess := _guess(name, _columns(owner), repr)):
            return f"{label} has no column {name!r}.{guess}"
        if isinstance(owner, types.ModuleType):
            return f"{label} is a module, which has no {name}.{_guess(name, vars(owner))}"
        # An object's own `dir` can hold data, such as the labels of a Series.
        cls = type(owner)
        kind = f"{cls.__module__.partition('.')[0]} {cls.__name__}".removeprefix("builtins ")
        return f"{label} is a {kind}, which has no {name}.{_guess(name, dir(cls))}"

    def _join_keys(self) -> str:
        """Advise on mismatched join keys. pandas suggests concat, which pairs the wrong rows."""
        named = set(map(text_of, ast.walk(self.place)))
        kinds = [
            f"{table}[{column!r}] is {kind}"
            for table in self.used
            for column, kind in self.tables[table].items()
            if column in named
        ]
        found = f": {listed(kinds)}" if kinds else ""
        return (
            f"The join's keys have different types{found}. "
            "Keep the join, and first convert one key to the type of the other, as with astype."
        )

    def _text_columns(self) -> str:
        for table in self.used:
            text = [column for column, kind in self.tables[table].items() if _TEXT_TYPE.match(kind)]
            if named := [column for column in text if column in self.spelled] or text:
                return (
                    f"In {table}, these columns hold text: {listed(map(repr, named))}. "
                    "Select only numeric columns, or convert or encode these first."
                )
        return ""


def _columns(table: Any) -> dict[str, str]:
    """The type of each column whose name is text."""
    return {name: kind for name, kind in schema(table) if isinstance(name, str)}


def _guess(name: str, options: Iterable[str], spell: Callable[[str], str] = str) -> str:
    """A sentence with the options that are close to the name, if there are any."""
    folded = {option.casefold().strip(): option for option in options if not option.startswith("_")}
    wanted = name.casefold().strip()
    close = [wanted] if wanted in folded else difflib.get_close_matches(wanted, folded, 2, 0.7)
    close = close or [key for key in folded if len(wanted) > 2 and wanted in key][:2]
    return f" Did you mean {' or '.join(spell(folded[key]) for key in close)}?" if close else ""
