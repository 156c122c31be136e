"""What is told of a figure, whichever library drew it, and how it is worded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..credentials import redact

UNDESCRIBED = "[figure]"
_MOST_PLOTS = 24
_MOST_NAMES = 12
_LABEL_CHARS = 100


@dataclass(frozen=True)
class Axis:
    name: str
    """Such as `x`, `y` or `color`."""
    label: str = ""
    span: str = ""
    """Its range, or its categories."""
    scale: str = ""
    """Empty if it is linear."""


@dataclass(frozen=True)
class Series:
    kind: str
    name: str = ""
    count: int | None = None
    unit: str = "point"


@dataclass(frozen=True)
class Plot:
    title: str = ""
    axes: list[Axis] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    legend: list[str] = field(default_factory=list)


def figure_text(title: str, plots: Sequence[Plot]) -> str:
    """One line for a single plot, and otherwise a line for each."""
    head = f"figure {_quoted(title)}" if title else "figure"
    lines = [_plot_text(plot) for plot in plots[:_MOST_PLOTS]]
    if len(plots) <= 1:
        return f"[{head}: {lines[0]}]" if any(lines) else f"[{head}]"
    lines = [f"{number}. {line or 'empty'}" for number, line in enumerate(lines, 1)]
    if len(plots) > _MOST_PLOTS:
        lines.append(f"and {len(plots) - _MOST_PLOTS} more")
    return "\n".join([f"[{head}, {len(plots)} subplots:", *lines]) + "]"


def between(start: object, end: object) -> str:
    return f"{_bound(start)} to {_bound(end)}"


def categories(names: Sequence[object]) -> str:
    return _some([_quoted(str(name)) for name in names[:_MOST_NAMES]], len(names))


def span_of(values: Sequence[object], are_dates: bool = False) -> str:
    """The range of numbers or of ISO dates, or else the distinct values."""
    present = [v for v in values if isinstance(v, str | int | float) and v == v]
    numbers = [value for value in present if not isinstance(value, str)]
    texts = [value for value in present if isinstance(value, str)]
    if numbers and not texts:
        return between(min(numbers), max(numbers))
    if texts and are_dates:
        return between(min(texts), max(texts))
    return categories(list(dict.fromkeys(present)))


def _bound(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    day, _, time = str(value).replace("T", " ").partition(" ")
    return _short(f"{day} {time[:8]}" if time.strip("0:.Z+") else day)


def _plot_text(plot: Plot) -> str:
    parts = [_quoted(plot.title)] if plot.title else []
    parts += [_axis_text(axis) for axis in plot.axes if axis.label or axis.span]
    if plot.series:
        alike = Counter(map(_series_text, plot.series))
        texts = [text if count == 1 else f"{count} x {text}" for text, count in alike.items()]
        parts.append(_some(texts[:_MOST_NAMES], len(texts)))
    named = {series.name for series in plot.series}
    if not named.issuperset(plot.legend):
        parts.append(f"legend {categories(plot.legend)}")
    return "; ".join(parts)


def _axis_text(axis: Axis) -> str:
    label = _quoted(axis.label) if axis.label else ""
    span = f"({axis.span})" if axis.span else ""
    scale = f"{axis.scale} scale" if axis.scale else ""
    return " ".join(filter(None, [axis.name, label, span, scale]))


def _series_text(series: Series) -> str:
    text = _short(series.kind)
    if series.name:
        text += f" {_quoted(series.name)}"
    if series.count is not None:
        text += f" ({series.count} {series.unit}{'' if series.count == 1 else 's'})"
    return text


def _some(texts: list[str], total: int) -> str:
    more = f" and {total - len(texts)} more" if total > len(texts) else ""
    return ", ".join(texts) + more


def _quoted(text: str) -> str:
    return f'"{_short(text)}"'


def _short(text: str) -> str:
    line = " ".join(redact(text).split())
    return line if len(line) <= _LABEL_CHARS else line[: _LABEL_CHARS - 1] + "…"
