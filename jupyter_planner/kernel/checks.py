"""A step's checks: expressions that must be true once its code has run."""

from __future__ import annotations

import ast
from typing import Any

from ..data.outputs import clip


def failure(check: str, namespace: dict[str, Any]) -> str | None:
    """Test a check. Return None if it holds, else the values that it compared or its error."""
    seen: list[tuple[str, object]] = []

    def note(source: str, value: object) -> object:
        seen.append((source, value))
        return value

    try:
        tree = ast.parse(check.strip(), mode="eval")
        tree.body = _noting(tree.body)
        code = compile(ast.fix_missing_locations(tree), "<check>", "eval")
        if eval(code, {**namespace, "__note__": note}):
            return None
        return "; ".join(f"{source} is {clip(str(value), 300)}" for source, value in seen)
    except Exception as error:
        return f"{type(error).__name__}: {clip(str(error), 300)}"


def _noting(node: ast.expr) -> ast.expr:
    """The same expression, which also notes each value that it compares."""
    match node:
        case ast.Constant():
            return node
        case ast.BoolOp():
            return ast.BoolOp(node.op, [_noting(value) for value in node.values])
        case ast.UnaryOp(op=ast.Not()):
            return ast.UnaryOp(node.op, _noting(node.operand))
        case ast.Compare():
            return ast.Compare(_noting(node.left), node.ops, [*map(_noting, node.comparators)])
    return ast.Call(ast.Name("__note__", ast.Load()), [ast.Constant(ast.unparse(node)), node], [])
