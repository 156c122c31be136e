"""Read and decode the start and the end of a table file that is text."""

from __future__ import annotations

import re
from pathlib import Path

from ...errors import PlannerError
from ...plan.model import Option
from ..encoding import Text, read_text
from .table_file import TableFile

HEAD_BYTES = 512_000
_TAIL_BYTES = 32_000
MOST_READ = 32_000_000
"""A file of up to this many bytes is read to its end, to count its rows."""
_MOST_COUNTED = 500_000_000


def read_head(path: Path, table: TableFile) -> Text:
    """The first lines. The table is told their encoding, and whether that is a guess."""
    # The first accent, which gives the encoding away, may come long after the rows that we parse.
    text = read_text(path, 16 * HEAD_BYTES)
    if text is None:
        raise PlannerError("it is not text in a known encoding, so its extension may be wrong")
    if not text.content.strip():
        raise PlannerError("it is empty")
    if text.encoding != "utf-8":
        table.arguments["encoding"] = text.encoding
    if text.alternatives and text.encoding != "cp1252":
        table.ask(
            "The file is not UTF-8. Which encoding is it in?",
            Option(text.encoding, recommended=True),
            *(Option(other, f"Use encoding={other!r}.") for other in text.alternatives),
        )
    elif not text.encoding.startswith("utf"):
        others = " or ".join(text.alternatives) or "another"
        table.notes.append(f"The encoding is a guess. If accents look wrong, try {others}.")
    end = re.compile(r"[\r\n]+(?=[^\r\n])").search(text.content, HEAD_BYTES)
    return Text(text.content[: end.end()], text.encoding, False) if end else text


def read_tail(path: Path, encoding: str) -> str:
    """The last lines, or nothing for an encoding that cannot be read from the middle."""
    if encoding.startswith(("utf-16", "utf-32")):
        return ""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return file.read(_TAIL_BYTES).decode(encoding, "replace").partition("\n")[2]


def estimate_rows(path: Path, rows_per_line: float) -> int | None:
    """Estimate the rows from the file's line breaks, which are much faster to count."""
    breaks = 0
    with path.open("rb") as file:
        while file.tell() < _MOST_COUNTED and (block := file.read(1 << 20)):
            breaks += block.count(b"\n") or block.count(b"\r")
        lines = breaks * path.stat().st_size / file.tell()
    return int(float(f"{lines * rows_per_line:.3g}")) or None
