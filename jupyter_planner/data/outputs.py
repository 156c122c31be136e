"""A cell's outputs as text: in full for a person, and shortened for a model."""

from __future__ import annotations

import html
import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..plan.model import Output
from .budget import WHOLE
from .credentials import redact
from .figures.displayed import figure_in_words
from .repeated_warnings import once_each

ANSI = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_BLOB = re.compile(r"[A-Za-z0-9+/]{200,}+={0,2}")
_PROGRESS = re.compile(
    r"\d%\|[^|]*+\||\[\d+:\d\d[^\]]{0,60}(?:it/s|s/it)|^\[Stage \d+:|\d+% Completed \|",
    re.MULTILINE,
)
_TRAILING_SPACE = re.compile(r"(?<![^\S\n])[^\S\n]++$", re.MULTILINE)
_RUN_OF_LINES = re.compile(r"^(.++)(?:\n\1$){3,}+", re.MULTILINE)
_BARE_OBJECT = re.compile(r"<[\w.]+(?: object)?(?: at 0x[0-9a-fA-F]+)?>")
_FIGURES = ("image/", "application/pdf", "application/vnd.plotly", "application/vnd.vega")


def clip(text: str, budget: int) -> str:
    """Redact the text, then keep its head and tail within that many UTF-8 bytes."""
    data = redact(text).encode(errors="replace")
    if len(data) <= budget:
        return data.decode()
    room = budget - len(_gap(len(data)))
    if room < 3:
        return data[: max(budget, 0)].decode(errors="ignore")
    head, tail = data[: room - room // 3], data[-(room // 3) :]
    # Cut between lines where that costs little: half a number reads as another number.
    if (end := head.rfind(b"\n")) > len(head) // 2:
        head = head[:end]
    if 0 <= (start := tail.find(b"\n")) < len(tail) // 2:
        tail = tail[start + 1 :]
    first, last = head.decode(errors="ignore"), tail.decode(errors="ignore")
    return first + _gap(len(data) - len((first + last).encode())) + last


def _gap(count: int) -> str:
    return f"\n[... {count:,} bytes cut ...]\n"


def shorten(text: str, width: int) -> str:
    """Redact the text, then keep its start as one line of at most that many characters."""
    line = redact(text)[: width + 1].encode(errors="replace").decode()
    line = _CONTROL.sub(" ", line.replace("\n", " "))
    return line if len(line) <= width else line[: width - 1] + "…"


def console_text(output: Output) -> str:
    """All that a console shows of an output, colours and traceback included."""
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or [_plain_text(output)])
    return "\n".join(map(_last_drawn, _plain_text(output).split("\n")))


def is_figure(output: Output) -> bool:
    return any(mime.startswith(_FIGURES) for mime in output.get("data", {}))


def output_text(outputs: Sequence[Output], budget: int = WHOLE) -> str:
    """What the outputs say, without colours, markup, images or progress bars.

    The results come first, and then what went to stderr, with each warning once.
    """
    warnings = [output for output in outputs if _stream_name(output) == "stderr"]
    others = [output for output in outputs if _stream_name(output) != "stderr"]
    parts = []
    for stream, run in groupby(others, key=_stream_name):
        if stream:  # A credential or a progress bar may span several writes.
            parts.append(_tidy("".join(map(_plain_text, run))))
        else:
            parts += [_tidy(_text(output)) for output in run]
    results = "\n".join(_without_runs(part) for part in parts if part)
    stderr = once_each(_tidy("".join(map(_plain_text, warnings))))
    if not (results and stderr):
        return clip(results or stderr, budget)
    # Where both do not fit, the warnings get a quarter, and whatever the results leave.
    left_over = budget - len(results.encode(errors="replace"))
    stderr = clip(f"\n[stderr]\n{stderr}", max(left_over, budget // 4))
    return clip(results, budget - len(stderr.encode())) + stderr


def output_kinds(outputs: Sequence[Output]) -> str:
    """What kinds of output there were, with nothing of what they say."""
    kinds = Counter(_kind(output) for output in outputs)
    # How many writes a stream took depends on the data, and on chance.
    return " ".join(
        f"[{kind}]" if count == 1 or kind in ("text", "error") else f"[{count} {kind}s]"
        for kind, count in kinds.items()
    )


def _stream_name(output: Output) -> str:
    return str(output.get("name", "stdout")) if output.get("output_type") == "stream" else ""


def _kind(output: Output) -> str:
    data = output.get("data", {})
    markup = _joined(data.get("text/html", ""))
    if output.get("output_type") == "error":
        return "error"
    if is_figure(output) or re.search(r"Plotly\.newPlot|vegaEmbed|Bokeh\.", markup):
        return "figure"
    if "application/vnd.jupyter.widget-view+json" in data:
        return "widget"
    return "table" if "<table" in markup else "text"


def _plain_text(output: Output) -> str:
    """An error's name and message, a stream's text, or a display's plain form."""
    if output.get("output_type") == "error":
        return f"{output.get('ename', 'Error')}: {output.get('evalue', '')}"
    return _joined(output.get("text") or output.get("data", {}).get("text/plain", ""))


def _text(output: Output) -> str:
    kind, data = _kind(output), output.get("data", {})
    if kind == "figure":
        markup = _joined(data.get("text/html", ""))
        return figure_in_words(data, output.get("metadata", {}), markup)
    if kind == "widget":
        return "[widget]"
    plain = _plain_text(output)
    if plain and not _BARE_OBJECT.fullmatch(plain):
        return plain
    if "application/json" in data:
        return json.dumps(data["application/json"], ensure_ascii=False, default=str)
    for mime in ("text/markdown", "text/html", "text/latex"):
        if mime in data:
            text = _joined(data[mime])
            return _without_markup(text) or "[html]" if mime == "text/html" else text
    return plain or ("[rich output]" if data else "")


def _without_markup(markup: str) -> str:
    markup = re.sub(r"(?is)<(script|style|svg)\b.*?(?:</\1>|\Z)", "", markup)
    markup = re.sub(r"(?i)</t[dh]>", " | ", re.sub(r"\s+", " ", markup))
    markup = re.sub(r"(?i)</(?:tr|p|div|li|h\d|caption)>|<br ?/?>", "\n", markup)
    lines = html.unescape(re.sub(r"<[^<>]*+>", "", markup)).split("\n")
    return "\n".join(filter(None, (" ".join(line.split()).removesuffix(" |") for line in lines)))


def _joined(text: Any) -> str:
    """The text as one string. On disk, nbformat keeps it as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def _last_drawn(line: str) -> str:
    """What follows the last carriage return, with which a progress bar rewrites its line."""
    return line.rstrip("\r").rpartition("\r")[2]


def _tidy(text: str) -> str:
    """The text, redacted, and without colours, progress bars or base64."""
    text = _BLOB.sub(_blob, redact(ANSI.sub("", text)))
    text = _TRAILING_SPACE.sub("", text)
    if "\r" in text or _PROGRESS.search(text):  # Splitting a long text takes much memory.
        lines = map(_last_drawn, text.split("\n"))
        text = "\n".join(line for line in lines if not _PROGRESS.search(line))
    return _CONTROL.sub("", text).strip("\n")


def _without_runs(text: str) -> str:
    def counted(run: re.Match[str]) -> str:
        count = run[0].count("\n") + 1
        return f"{run[1]}\n[the same line {count} times]"

    return _RUN_OF_LINES.sub(counted, re.sub(r"\n{3,}", "\n\n", text))


def _blob(match: re.Match[str]) -> str:
    return "[base64]" if len(set(match[0])) > 16 else match[0]
