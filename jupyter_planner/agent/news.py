"""A queue of what has happened between the model's turns, to tell it on the next one."""

from __future__ import annotations

from .parts import Part


class News:
    """What the model has not been told yet. The caller holds the run's lock."""

    def __init__(self) -> None:
        self.items: list[Part | str] = []
        self.afresh = False
        """The conversation no longer holds true, and has to start again from the plan."""
        self.user_spoke = False
        self.queued_notes: list[str] = []
        """What the user said while the run was at work, for the page to show as queued."""

    def tell(self, *items: Part | str, afresh: bool = False) -> None:
        self.items += items
        self.afresh |= afresh

    def quote_user(self, lead: str, words: str) -> None:
        self.tell(f"{lead} {words}")
        self.user_spoke = True

    def take(self) -> tuple[list[Part | str], bool]:
        """Return the queued items and the `afresh` flag, and empty the queue."""
        taken = self.items, self.afresh
        self.items, self.afresh, self.user_spoke = [], False, False
        self.queued_notes = []
        return taken
