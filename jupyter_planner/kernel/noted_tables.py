"""Put the full text of tables in the place of their abridged text, in a copy of the outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import repeat

from ..data.credentials import redact
from ..plan.model import Output


class NotedTables:
    def __init__(self) -> None:
        self._full_texts: dict[str, list[str]] = {}
        """By abridged text, in the order noted. Tables that differ may be abridged alike."""

    def add(self, shown: str, full: str) -> None:
        self._full_texts.setdefault(shown, []).append(full)

    def in_full(self, outputs: list[Output]) -> list[Output]:
        """The outputs, which are redacted, with each noted table in full."""
        if not self._full_texts:
            return outputs
        texts = list(map(_text_of, outputs))
        # The longest first, since a table's text may hold that of an array in one of its cells.
        for shown in sorted(self._full_texts, key=len, reverse=True):
            texts = _replaced(texts, redact(shown), self._full_texts[shown])
        return list(map(_with_text, outputs, texts))


def _replaced(texts: list[str], shown: str, full_texts: list[str]) -> list[str]:
    # Inside a tuple or a dict, IPython indents a table's lines.
    pattern = re.compile("\n *?".join(map(re.escape, shown.split("\n"))))
    if len(set(full_texts)) == 1:
        replacements: Iterator[str] = repeat(full_texts[0])
    elif sum(len(pattern.findall(text)) for text in texts) == len(full_texts):
        replacements = iter(full_texts)
    else:
        return texts  # There is no telling which table is which.
    return [pattern.sub(lambda _: next(replacements), text) for text in texts]


def _text_of(output: Output) -> str:
    text = output.get("text") or output.get("data", {}).get("text/plain")
    return text if isinstance(text, str) else ""


def _with_text(output: Output, text: str) -> Output:
    if text == _text_of(output):
        return output
    if "text" in output:
        return {**output, "text": text}
    return {**output, "data": {**output["data"], "text/plain": text}}
