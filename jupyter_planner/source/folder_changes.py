"""Whether code changes the working folder."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .syntax import parse

_MENTION = re.compile(r"\b(chdir|cd|pushd|popd)\b")


def changes_folder(codes: Sequence[str], after: Sequence[str] = ()) -> bool:
    """Whether the code changes folder. It may use imports and functions from `after`."""
    if not any(map(_MENTION.search, [*after, *codes])):
        return False
    from .history.heap import Heap  # A first request does without the heap.
    from .history.libraries import SharedState

    heap = Heap()
    heap.run(node for code in after for node in parse(code).body)
    effects = heap.run(node for code in codes for node in parse(code).body)
    return SharedState.FOLDER in effects.advances
