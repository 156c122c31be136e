"""Put the summary of a column or an array into words, as far as the privacy level allows."""

from __future__ import annotations

from collections.abc import Collection

from .credentials import MARK
from .privacy import Privacy
from .secret_columns import names_credentials
from .summary import FEW, Summary
from .values import show_exactly

MOST_COUNTED = 20_000_000
"""Of a column or an array with more values than this, only a sample is counted."""
_FEWEST = 5
"""An aggregate of fewer values than this would nearly reveal them."""
_COMMONEST = 3


def facts(
    summary: Summary, name: str, privacy: Privacy, width: int, secrets: Collection[str] = ()
) -> str:
    """Put a summary into words. A minimum or a commonest value needs `samples` privacy.

    Text is cut at `width` characters, and `secrets` are values that are never shown.
    """
    found = [f"{summary.missing} missing"] if summary.missing else []
    if summary.distinct is None:
        return "; ".join([*found, f"holds {', '.join(summary.kinds)}"])
    if not summary.distinct:
        return "; ".join(found)
    found.append(f"{summary.distinct} distinct")
    if summary.kinds:
        found.append(f"mixes {', '.join(summary.kinds)}")
    if names_credentials(name):
        return "; ".join(found)
    present = summary.length - summary.missing
    if summary.moments and present >= _FEWEST and summary.distinct > 1:
        mean, deviation = summary.moments
        found.append(f"mean {mean:.5g}, std {deviation:.5g}")
    if not privacy.allows(Privacy.SAMPLES):
        return "; ".join(found)

    def counts(most: int) -> str:
        return ", ".join(
            f"{shown_cell(value, name, width, secrets)} ({count})"
            for value, count in sorted(summary.commonest, key=_commonest_first)[:most]
        )

    # Labels are all listed where there is room, since code has to spell them.
    most_listed = FEW if summary.extremes else min(width // 10, len(summary.commonest))
    if summary.distinct <= max(most_listed, FEW):
        found.append(f"values {counts(summary.distinct)}")
    elif summary.extremes:
        least, greatest = (show_exactly(value, name, width) for value in summary.extremes)
        found.append(f"min {least}, max {greatest}")
    elif summary.distinct == present:
        found.append("no value repeats")
    else:
        found.append(f"commonest {counts(_COMMONEST)}")
    return "; ".join(found)


def _commonest_first(counted: tuple[object, int]) -> tuple[int, str]:
    """A sort key. Ties are sorted alphabetically, as the libraries give no fixed order."""
    value, count = counted
    return -count, value if type(value) is str else ""


def shown_cell(value: object, name: str, width: int, secrets: Collection[str]) -> str:
    is_secret = type(value) is str and value in secrets
    return repr(MARK) if is_secret else show_exactly(value, name, width)
