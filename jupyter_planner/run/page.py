"""The open notebook, as a front end lets a run read and change it."""

from __future__ import annotations

import threading
from typing import Any, Protocol

from ..plan.model import Output
from ..plan.user_cells import UserCell


class Page(Protocol):
    """A method gives None if the page does not answer, or does not have the cell."""

    def cells(self, stop: threading.Event) -> list[dict[str, Any]] | None:
        """As they would be saved, with no images."""

    def source(self, cell: UserCell, stop: threading.Event) -> str | None:
        """What the cell holds now."""

    def change(self, cell: UserCell, new: str) -> str | None:
        """Replace the cell's source, only if that is `cell.source`. Returns what it then holds."""

    def show(self, cell: UserCell, outputs: list[Output]) -> bool | None:
        """Put outputs under the cell, only if its source is `cell.source`."""


class NoPage:
    """A terminal, a script, or a notebook with no person attached."""

    def cells(self, stop: threading.Event) -> None:
        return None

    def source(self, cell: UserCell, stop: threading.Event) -> None:
        return None

    def change(self, cell: UserCell, new: str) -> None:
        return None

    def show(self, cell: UserCell, outputs: list[Output]) -> None:
        return None
