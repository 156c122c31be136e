"""Finding TeX in an answer, and typesetting it as MathML, which a browser draws with no script."""

from __future__ import annotations

import html
import re
from typing import TYPE_CHECKING
from xml.etree.ElementTree import tostring

if TYPE_CHECKING:
    from markdown_it.rules_inline import StateInline

_DISPLAYED = re.compile(r"\$\$([^$`]{1,2000})\$\$|\\\[([^`]{1,2000}?)\\\]")
_IN_PARENTHESES = re.compile(r"\\\(([^`]{1,500}?)\\\)")
# Pandoc's rule: no space just inside either dollar sign, and no digit after the second.
_IN_DOLLARS = re.compile(r"\$(?!\s)((?:\\.|[^$`\\\n]){1,500})(?<!\s)\$(?!\d)")
_SIGN_OF_TEX = re.compile(r"[\\^=<>]|_[{\d]")
_CUTS_A_PHRASE = re.compile(r"^[)/,;:*]|[(/]$")
_WORD = r"[^\W\d_]{2,}"
_SIGN_OF_PROSE = re.compile(rf"{_WORD}\s+\w|\w\s+{_WORD}|^\s+{_WORD}\s+$|[\[,*–-]$")
_DEFINES_A_MACRO = re.compile(r"\\(?:(?:re)?new[a-z]+|def|let|DeclareMathOperator)\b")


def read_formula(state: StateInline, silent: bool) -> bool:
    """A markdown-it inline rule. The HTML that it adds has yet to be sanitised."""
    found = _formula_at(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        tex = found[1] or found[2]
        mathml = _typeset(tex.strip(), is_displayed=found.re is _DISPLAYED)
        state.push("html_inline" if mathml else "text", "", 0).content = mathml or found[0]
    state.pos = found.end()
    return True


def _formula_at(source: str, start: int, end: int) -> re.Match[str] | None:
    if found := _DISPLAYED.match(source, start, end):
        is_escaped_brackets = found[2] and not _SIGN_OF_TEX.search(found[2])  # As in \[1\].
        is_prices = found[1] and _is_prose(found[1])  # As in "$$ or $$$".
        return None if is_escaped_brackets or is_prices else found
    if found := _IN_PARENTHESES.match(source, start, end):
        return None if _is_prose(found[1]) else found
    follows_a_word = re.match("[A-Za-z0-9$]", source[start - 1 : start])  # As in US$.
    found = None if follows_a_word else _IN_DOLLARS.match(source, start, end)
    return found if found and not _is_prose(found[1]) else None


def _is_prose(between: str) -> bool:
    """True of the text between the dollar signs in "Price ($) and cost ($)"."""
    if _CUTS_A_PHRASE.search(between):
        return True
    return bool(_SIGN_OF_PROSE.search(between)) and not _SIGN_OF_TEX.search(between)


def _typeset(tex: str, is_displayed: bool) -> str:
    """Convert TeX to MathML. Return "" if that fails."""
    if _DEFINES_A_MACRO.search(tex):  # A few lines of macros can expand to gigabytes.
        return ""
    try:
        from latex2mathml.converter import convert_to_element

        math = convert_to_element(tex, display="block" if is_displayed else "inline")
    except Exception:  # Its errors have no common base, and bad TeX also raises built-in ones.
        return ""
    for element in math.iter():
        element.text = html.unescape(element.text or "")  # It spells symbols as entities.
    math.set("alttext", tex)
    return tostring(math, encoding="unicode", short_empty_elements=False)
