"""The tools that only read or ask. Every agent has them."""

from __future__ import annotations

from ..data.describe import describe_variables, inspect_variable
from ..data.files import Files
from ..errors import PlannerError
from ..plan.events import EventKind
from ..plan.model import Option, Question
from ..project_root import project_root
from . import parts, schemas
from .host import Host
from .skills import find_skills
from .toolbox import Tool, ToolResult, tool


class Reading:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._privacy = host.options.privacy
        self.project = project_root(host.places.folder)
        self.skills, problems = find_skills(self.project)
        for problem in problems:
            host.record(EventKind.NOTICE, problem)
        readable = [*host.places.read_paths, *(skill.folder for skill in self.skills.values())]
        self.files = Files(host.places.folder, readable, self._privacy)
        self.seen: list[str] = []
        """All that the model has been told of the data: an answer may quote numbers from it."""

    def tools(self, ask: bool = True) -> list[Tool]:
        files = self.files
        return [
            tool(schemas.Ls, lambda a: self._found(files.ls(a.path))),
            tool(schemas.Glob, lambda a: self._found(files.glob(a.pattern))),
            tool(schemas.Grep, lambda a: self._found(files.grep(a.pattern, a.path))),
            tool(schemas.ReadFile, lambda a: self._found(files.read_file(a.path, a.offset))),
            tool(schemas.Inspect, self._inspect),
            tool(schemas.AskUser, self._ask, "" if ask else "Workers cannot ask. Use judgement."),
            tool(schemas.UseSkill, self._use_skill),
        ]

    def variables(self, focus: str, budget: int) -> parts.Part:
        privacy = self._privacy
        text = self._host.look(lambda names: describe_variables(names, focus, privacy, budget))
        return self.describe(text)

    def describe(self, text: str) -> parts.Part:
        self.seen.append(text)
        return parts.described(text, self._privacy)

    def _found(self, text: str) -> ToolResult:
        return ToolResult([self.describe(text)])

    def _inspect(self, asked: schemas.Inspect) -> ToolResult:
        name, columns, privacy = asked.name, asked.columns, self._privacy
        return self._found(self._host.look(lambda ns: inspect_variable(ns, name, columns, privacy)))

    def _ask(self, asked: schemas.AskUser) -> ToolResult:
        first = next((option for option in asked.options if option.recommended), None)
        options = {o.label: Option(o.label, o.description, o is first) for o in asked.options[::-1]}
        choice = self._host.decide(Question(asked.question, tuple(options.values())[::-1]))
        return ToolResult([f"The user's answer: {choice}"], waited=True)

    def _use_skill(self, asked: schemas.UseSkill) -> ToolResult:
        skill = self.skills.get(asked.name)
        if skill is None:
            raise PlannerError(f"There is no such skill. You have: {', '.join(self.skills)}.")
        others = [str(path) for path in sorted(skill.folder.glob("*")) if path.name != "SKILL.md"]
        return ToolResult([skill.instructions, f"Its files: {', '.join(others)}" if others else ""])
