"""The tables behind `%plan list` and `%plan events`."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ..plan.events import Event, EventKind
from ..store.folder import Entry
from . import wording
from .markup import escape, fold, link, tag, text
from .run_view import relative_path
from .static_view import Bundle, framed

_EVENT_LIMIT = 200
_DETAIL_LIMIT = 20_000
_TOTAL_LIMIT = 1_000_000
_IMAGE = re.compile(r'(?<=url": ")data:image/(?:png|jpeg);base64,[A-Za-z0-9+/=]+(?=")')


def list_bundle(entries: Sequence[Entry], folder: Path) -> Bundle:
    if not entries:
        nothing = "No plans yet. Start one with a %%plan cell."
        return {"text/plain": nothing, "text/html": f"<p>{nothing}</p>"}
    heads = ["Id", "Status", "Steps", "Changed", "Notebook", "Plan"]
    lines, rows = [heads], ""
    for entry in entries:
        status = "unreadable" if entry.problem else str(entry.status)
        steps = "" if entry.problem else f"{entry.done} of {entry.total}"
        facts = [entry.id, status, steps, age(entry.modified), entry.notebook]
        name, file = entry.title or entry.path.name, relative_path(entry.path, folder)
        lines.append([*facts, f"{name} ({entry.problem or file})"])
        cells = [escape(fact) for fact in facts] + [link(file, name) + text("muted", entry.problem)]
        cells[1] = text(f"status is-{'failed' if entry.problem else status}", status, "span")
        rows += "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"
    head = "".join(f"<th>{name}</th>" for name in heads)
    table = tag("table", "list", f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody>")
    return {"text/plain": _columns(lines), "text/html": framed(table)}


def _columns(lines: list[list[str]]) -> str:
    rows = [[" ".join(wording.printable(cell).split()) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def age(modified: float) -> str:
    seconds = time.time() - modified
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{wording.count(int(seconds // length), unit)} ago"
    return "just now"


def events_bundle(events: Sequence[Event], full: bool) -> Bundle:
    """Unless `full`, the latest events, with as much detail as keeps a notebook light."""
    shown = list(events if full else events[-_EVENT_LIMIT:])
    cut = len(shown) < len(events)
    room = _TOTAL_LIMIT
    lines, rows = [], []
    for event in reversed(shown):
        whole = event_details(event)
        details = all_details = event_html(event)
        if not full:
            details = event_html(event, _DETAIL_LIMIT) if room > 0 else ""
            room -= len(details)
            cut |= details != all_details
        head = event_line(event)
        rows.append(fold(head, details) or tag("div", "event", head))
        spent = f"  ({wording.tokens(event.tokens)})" if event.tokens else ""
        line = f"{_clock(event)}  {event.kind:<10}  {event.summary}{spent}"
        lines.append(f"{line}\n{whole}" if full and whole else line)
    more = "Some details are left out here. `%plan events --full` shows everything."
    html = "".join(reversed(rows)) or "No events yet."
    plain = "\n".join(reversed(lines)) or "No events yet."
    if not full and any(event.data for event in events):
        plain += f"\n{more}"
    return {
        "text/plain": wording.printable(plain),
        "text/html": framed(tag("div", "body events", html + text("muted", more * cut))),
    }


def _clock(event: Event) -> str:
    return time.strftime("%H:%M:%S", time.localtime(event.time))


def event_line(event: Event) -> str:
    spent = wording.tokens(event.tokens) if event.tokens else ""
    parts = {"clock": _clock(event), "kind": event.kind, "summary": event.summary, "muted": spent}
    return " ".join(text(style, content, "span") for style, content in parts.items())


def event_html(event: Event, limit: int = sys.maxsize) -> str:
    """An event's details, in at most `limit` characters, below the images that it sent."""
    details = event_details(event)
    urls = list(dict.fromkeys(_IMAGE.findall(details))) if event.kind == EventKind.REQUEST else []
    images = ""
    for number, url in enumerate(urls, 1):
        details = details.replace(url, f"(image {number}, shown above)")
        images += f'<img class="jpp-figure" alt="Image {number}, as sent" src="{url}">'
    return images + text("code", wording.clip(details, limit), "pre")


def event_details(event: Event) -> str:
    return json.dumps(event.data, indent=2, ensure_ascii=False, default=str) if event.data else ""
