"""A second Python environment, made in a moment, with this one's libraries but not the project."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path


def environment_without_the_project(folder):
    """Returns its Python. The project is installed here through a .pth file, which it ignores."""
    venv.create(folder, symlinks=True)
    paths = sysconfig.get_paths(vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = Path(paths["scripts"], "python")
    found = subprocess.run(
        [python, "-c", "import jupyter_planner.planner"], cwd=folder, capture_output=True
    )
    assert b"ModuleNotFoundError" in found.stderr
    return python


def register_kernel(python, data_dir, name):
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder := Path(data_dir, "kernels", name)).mkdir(parents=True)
    (folder / "kernel.json").write_text(
        json.dumps({"argv": argv, "display_name": name, "language": "python"})
    )
