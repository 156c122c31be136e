"""Splitting DuckDB's SQL into statements and words.

DuckDB's own parser does not tell what a statement writes, and a syntax error in it would abort the
user's transaction.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<string> [eE]'(?:[^'\\]+|\\.|'')*+' | '(?:[^']+|'')*+'
                | \$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$ )
    | (?P<name> "(?:[^"]+|"")*+" )
    | [\w$]+
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)

Name = tuple[str, ...]
"""The parts of a name as it was written, such as a schema and a table."""


@dataclass(frozen=True)
class Statement:
    text: str
    tokens: list[str]
    words: list[str]
    """The tokens in capitals. Strings and quoted names keep their quotes, so match no keyword."""

    def word(self, position: int) -> str:
        return self.words[position] if 0 <= position < len(self.words) else ""

    def find(self, word: str, start: int = 0) -> int:
        """The position of a word outside any brackets, or else the position of the end."""
        depth = 0
        for position in range(start, len(self.words)):
            if depth == 0 and self.words[position] == word:
                return position
            depth += {"(": 1, ")": -1}.get(self.words[position], 0)
        return len(self.words)

    def skip(self, position: int, *words: str) -> int:
        """The next position that holds none of these words."""
        while self.word(position) in words:
            position += 1
        return position

    def name_at(self, position: int) -> Name:
        """The name that starts there, with as many parts as are joined by dots."""
        if position >= len(self.tokens):
            return ()
        rest = self.name_at(position + 2) if self.word(position + 1) == "." else ()
        return (unquoted(self.tokens[position]), *rest)


def split_statements(sql: str) -> Iterator[Statement]:
    start = 0
    tokens: list[str] = []
    for match in _TOKEN.finditer(sql):
        if match[0] == ";":
            if tokens:
                yield _statement(sql[start : match.end()], tokens)
                start = match.end()
            tokens = []
        elif not match["comment"]:
            tokens.append(match[0])
    if tokens:
        yield _statement(sql[start:], tokens)


def parse_name(text: str) -> Name:
    """The parts of a name such as `sales."Q 1"`. Text that is no such name is one part."""
    statement = next(split_statements(text), None)
    name = statement.name_at(0) if statement else ()
    return name if statement and len(statement.tokens) == 2 * len(name) - 1 else (text,)


def unquoted(token: str) -> str:
    if len(token) > 1 and token[0] in "\"'":
        return token[1:-1].replace(token[0] * 2, token[0])
    return token


def quoted(*parts: str) -> str:
    """A name as SQL needs it."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: object) -> str:
    """Text as a SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def _statement(text: str, tokens: list[str]) -> Statement:
    return Statement(text, tokens, [token.upper() for token in tokens])
