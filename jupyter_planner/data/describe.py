"""Tell the model what the user's variables are, within a budget and a privacy level."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

from ..errors import PlannerError
from . import engines
from .budget import WHOLE
from .choosing import chosen, unknown
from .databases import database_details, database_line
from .frame_details import details
from .frames import schema_list, shape
from .kinds import (
    Schema,
    is_a,
    is_connection,
    is_dask,
    is_lazy,
    is_series,
    is_table,
    plain_type,
)
from .objects import describe_object, type_name
from .outputs import clip, shorten
from .privacy import Privacy
from .relevance import mentions, named_first, positions_named_first
from .table_view import TableView
from .values import fit, size

_IPYTHON_NAMES = {"In", "Out", "exit", "quit", "get_ipython"}
_SHORTEST_LINE = 240


def describe_variables(
    namespace: Mapping[str, Any], goal: str, privacy: Privacy, budget: int
) -> str:
    """A line for each variable, in at most `budget` bytes. What the goal names comes first."""
    variables = visible_variables(namespace)
    imports = [line for name, value in variables.items() if (line := _import_of(name, value))]
    footer = fit(imports, len(imports), budget // 5, "imports", "; ")
    # Later variables are likelier to matter than earlier ones.
    names = [name for name in reversed(variables) if not _import_of(name, variables[name])]
    names = named_first(names, goal)
    named = {name for name in names if mentions(goal.casefold(), name.casefold())}
    tables = {name for name in names if _has_columns(variables[name])}
    names.sort(key=lambda name: (name not in named, name not in tables))

    lines: list[str] = []
    room = budget - size(footer) - 1
    for position, name in enumerate(names):
        later = names[position + 1 :]
        # Leave something for the others, but most for what the goal names.
        wanted = sum(_SHORTEST_LINE if other in tables else 40 for other in later[:50])
        share = 2 * room // 3 if name in named else room // 3
        allowance = max(room - wanted, share, _SHORTEST_LINE)
        reserve = min(100, budget // 4) if later else 0
        line = _line(name, variables[name], goal, privacy, min(allowance, room - reserve) - 1)
        if size(line) + 1 > room - reserve:
            left = names[position:]
            lines.append("Not shown: " + fit(left, len(left), room - 12, "variables"))
            break
        lines.append(line)
        room -= size(line) + 1
    return clip("\n".join(filter(None, [*lines, footer])), budget)


def inspect_variable(
    namespace: Mapping[str, Any],
    name: str,
    columns: Sequence[str],
    privacy: Privacy,
    budget: int = WHOLE,
) -> str:
    """One variable in depth, or some of its columns. For a database, `columns` names tables."""
    variables, name = visible_variables(namespace), name.strip()
    if name not in variables:
        hint = "" if name.isidentifier() else " Give a plain name, not an expression."
        raise PlannerError(unknown("variable", name, list(variables)) + hint)
    value = variables[name]
    head = f"{name}: {type_name(value)}"
    try:
        return clip(head + _in_depth(name, value, columns, privacy, budget - size(head)), budget)
    except PlannerError:
        raise
    except Exception:  # The message may quote data, and the type is still worth knowing.
        return clip(f"{head}. Its contents could not be read.", budget)


def visible_variables(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The user's variables, without IPython's, ours, or those that start with an underscore."""
    return {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str)
        and name.isidentifier()
        and not name.startswith("_")
        and name not in _IPYTHON_NAMES
        and _home(value).partition(".")[0] != "jupyter_planner"
        and not (name == "open" and type(value) is FunctionType)  # IPython wraps the built-in.
    }


def _is_definition(value: object) -> bool:
    return type(value) is FunctionType or issubclass(type(value), type)


def _home(value: Any) -> str:
    if issubclass(type(value), ModuleType):
        # A lazy module would load on plain attribute access.
        return str(object.__getattribute__(value, "__dict__").get("__name__"))
    return str((value if _is_definition(value) else type(value)).__module__)


