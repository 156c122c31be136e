"""Whether two runs of the same code gave the same results."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ..data.outputs import ANSI, output_text
from ..plan.model import Output, Plan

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
_OUTPUTS_GAP = re.compile(r"\[… (?:[\d,]+ outputs?|further output is) left out")
"""The second wording is in plan files that kept only the first outputs."""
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


def results_digest(plan: Plan) -> str:
    """A digest that is equal for two runs with the same results."""
    results = [_comparable(cell.outputs, cell.outputs)[0] for cell in plan.cells]
    return hashlib.sha256(ascii(results).encode()).hexdigest()[:16]


def _quote(result: _Result, start: int = 0) -> str:
    if result.content is not None:
        return result.text
    more = "…" if len(result.text) > start + 70 else ""
    return f"“{'…' if start else ''}{result.text[start : start + 70]}{more}”"


def _comparable(old: Sequence[Output], new: Sequence[Output]) -> list[list[_Result]]:
    """Both sides' results, without the parts that either side lost to truncation."""
    # Printed text is kept apart: when a buffer was flushed decides where it falls among displays.
    sides = [_between_gaps(outputs) for outputs in (old, new)]
    printed = _common_ends([_printed(parts) for parts in sides])
    shown = _common_ends(
        [[[result for one in part for result in _shown(one)] for part in parts] for parts in sides]
    )
    return [printed[0] + shown[0], printed[1] + shown[1]]


def _between_gaps(outputs: Sequence[Output]) -> list[list[Output]]:
    parts: list[list[Output]] = [[]]
    for output in outputs:
        if _OUTPUTS_GAP.search(_stream([output], "stderr")):
            parts.append([])
        else:
            parts[-1].append(output)
    return parts


def _printed(parts: list[list[Output]]) -> list[list[_Result]]:
    """The lines between the gaps, less any that a gap has cut in two."""
    texts = [text for part in parts for text in _GAP.split(_stream(part, "stdout"))]
    if len(texts) > 1:
        texts[0] = texts[0].rpartition("\n")[0]
        texts[-1] = re.sub(r"\A.{5000,}", "", texts[-1])
    return [_lines(text) for text in texts]


def _common_ends(sides: list[list[list[_Result]]]) -> list[list[_Result]]:
    """A side is its results, split at its gaps. Returns the ends that all sides have."""
    whole = [[result for part in parts for result in part] for parts in sides]
    cut = [parts for parts in sides if len(parts) > 1]
    if not cut:
        return whole
    head, tail = (min(len(parts[end]) for parts in cut) for end in (0, -1))
    return [results[:head] + results[max(0, len(results) - tail) :] for results in whole]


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
