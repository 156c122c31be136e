"""The snapshots of the attempts that were kept, within one memory budget for the kernel."""

from __future__ import annotations

import functools
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...errors import PlannerError
from ...memory import available_memory, memory_limit
from .memory_use import memory_use
from .snapshot import Moment, Snapshot, variables
from .state import Loss, State


def default_budget() -> int:
    """A quarter of the memory that the kernel may use, and at most half of what is free."""
    return min(memory_limit() // 4, available_memory() // 2)


@dataclass
class SetAside:
    """Work that is undone for now, and can be restored later without running again."""

    wanted: Collection[str] = ()
    """The keys of the attempts whose work is worth holding on to."""
    work: dict[str, tuple[Snapshot, list[State]]] = field(default_factory=dict)
    stuck: set[int] = field(default_factory=set)
    """The ids of the objects that could not be put back."""
    makers: set[str] = field(default_factory=set)
    """The keys of the undone attempts that made those, or changed what holds them."""


class Journal:
    def __init__(self, budget: int | None = None) -> None:
        self.budget = budget
        """Bytes; `None` follows the memory that there is."""
        self._kept: dict[str, Snapshot] = {}

    @property
    def nbytes(self) -> int:
        """The memory that the kept snapshots alone keep alive."""
        return sum(self._shares().values())

    def take(self, namespace: dict[str, Any], code: str) -> Snapshot:
        """Snapshot before an attempt. Old snapshots make way for data that it may change."""
        at_most = self._at_most()
        limit, shares = functools.cache(self._limit), functools.cache(self._shares)

        def room(total: int, needed: bool) -> bool:
            if self._is_trifling(total + at_most) or total + at_most <= limit():
                return True
            if total > limit():
                return False
            if needed:
                self._evict(shares(), limit() - total)
            return total + sum(shares().values()) <= limit()

        return Snapshot(namespace, code, room)

    def keep(self, key: str, snapshot: Snapshot) -> None:
        snapshot.seal()
        self._kept.pop(key, None)
        self._kept[key] = snapshot
        at_most = self._at_most()
        if not self._is_trifling(at_most) and at_most > (budget := self._limit()):
            shares = self._shares()
            if shares[key] > budget:  # It would push out all the others, and then itself.
                del self._kept[key]
                shares = self._shares()
            self._evict(shares, budget)

    def has(self, key: str) -> bool:
        return key in self._kept

    def conflicts(self, keys: Sequence[str]) -> list[str]:
        """The variables that undoing these would overwrite, and that someone else has changed.

        `keys` are in the order in which they ran.
        """
        moment, names = Moment(), set()
        for key in reversed(keys):
            if snapshot := self._kept.get(key):
                names.update(snapshot.changed_since(moment))
                snapshot.rewind(moment)
        return sorted(names)

    def undo(
        self, keys: Sequence[str], keep: Collection[str] = (), aside: SetAside | None = None
    ) -> list[Loss]:
        """Restore these snapshots, newest first. They are then dropped, or moved to `aside`."""
        if not all(map(self.has, keys)):
            raise PlannerError(
                "The variables from before that step are no longer kept: the kernel restarted, or "
                "they did not fit in the undo memory. Run the notebook again from the top, and "
                "raise JUPYTER_PLANNER_UNDO_MEMORY_MB to keep more."
            )
        losses = []
        for key in reversed(list(dict.fromkeys(keys))):
            snapshot = self._kept.pop(key)
            if aside and key in aside.wanted:
                with suppress(Exception):  # Above all, MemoryError. The code then runs again.
                    aside.work[key] = snapshot, snapshot.states_left()
            losses += snapshot.restore(keep)
            if aside:
                aside.stuck |= snapshot.stuck()
                aside.makers |= {key} if snapshot.made_any(aside.stuck) else set()
        return list(dict.fromkeys(losses))

    def redo(self, key: str, aside: SetAside) -> None:
        """Bring back the work of an attempt that was set aside."""
        snapshot, states = aside.work.pop(key)
        snapshot.redo(states)
        self._kept[key] = snapshot

    def makers(self, objects: Collection[int]) -> set[str]:
        """The keys of the kept attempts that made these objects."""
        return {key for key, snapshot in self._kept.items() if snapshot.made_any(objects)}

    def forget(self, keys: Iterable[str]) -> None:
        for key in list(keys):
            self._kept.pop(key, None)

    def _limit(self) -> int:
        return default_budget() if self.budget is None else self.budget

    def _is_trifling(self, size: int) -> bool:
        """Whether a snapshot is too small to be worth asking the system for its free memory."""
        return self.budget is None and size <= 16 << 20

    def _at_most(self) -> int:
        """A bound on `nbytes` that needs no look at the variables."""
        return sum(snapshot.at_most for snapshot in self._kept.values())

    def _shares(self) -> dict[str, int]:
        """What dropping each snapshot frees, oldest first. Shared memory counts for the newest."""
        namespaces = {id(s.namespace): s.namespace for s in self._kept.values()}
        counted: set[Hashable] = set()
        for namespace in namespaces.values():
            counted.update(memory_use(variables(namespace).values()))
        shares = {}
        for key, snapshot in reversed(self._kept.items()):
            shares[key] = sum(size for part, size in snapshot.held.items() if part not in counted)
            counted.update(snapshot.held)
        return dict(reversed(shares.items()))

    def _evict(self, shares: dict[str, int], limit: int) -> None:
        total = sum(shares.values())
        for key in list(shares):
            if total <= limit:
                break
            total -= shares.pop(key)
            del self._kept[key]
