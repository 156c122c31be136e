"""The quickstart: copied out of the package, then opened in JupyterLab or run in the terminal."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import PlannerError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_FILES = ("quickstart.ipynb", "data/penguins.csv")
_INSTALL = "pip install jupyterlab pandas matplotlib"


def unpack(folder: Path) -> Path:
    """Copy the quickstart's files that the folder lacks, and return the notebook's path."""
    package = Path(__file__).parent
    source = next(p for p in (package / "quickstart", package.parent / "notebooks") if p.is_dir())
    try:
        for name in _FILES:
            if not (folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, folder / name)
    except OSError as error:
        raise PlannerError(
            f"Cannot write to {folder} ({error.strerror}). Name another folder."
        ) from None
    return folder / _FILES[0]


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def open_in_lab(notebook: Path, model: str | None) -> int:
    _require("jupyterlab", "pandas", "matplotlib")
    environment = os.environ | ({"JUPYTER_PLANNER_MODEL": model} if model else {})
    root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [sys.executable, "-m", "jupyterlab", *root, notebook.name]
    return subprocess.call(command, cwd=notebook.parent, env=environment)


def load(notebook: Path, shell: InteractiveShell) -> str:
    """Run the notebook's cells up to its `%%plan` cell, and return that cell's goal."""
    _require("pandas", "matplotlib")
    for cell in json.loads(notebook.read_text("utf-8"))["cells"]:
        source = "".join(cell["source"])
        if source.startswith("%%plan"):
            return source.partition("\n")[2]
        if cell["cell_type"] == "code" and not source.startswith("%load_ext"):
            shell.run_cell(f"{source};", store_history=True).raise_error()
    raise PlannerError(f"{notebook} has no %%plan cell. Delete it to get a new copy.")


def _require(*modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise PlannerError(f"The demo needs {', '.join(missing)}: {_INSTALL}")
