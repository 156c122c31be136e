"""Read from code which columns it leaves empty on purpose, as `df["note"] = None` does."""

from __future__ import annotations

import ast

_MISSING = frozenset({"nan", "NaN", "NA", "NaT"})


class Blanks:
    def __init__(self, code: ast.Module) -> None:
        self._labels: set[str] = set()
        self._computed = False
        """A label is not written out, as in a loop over names."""
        for node in ast.walk(code):
            self._read(node)

    def include(self, label: str, is_new: bool) -> bool:
        return label in self._labels or (self._computed and is_new)

    def _read(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets, value) if _is_missing(value):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        self._add(target.slice)
            case ast.Call(ast.Attribute(attr="insert"), [_, label, value]) if _is_missing(value):
                self._add(label)
            case ast.Call(ast.Attribute(value, "alias"), [label]) if _is_missing(value):
                self._add(label)
            case ast.Call(ast.Attribute(attr="assign" | "with_columns" | "select"), _, keywords):
                self._labels.update(k.arg for k in keywords if k.arg and _is_missing(k.value))

    def _add(self, label: ast.expr) -> None:
        match label:
            case ast.Constant(value):
                self._labels.add(str(value))
            case ast.List(labels) | ast.Tuple([ast.Slice(None, None, None), *labels]):
                for one in labels:
                    self._add(one)
            case ast.Name() | ast.JoinedStr():
                self._computed = True


def _is_missing(node: ast.expr) -> bool:
    match node:
        case ast.Constant(None) | ast.Call(ast.Name("float"), [ast.Constant("nan")]):
            return True
        case ast.Attribute(attr=name) | ast.Name(name):
            return name in _MISSING
        case ast.Call(ast.Attribute(attr="lit"), [value, *_]):
            return _is_missing(value)
        case ast.Call(ast.Attribute(value, "cast")):
            return _is_missing(value)
    return False
