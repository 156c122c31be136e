"""Credentials that are recognised by their shape or by their context.

Every pattern starts with a literal, which `re` finds fast. It repeats possessively or within
bounds, which keeps the search linear.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ..fragments import ELLIPSIS, LINE_BREAK, is_random, turns
from .assignments import assignments
from .mark import Secret
from .names import NAME_ENDINGS, is_placeholder, looks_random

KEY_SHAPES = {
    "sk-": r"[\w-]{20,}+",
    "sk_": r"(?:live|test)_\w{16,}+",
    "rk_": r"(?:live|test)_\w{16,}+",
    "gh": r"[pousr]_[A-Za-z0-9]{30,}+",
    "github_pat_": r"\w{30,}+",
    "glpat-": r"[\w-]{20,}+",
    "hf_": r"[A-Za-z0-9]{30,}+",
    "gsk_": r"[A-Za-z0-9]{30,}+",
    "npm_": r"[A-Za-z0-9]{30,}+",
    "xai-": r"[A-Za-z0-9]{30,}+",
    "xox": r"[abeprs]-[\w-]{10,}+",
    "pypi-": r"AgE[\w-]{30,}+",
    "dapi": r"[0-9a-f]{32}(?:-\d)?",
    "AKIA": r"[0-9A-Z]{16}\b",
    "ASIA": r"(?=[A-Z]{0,15}\d)[0-9A-Z]{16}\b",
    "AIza": r"[\w-]{35,}+",
    "ya29.": r"[\w-]{20,}+",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "eyJ": r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+",
    "hooks.slack.com/services/": r"[\w/]{20,}+",
}


# A key that a display has cut or wrapped is too short for its shape.
_CUT_KEY = (
    r"(?P<start>(?:[\w-]|\.(?=\w)){1,300}+)"
    rf"(?:{ELLIPSIS}(?P<end>[\w-]*+)|(?={LINE_BREAK}))"
)
_CUT_SHAPES = dict.fromkeys(KEY_SHAPES, _CUT_KEY) | {"gh": "[pousr]_" + _CUT_KEY}
_NEXT_LINE = re.compile(rf"{LINE_BREAK}([\w.-]++)", re.A)
# The body stops at the first thing that is no key material, so a key with no END line is caught.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
    r"|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr])*+(?:-----END|=))))++"
    r"(?:(?:\s|\\[nr])*+-----END [A-Z ]{0,30}-----)?"
)
# Greedy up to the last `@`, because people leave an `@` in a password unescaped.
_URL_PASSWORD = re.compile(r"://[^\s:/\"'<>]{0,128}+:(?!\d+[?#])([^\s/\"'<>]{1,256})@")
_CUT_URL_PASSWORD = re.compile(
    rf"://[^\s:/\"'<>]{{0,128}}+:(?!\d*+(?:[?#]|{ELLIPSIS}))([^\s/\"'<>@]{{2,256}}?){ELLIPSIS}"
)
_HEADER = re.compile(r"(?:bearer|basic|token) ([\w.~+/-]{8,}+=*+)", re.A)
_AUTHORIZATION = re.compile(r"authorization[\"'\\\]]*\s*[:=]\s*[\"'\\]*$")
_OPTION = re.compile(r"""password["'], ?["']([^"'\n]{1,256})["']\)""")
_SETTER = re.compile(r"""\.(?:option|config|set|setproperty)\(["'][\w.]*$""")
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}


@cache
def _key(prefix: str, rest: str) -> re.Pattern[str]:
    """The pattern for one kind of key. It is compiled on first use, to keep start-up fast."""
    return re.compile(rf"{re.escape(prefix)}(?<![A-Za-z0-9+-]{re.escape(prefix)}){rest}", re.A)


def recognised(text: str) -> Iterator[Secret]:
    for prefix, shape in KEY_SHAPES.items():
        if prefix in text:
            for match in _key(prefix, shape).finditer(text):
                # `sk-learn-pipeline-for-churn` is a name, not a key.
                if prefix != "sk-" or re.search(r"[A-Z0-9]|[a-z]{20}", match[0]):
                    yield Secret(*match.span())
    yield from _cut_keys(text)
    yield from (Secret(*match.span()) for match in _PRIVATE_KEY.finditer(text))
    for match in [*_URL_PASSWORD.finditer(text), *_CUT_URL_PASSWORD.finditer(text)]:
        if not is_placeholder(match[1]):
            yield Secret(*match.span(1))

    lower = text.lower()
    if len(lower) != len(text):  # A few letters, such as İ, grow when lowered.
        lower = text.translate(_ASCII_LOWER)
    if any(word in lower for word in ("bearer ", "basic ", "token ")):
        yield from (Secret(*m.span(1)) for m in _HEADER.finditer(lower) if _is_header(m))
    yield from (Secret(*m.span(1)) for m in _OPTION.finditer(lower) if _is_option(m))
    for ending in NAME_ENDINGS:
        yield from assignments(text, lower, ending)


def _cut_keys(text: str) -> Iterator[Secret]:
    """Keys with a maker's prefix that end in an ellipsis, or go on in the next line."""
    for prefix, shape in _CUT_SHAPES.items():
        for match in _key(prefix, shape).finditer(text) if prefix in text else ():
            if match["end"] is not None:
                shown = match["start"] + match["end"]
                if len(shown) >= 8 and turns(shown) >= 3:
                    yield Secret(*match.span())
            elif rest := list(_wrapped_lines(text, match.end())):
                joined = match[0] + "".join(text[line.start : line.end] for line in rest)
                if _key(prefix, KEY_SHAPES[prefix]).match(joined):
                    yield from (Secret(*match.span()), *rest)


def _wrapped_lines(text: str, end: int) -> Iterator[Secret]:
    """The lines that continue a key. After a whole line of it, any short rest does."""
    width = 0
    while line := _NEXT_LINE.match(text, end):
        part = line[1]
        is_material = is_random(part) and part not in (part.lower(), part.upper())
        is_rest = len(part) < width and (turns(part) > 0 or len(part) < 3)
        if not (is_material or is_rest):
            return
        yield Secret(*line.span(1))
        if len(part) < width:
            return
        end, width = line.end(), len(part)


def _is_header(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 30) : match.start()]
    is_bearer = match[0].startswith("bearer") and looks_random(match[1])
    return is_bearer or bool(_AUTHORIZATION.search(before) and not is_placeholder(match[1]))


def _is_option(match: re.Match[str]) -> bool:
    """Whether the match is an option call, as in Spark's `.option("password", "...")`."""
    before = match.string[max(0, match.start() - 80) : match.start()]
    return bool(_SETTER.search(before)) and not is_placeholder(match[1])
