"""Hide the values in source code and keep its structure."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .credentials import redact

# A scanner of our own, because `tokenize` gives up on broken code and on IPython's syntax, and
# reads f-strings differently from one Python to the next.
_TOKEN = re.compile(
    r"""(?P<escape>^[ \t]*+(?:[\w, ]++=[ \t]*+)?(?:!(?!=)|%%?[A-Za-z_]\w*+))
    | (?P<comment>\#[^\n]*+)
    | (?P<prefix>(?i:[rbuft]{0,2}))(?P<quote>'''|\"\"\"|'|")
    | (?P<name>[^\W\d]\w*+)
    | (?P<number>\.?\d(?:[eE][-+]\d|[\w.])*+)""",
    re.VERBOSE | re.MULTILINE,
)
_REST_OF_LINE = re.compile(r"(?:\\\r?\n|[^\n])*+")
_PYTHON_CELLS = ("time", "timeit", "capture", "prun")


def mask_literals(code: str) -> str:
    """IPython source with `"..."` for each string, `...` for each number, and empty comments.

    The arguments of magics and shell commands go too, as does a cell in another language.
    """
    return redact("".join(shown for _, shown in masked_pieces(code)))


def masked_pieces(code: str) -> Iterator[tuple[str, str]]:
    """The whole code in pieces, each with what is shown in its place."""
    cell_magic = re.match(r"\s*%%(\w+)", code)
    if cell_magic and cell_magic[1] not in _PYTHON_CELLS:
        yield code, f"%%{cell_magic[1]}\n..."
        return
    position = 0
    while token := _TOKEN.search(code, position):
        yield code[position : token.start()], code[position : token.start()]
        position = token.end()
        if token["escape"]:
            rest = _REST_OF_LINE.match(code, position)
            arguments = rest[0] if rest else ""
            yield token[0], token[0]
            if arguments.count('"""') % 2 or arguments.count("'''") % 2:
                yield code[position:], " ..."  # What follows may be the inside of a string.
                return
            position += len(arguments)
            yield arguments, " ..." if arguments.strip() else ""
        elif token["quote"]:
            formatted = bool(set(token["prefix"].lower()) & {"f", "t"})
            position = _string_end(code, position, token["quote"], formatted)
            yield code[token.start() : position], '"..."'
        else:
            yield token[0], token["name"] or ("# ..." if token["comment"] else "...")
    yield code[position:], code[position:]


def _string_end(code: str, position: int, quote: str, formatted: bool) -> int:
    """Where the string ends. One that never does takes the rest of the code with it."""
    # Each entry is an open string's quote, or "{" for an open field of an f-string.
    stack = [(quote, formatted)]
    while stack and position < len(code):
        closer, formatted = stack[-1]
        char, step = code[position], 1
        if closer == "{":
            if char in "'\"":
                inner = char * 3 if code.startswith(char * 3, position) else char
                stack.append((inner, code[position - 1] in "fF"))
                step = len(inner)
            elif char == "{":
                stack.append(("{", False))
            elif char == "}":
                stack.pop()
        elif char == "\\":
            step = 1 if code.startswith("{", position + 1) else 2
        elif code.startswith(closer, position):
            stack.pop()
            step = len(closer)
        elif char == "\n" and len(closer) == 1:
            return len(code)
        elif formatted and code.startswith("{{", position):
            step = 2
        elif formatted and char == "{":
            stack.append(("{", False))
        position += step
    return position
