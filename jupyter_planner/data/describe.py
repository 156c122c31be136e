"""Tell the model what the user's variables are, within a budget and a privacy level."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from types import FunctionType, ModuleType
from typing import Any

from ..errors import PlannerError
from . import engines
from .frames import column_list, details, label, shape
from .kinds import (
    engine_url,
    is_a,
    is_cluster,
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
from .relevance import mentions, named_first
from .table_view import TableView
from .values import fit, size

_IPYTHON_NAMES = {"In", "Out", "exit", "quit", "get_ipython"}
_SHORTEST_LINE = 240


def describe_variables(
    namespace: Mapping[str, Any], goal: str, privacy: Privacy, budget: int = 2000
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
    budget: int = 3500,
) -> str:
    """One variable in depth, or some of its columns. For a database, `columns` names tables."""
    variables, name = visible_variables(namespace), name.strip()
    if name not in variables:
        hint = "" if name.isidentifier() else " Give a plain name, not an expression."
        raise PlannerError(_unknown("variable", name, variables) + hint)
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
            return head + _columns(frame.types, goal, budget - size(head), counts)
        if is_lazy(value):
            head += _lazy(value, privacy)
            types = engines.lazy_columns(value)
            return (head[:-1] if types else head) + _columns(types, goal, budget - size(head))
        if is_connection(value):
            return head + _database(value, goal, (), False, budget - size(head))
        if is_series(value):
            return head + _series(value, privacy)
        rest = describe_object(value, name, privacy, deep=False)
        return head + shorten(rest, max(budget - size(head), 20))
    except Exception:  # One odd object must not hide the others.
        return head


def _in_depth(name: str, value: Any, columns: Sequence[str], privacy: Privacy, budget: int) -> str:
    if is_table(value):
        frame = TableView(value)
        head = shape(frame, privacy) + "\n"
        names = _chosen("column", columns, frame.types)
        return head + details(frame, names, privacy, budget - size(head))
    if is_lazy(value):
        head, types = _lazy(value, privacy), engines.lazy_columns(value)
        names = _chosen("column", columns, types) if types else []
        listed = column_list(types, names, budget - size(head) - 10)
        return f"{head}\nColumns: {listed}" if types else head
    if is_connection(value):
        return _database(value, "", columns, True, budget)
    if is_series(value):
        head = _series(value, privacy)
        if not privacy.allows(Privacy.STATS):
            return head
        # Its own name stays out: a row taken from a table is named by a label, which is data.
        return f"{head}\n" + details(
            TableView(value.to_frame(name)), [name], privacy, budget - size(head) - 1
        )
    return describe_object(value, name, privacy, deep=True)


def _columns(types: dict[str, str], goal: str, budget: int, counts: TableView | None = None) -> str:
    if not types:
        return ""
    budget -= len(". Columns: ")
    listed = column_list(types, list(types), budget, counts) if len(types) < 200 else None
    if listed is None or listed.endswith("... more columns"):
        listed = column_list(types, named_first(types, goal), budget, counts)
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


def _database(value: Any, goal: str, wanted: Sequence[str], deep: bool, budget: int) -> str:
    url = engine_url(value) if type_name(value).startswith("SQLAlchemy") else None
    head = f" ({url.get_backend_name()})" if url is not None else ""
    head += f". {engines.advice(value)}"
    tables = engines.tables(value, ask_server=deep)
    if tables is None:
        if deep and not is_cluster(value):
            return f"{head} Its tables could not be listed."
        return f"{head} Inspect it for its tables." if url is not None else head
    if not tables:
        return f"{head} No tables found."
    names = named_first(_chosen("table", wanted, tables), goal)
    room = budget - size(head) - len(" Tables: ")
    each = max(room // len(names) - 40, 120)
    entries = (
        f"{label(name)} [{column_list(tables[name], named_first(tables[name], goal), each)}]"
        for name in names
    )
    return f"{head} Tables: {fit(entries, len(names), room, 'tables', '; ')}"


def _chosen(kind: str, wanted: Sequence[str], known: Mapping[str, object]) -> list[str]:
    for name in wanted:
        if name not in known:
            raise PlannerError(_unknown(kind, name, known))
    return list(dict.fromkeys(wanted or known))


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    by_lower = {other.lower(): other for other in known}
    close = [by_lower[match] for match in get_close_matches(name.lower()[:100], by_lower, 3, 0.5)]
    problem = f"There is no {kind} {shorten(name, 80)!r}."
    if close:
        return f"{problem} Did you mean {' or '.join(map(label, close))}?"
    listed = fit(map(label, by_lower.values()), len(by_lower), 300, f"{kind}s")
    return f"{problem} There are: {listed}." if listed else f"{problem} There are none."
