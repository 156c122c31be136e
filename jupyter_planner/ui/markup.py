"""Text, code and Markdown, each made into HTML that is safe to put in a page."""

from __future__ import annotations

import html
import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..data.outputs import ANSI
from ..store.sanitising import clean_prose
from .wording import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_TOKEN_CLASSES = {
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Operator": "operator",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "numeral",
    "Token.Comment": "comment",
    "Token.Name.Builtin": "builtin",
    "Token.Name.Function": "def",
    "Token.Name.Class": "def",
}
_COLOURS = {1: "red", 2: "green", 3: "yellow", 4: "blue", 5: "magenta", 6: "cyan"}


def escape(text: str) -> str:
    return html.escape(printable(text))


def tag(name: str, style: str, inner: str, attributes: str = "") -> str:
    """An element around HTML, or nothing if that is empty. `style` lists our classes."""
    classes = " ".join(f"jpp-{word}" for word in style.split())
    opening = " ".join(filter(None, [name, classes and f'class="{classes}"', attributes]))
    return f"<{opening}>{inner}</{name}>" if inner else ""


def text(style: str, content: str, name: str = "div") -> str:
    """An element around plain text, in any script, or nothing if that is empty."""
    return tag(name, style, escape(content), 'dir="auto"')


def fold(summary: str, inner: str, *, unfolded: bool = False, style: str = "") -> str:
    body = inner and f"<summary>{summary}</summary>{inner}"
    return tag("details", f"fold {style}", body, "open" if unfolded else "")


def link(path: str, label: str = "") -> str:
    """A link to a file, by a path relative to the notebook."""
    href = quote(path, errors="replace")
    return tag("a", "link", escape(label or path), f'href="{href}" target="_blank"')


@cache
def asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


@lru_cache(maxsize=1024)
def highlight(code: str) -> str:
    from pygments.lexers.python import PythonLexer

    tokens = PythonLexer(stripnl=False, ensurenl=False).get_tokens(printable(code))
    runs = groupby(tokens, key=lambda token: _token_class(str(token[0])))
    return "".join(_span(style, "".join(value for _, value in run)) for style, run in runs)


@cache
def _token_class(kind: str) -> str:
    return next((name for start, name in _TOKEN_CLASSES.items() if kind.startswith(start)), "")


def _span(style: str, content: str) -> str:
    return tag("span", style, escape(content)) if style else escape(content)


def code(source: str) -> str:
    return tag("pre", "code", highlight(source))


def diff(unified: str) -> str:
    styles = {"+": "added", "-": "removed", "@": "comment"}
    lines = unified.removesuffix("\n").split("\n") if unified else []
    spans = (_span(styles.get(line[:1], ""), f"{line}\n") for line in lines)
    return tag("pre", "code diff", "".join(spans))


def coloured(console: str) -> str:
    """Console text, keeping its basic colours and dropping every other escape sequence."""
    pieces, colour, start = [], "", 0
    for found in ANSI.finditer(console):
        pieces.append(_span(colour, console[start : found.start()]))
        start = found.end()
        if found[0].endswith("m"):
            colour = _colour_after(found[0][2:-1].split(";"), colour)
    return "".join([*pieces, _span(colour, console[start:])])


def _colour_after(codes: list[str], colour: str) -> str:
    for number in codes:
        if number in ("38", "48"):  # A palette colour, whose arguments are not codes.
            return "" if number == "38" else colour
        if number in ("", "0", "00", "39"):
            colour = ""
        elif re.fullmatch(r"[39][0-7]", number):
            colour = _COLOURS.get(int(number[1]), "")
    return colour


@cache
def _markdown_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    from .formulas import read_formula

    # An image would be fetched with no click, and its address could carry data away.
    parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
    parser.inline.ruler.before("escape", "formula", read_formula)
    return parser


@lru_cache(maxsize=64)
def markdown(source: str) -> str:
    return clean_prose(_markdown_parser().render(printable(source)))


def with_tex_fallback(page: str) -> str:
    """Have each formula show as TeX wherever the styles are stripped.

    An untrusted notebook strips MathML too, which would turn one half into "12".
    """

    def both(found: re.Match[str]) -> str:
        tex = tag("span", "tex", escape(f"${html.unescape(found[1])}$"))
        return tag("span", "formula", found[0], 'hidden="hidden"') + tex

    return re.sub(r'(?s)<math display="\w+" alttext="([^"]*)">.*?</math>', both, page)