def _import_of(name: str, value: Any) -> str:
    """The statement that would bind this name, if it is a module or comes from one."""
    home = _home(value)
    if issubclass(type(value), ModuleType):
        return f"import {name}" if home == name else f"import {home} as {name}"
    if _is_definition(value) and home not in ("__main__", "None") and value.__qualname__ == name:
        return f"from {home.partition('._')[0]} import {name}"
    return ""


def _has_columns(value: object) -> bool:
    return is_table(value) or is_lazy(value) or is_connection(value)


def _line(name: str, value: Any, goal: str, privacy: Privacy, budget: int) -> str:
    head = f"{name}: {'class' if issubclass(type(value), type) else type_name(value)}"
    try:
        if is_table(value):
            frame = TableView(value)
            head += shape(frame, privacy)
            counts = frame if privacy.allows(Privacy.STATS) else None
            return head + _columns(frame.schema, goal, budget - size(head), counts)
        if is_lazy(value):
            head += _lazy(value, privacy)
            schema = engines.lazy_schema(value)
            return (head[:-1] if schema else head) + _columns(schema, goal, budget - size(head))
        if is_connection(value):
            return head + database_line(value, goal, budget - size(head))
        if is_series(value):
            return head + _series(value, privacy)
        room = max(budget - size(head), 20)
        return head + shorten(describe_object(value, name, privacy, room, deep=False), room)
    except Exception:  # One odd object must not hide the others.
        return head


def _in_depth(name: str, value: Any, columns: Sequence[str], privacy: Privacy, budget: int) -> str:
    if is_table(value):
        frame = TableView(value)
        head = shape(frame, privacy) + "\n"
        positions = chosen("column", columns, _labels(frame.schema))
        return head + details(frame, positions, privacy, budget - size(head))
    if is_lazy(value):
        head, schema = _lazy(value, privacy), engines.lazy_schema(value)
        if not schema:
            return head
        head += "\nColumns: "
        positions = chosen("column", columns, _labels(schema))
        return head + schema_list(schema, positions, budget - size(head))
    if is_connection(value):
        return database_details(value, columns, privacy, budget)
    if is_series(value) or is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return _one_column(name, value, privacy, budget)
    return describe_object(value, name, privacy, budget, deep=True)


def _one_column(name: str, value: Any, privacy: Privacy, budget: int) -> str:
    # A series's own name stays out: a row taken from a table is named by a label, which is data.
    if is_series(value):
        head, table = _series(value, privacy), value.to_frame(name)
    else:
        head = describe_object(value, name, privacy, budget, deep=False)
        table = sys.modules["pyarrow"].table({name: value})
    if not privacy.allows(Privacy.STATS):
        return head
    return f"{head}\n" + details(TableView(table), [0], privacy, budget - size(head) - 1)


def _labels(schema: Schema) -> list[object]:
    return [name for name, _ in schema]


def _columns(schema: Schema, goal: str, budget: int, counts: TableView | None = None) -> str:
    """All the columns in their order, or else those that the goal names first."""
    if not schema:
        return ""
    budget -= len(". Columns: ")
    listed = schema_list(schema, range(len(schema)), budget, counts) if len(schema) < 200 else None
    if listed is None or listed.endswith(" more columns"):
        order = positions_named_first(list(map(str, _labels(schema))), goal)
        listed = schema_list(schema, order, budget, counts)
    return f". Columns: {listed}"


def _series(series: Any, privacy: Privacy) -> str:
    length = f", length {len(series)}" if privacy.allows(Privacy.STATS) else ""
    return f" ({plain_type(series.dtype)}){length}"


def _lazy(value: Any, privacy: Privacy) -> str:
    facts = ""
    if is_dask(value) and is_a(value, "dask", "Array"):
        extent = f", shape {value.shape}" if privacy.allows(Privacy.STATS) else ""
        facts = f" ({plain_type(value.dtype)}){extent}"
    return f"{facts}. {engines.advice(value)}"
