"""Mending the two habits of small models: loading data anew, and not showing their results."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath

from .names import free_names
from .syntax import last_name, plain_tree, replaced, span, text_of

_SHOWING = ("print", "display", "show", "plot", "hist", "boxplot", "info")


def with_real_data(code: str, tables: Sequence[str], loads: Mapping[str, str]) -> str:
    """Replace the loading or inventing of a table with the table that the user has.

    `tables` are the live ones, the likeliest first. `loads` says how to read each file that the
    user named.
    """
    edits = []
    for statement in getattr(plain_tree(code), "body", ()):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call):
                real = _real_source(code, name, call, tables, loads)
                if real == name:
                    edits.append((*span(code, statement), ""))
                elif real:
                    edits.append((*span(code, call), real))
    mended = replaced(code, edits)
    return mended if plain_tree(mended) else code


def with_tables_bound(
    code: str, defined: Collection[str], tables: Sequence[str], loads: Mapping[str, str]
) -> str:
    """Code that takes a column of a table that it never made is given the user's table."""
    tree, source = plain_tree(code), _likeliest(tables, loads)
    if tree is None or not source:
        return code
    indexed = {
        node.value.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        if text_of(node.slice)
    }
    unbound = [name for name in free_names([code]) if name in indexed and name not in defined]
    # With several tables to choose from, a guess could compute on the wrong one.
    is_clear = len(unbound) == len(tables or loads) == 1
    return f"{unbound[0]} = {source}\n{code}" if is_clear else code


def _likeliest(tables: Sequence[str], loads: Mapping[str, str]) -> str:
    return tables[0] if tables else next(iter(loads.values()), "")


def _real_source(
    code: str, name: str, call: ast.Call, tables: Sequence[str], loads: Mapping[str, str]
) -> str:
    function = last_name(call.func)
    if function.startswith("read_") or function == "load_dataset":
        asked = PurePath(text_of(call.args[0]) or "").name if call.args else ""
        if load := next((load for path, load in loads.items() if PurePath(path).name == asked), ""):
            return load
    elif function != "DataFrame" or _computed(code, call, tables):
        return ""
    if name in tables:
        return name
    return _likeliest(tables, loads)


def _computed(code: str, call: ast.Call, tables: Sequence[str]) -> bool:
    """Whether a new frame may come from real data: it, or the code before it, reads some."""
    so_far = code[: span(code, call)[1]]
    return "read_" in so_far or any(name in tables for name in free_names([so_far]))


def showing_results(code: str) -> str:
    """Code that only assigns is made to print what it assigned last."""
    tree = plain_tree(code)
    if tree is None or not tree.body or isinstance(tree.body[-1], ast.Expr):
        return code
    if any(isinstance(n, ast.Call) and last_name(n.func) in _SHOWING for n in ast.walk(tree)):
        return code
    targets = [t for s in tree.body[-3:] if isinstance(s, ast.Assign) for t in s.targets]
    names = [n for t in targets for n in getattr(t, "elts", [t]) if isinstance(n, ast.Name)]
    shown = dict.fromkeys(name.id for name in names if name.id != "_")
    return "\n".join([code.rstrip(), *(f"print('{name}:', {name})" for name in shown)])
