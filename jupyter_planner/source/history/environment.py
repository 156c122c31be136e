"""Environment variables: those that code reads, and those that take the place of its secrets."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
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
        python = re.sub(r"(?m)^([ \t]*)(%%?time)\b", lambda m: m[1] + "_;".ljust(len(m[2])), code)
        python = re.sub(r"(?m)^([ \t]*)([%!].*)", lambda m: m[1] + "_" * len(m[2].encode()), python)
        tree = plain_tree(code) or plain_tree(python) or ast.Module([], [])
        edits = []
        for node in _strings(tree):
            start, end = span(code, node)
            edits.append((start, end, self._literal(code[start:end], node, values)))
        code = replaced(code, edits)
        for value in values:  # What is left is in comments and shell commands.
            code = code.replace(value, f"${self.names[value]}")
        return code

    def _literal(self, text: str, node: ast.expr, values: list[str]) -> str:
        """An expression for the same string, which is filled in from the environment."""
        is_bytes = isinstance(getattr(node, "value", None), bytes)
        prefix, encode = ("b", ".encode()") if is_bytes else ("", "")
        fills = ""
        for value in values:
            name = self.names[value]
            if text[1:-1] == value:
                return f'os.environ["{name}"]'
            if value in text:
                text = text.replace(value, f"<{name}>")
                fills += f'.replace({prefix}"<{name}>", os.environ["{name}"]{encode})'
        return text + fills

    def _new_name(self, before: str) -> str:
        if url := re.search(r"([A-Za-z]\w*)(\+\w+)?://[^\s'\"/]*:$", before):
            wanted = f"{url[1]}_PASSWORD"
        elif label := re.search(r"([A-Za-z]\w*)['\"\]]*\s*[=:]\s*\w?['\"]*(\w+ )?$", before):
            wanted = label[1]
        else:
            wanted = "SECRET"
        options = chain([wanted.upper()], (f"{wanted.upper()}_{n}" for n in count(2)))
        return next(name for name in options if name not in self.names.values())


def _strings(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.JoinedStr() | ast.Constant(str() | bytes()):
            yield node
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)
