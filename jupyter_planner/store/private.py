"""Per-user records, kept outside the project: events, folders, notebooks and allowed hosts.

None of them is worth failing a run for, so write errors are ignored.
"""

from __future__ import annotations

import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from ..plan.events import Event, EventKind
from ..user_files import append_line, file_name, read_records, user_folder
from .deltas import apply_delta, make_delta

EVENT_DAYS = 30


def _with_own_lists(value: Any) -> Any:
    """A copy that stays as it is when the caller's list of messages grows. Items are shared."""
    if isinstance(value, dict):
        return {key: _with_own_lists(member) for key, member in value.items()}
    return list(value) if isinstance(value, list | tuple) else value


class EventLog:
    """One plan's events, as JSON Lines."""

    def __init__(self, plan_id: str) -> None:
        self.path = user_folder() / "events" / f"{file_name(plan_id)}.jsonl"
        self._lock = threading.Lock()
        self._request: tuple[str, Any] | None = None
        """The key and the data of the last request that this log wrote."""
        self._pruned = False

    def append(self, event: Event) -> None:
        record = {name: value for name, value in vars(event).items() if name != "data"}
        data = _with_own_lists(event.data)
        is_request = event.kind == EventKind.REQUEST
        with self._lock, suppress(OSError):
            self._prune()
            if is_request:
                # Keys, not line order, link requests: two kernels may write to one log.
                record["key"] = os.urandom(4).hex()
            if is_request and self._request and self.path.exists():
                record |= {"base": self._request[0], "delta": make_delta(self._request[1], data)}
            else:
                record["data"] = data
            line = json.dumps(record, separators=(",", ":"), default=repr)
            append_line(self.path, line.encode())
            if is_request:
                self._request = record["key"], data

    def read(self) -> list[Event]:
        events, requests = [], dict[str, Any]()
        for record in read_records(self.path):
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                if "base" in record:
                    data = apply_delta(requests[record["base"]], record["delta"])
                else:
                    data = record["data"]
                if "key" in record:
                    requests[record["key"]] = data
                kind = EventKind(record["kind"])
                events.append(
                    Event(kind, record["summary"], data, record["tokens"], record["time"])
                )
        return events

    def _prune(self) -> None:
        if self._pruned:
            return
        self._pruned = True
        oldest = time.time() - EVENT_DAYS * 86400
        for path in self.path.parent.glob("plan-*.jsonl"):
            with suppress(OSError):
                if path != self.path and path.stat().st_mtime < oldest:
                    path.unlink()


def remember_folder(plans: Path, home: Path) -> None:
    _add_pair("folders", str(plans.resolve()), str(home.resolve()))


def known_folders() -> list[tuple[Path, Path]]:
    """Each plans folder that still exists, with its notebook's folder."""
    return [(Path(plans), Path(home)) for plans, home in _pairs("folders") if os.path.isdir(plans)]


@dataclass(frozen=True)
class Sighting:
    """Where a plan was made or used. It is known even of a cell that was never saved."""

    plan: str
    home: str
    """The notebook's folder."""
    cell: str
    inode: int
    """The inode of the notebook's file, or 0."""


def remember_sighting(seen: Sighting) -> None:
    earlier = [one for one in sightings() if (one.plan, one.home) == (seen.plan, seen.home)]
    if earlier[-1:] != [seen]:
        with suppress(OSError):
            append_line(user_folder() / "notebooks.jsonl", json.dumps(astuple(seen)).encode())


def sightings() -> list[Sighting]:
    """All recorded sightings, oldest first."""
    found = []
    for record in read_records(user_folder() / "notebooks.jsonl"):
        match record:
            case [str(plan), str(home), str(cell), int(inode)]:
                found.append(Sighting(plan, home, cell, inode))
    return found


def host_allowed(project: Path, host: str) -> bool:
    return (str(project.resolve()), host.lower()) in _pairs("hosts")


def allow_host(project: Path, host: str) -> None:
    _add_pair("hosts", str(project.resolve()), host.lower())


def _pairs(name: str) -> list[tuple[str, str]]:
    pairs: dict[tuple[str, str], None] = {}
    for record in read_records(user_folder() / f"{name}.jsonl"):
        match record:
            case [str(first), str(second)]:
                pairs[first, second] = None
    return list(pairs)


def _add_pair(name: str, first: str, second: str) -> None:
    if (first, second) not in _pairs(name):
        with suppress(OSError):
            append_line(user_folder() / f"{name}.jsonl", json.dumps([first, second]).encode())
