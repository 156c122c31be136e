"""Open any file that holds a plan, and name a plan's files."""

from __future__ import annotations

import json
import stat
import unicodedata
from pathlib import Path
from typing import Any

from ..errors import PlannerError
from ..plan.model import Plan
from .markdown import from_markdown
from .reading import read_notebook

NOTEBOOK_LIMIT = 100 * 2**20
MARKDOWN_LIMIT = 2 * 2**20


def load_plan(path: str | Path) -> Plan:
    """Read a file into a `Plan`, without running any of its code.

    The file can be a plan's notebook, an ordinary notebook, a Markdown plan or a checklist. Raises
    `PlannerError` if it is missing, too large, damaged, or none of these.
    """
    file = Path(path).expanduser()
    return parse_plan(file, read_bytes(file))[0]


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def read_bytes(path: Path) -> bytes:
    limit = NOTEBOOK_LIMIT if is_notebook(path) else MARKDOWN_LIMIT
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PlannerError(f"{path} is not a file. Give a plan's .ipynb or .md file.")
        if status.st_size > limit:
            raise PlannerError(
                f"{path.name} is {status.st_size / 2**20:,.1f} MB, past the size limit of "
                f"{limit // 2**20} MB. Clear its outputs or shorten it."
            )
        return path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PlannerError(f"Cannot read {path}: {cause}. Check the path.") from None


def parse_plan(path: Path, content: bytes) -> tuple[Plan, bool]:
    """The plan, and whether the file is a plan notebook."""
    try:
        text = decode(content)
        if not text.strip():
            raise PlannerError("The file is empty. Restore a good copy.")
        if is_notebook(path) or (text.lstrip()[0] == "{" and path.suffix.lower() != ".md"):
            return read_notebook(_parse_json(text), path.stem)
        if path.suffix.lower() not in (".md", ".markdown", ".txt", ""):
            raise PlannerError("This is not a plan. Open a notebook (.ipynb) or Markdown (.md).")
        return from_markdown(text, path.stem), False
    except PlannerError as error:
        raise PlannerError(f"{path.name}: {error}") from None


def decode(content: bytes) -> str:
    """Decode a file as Unicode only: a guessed code page could silently change a plan's code."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            raise PlannerError("The file is truncated. Restore a good copy.") from None
        raise PlannerError("This is not UTF-8 text. If it is a plan, save it as UTF-8.") from None
    if "\0" in text:
        raise PlannerError("This is not UTF-8 text. If it is a plan, save it as UTF-8.")
    return text


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<< " in text:
            raise PlannerError("The file has a merge conflict in it. Resolve that first.") from None
        if not text.lstrip().startswith("{"):
            raise PlannerError("This is not a notebook: it is not JSON.") from None
        line = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise PlannerError(
            f"The file is truncated or damaged: its JSON breaks{line}. Restore a good copy."
        ) from None


def slug(title: str) -> str:
    """Letters and digits of any script, joined by hyphens: a valid file name everywhere."""
    text = unicodedata.normalize("NFKC", title[:1000]).lower()
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text)
    name = "-".join(word for word in kept.split() if any(map(str.isalnum, word)))
    short = name[:48].encode()[:120].decode(errors="ignore")
    if name[len(short) : len(short) + 1] not in ("", "-") and "-" in short:
        short = short.rpartition("-")[0]
    name = short.strip("-") or "plan"
    device = name in ("con", "prn", "aux", "nul") or (name[:-1] in ("com", "lpt"))
    return f"{name}-plan" if device else name
