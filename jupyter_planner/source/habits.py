"""Two habits of small models: making up a table, and computing a result without showing it."""

from __future__ import annotations

import ast
from collections.abc import Collection

from .names import free_names
from .syntax import last_name, plain_tree

_SHOWING = ("print", "display", "show", "plot", "hist", "boxplot", "info")


def makes_up_a_table(code: str, tables: Collection[str]) -> bool:
    """Whether the code builds a table while it reads no file, and none of these tables."""
    called = _called(code)
    if any(name.startswith("read_") for name in called):
        return False
    if any(name in tables for name in free_names([code])):
        return False
    return "DataFrame" in called or "load_dataset" in called


def code_to_show_results(code: str) -> str:
    """Code that prints what this code assigns last. Empty if it shows something itself."""
    tree = plain_tree(code)
    if tree is None or not tree.body or isinstance(tree.body[-1], ast.Expr):
        return ""
    if _called(code).intersection(_SHOWING):
        return ""
    targets = [t for s in tree.body[-3:] if isinstance(s, ast.Assign) for t in s.targets]
    names = [n for t in targets for n in getattr(t, "elts", [t]) if isinstance(n, ast.Name)]
    shown = dict.fromkeys(name.id for name in names if name.id != "_")
    return "\n".join(f"print('{name}:', {name})" for name in shown)


def _called(code: str) -> set[str]:
    tree = plain_tree(code)
    nodes = ast.walk(tree) if tree else ()
    return {last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
