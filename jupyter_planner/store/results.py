"""Whether two runs of the same code gave the same results."""

from __future__ import annotations

import base64
import json
import re
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ..data.outputs import ANSI, output_text
from ..plan.model import Output

_DURATION = r"\d[\d.,]*+ ?(?:[nµμum]s|s|secs?|seconds?)\b"
_PROGRESS = re.compile(r"\d%\|.*\||\[\d+:\d\d[^\]]*(?:/s|s/\w+)[^\]]*\]|\ds(?: -)? \d+[mu]?s/step")
_TIMING = re.compile(r"\s*(?:CPU times|Wall time):|.* per loop \(mean")
_NOISE = [
    (re.compile(r"(?<= at )0x[0-9a-fA-F]+"), "0x…"),
    (re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"), "…"),
    # Only after words that make it a timing: "mean lap 81.2 s" is a result.
    (
        re.compile(
            r"(?i)\b(took|elapsed(?: time)?|time taken|(?:fit|run|training|execution) ?time"
            rf"|(?:done|finished|completed|ran|fitted|trained|loaded) in)[:= ]++{_DURATION}"
        ),
        r"\1 …",
    ),
    (re.compile(r"(?m)^Overwriting(?= \S)"), "Writing"),  # What %%writefile says.
    # The time of fitting, in a statsmodels summary.
    (re.compile(r"(?<=Date:) +\w{3}, \d\d \w{3} \d{4}|(?<=Time:) +\d\d:\d\d:\d\d(?=   )"), " …"),
]
# What `kernel.outputs` puts in the place of output that is too long to keep.
_GAP = re.compile(r"\[… [\d,]+ characters left out …\]\n")
_OVERFLOW = "[… further output is left out"
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")


@dataclass(frozen=True)
class _Result:
    text: str
    content: str | bytes | None = None
    """What cannot be quoted, and `text` only names."""


def difference(old: Sequence[Output], new: Sequence[Output]) -> str:
    """The first difference, in a line, or nothing if the results are the same."""
    for before, after in zip_longest(*_comparable(old, new)):
        if before == after:
            continue
        if before is None or after is None:
            return f"new: {_quote(after)}" if before is None else f"missing: {_quote(before)}"
        if before.text == after.text:
            return f"{before.text} changed"
        pairs = enumerate(zip_longest(before.text, after.text))
        start = max(0, next(at for at, (a, b) in pairs if a != b) - 40)
        return f"was {_quote(before, start)}, now {_quote(after, start)}"
    return ""


def _quote(result: _Result, start: int = 0) -> str:
    if result.content is not None:
        return result.text
    more = "…" if len(result.text) > start + 70 else ""
    return f"“{'…' if start else ''}{result.text[start : start + 70]}{more}”"


def _comparable(old: Sequence[Output], new: Sequence[Output]) -> list[list[_Result]]:
    """The results of each, less whatever was cut from the other for its length."""
    # Printed text is kept apart: when a buffer was flushed decides where it falls among displays.
    texts = [_stream(outputs, "stdout") for outputs in (old, new)]
    printed = [_lines(text) for text in texts]
    shown = [[result for output in outputs for result in _shown(output)] for outputs in (old, new)]
    if cut := [parts for text in texts if len(parts := _GAP.split(text)) > 1]:
        # The gap falls between lines, unless a line is very long.
        head = min(len(_lines(parts[0].rpartition("\n")[0])) for parts in cut)
        tail = min(len(_lines(re.sub(r"\A.{5000,}", "", parts[-1]))) for parts in cut)
        printed = [lines[:head] + lines[len(lines) - tail :] for lines in printed]
    if any(_OVERFLOW in _stream(outputs, "stderr") for outputs in (old, new)):
        printed = [lines[: min(map(len, printed))] for lines in printed]
        shown = [results[: min(map(len, shown))] for results in shown]
    return [printed[0] + shown[0], printed[1] + shown[1]]


def _stream(outputs: Sequence[Output], name: str) -> str:
    return "".join(o["text"] for o in outputs if o["output_type"] == "stream" and o["name"] == name)


def _shown(output: Output) -> list[_Result]:
    data = output.get("data", {})
    is_widget = any(mime.startswith("application/vnd.jupyter.widget") for mime in data)
    if is_widget or output["output_type"] == "stream":
        return []
    for mime in _PICTURES:
        if mime in data:
            return [_Result("a figure", _picture(mime, data[mime]))]
    for mime in sorted(data):
        if mime.endswith("json") and (value := data[mime]):
            if "plotly" in mime and isinstance(value, dict):
                value = value.get("data"), value.get("layout")
            text = json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)
            return [_Result("JSON" if mime == "application/json" else "a figure", text)]
    return _lines(output_text([output], budget=sys.maxsize))


def _lines(text: str) -> list[_Result]:
    lines = []
    for written in ANSI.sub("", text).split("\n"):
        line = written.rstrip("\r").rpartition("\r")[2]
        if not line.strip() or _TIMING.match(line[:200]) or _PROGRESS.search(line[:500]):
            continue
        for pattern, replacement in _NOISE:
            line = pattern.sub(replacement, line)
        lines.append(_Result(" ".join(line.split())))
    return lines


def _picture(mime: str, value: str) -> str | bytes:
    """The picture without the date, software version and random ids that come with it."""
    if mime == "image/svg+xml":
        return re.sub(r'(?s)<metadata>.*?</metadata>|\bid="[^"]*"|(?<=[("])#\w+|\s+', "", value)
    try:
        content = base64.b64decode(value)
    except ValueError:
        return value
    if not content.startswith(b"\x89PNG"):
        return content
    at, chunks = 8, []
    while at + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, at)
        if kind in (b"IHDR", b"PLTE", b"IDAT"):
            chunks.append(content[at + 8 : at + 8 + length])
        at += length + 12
    return b"".join(chunks) or content
