"""Read the start of a text file, in whatever encoding it was saved."""

from __future__ import annotations

import codecs
import json
import re
from dataclasses import dataclass
from pathlib import Path

_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"]
_LEGACY += ["cp932", "gb18030", "cp949", "big5", "koi8_r", "mac_roman", "cp850"]


@dataclass(frozen=True)
class Text:
    content: str
    encoding: str
    complete: bool
    """It is the whole file. Otherwise it ends with a whole line, if there is one."""
    alternatives: tuple[str, ...] = ()
    """Where the encoding is a guess, others that fit."""


def read_text(path: Path, limit: int) -> Text | None:
    """At most `limit` bytes of the file, decoded. None if it is not text."""
    with path.open("rb") as file:
        data = file.read(limit)
        complete = not file.read(1)
    alternatives: list[str] = []
    try:
        # Unicode is settled first: charset-normalizer reads `12°` in valid UTF-8 as Big5.
        encoding: str = json.detect_encoding(data)
        content = codecs.getincrementaldecoder(encoding)().decode(data, complete)
    except UnicodeError:
        if not (guesses := _code_pages(data if complete else data[: data.rfind(b"\n")])):
            return None
        encoding, *alternatives = guesses
        content = data.decode(encoding, "replace")
    start = content[:4096]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) // 50):
        return None
    if not complete and (end := max(content.rfind("\n"), content.rfind("\r"))) >= 0:
        content = content[: end + 1]
    return Text(content, encoding, complete, tuple(alternatives))


def _code_pages(data: bytes) -> list[str]:
    """The code pages that fit, the likeliest first. Of those that read alike, one is named."""
    from charset_normalizer import from_bytes

    # The library looks at a few places only, which would miss a rare accent.
    lines = [line for line in data.splitlines() if not line.isascii()]
    matches = from_bytes(b"\n".join(lines[:200]), threshold=1, cp_isolation=_LEGACY)
    chaos = {
        "cp1252" if "cp1252" in m.could_be_from_charset else m.encoding: m.chaos for m in matches
    }
    # A few names tell no language, so the commonest code page wins if it reads no worse.
    return sorted(chaos, key=lambda name: name != "cp1252" or chaos[name] > min(chaos.values()))
