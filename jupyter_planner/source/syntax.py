"""Parse IPython source, looking inside the magics that only wrap Python."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

CACHED_CELLS = 8192
TIMED = ""
"""The name of the class that stands for a `%timeit` body: it runs at once, in its own scope."""

_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_WRAPPERS = frozenset({"time", "timeit", "prun", "capture", "debug", "memit", "snakeviz"})
_OPTIONS = re.compile(r"\s*(?:(?:-[nrpsl]\s*\w+|-[TDbv]\s*\S+|-[a-z]+|--[\w-]+)(?:\s+|$))*")
_AUTOMAGIC = re.compile(r"(?:pip|conda|mamba|uv|cd|run|rm|rmdir|mv|cp|mkdir|ls|cat|env) +[^\s=(,]")
_ALIAS_THAT_PARSES = re.compile(r"(?:rm|rmdir|mv|cp) +[-/]\w")
_CONTINUED_MAGIC = re.compile(r"^[ \t]*(?:[\w, ]+=\s*)?[%!](?:.*\\\n)+.*", re.MULTILINE)


@dataclass(frozen=True)
class Magic:
    """A magic or, under the name `!`, a shell command."""

    name: str
    line: str
    body: str | None = None


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def lines_of(code: str) -> list[str]:
    """Split where Python does: `str.splitlines` also splits at form feeds and the like."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", code)


def plain_tree(code: str) -> ast.Module | None:
    """A new tree, if this is Python with no IPython syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except _UNPARSABLE:
        return None


@lru_cache(CACHED_CELLS)
def to_python(code: str) -> str:
    """The Python that IPython would run, with every statement on its original line."""
    is_python = plain_tree(code) is not None
    bare = code.strip()
    if "\n" not in bare and (_ALIAS_THAT_PARSES if is_python else _AUTOMAGIC).match(bare):
        code = code.replace(bare, "%" + bare)  # IPython needs no % in a cell of one line.
    elif is_python:
        return code
    from IPython.core.inputtransformer2 import TransformerManager

    lines = lines_of(code.replace("\r\n", "\n"))
    blank = next((n for n, line in enumerate(lines) if line.strip()), 0)
    text = "".join(lines[blank:])
    if not bare.startswith("%%"):
        text = _CONTINUED_MAGIC.sub(
            lambda m: m[0].replace("\\\n", " ") + "\n" * m[0].count("\n"), text
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            return "\n" * blank + str(TransformerManager().transform_cell(text))
    except (*_UNPARSABLE, RuntimeError, IndexError):
        return code


@lru_cache(CACHED_CELLS)
def syntax_error(code: str) -> str:
    """Why the cell does not parse, or "" if it does."""
    try:
        with warnings.catch_warnings(action="ignore"):
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            compile(to_python(code), "<cell>", "exec", flags, dont_inherit=True)
            _expanded(code)
    except SyntaxError as error:
        return f"{type(error).__name__} on line {error.lineno or 1}: {error.msg}"
    except _UNPARSABLE:
        return "SyntaxError on line 1: the code is nested too deeply, or holds a null character"
    return ""


@lru_cache(CACHED_CELLS)
def parse(code: str) -> ast.Module:
    """The cell's tree, which is shared and must not be changed. Empty if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _expanded(code)
    except _UNPARSABLE:
        return ast.Module([], [])


def up_to_line(code: str, line: int) -> str:
    """The cell as far as the end of the statement that has this line, as IPython counts lines."""
    lines = lines_of(code)
    line += next((n for n, text in enumerate(lines) if text.strip()), 0) if line else len(lines)
    ends = (statement.end_lineno or 0 for statement in parse(code).body)
    end = next((end for end in ends if end >= line), len(lines))
    return code if code.lstrip().startswith("%%") else "".join(lines[:end])


def magic_of(node: ast.AST) -> Magic | None:
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            match method, [text_of(argument) for argument in arguments]:
                case "system" | "getoutput", [str(line)]:
                    return Magic("!", line)
                case "run_line_magic", [str(name), str(line)]:
                    return Magic(name, line)
                case "run_cell_magic", [str(name), str(line), str(body)]:
                    return Magic(name, line, body)
    return None


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def last_name(node: ast.AST) -> str:
    """`read_csv`, for both `pd.read_csv` and `read_csv`."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def dotted_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def imported(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    """The full name of what each bound name stands for."""
    if isinstance(node, ast.ImportFrom):
        return {a.asname or a.name: f"{node.module or ''}.{a.name}" for a in node.names}
    tops = [(alias, alias.name.partition(".")[0]) for alias in node.names]
    return {alias.asname or top: alias.name if alias.asname else top for alias, top in tops}


def span(code: str, node: ast.expr | ast.stmt) -> tuple[int, int]:
    """Where a node lies in the text, in characters. The tree counts UTF-8 bytes."""
    lines = [*lines_of(code), ""]

    def offset(line: int, column: int) -> int:
        before = lines[line - 1].encode()[:column].decode(errors="ignore")
        return sum(map(len, lines[: line - 1])) + len(before)

    return offset(node.lineno, node.col_offset), offset(
        node.end_lineno or 1, node.end_col_offset or 0
    )


def replaced(code: str, edits: Iterable[tuple[int, int, str]]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        code = code[:start] + text + code[end:]
    return code


def _expanded(code: str, above: int = 0) -> ast.Module:
    python = "\n" * above + to_python(code)
    tree = ast.parse(python)
    if "get_ipython" in python:
        _Unwrap().visit(tree)
    return tree


class _Unwrap(ast.NodeTransformer):
    """Put the Python inside `%time` and its like in the magic's place."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        magic = magic_of(node.value)
        if magic is None or magic.name not in _WRAPPERS:
            return self.generic_visit(node)
        line, above = _OPTIONS.sub("", magic.line, count=1), node.lineno - 1
        body = _expanded(magic.body or "", above + 1).body
        last = body[-1].end_lineno if body else node.lineno
        if magic.name == "capture":
            if line.strip().isidentifier():
                body += _expanded(f"{line.strip()} = None", above).body
                body[-1].end_lineno = last  # The whole cell makes this variable.
            return body
        body = _expanded(line, above).body + body
        if magic.name == "timeit":
            scope = _expanded("class timed: pass", above).body[0]
            assert isinstance(scope, ast.ClassDef)
            scope.name, scope.body, scope.end_lineno = TIMED, body, last
            return scope
        return body

    def visit_Call(self, node: ast.Call) -> ast.AST:
        magic = magic_of(node)
        if magic and magic.name in _WRAPPERS and magic.body is None:
            match _expanded(_OPTIONS.sub("", magic.line, count=1), node.lineno - 1).body:
                case [ast.Expr(value)]:
                    return value
        return self.generic_visit(node)
