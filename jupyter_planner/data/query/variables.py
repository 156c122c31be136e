"""Find the variable that a query names, or say what it could name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...errors import PlannerError
from ..describe import visible_variables
from ..kinds import is_connection, is_lazy, is_series, is_table
from ..objects import type_name
from ..outputs import shorten
from ..values import listed

_MOST_LISTED = 50


def variable_named(name: str, namespace: Mapping[str, Any]) -> str | None:
    """The variable that a SQL name means. An exact match wins; otherwise case is ignored."""
    variables = visible_variables(namespace)
    if name in variables:
        return name
    alike = [other for other in variables if other.lower() == name.lower()]
    tables = [other for other in alike if can_be_queried(variables[other])]
    return next(iter(tables or alike), None)


def can_be_queried(value: object) -> bool:
    return is_table(value) or is_series(value)


def out_of_reach(name: str, value: object) -> PlannerError:
    problem = f"{name} is a {type_name(value)}, which query does not reach"
    if is_lazy(value) or is_connection(value):
        return PlannerError(
            f"{problem}. Use inspect for its schema, and explore (Python) for more."
        )
    return PlannerError(f"{problem}: it is not a table. Use inspect, or explore (Python).")


def unknown_table(name: str, namespace: Mapping[str, Any]) -> PlannerError:
    return PlannerError(f"There is no table {shorten(name, 80)!r}. {what_there_is(namespace)}")


def what_there_is(namespace: Mapping[str, Any]) -> str:
    variables = visible_variables(namespace)
    tables = [name for name, value in variables.items() if can_be_queried(value)]
    lines = [f"Tables in memory: {listed(tables, _MOST_LISTED) or 'none'}."]
    lines.append("Name a table file by its path in quotes: FROM 'data/sales.csv'.")
    if databases := [name for name, value in variables.items() if is_connection(value)]:
        lines.append(
            f"query does not reach the tables of {listed(databases)}: use explore (Python)."
        )
    return " ".join(lines)
