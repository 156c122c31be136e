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
    encoding, *alternatives = _encodings(data, complete)
    content = codecs.getincrementaldecoder(encoding)("replace").decode(data, complete)
    start = content[:4096]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) // 50):
        return None
    if not complete and (end := max(content.rfind("\n"), content.rfind("\r"))) >= 0:
        content = content[: end + 1]
    return Text(content, encoding, complete, tuple(alternatives))


def _encodings(data: bytes, complete: bool) -> list[str]:
    # Unicode is settled first: charset-normalizer reads `12°` in valid UTF-8 as Big5.
    unicode = json.detect_encoding(data)
    if _decodes(data, unicode, complete):
        return [unicode]

    from charset_normalizer import from_bytes

    lines = [line for line in data.splitlines()[: None if complete else -1] if not line.isascii()]
    sample = b"\n".join(lines[:200])
    guesses = [match.encoding for match in from_bytes(sample, cp_isolation=_LEGACY)]
    # Detectors misjudge short Western text. It has lone accents, where other scripts have runs.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if sum(runs) < 1.5 * len(runs):
        western = sample.decode("cp1252", "replace")
        if not re.search(r"[a-z][³¹¿‚„†‡ˆ‰ŸŽŠ]|[³¹][a-z]|\ufffd", western):
            guesses.insert(0, "cp1252")
    readings: dict[str, str] = {}
    for encoding in [*guesses, "cp1252", "cp1250", "latin-1"]:
        if _decodes(data, encoding, complete):
            readings.setdefault(sample.decode(encoding, "replace"), encoding)
    return list(readings.values())[:3]


def _decodes(data: bytes, encoding: str, complete: bool) -> bool:
    try:
        codecs.getincrementaldecoder(encoding)().decode(data, complete)
    except UnicodeError:
        return False
    return True
