"""Hide the values in source code and keep its structure."""

from __future__ import annotations

import re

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
    cell_magic = re.match(r"\s*%%(\w+)", code)
    if cell_magic and cell_magic[1] not in _PYTHON_CELLS:
        return f"%%{cell_magic[1]}\n..."
    pieces, position = [], 0
    while token := _TOKEN.search(code, position):
        pieces.append(code[position : token.start()])
        position = token.end()
        if token["escape"]:
            rest = _REST_OF_LINE.match(code, position)
            arguments = rest[0] if rest else ""
            position += len(arguments)
            pieces.append(token[0] + (" ..." if arguments.strip() else ""))
            if arguments.count('"""') % 2 or arguments.count("'''") % 2:
                return redact("".join(pieces))  # What follows may be the inside of a string.
        elif token["quote"]:
            formatted = bool(set(token["prefix"].lower()) & {"f", "t"})
            position = _string_end(code, position, token["quote"], formatted)
            pieces.append('"..."')
        else:
            pieces.append(token["name"] or ("# ..." if token["comment"] else "..."))
    return redact("".join([*pieces, code[position:]]))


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
