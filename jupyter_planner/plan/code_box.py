"""Convert between a cell and its editable text: the code, then an `assert` for each check."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from .model import Cell


def box_text(cells: Sequence[Cell]) -> str:
    code = "\n\n".join(cell.code for cell in cells if cell.code)
    asserts = [f"assert {check}" for cell in cells for check in cell.checks]
    return "\n".join(filter(None, [code, *asserts]))


def take_text(cell: Cell, text: str) -> None:
    """Set a cell's code and checks from edited text. The asserts at the end become checks."""
    code, checks = "\n" + text.rstrip(), list[str]()
    while check := _last_check(code, cell.checks):
        code = code.removesuffix(f"\nassert {check}").rstrip()
        checks.insert(0, check)
    cell.code, cell.checks, cell.edited = code.removeprefix("\n"), checks, True


def is_expression(text: str) -> bool:
    try:
        tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError):
        return False
    return not isinstance(tree.body, ast.Tuple)  # `x > 0, "a message"` would always be true.


def _last_check(code: str, known: Sequence[str]) -> str:
    for check in known:
        if code.endswith(f"\nassert {check}"):
            return check
    # Under a cell magic such as %%writefile, another assert is a part of the cell's text.
    line = code.rpartition("\n")[2]
    if code.lstrip().startswith("%%") or not line.startswith("assert "):
        return ""
    check = line.removeprefix("assert ")
    return check if is_expression(check) else ""
