"""Move a plan's input paths, dates and thresholds into its `parameters` cell."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from ..plan.model import SetupCell
from .file_reads import path_read
from .names import bound_names, is_provided, names_in, uses, uses_of_cells
from .syntax import (
    dotted_name,
    last_name,
    lines_of,
    parse,
    plain_tree,
    replaced,
    span,
    text_of,
    words,
)
from .values import assignment, is_same, parameter_lines

_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([T ]\d\d:\d\d[\d:.+Z-]*)?")
_SQL = re.compile(r"(?is)\s*(select\b.*\bfrom|with\b.*\bselect)\b")
_DATE_MAKERS = words("Timestamp to_datetime datetime64 fromisoformat lit")


def lift(
    code: str, parameters: str, taken: Collection[str], *, setup: bool, free: Collection[str] = ()
) -> tuple[str, str]:
    """The code with its literals replaced by parameters, and the new `parameters` cell.

    No new parameter gets a name that is `taken`, but a constant keeps its own if that is `free`.
    """
    if plain_tree(parameters) is None:
        return code, parameters
    cell = _Parameters(parameters, {*taken, *re.findall(r"\w+", code)})
    code = _lift_constants(code, cell, set(taken) - set(free), setup)
    tree, edits = parse(code), []
    arguments = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    rebound = bound_names(code) | names_in(tree, ast.Store) | names_in(tree, ast.Del) | arguments
    found = [(node, _path_name(str(node.value))) for node in _input_literals(tree)]
    quoted = {n for f in ast.walk(tree) if isinstance(f, ast.JoinedStr) for n in ast.walk(f)}
    for node, name in sorted([*found, *_dates(tree)], key=lambda f: (f[0].lineno, f[0].col_offset)):
        start, end = span(code, node)
        # Inside a magic, the tree's columns are not those of the text.
        if node not in quoted and _value(f"({code[start:end]})") == node.value:
            name = cell.name_for(str(node.value), name, code[start:end], rebound)
            before = " " if re.match(r"\w", code[start - 1 : start]) else ""
            after = " " if re.match(r"\w", code[end : end + 1]) else ""
            edits.append((start, end, before + name + after))
    return replaced(code, edits), cell.source


class _Parameters:
    def __init__(self, source: str, taken: set[str]) -> None:
        self.source, self.taken = source, taken
        self.values = {name: _value(line) for name, line in parameter_lines(source).items()}

    def add(self, name: str, value: object, statement: str) -> None:
        self.values[name] = value
        self.source = "\n".join(filter(None, [self.source.rstrip("\n"), statement]))

    def name_for(self, value: str, wanted: str, literal: str, rebound: set[str]) -> str:
        # Only names of our own making are shared: the user's may mean something else.
        ours = re.compile(
            rf"{re.escape(wanted)}(_\d+)?" if "path" in wanted else r"\w+_date(_\d+)?"
        )
        for name, other in self.values.items():
            if other == value and ours.fullmatch(name) and name not in rebound:
                return name
        return self.add_as_new(wanted, value, literal)

    def add_as_new(self, wanted: str, value: object, literal: str) -> str:
        """Add a parameter under this name, with a number after it if the name is in use."""
        name, number = wanted, 1
        while name in self.taken or name in self.values:
            number += 1
            name = f"{wanted}_{number}"
        self.add(name, value, f"{name} = {repr(value) if len(lines_of(literal)) > 1 else literal}")
        return name


def lift_from_setup(
    setup: Sequence[SetupCell], steps: Sequence[str], parameters: str
) -> tuple[list[SetupCell], str]:
    """The set-up without its settings, and the steps' own `parameters` followed by those.

    If the set-up gives one of the steps' parameters another value, the steps get theirs back.
    """
    cells, parameters = _lifted_from_setup(tuple(setup), tuple(steps), parameters)
    return list(cells), parameters


@lru_cache(2)
def _lifted_from_setup(
    setup: Sequence[SetupCell], steps: Sequence[str], parameters: str
) -> tuple[Sequence[SetupCell], str]:
    own, cells = parameter_lines(parameters).keys(), []
    codes = [*(cell.code for cell in setup), *steps]
    binders = Counter(name for code in codes for name in bound_names(code))
    for cell in setup:
        code = cell.code
        if not cell.placeholder:
            taken = binders - Counter(bound_names(code))
            code, parameters = lift(code, parameters, taken, setup=True)
        if code.strip():
            cells.append(SetupCell(code.strip("\n"), cell.placeholder))
    if shared := sorted(own & {name for cell in cells for name in bound_names(cell.code)}):
        aside = "\n".join(f"_{name} = {name}" for name in shared)
        back = "\n".join(f"{name} = _{name}" for name in shared)
        cells.insert(0, SetupCell(f"# The set-up uses earlier values than the steps do.\n{aside}"))
        cells.append(SetupCell(f"# Back to the steps' values.\n{back}"))
    return cells, parameters


def _lift_constants(code: str, cell: _Parameters, taken: Collection[str], setup: bool) -> str:
    """A constant whose name is in use stays, and takes its value from a new parameter.

    In a set-up that is done only if the name is a parameter's.
    """
    body, lines = parse(code).body, lines_of(code)
    free = uses_of_cells([code])
    for statement in body:
        if not (assigned := assignment(statement)) or not _is_a_setting(assigned[1]):
            continue
        name, literal = assigned
        first, last = statement.lineno - 1, statement.end_lineno or 0
        text = "".join(lines[first:last]).strip()
        alone = plain_tree(text)
        if (
            not (setup or name.isupper())
            or is_provided(name)
            or name in free.deletes
            or sum(name in uses(other).may_bind for other in body) > 1
            or alone is None
            or len(alone.body) != 1
            or (isinstance(literal, ast.List) and _may_change(name, body))
        ):
            continue
        start, end = span(code, literal)
        value, left = ast.literal_eval(literal), ""
        has_another = name in cell.values and not is_same(cell.values[name], value)
        if name in taken or name in free.reads or has_another:
            if setup and name not in cell.values:
                continue
            earlier = f"EARLIER_{name}" if name.isupper() else f"earlier_{name}"
            wanted = earlier if setup else name
            left = f"{name} = {cell.add_as_new(wanted, value, code[start:end])}\n"
        elif name not in cell.values:
            if first + 1 < last or isinstance(statement, ast.AnnAssign):
                text = f"{name} = {code[start:end] if first + 1 == last else repr(value)}"
            cell.add(name, value, text)
        lines[first:last] = [left] + [""] * (last - first - 1)
    rest = "".join(lines)
    # A cell magic refuses an empty body.
    return rest + "pass\n" if rest != code and re.fullmatch(r"\s*%%.*\s*", rest) else rest


def _is_a_setting(node: ast.expr) -> bool:
    """Whether a value can be a parameter. Text of several lines, such as a query, cannot."""
    if (text := text_of(node)) is None:
        return _is_simple(node)
    return node.lineno == node.end_lineno and "\n" not in text.strip() and not _SQL.match(text)


def _may_change(name: str, body: list[ast.stmt]) -> bool:
    """Whether the code may change this value, as it does a list that it fills in."""
    return any(
        isinstance(node, ast.Attribute | ast.Subscript)
        and dotted_name(node.value) == name
        and (isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load))
        for statement in body
        for node in ast.walk(statement)
    )


def _is_simple(node: ast.expr, nested: bool = False) -> bool:
    match node:
        case ast.Constant(int() | float() | str()):
            return True
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
            return True
        case ast.List(items) if items and not nested:
            return all(_is_simple(item, nested=True) for item in items)
    return False


def _value(source: str) -> object:
    match getattr(plain_tree(source), "body", None):
        case [ast.Expr(value) | ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
            return ast.literal_eval(value) if _is_simple(value) else None
    return None


def _input_literals(tree: ast.Module) -> Iterator[ast.Constant]:
    """The literals that name input files. A file that the same code writes is not one."""
    literals = []
    for node in (path_read(call) for call in ast.walk(tree) if isinstance(call, ast.Call)):
        if isinstance(node, ast.Call) and last_name(node.func) == "Path" and len(node.args) == 1:
            node = node.args[0]
        if isinstance(node, ast.Constant) and re.fullmatch(r"[^\n<{\[][^\n]*", text_of(node) or ""):
            literals.append(node)
    others = {text_of(node) for node in ast.walk(tree) if node not in literals}
    return (node for node in literals if node.value not in others)


def _path_name(path: str) -> str:
    parts = re.split(r"[/\\]", path.partition("?")[0] if "://" in path else path)
    for part in reversed(parts):
        stem = unicodedata.normalize("NFKC", part.partition(".")[0].lower())
        if stem := re.sub(r"[\W_]+", "_", stem)[:40].strip("_"):
            options = (f"{stem}_path", f"data_{stem}_path", "data_path")
            return next(n for n in options if n.isidentifier())
    return "data_path"


def _dates(tree: ast.Module) -> Iterator[tuple[ast.Constant, str]]:
    for node in ast.walk(tree):
        sides: list[tuple[ast.expr, str]] = []
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
            for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
                if isinstance(operator, ast.Lt | ast.LtE):
                    sides += [(left, "start_date"), (right, "end_date")]
                elif isinstance(operator, ast.Gt | ast.GtE):
                    sides += [(left, "end_date"), (right, "start_date")]
                elif isinstance(operator, ast.Eq | ast.NotEq):
                    sides += [(left, "on_date"), (right, "on_date")]
        elif isinstance(node, ast.Call) and last_name(node.func) in ("between", "is_between"):
            sides += zip(node.args, ("start_date", "end_date"), strict=False)
        for side, name in dict(sides).items():
            if isinstance(side, ast.Call) and last_name(side.func) in _DATE_MAKERS and side.args:
                side = side.args[0]
            if isinstance(side, ast.Constant) and _ISO_DATE.fullmatch(text_of(side) or ""):
                yield side, name
