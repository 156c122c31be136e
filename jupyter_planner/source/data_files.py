"""The files that code reads, as far as its source shows."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress

from .file_reads import path_read
from .risky.values import SCRATCH, Value
from .risky.walk import Walker
from .syntax import parse


def data_files(codes: Sequence[str], parameters: Iterable[str]) -> list[str]:
    """The paths that the code reads, as it spells them, as far as they are known.

    `parameters` are statements that come before it.
    """
    reads = _FileReads()
    with suppress(RecursionError):
        for code in (*parameters, *codes):
            reads.block(parse(code).body)
    paths = [path.text for path in reads.paths if path.known and path.origin != "None"]
    return list(dict.fromkeys(path for path in paths if path and SCRATCH not in path))


class _FileReads(Walker):
    """Follows code, and works out the path of each file that it reads."""

    def __init__(self) -> None:
        super().__init__()
        self.globals.update(Path=Value("pathlib.Path"), os=Value("os"))
        self.paths: list[Value] = []

    def value(self, node: ast.AST | None) -> Value:
        if isinstance(node, ast.Call) and (path := path_read(node)):
            self.paths.append(self.value(path))
        return super().value(node)
