"""The lines of a file as the model may see them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import PlannerError
from .credentials import is_credentials_label, redact
from .encoding import read_text
from .literals import mask_literals
from .outputs import output_kinds, output_text
from .privacy import Privacy

_TEXT_BYTES = 2_000_000
_NOTEBOOK_BYTES = 30_000_000
_DELIMITED = (".csv", ".tsv", ".tab")
_HEADER_LINES = 20
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_SOURCE = (".py", ".pyi", ".ipy")


def visible_lines(path: Path, privacy: Privacy) -> tuple[list[str], bool]:
    """The file's lines, redacted, and whether they are all of it.

    Raises PlannerError, with a reason that completes "Cannot read it:", if there are none to see.
    """
    suffix, is_open = path.suffix.lower(), privacy.allows(Privacy.SAMPLES)
    if suffix == ".ipynb":
        return _lines("\n".join(_notebook(path, is_open))), True
    if not is_open and suffix not in _SOURCE:
        raise PlannerError(f"privacy level '{privacy}' hides its text")
    text = read_text(path, _TEXT_BYTES)
    if text is None:
        raise PlannerError("it is not text")
    content = re.sub(r"\r\n?", "\n", text.content)
    if suffix in _DELIMITED and _names_credentials(content):
        raise PlannerError("it holds credentials, so only its preview and query can read it")
    return _lines(content if is_open else mask_literals(content)), text.complete


def lines_of_cells(cells: Iterable[tuple[str, dict[str, Any]]], privacy: Privacy) -> list[str]:
    """As `visible_lines`, for a Python notebook's cells, each of which comes with a label."""
    is_open = privacy.allows(Privacy.SAMPLES)
    try:
        parts = [part for name, cell in cells for part in _cell(name, cell, is_open, True)]
    except _MALFORMED:
        raise PlannerError("The notebook is not valid, so it cannot be read.") from None
    return _lines("\n".join(parts))


def _names_credentials(table: str) -> bool:
    """Whether a field near the top is a name such as `password`. Its column looks like any text."""
    top = "\n".join(table.split("\n", _HEADER_LINES)[:_HEADER_LINES])
    return any(is_credentials_label(field.strip()) for field in re.split(r"[,;|\t\n]", top))


def _lines(text: str) -> list[str]:
    """The text's lines, redacted as a whole, since a private key spans lines."""
    whole = redact(text, keep_lines=True)
    return whole.removesuffix("\n").split("\n") if whole else []


def _notebook(path: Path, is_open: bool) -> list[str]:
    if path.stat().st_size > _NOTEBOOK_BYTES:
        raise PlannerError("the notebook is too large")
    try:
        notebook = json.loads(path.read_bytes())
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        return [
            part
            for number, cell in enumerate(notebook["cells"], 1)
            for part in _cell(_numbered(number, cell), cell, is_open, language.lower() == "python")
        ]
    except _MALFORMED:
        raise PlannerError("it is not a valid notebook") from None


def _numbered(number: int, cell: dict[str, Any]) -> str:
    return f"cell {number} ({'code' if cell['cell_type'] == 'code' else 'text'})"


def _cell(name: str, cell: dict[str, Any], is_open: bool, is_python: bool) -> Iterator[str]:
    is_code, source = cell["cell_type"] == "code", "".join(cell.get("source", ""))
    yield f"--- {name}"
    if is_open:
        yield source
    elif is_code and is_python:
        yield mask_literals(source)
    if outputs := cell.get("outputs"):
        yield "--- output"
        yield output_text(outputs) if is_open else output_kinds(outputs)
