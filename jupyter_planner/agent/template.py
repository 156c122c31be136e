"""An answer format with blanks, such as `Median [price]` or `rows: <count>`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_BLANK = re.compile(r"(\w+)[^\w\[<\n]{0,3}(?:\[([^\[\]\n]*)\]|(<[^<>\n]*>))")


class Template:
    def __init__(self, answer_format: str) -> None:
        self._text = re.sub(r"^[\w ]*:\s*(?=[^\s\[<])", "", answer_format)
        # A label that comes again is an example of its use.
        self._blanks: dict[str, re.Match[str]] = {}
        for blank in _BLANK.finditer(self._text):
            self._blanks.setdefault(blank[1], blank)

    def is_ignored_by(self, answer: str) -> bool:
        kept = (
            re.search(rf"\b{label}\W*\[" if blank[3] is None else rf"\b{label}\b", answer)
            for label, blank in self._blanks.items()
        )
        return bool(self._blanks) and not any(kept)

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {label: {"type": "string"} for label in self._blanks},
            "required": list(self._blanks),
            "additionalProperties": False,
        }

    def filled(self, values: Mapping[str, Any]) -> str:
        """The format up to its last blank. Empty if a value is missing."""
        if not values.keys() >= self._blanks.keys():
            return ""
        text, done = "", 0
        for label, blank in self._blanks.items():
            start, end = blank.span(3 if blank[3] else 2)
            text += f"{self._text[done:start]}{values[label]}{self._text[end : blank.end()]}"
            done = blank.end()
        return text
