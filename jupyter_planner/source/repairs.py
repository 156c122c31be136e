"""Repairs that a small model needs and cannot make. Each is proposed as an attempt of its own."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from pathlib import PurePath

from .imports import usual_import
from .names import bound_names, free_names
from .syntax import last_name, parse, plain_tree, replaced, span, text_of

_SHOWING = {"print", "display", "show", "plot", "hist", "boxplot", "info"}


def imitates_a_table(code: str, tables: Mapping[str, Collection[str]]) -> bool:
    """Whether the code reads no data, and makes a table with the name or columns of a live one."""
    called = _called(code)
    if any(name.startswith("read_") for name in called) or tables.keys() & free_names([code]):
        return False
    if not called & {"DataFrame", "load_dataset"}:
        return False
    dicts = [node for node in ast.walk(parse(code)) if isinstance(node, ast.Dict)]
    keys = {text_of(key) for node in dicts for key in node.keys if key}
    same_columns = keys and any(keys <= set(columns) for columns in tables.values())
    return bool(same_columns or tables.keys() & bound_names(code))


def with_real_table(code: str, source: str, asked_for: str) -> str:
    """The code with `source` in place of a table that it invents or loads from an invented file.

    A file that the user's words, `asked_for`, name is not invented, even if it is missing.
    """
    edits = []
    for statement in getattr(plain_tree(code), "body", ()):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call) if _invents(call, asked_for):
                node, text = (statement, "") if name == source else (call, source)
                edits.append((*span(code, node), text))
    return replaced(code, edits[:1])


def with_names_bound(code: str, defined: Collection[str], source: str) -> str:
    """Put first the usual imports that the code lacks, and `source` for a table it never made."""
    unbound = [name for name in free_names([code]) if name not in defined]
    indexed = {
        node.value.id
        for node in ast.walk(parse(code))
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        if text_of(node.slice) and node.value.id in unbound
    }
    lines = [usual_import(name) for name in unbound if name not in indexed]
    if source and len(indexed) == 1:
        lines.append(f"{indexed.pop()} = {source}")
    return "\n".join([*filter(None, lines), code])


def with_real_columns(code: str, columns: Collection[str], error: str) -> str:
    """Respell each column that the error names, if only its case or its spacing is wrong.

    Nothing less alike will do: `sales_2023` is no misspelling of `sales_2024`.
    """
    edits = []
    for node in ast.walk(plain_tree(code) or ast.Module([], [])):
        name = text_of(node)
        if isinstance(node, ast.Constant) and name and name not in columns and repr(name) in error:
            meant = [column for column in columns if _bare(column) == _bare(name)]
            if len(meant) == 1:
                edits.append((*span(code, node), repr(meant[0])))
    return replaced(code, edits)


def code_to_show_results(code: str) -> str:
    """Code that prints what this code assigns last. Empty if it shows something itself."""
    tree = plain_tree(code)
    if not tree or not tree.body or isinstance(tree.body[-1], ast.Expr) or _called(code) & _SHOWING:
        return ""
    targets = [t for s in tree.body[-3:] if isinstance(s, ast.Assign) for t in s.targets]
    names = [n for t in targets for n in getattr(t, "elts", [t]) if isinstance(n, ast.Name)]
    shown = dict.fromkeys(name.id for name in names if name.id != "_")
    return "\n".join(f"print('{name}:', {name})" for name in shown)


def _invents(call: ast.Call, asked_for: str) -> bool:
    function = last_name(call.func)
    if function.startswith("read_"):
        path = text_of(call.args[0]) if call.args else ""
        return not path or PurePath(path).name not in asked_for
    return function in ("DataFrame", "load_dataset")


def _bare(column: str) -> str:
    return re.sub(r"[\s_]", "", column).casefold()


def _called(code: str) -> set[str]:
    return {last_name(node.func) for node in ast.walk(parse(code)) if isinstance(node, ast.Call)}
