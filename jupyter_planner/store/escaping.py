"""Put any text into Markdown so that it shows as text and reads back exactly.

Nothing here depends on knowing where a code span ends, because renderers disagree about that.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

NOTHING = "&#x200B;"
"""Shows as nothing and reads back as nothing."""

DOLLAR = "<span>&#36;</span>"
"""Jupyter takes two prices for a formula, even with backslashes, but not across elements."""

_ENTITY = r"&(?:#\d{1,7}|lt|gt|amp);"
_ACTIVE = (
    r"&(?=#?\w+;)"
    r"|<(?![\s=\d]|\Z)|<(?=[^\s<>@]*@)"  # HTML and autolinks, but not `a < b`.
    r"|(?<=!)\[|(?<=\])\("  # Images and links.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]"
    r"|\A\s|\s\Z"
)
_IN_LINE = re.compile(
    _ACTIVE + r"|[\n\t]|\A[-+>#]|#\Z"
    r"|(?P<mark>[\\`~]|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_]))"
)
_IN_BLOCK = re.compile(_ACTIVE + r"|\\(?=\$)")
_DEFINITION = re.compile(r"(?P<subscript>(?<=[\w\])])\[[^\[\]]*+)?\]:")
_DIAGRAM = re.compile(r"(?i)((?:```|~~~)[^\w\n`~]*+)(?=mermaid)")
_ESCAPED_IN_LINE = re.compile(rf"{DOLLAR}|{NOTHING}|{_ENTITY}|\\[!-%'-/:-@\[-`{{-~]")
_ESCAPED_IN_BLOCK = re.compile(rf"{DOLLAR}|{NOTHING}|{_ENTITY}|\\\$")
_NAMES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_CHARACTERS = {name: character for character, name in _NAMES.items()} | {NOTHING: "", DOLLAR: "$"}


def entity(character: str) -> str:
    return _NAMES.get(character) or f"&#{ord(character)};"


def write_line(text: str) -> str:
    """Escape text as one line of Markdown with no markup at all."""
    text = _IN_LINE.sub(lambda m: "\\" + m[0] if m["mark"] else entity(m[0]), text)
    return _without_formulas(_undefine(text))


def write_block(text: str) -> str:
    """Escape text, keeping lists, emphasis, code and tables, but no HTML, image or link.

    Diagrams are not allowed either.
    """
    text = _without_formulas(_undefine(_IN_BLOCK.sub(lambda m: entity(m[0]), text)))
    return _DIAGRAM.sub(rf"\1{NOTHING}", text)  # A Mermaid diagram can load a remote image.


def write_items(items: Iterable[str]) -> str:
    written = (re.sub(r",(?=\s)", entity(","), write_line(item)) or NOTHING for item in items)
    return _without_formulas(", ".join(written))


def join_lines(lines: Iterable[str]) -> str:
    """Escaped lines as one list or table, in which one line's dollar sign may meet another's."""
    return _without_formulas("\n".join(lines))


def read_line(text: str) -> str:
    return _ESCAPED_IN_LINE.sub(_restore, text.strip())


def read_block(text: str) -> str:
    return _ESCAPED_IN_BLOCK.sub(_restore, text.strip())


def read_items(text: str) -> list[str]:
    return [read_line(unwrap(item)) for item in re.split(r",\s", text) if item.strip()]


def unwrap(text: str) -> str:
    """Drop the bold or code marks that a person put around a whole value."""
    text = text.strip()
    for mark in ("**", "__", "`"):
        inner = text[len(mark) : -len(mark)]
        if inner and text == mark + inner + mark and mark not in inner:
            text = inner
    return text


def _without_formulas(text: str) -> str:
    return text.replace("$", DOLLAR) if text.count("$") > 1 else text


def _undefine(text: str) -> str:
    """Break link definitions, `[name]: address`, but leave code such as `for x in a[0]:`."""
    return _DEFINITION.sub(lambda m: m[0] if m["subscript"] else "]" + entity(":"), text)


def _restore(match: re.Match[str]) -> str:
    escaped = match[0]
    if escaped[0] == "\\":
        return escaped[1]
    if escaped in _CHARACTERS:
        return _CHARACTERS[escaped]
    point = int(escaped[2:-1])
    return chr(point) if point <= 0x10FFFF else escaped
