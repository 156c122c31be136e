"""Reading the manual: its pages, fenced blocks, tables, links and headings."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
TESTED_APART = ("walkthrough.md", "benchmarks.md")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    heading: str
    """The nearest heading above the block."""
    line: int


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.name
        self.text = path.read_text("utf-8")

    @cached_property
    def _tokens(self):
        """Each token, with the nearest heading above it."""
        tokens = MarkdownIt().enable("table").parse(self.text)
        heading, found = "", []
        for number, token in enumerate(tokens):
            if token.type == "heading_open":
                heading = "".join(part.content for part in tokens[number + 1].children)
            found.append((token, heading))
        return found

    @property
    def blocks(self):
        return [
            Block(token.info, token.content, heading, token.map[0] + 1)
            for token, heading in self._tokens
            if token.type in ("fence", "code_block")
        ]

    @property
    def anchors(self):
        """The headings' anchors, made as GitHub makes them."""
        found = []
        for token, heading in self._tokens:
            if token.type == "heading_open":
                anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                numbered = (f"{anchor}-{number}" for number in range(1, 100))
                found.append(next(one for one in (anchor, *numbered) if one not in found))
        return found

    @property
    def links(self):
        """The targets of links and images, in Markdown or in HTML."""
        found = []
        for block, _ in self._tokens:
            for token in (block, *(block.children or ())):
                found += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
                if token.type in ("html_block", "html_inline"):
                    found += re.findall(r'(?:href|src)="([^"]+)"', token.content)
        return found

    def table(self, heading):
        """The rows of the tables under a heading, without header rows. A cell is Markdown."""
        rows, in_body = [], False
        for token, above in self._tokens:
            if token.type in ("tbody_open", "tbody_close"):
                in_body = token.type == "tbody_open" and above == heading
            elif in_body and token.type == "tr_open":
                rows.append([])
            elif in_body and token.type == "inline":
                rows[-1].append(token.content)
        assert rows, f"{self.name} has no table under {heading!r}."
        return rows


def page(name):
    return Page(ROOT / "docs" / name)


README = Page(ROOT / "README.md")
ALL_PAGES = [Page(path) for path in sorted((ROOT / "docs").glob("*.md"))]
PAGES = [one for one in ALL_PAGES if one.name not in TESTED_APART]


def in_code(markdown):
    return re.findall(r"(?<!`)`([^`\n]+)`(?!`)", markdown)


def in_bold(markdown):
    return re.findall(r"\*\*(.+?)\*\*", markdown, re.DOTALL)
