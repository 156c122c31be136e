"""Where a plan's results for earlier values are kept: one folder for each set of values."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ..data.credentials import redact
from ..plan.model import Plan
from ..source.values import as_text, parameter_values
from .files import slug
from .rendering import Renderer
from .replacing import replace_files

FOLDER = "earlier"


def folder_for(plan: Plan, file: Path) -> Path:
    """The folder for a plan's earlier results, named after its file and parameter values.

    Short values come first in the name, as they say the most.
    """
    values = parameter_values(plan.parameters)
    words = sorted(map(as_text, values.values()), key=len)
    digest = hashlib.sha256(repr(sorted(values.items())).encode(errors="replace")).hexdigest()[:6]
    return file.parent / FOLDER / file.stem / f"{slug(redact(' '.join(words)))}-{digest}"


def make_folder(folder: Path) -> None:
    """Create the folder, and have Git ignore it, since it holds copies of data."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (ignore := folder.parents[1] / ".gitignore").exists():
        ignore.write_text("*\n")


def write_copy(plan: Plan, file: Path, home: Path, outputs: bool) -> Path:
    """Save the plan as a notebook that runs from its own folder. Raises `OSError`."""
    folder = folder_for(plan, file)
    make_folder(folder)
    renderer = Renderer(home, folder, outputs)
    replace_files({folder / file.name: renderer.render(plan).notebook})
    return folder / file.name
