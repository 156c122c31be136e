"""A chain: a plan's writes to one file or table, compared with what that holds now."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from .files import size_of
from .ledger import Entry
from .storages import TOO_LARGE, Saved, Storages
from .target import ABSENT, UNKNOWN, Target, Unavailable, Version


@dataclass(frozen=True)
class Chain:
    entries: tuple[Entry, ...]
    """The oldest first."""
    now: Version
    stays: str
    """Why the target cannot be put back, if it cannot."""
    is_changed: bool = False
    """Someone else has changed the target, since the last of the writes or between two."""

    @property
    def target(self) -> Target:
        return self.entries[0].target

    @property
    def start(self) -> Saved:
        """What the target was before the first of the writes."""
        return self.entries[0].before

    @property
    def adds_up(self) -> bool:
        return any(entry.adds_up for entry in self.entries)

    @property
    def is_gone(self) -> bool:
        """Whether the target is as it was before the writes, so that there is nothing to undo."""
        return self.now != UNKNOWN and self.now.digest == self.start.version.digest


def chains_of(
    entries: Iterable[Entry], storages: Storages, all_entries: Iterable[Entry] = ()
) -> list[Chain]:
    """One chain for each target. It reads databases, so it has to run on the main thread.

    `all_entries` are the plan's. A file that the plan wrote whole, and later wrote tables in, is
    judged by those tables, and it and they count as changed together.
    """
    by_target: dict[Target, list[Entry]] = {}
    for entry in entries:
        by_target.setdefault(entry.target, []).append(entry)
    chains = [_chain(target, tuple(own), storages) for target, own in by_target.items()]
    files = {chain.target.place for chain in chains if chain.target.kind == "file"}
    both = files & {entry.target.place for entry in all_entries if entry.target.table}
    changed = {chain.target.place for chain in chains if chain.target.table and _is_changed(chain)}
    return [
        replace(
            c, is_changed=c.target.place in changed if c.target.place in both else _is_changed(c)
        )
        for c in chains
    ]


def _is_changed(chain: Chain) -> bool:
    joints = [(one.after, later.before.version) for one, later in pairwise(chain.entries)]
    joints.append((chain.entries[-1].after, chain.now))
    known = [(a.digest, b.digest) for a, b in joints if a and UNKNOWN not in (a, b)]
    return not chain.is_gone and any(left != found for left, found in known)


def _chain(target: Target, entries: tuple[Entry, ...], storages: Storages) -> Chain:
    start = entries[0].before
    stays = next((entry.stays for entry in entries if entry.stays), "")
    if all(entry.after == UNKNOWN for entry in entries):  # There is nothing to compare with.
        return Chain(entries, UNKNOWN, stays or "its copy is no longer kept")
    try:
        now = storages.version(target)
    except Unavailable as error:
        if target.in_memory:  # It went with its connection.
            return Chain(entries, start.version, "")
        return Chain(entries, UNKNOWN, stays or str(error))
    if not start.is_available:
        stays = stays or "its copy is no longer kept"
    if target.kind == "file" and now != ABSENT and size_of(target.place) > storages.shelf.largest:
        stays = stays or TOO_LARGE
    return Chain(entries, now, stays)
