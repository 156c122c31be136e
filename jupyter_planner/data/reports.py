"""The prose of a report file, so that its numbers can be traced to outputs."""

from __future__ import annotations

import re
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path

from .budget import WHOLE
from .encoding import read_text

_MOST_READ = 20_000_000
"""Most of a large report is embedded images and scripts, and its prose may come after them."""
_EMBEDDED = re.compile(r"data:[\w/+.-]++;base64,[\w+/=]*+")


def report_text(path: Path) -> str | None:
    """The words and numbers that a reader of the report sees, up to `WHOLE` characters.

    None if the file is not Markdown, plain text, HTML, LaTeX or reST, or cannot be read.
    """
    prose_of = _READERS.get(path.suffix.lower())
    try:
        text = read_text(path, _MOST_READ) if prose_of and path.is_file() else None
    except OSError:
        return None
    if text is None or prose_of is None:
        return None
    prose = prose_of(_EMBEDDED.sub("", re.sub(r"\r\n?", "\n", text.content)))
    if len(prose) > WHOLE:  # Between words: half a number reads as another number.
        prose = prose[:WHOLE].rsplit(maxsplit=1)[0] if prose[:WHOLE].strip() else ""
    lines = (" ".join(filter(None, re.split(r"[ \t]", line))) for line in prose.split("\n"))
    return "\n".join(filter(None, lines))


class _VisibleText(HTMLParser):
    _HIDDEN = frozenset({"script", "style", "svg", "pre", "template", "noscript"})
    _INLINE = frozenset({"a", "b", "i", "u", "em", "strong", "span", "code", "small", "mark"})

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open_hidden: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self._HIDDEN:
            self._open_hidden.append(tag)
        elif tag == "sup":
            self.handle_data("^")
        elif tag in ("td", "th"):
            self.handle_data(" | ")
        elif tag not in self._INLINE:
            self.handle_data("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._open_hidden:
            self._open_hidden.remove(tag)
        elif tag not in {*self._INLINE, "sup", "td", "th"}:
            self.handle_data("\n")

    def handle_data(self, data: str) -> None:
        if not self._open_hidden:
            self.pieces.append(data)


def _of_html(markup: str) -> str:
    parser = _VisibleText()
    parser.feed(re.sub(r">\s*\n\s*<", "> <", markup))
    parser.close()
    return "".join(parser.pieces)


def _of_markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    without_front_matter = re.sub(r"(?s)\A---\n\w+:.*?\n---\n", "", text)
    return _of_html(MarkdownIt().enable("table").render(without_front_matter[: 2 * WHOLE]))


_LATEX = [
    (r"(?s)\A.*?\\begin\{document\}|\\end\{document\}.*", ""),
    (r"(?<!\\)%.*", ""),
    (r"(?s)\\begin\{(verbatim|lstlisting|minted|tikzpicture|comment)\}.*?(?:\\end\{\1\}|\Z)", ""),
    # What these take is a place, a size or a layout.
    (r"\\begin\{(?:tabular[x*]?|longtable|minipage|subfigure)\}(?:\[\w*\])?(?:GROUP)+", ""),
    (
        r"\\(?:multicolumn|multirow|setlength|setcounter|renewcommand|rule|resizebox)OPTION(?:GROUP){2}",
        "",
    ),
    (r"\\cmidrule(?:\(\w*\))?GROUP", ""),
    (
        r"\\(?:begin|end|includegraphics|input|label|\w*ref|cite\w*|url|[vh]space|cline|\w*color)"
        r"\*?OPTION(?:GROUP)OPTION",
        " ",
    ),
    (r"\\\\OPTION", "\n"),
    (r"(?<!\\)&", " | "),
    (r"\\times\b", "×"),
    (r"\\,|~", " "),
    (r"\\[A-Za-z]+\*?", " "),
    (r"(?<!\\)[${}]", ""),
    (r"\\([%&$#_{}])", r"\1"),
]
"""Patterns and their replacements, in order. GROUP stands for `{…}`, and OPTION for any `[…]`."""
_GROUP = r"\{(?:[^{}]|\{[^{}]*+\}){0,500}+\}"
_OPTION = r"(?:\[[^\[\]]*+\])?"


def _of_latex(text: str) -> str:
    for pattern, replacement in _LATEX:
        text = re.sub(
            pattern.replace("GROUP", _GROUP).replace("OPTION", _OPTION), replacement, text
        )
    return text


_INDENTED = r"(?:\n(?:\1[ \t]+.*|[ \t]*$))*"
"""The lines below one that are indented further than it, which is the first group."""
_REST = [
    (rf"^([ \t]*+)(?!\.\. )(.*:):${_INDENTED}", r"\1\2"),  # A literal block.
    (rf"^([ \t]*)\.\. (?:code|code-block|sourcecode|raw|image|highlight)::.*{_INDENTED}", ""),
    (rf"^([ \t]*)\.\.(?! [\w-]+::)(?: .*)?${_INDENTED}", ""),  # Comments and link targets.
    (r"^[ \t]*\.\. (?:figure|include)::.*|^[ \t]*\.\. [\w-]+::|^[ \t]+:[\w-]+:(?: .*)?$", ""),
    (r"^[ \t]*>>> .*(?:\n.+)*", ""),
    (r" <[^<>\n]*>`_+|:[\w-]+:(?=`)|`_*|\*+", ""),
    (r"""^[-=~^"'+#_ ]{3,}$""", ""),
]


def _of_rest(text: str) -> str:
    for pattern, replacement in _REST:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


_READERS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys((".md", ".markdown", ".qmd", ".rmd"), _of_markdown),
    **dict.fromkeys((".html", ".htm"), _of_html),
    ".txt": str,
    ".tex": _of_latex,
    ".rst": _of_rest,
}
