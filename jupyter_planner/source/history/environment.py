"""Environment variables: those that code reads, and those that take the place of its secrets."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from ..syntax import (
    CACHED_CELLS,
    dotted_name,
    last_name,
    parse,
    plain_tree,
    replaced,
    span,
    text_of,
)


@lru_cache(CACHED_CELLS)
def variables_read(code: str) -> tuple[str, ...]:
    names = []
    for node in ast.walk(parse(code)):
        match node:
            case ast.Subscript(owner, key, ast.Load()) if last_name(owner) == "environ":
                names.append(text_of(key))
            case ast.Call(function, [key, *_]) if dotted_name(function).endswith(
                ("getenv", "environ.get")
            ):
                names.append(text_of(key))
    return tuple(filter(None, names))


class Secrets:
    """Rewrites code so that each secret is read from a variable of its own."""

    def __init__(self, find: Callable[[str], Sequence[Any]]) -> None:
        self._find = find
        self.names: dict[str, str] = {}

    def removed_from(self, code: str) -> str:
        found = self._find(code)
        if not found:
            return code
        for secret in found:
            value = code[secret.start : secret.end]
            if value not in self.names:
                self.names[value] = secret.variable or self._new_name(code[: secret.start])
        values = sorted(
            {code[secret.start : secret.end] for secret in found}, key=len, reverse=True
        )
        code = re.sub(
            r"(?m)^([ \t]*)%(?:set_)?env +(\w+)[= ] *(.+)$",
            lambda m: f"{m[1]}os.environ[{m[2]!r}] = {m[3]!r}",
            code,
        )
        # Blanking the magics leaves every other character in its place.
        python = re.sub(
            r"(?m)^([ \t]*)%%?time\b",
            lambda m: m[1] + "_;" + " " * (len(m[0]) - len(m[1]) - 2),
            code,
        )
        python = re.sub(r"(?m)^([ \t]*)([%!].*)", lambda m: m[1] + "_" * len(m[2].encode()), python)
        tree = plain_tree(code) or plain_tree(python) or ast.Module([], [])
        edits = []
        for node, parent in _strings(tree):
            start, end = span(code, node)
            if any(value in code[start:end] for value in values):
                parts = list(self._parts(node, values))
                binds_tighter = isinstance(parent, ast.Attribute | ast.BinOp | ast.Subscript)
                text = " + ".join(parts)
                edits.append((start, end, f"({text})" if binds_tighter and parts[1:] else text))
        code = replaced(code, edits)
        for value in values:  # What is left is in comments and shell commands.
            code = code.replace(value, f"${self.names[value]}")
        return code

    def _parts(self, node: ast.Constant | ast.JoinedStr, values: list[str]) -> Iterator[str]:
        for piece in node.values if isinstance(node, ast.JoinedStr) else [node]:
            if not isinstance(piece, ast.Constant):
                yield ast.unparse(ast.JoinedStr([piece]))
                continue
            is_bytes = isinstance(piece.value, bytes)
            text = (
                piece.value.decode("latin-1")
                if isinstance(piece.value, bytes)
                else str(piece.value)
            )
            meant = {_unescaped(value): value for value in values} | {v: v for v in values}
            for part in filter(None, re.split(f"({'|'.join(map(re.escape, meant))})", text)):
                if part in meant:
                    yield f'os.environ["{self.names[meant[part]]}"]' + ".encode()" * is_bytes
                else:
                    yield _quoted(part.encode("latin-1") if is_bytes else part)

    def _new_name(self, before: str) -> str:
        if url := re.search(r"([A-Za-z]\w*)(\+\w+)?://[^\s'\"/]*:$", before):
            wanted = f"{url[1]}_PASSWORD"
        elif label := re.search(r"([A-Za-z]\w*)['\"\]]*\s*[=:]\s*\w?['\"]*(\w+ )?$", before):
            wanted = label[1]
        else:
            wanted = "SECRET"
        options = (
            wanted.upper() + (f"_{n}" if n > 1 else "") for n in range(1, len(self.names) + 2)
        )
        return next(name for name in options if name not in self.names.values())


def _strings(node: ast.AST) -> Iterator[tuple[ast.Constant | ast.JoinedStr, ast.AST]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.JoinedStr) or (
            isinstance(child, ast.Constant) and isinstance(child.value, str | bytes)
        ):
            yield child, node
        else:
            yield from _strings(child)


def _unescaped(source: str) -> str:
    match getattr(plain_tree(f'"""{source} """'), "body", None):
        case [ast.Expr(ast.Constant(str(text)))]:
            return text[:-1] or source
    return source


def _quoted(value: str | bytes) -> str:
    text = repr(value)
    return text.replace("'", '"') if '"' not in text else text
