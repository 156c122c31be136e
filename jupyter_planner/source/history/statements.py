"""Split what the kernel ran into statements, and judge which of them took effect."""

from __future__ import annotations

import ast
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ..names import Uses, is_provided, modules_of, names_in, uses
from ..syntax import CACHED_CELLS, Magic, last_name, lines_of, magic_of, parse, to_python, words

_ASKS = words("input getpass read_clipboard paste clipboard_get")
_REPEATABLE = words(
    "dropna drop_duplicates fillna astype sort_values sort_index rename copy to_datetime "
    "to_numeric strip lower upper drop_nulls fill_null"
)


@dataclass(frozen=True)
class Ran:
    """A cell that the kernel ran, or an earlier plan's kept code."""

    code: str
    ok: bool | None = True
    """None if it ran before we were loaded, and so may have failed."""


@dataclass(frozen=True)
class Statement:
    """One top-level statement, or several that share a line."""

    nodes: tuple[ast.stmt, ...]
    text: str
    """As the user wrote it, with its comments and the blank line above."""
    tree: str
    """What it has in common with the same statement in another cell, however that is laid out."""
    magic: Magic | None = None
    modules: tuple[str, ...] = ()
    """The top-level packages that it imports."""
    cell: int = 0
    doubt: str = ""
    """Why running it again may not give what it gave."""

    @property
    def uses(self) -> Uses:
        return uses(*self.nodes)


def statements(
    history: Sequence[Ran], exists: Callable[[str], bool], deleted_later: set[str]
) -> tuple[Statement, ...]:
    """The statements that took effect, or may have, oldest first."""
    cells = [_split(ran.code) for ran in history]
    deleted = deleted_later | {name for c in cells for s in c for name in s.uses.deletes}
    was_reset = any(
        s.magic and s.magic.name.startswith(("reset", "xdel")) for c in cells for s in c
    )
    last_success = {
        statement.tree: number
        for number, cell in enumerate(cells)
        if history[number].ok
        for statement in cell
    }
    bound: set[str] = set()
    found: list[Statement] = []
    for number, (ran, cell) in enumerate(zip(history, cells, strict=True)):
        kept: Sequence[Statement] = cell
        if ran.ok is False:
            again = {s.tree for s in cell if last_success.get(s.tree, -1) > number}
            kept = list(_of_failed(cell, again, exists))
        elif ran.ok is None and not was_reset:
            following = cells[number + 1] if number + 1 < len(cells) else ()
            kept = list(_of_unknown(cell, following, bound, lambda n: n in deleted or exists(n)))
        for statement in kept:
            bound |= statement.uses.may_bind
            found.append(_in_cell(statement, number))
    return tuple(found)


def _in_cell(old: Statement, number: int) -> Statement:
    """Copy a statement into another cell: `dataclasses.replace` takes five times as long."""
    return Statement(old.nodes, old.text, old.tree, old.magic, old.modules, number, old.doubt)


def _of_failed(
    cell: Sequence[Statement], again: set[str], exists: Callable[[str], bool]
) -> Iterator[Statement]:
    """The statements of a failed cell that took effect.

    `again` has the trees of the statements that a later cell ran with success.
    """
    for statement in cell:
        match statement.nodes:
            case [ast.Import() | ast.ImportFrom()]:
                loaded = sys.modules.keys() >= set(statement.modules)
                if not (loaded and all(map(exists, statement.uses.may_bind))):
                    return  # The cell failed here, or before.
                yield statement
                continue
            case [ast.FunctionDef() | ast.ClassDef()]:
                if not all(map(exists, statement.uses.may_bind)):
                    return
                if statement is cell[0]:
                    yield statement
                    continue
            case [ast.Assign() | ast.AugAssign() | ast.Expr()] if statement is cell[-1]:
                return  # It failed, or was not reached.
        if not (statement.tree in again and all(map(_is_repeatable, statement.nodes))):
            yield replace(statement, doubt="it comes from a cell that failed part-way")


def _of_unknown(
    cell: Sequence[Statement],
    following: Sequence[Statement],
    bound: set[str],
    exists: Callable[[str], bool],
) -> Iterator[Statement]:
    """The statements of a cell whose outcome is unknown. Adds their names to `bound`."""
    for statement in cell:
        node = statement.nodes[0]
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Import | ast.ImportFrom):
            needed = (statement.uses.reads.keys() | uses(node).binds) - bound
            if not all(is_provided(name) or exists(name) for name in needed):
                return
        if statement is cell[-1] and following:
            is_retry = len(following) == 1 or following[0].tree == cell[0].tree
            if is_retry and _corrects(following[-1].nodes[0], node):
                return
        bound |= statement.uses.may_bind
        yield statement


