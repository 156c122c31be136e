"""The saved state of one mutable object. What it refers to has states of its own."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Self


@dataclass(frozen=True)
class Loss:
    """Something that could not be put back."""

    name: str
    reason: str
    data: bool
    """Whether this is data that the code may have changed, which makes a second run unsafe."""

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})"


class Detail(Enum):
    """How much of an object's content a state keeps."""

    COPY = auto()
    DIGEST = auto()
    """Enough to notice any change."""
    SAMPLE = auto()
    """Enough to notice a sweeping change, for large data that the code only reads."""
    LIVE = auto()
    """Keep nothing, because the state is compared at once."""


class State:
    reason = "it could not be put back as it was"
    data = True
    tracked = True
    """Whether `matches` can tell. If not, the object counts as changed by code that used it."""
    content: Any = None
    """The object's bulk, if it has any and that is kept."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.detail = Detail.LIVE

    def cost(self, raw: bool) -> int:
        """The bytes that a copy would take."""
        return 0

    def keep(self, detail: Detail, raw: bool) -> None:
        """Keep this much of the content, so that the state no longer needs the live object."""
        self.detail = detail

    def children(self) -> Iterable[Any]:
        return ()

    def now(self) -> Self:
        return type(self)(self.target)

    def matches(self, other: Self) -> bool:
        return False

    def restore(self) -> None:
        """Put back, in place, as much as was kept."""

    def value(self) -> Any:
        """Something that looks as the object did, for describing the change."""
        return self.target if self.content is None else self.content

    def kept(self) -> Iterable[Any]:
        """The values that take memory in this state."""
        return () if self.content is None else [self.content]

    def exposed(self, raw: bool) -> Iterable[Hashable]:
        """The addresses of the memory that a write to the object may change for others too."""
        return ()

    def shows_change(self, other: Self | None = None) -> bool:
        """Whether the user would see a difference, and not only a cache that reading filled."""
        return self.tracked and not self.holds(other)

    def holds(self, other: Self | None = None) -> bool:
        """Whether the object is as it was: now, or in another state of it."""
        try:
            return self.matches(other or self.now())
        except Exception:
            return False
