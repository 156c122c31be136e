"""The protocol through which a run reads and changes the notebook that is open in a browser."""

from __future__ import annotations

import threading
from typing import Any, Protocol

from ..plan.model import Output
from ..plan.user_cells import UserCell


class Page(Protocol):
    """The open notebook. A method returns None if the browser or the cell cannot be reached."""

    def cells(self, stop: threading.Event) -> list[dict[str, Any]] | None:
        """The notebook's cells as they would be saved, without images."""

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