def _corrects(new: ast.stmt, old: ast.stmt) -> bool:
    """Whether one assignment to a column or item makes the one before it pointless."""
    match old, new:
        case ast.Assign([ast.Subscript(ast.Name(), ast.Constant(key)) as one]), ast.Assign(
            [other], value
        ):
            return ast.dump(one) == ast.dump(other) and str(key) not in ast.unparse(value)
    return False


def _is_repeatable(node: ast.stmt) -> bool:
    """Whether running it twice is the same as running it once."""
    if not isinstance(node, ast.Assign | ast.Expr):
        return isinstance(node, ast.FunctionDef | ast.ClassDef)
    inside = list(ast.walk(node.value))
    calls = {last_name(n.func) for n in inside if isinstance(n, ast.Call)}
    tidies = calls <= _REPEATABLE and not any(isinstance(n, ast.BinOp | ast.Slice) for n in inside)
    if isinstance(node, ast.Expr):
        return tidies
    for target in node.targets:
        key = getattr(getattr(target, "slice", None), "value", None)
        if isinstance(key, str):
            if any(key in (getattr(n, "value", None), last_name(n)) for n in inside):
                return tidies
        elif names_in(target) & names_in(node.value):
            return tidies
    return True


@lru_cache(CACHED_CELLS)
def _split(code: str) -> tuple[Statement, ...]:
    groups: list[tuple[int, int, list[ast.stmt]]] = []
    for node in parse(code).body:
        first = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        last, nodes = node.end_lineno or first, [node]
        while groups and groups[-1][1] >= first:
            start, end, earlier = groups.pop()
            first, last, nodes = min(first, start), max(last, end), earlier + nodes
        groups.append((first, last, nodes))
    lines, found, floor = _lines(code), [], 0
    for first, last, nodes in groups:
        start = first - 1
        while start > floor and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        while last < len(lines) and lines[last - 1].endswith("\\\n") and "#" not in lines[last - 1]:
            last += 1  # A magic that goes on over several lines.
        gap = "\n" if start and not lines[start - 1].strip() else ""
        text, floor = gap + "".join(lines[start:last]).rstrip(), last
        magic = magic_of(nodes[0].value) if isinstance(nodes[0], ast.Expr) else None
        if magic and magic.body is not None:
            text = "".join(lines).strip()
        elif magic and "get_ipython" not in text and not re.search(r"(?m)^\s*[%!]", text):
            text = "%" + text.strip()  # Without its %, a magic works only alone in a cell.
        if not (magic and _is_ours(magic)):
            tree = "".join(map(ast.dump, nodes))
            modules = tuple(module for node in nodes for module in modules_of(node))
            found.append(Statement(tuple(nodes), text, tree, magic, modules, doubt=_doubt(nodes)))
    return tuple(found)


def _lines(code: str) -> list[str]:
    """The lines without the indent or the prompts that IPython allows in pasted code."""
    code = code.replace("\r\n", "\n")
    if to_python(code) != code:
        if re.match(r"\s*(>>>|In \[\d+\]:)", code):
            code = re.sub(r"(?m)^[ \t]*(>>>|In \[\d+\]:|\.\.\.:?)( |$)", "", code)
        head = code[: code.find("\n") + 1] if code.startswith("%%") else ""
        code = head + textwrap.dedent(code[len(head) :])
    return lines_of(code)


def _is_ours(magic: Magic) -> bool:
    about_us = re.search(r"\bjupyter_planner\b|^Planner\b", magic.line)
    return magic.name == "plan" or (
        magic.name in ("config", "load_ext", "reload_ext") and bool(about_us)
    )


def _doubt(nodes: Sequence[ast.stmt]) -> str:
    if isinstance(nodes[0], ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return ""
    for call in (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Call)):
        if last_name(call.func) in _ASKS and "Image" not in ast.unparse(call.func):
            return "it was typed in or pasted"
        if (magic := magic_of(call)) and _is_ours(magic):
            return "it comes from a plan"
    return ""
