"""Split Markdown into headings, lines and fenced code."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_FENCE = re.compile(r"(\s*+)(`{3,}+|~{3,}+)\s*+([^`]*)")
_UNDERLINE = re.compile(r"(={3,}+|-{3,}+)\s*")
ITEM = re.compile(
    r"(?P<indent>\s*+)(?:(?P<bullet>[-*+•◦▪‣·●–—]|\(?\d{1,4}[.)])(?:\s++|$)|(?=\[[\sxX]\]|[☐☑☒]))"
    r"(?:\[(?P<tick>[\sxX✓-]?)\](?:\s++|$)|(?P<box>[☐☑☒])\s*+)?(?P<text>.*)"
)


@dataclass(frozen=True)
class Fence:
    language: str
    code: str
    text: str
    """As it was written, with its marks."""

    @property
    def is_python(self) -> bool:
        return self.language in ("python", "python3", "py", "ipython", "ipython3")


@dataclass
class Section:
    level: int
    """0 for what comes before the first heading."""
    heading: str
    parts: list[str | Fence] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join(self.heading.strip("*_: ").lower().split())

    @property
    def body(self) -> str:
        return "\n".join(part.text if isinstance(part, Fence) else part for part in self.parts)

    @property
    def text(self) -> str:
        return f"{'#' * self.level} {self.heading}\n{self.body}" if self.level else self.body


def unix_lines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def outline(text: str, *, underlines: bool = False) -> list[Section]:
    """The sections in order, starting with one of level 0."""
    sections = [Section(0, "")]
    lines = iter(unix_lines(text).split("\n"))
    for line in lines:
        parts = sections[-1].parts
        if fence := _FENCE.fullmatch(line):
            indent, marks, info = fence.groups()
            written, code = [line], []
            for inner in lines:
                written.append(inner)
                if inner.strip().startswith(marks) and not inner.strip().strip(marks[0]):
                    break
                code.append(inner.removeprefix(indent))
            language = "".join(info.strip("{}. ").lower().split()[:1])
            parts.append(Fence(language, "\n".join(code), "\n".join(written)))
        elif heading := _HEADING.fullmatch(line):
            title = (heading[2] or "").strip()
            if title.rstrip("#").endswith(" "):
                title = title.rstrip("#").strip()
            sections.append(Section(len(heading[1]), title))
        elif underlines and _UNDERLINE.fullmatch(line) and _ends_with_lone_line(parts):
            sections.append(Section(1 if line[0] == "=" else 2, str(parts.pop()).strip()))
        else:
            parts.append(line)
    return sections


def _ends_with_lone_line(parts: list[str | Fence]) -> bool:
    last = parts[-1] if parts else ""
    if not isinstance(last, str) or last[:1] in ("", " ", "*") or ITEM.fullmatch(last):
        return False
    return len(parts) == 1 or parts[-2] == ""
