"""Load skills and standing instructions from their folders."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from ..data.outputs import clip

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_READ_BYTES = 64_000


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    folder: Path


def find_skills(project: Path) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and what is wrong with those that could not be read.

    The project's win over the user's, and the user's over ours.
    """
    from jupyter_core.paths import jupyter_config_dir

    user = Path(jupyter_config_dir()) / "jupyter_planner"
    skills, problems = {}, []
    for root in (Path(__file__).parents[1], user, project):
        for path in sorted(root.glob("skills/*/SKILL.md")):
            if root == project and not _inside(path, project):
                continue
            if skill := _parse(_read(path), path.parent):
                skills[skill.name] = skill
            else:
                problems.append(f"{path} is ignored: it needs front matter with a description.")
    return skills, problems


def standing_instructions(project: Path, budget: int) -> str:
    path = project / "AGENTS.md"
    return clip(_read(path).strip(), budget) if _inside(path, project) else ""


def _inside(path: Path, project: Path) -> bool:
    # A link in a cloned project must not send a private file to the model.
    return path.is_file() and path.resolve().is_relative_to(project.resolve())


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_READ_BYTES)
    except OSError:
        return ""


def _parse(text: str, folder: Path) -> Skill | None:
    import yaml

    match = _FRONT_MATTER.match(text)
    if not match:
        return None
    try:
        front = yaml.safe_load(match[1])
    except yaml.YAMLError:  # People write colons in a description without quoting it.
        front = dict(re.findall(r"^(\w+):[ \t]*(.+)$", match[1], re.MULTILINE))
    if not isinstance(front, dict) or not front.get("description"):
        return None
    description = " ".join(str(front["description"]).split())[:300]
    return Skill(str(front.get("name") or folder.name), description, match[2].strip(), folder)
