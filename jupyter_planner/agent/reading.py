"""The tools that only look or ask. Every agent has them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ..data.budget import LED, WHOLE, Budget
from ..data.describe import describe_variables, inspect_variable
from ..data.documents import lines_of_cells
from ..data.files import Files, page
from ..data.images import IMAGE_SUFFIXES, scaled_down
from ..data.kinds import column_types
from ..data.outputs import clip
from ..data.privacy import Privacy
from ..data.relevance import mentions
from ..errors import PlannerError
from ..plan.events import EventKind
from ..plan.model import Option, Question
from ..project_root import project_root
from . import notebook, parts, prompts, results, schemas
from .host import Host
from .mode import wants_a_plan_first
from .pages import Pages
from .parts import Part
from .skills import find_skills
from .toolbox import Tool, ToolResult, reader, tool


class Reading:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._privacy = host.options.privacy
        self.project = host.places.project or project_root(host.places.folder)
        self.skills, problems = find_skills(self.project)
        for problem in problems:
            host.record(EventKind.NOTICE, problem)
        readable = [*host.places.read_paths, *(skill.folder for skill in self.skills.values())]
        self.files = Files(
            host.places.folder, readable, self._privacy, self.project, host.places.working
        )
        self.pages = Pages(self._privacy)
        self.seen: list[str] = []
        """All that the model has been told of the data: an answer may quote numbers from it."""

    def tools(self, budget: Budget, ask: bool = True) -> list[Tool]:
        files = self.files
        tools = [
            reader(schemas.Ls, lambda a: self._found(files.ls(a.path))),
            reader(schemas.Glob, lambda a: self._found(files.glob(a.pattern))),
            reader(schemas.Grep, lambda a: self._found(files.grep(a.pattern, a.path))),
            reader(schemas.ReadFile, lambda a: self._read_file(a, budget)),
            reader(schemas.ReadOutput, lambda a: self._read_output(a, budget)),
            reader(schemas.Inspect, self._inspect),
        ]
        if self._privacy == Privacy.SAMPLES:
            tools.append(reader(schemas.Query, self._query))
        tools.append(reader(schemas.Explore, lambda a: self._explore(a, budget)))
        if ask:
            tools.append(tool(schemas.AskUser, self._ask))
        return [*tools, reader(schemas.UseSkill, self._use_skill)]

    def variables(self, focus: str, budget: int) -> Part:
        privacy = self._privacy
        text = self._host.look(lambda names: describe_variables(names, focus, privacy, budget))
        return self._describe(text)

    def previews(self, goal: str, budget: int) -> list[Part]:
        """The table files that the goal names, each in `budget` bytes."""
        return [self._describe(found.text) for _, found in self.files.named_in(goal, budget)]

    def names_data(self, text: str) -> bool:
        """Whether the text names a live table, or a table file."""

        def see(live: dict[str, Any]) -> bool:
            named = [name for name in list(live) if mentions(text.casefold(), name.casefold())]
            return any(column_types(live[name]) for name in named)

        return self._host.look(see) or bool(self.files.named_in(text, LED.preview))

    def _describe(self, text: str) -> Part:
        self.seen.append(text)
        return parts.described(text, self._privacy)

    def _found(self, text: str) -> ToolResult:
        return ToolResult([self._describe(text)])

    def _read_file(self, asked: schemas.ReadFile, budget: Budget) -> ToolResult:
        if self._is_the_notebook(asked.path):
            lines = lines_of_cells(self._host.notebook_cells(), self._privacy)
            offset, limit = max(asked.offset, 0), max(asked.limit, 0)
            return self._found(page(lines, True, offset, limit, budget.page))
        if Path(asked.path).suffix.lower() in IMAGE_SUFFIXES:
            return self._read_image(asked.path, budget)
        return self._found(self.files.read_file(asked.path, asked.offset, asked.limit, budget.page))

    def _is_the_notebook(self, path: str) -> bool:
        """Whether the path is the open notebook, which is read live and not from its file."""
        folder, name = self._host.places.folder, self._host.places.notebook
        if path == notebook.NO_NAME:
            return not (self.files.folder / path).is_file()
        meant = os.path.realpath(self.files.folder / path)
        return bool(name) and (path == name or meant == os.path.realpath(folder / name))

    def _read_image(self, path: str, budget: Budget) -> ToolResult:
        file = self.files.resolve(path)
        if self._privacy != Privacy.SAMPLES:
            raise PlannerError(f"Privacy level '{self._privacy}' hides images. Ask the user.")
        width, height = scaled_down(file, budget.image_pixels).size
        about = f"An image of {width} x {height} pixels."
        if not self._host.model.sees:
            return ToolResult([about, "You are not sent images. Ask the user what it shows."])
        return ToolResult([Part(about, Privacy.SAMPLES, images=(file,))])

    def _read_output(self, asked: schemas.ReadOutput, budget: Budget) -> ToolResult:
        part, more = self.pages.read(asked.id, asked.offset, budget.page)
        self.seen.append(part.text)
        return ToolResult([part, more])

    def _inspect(self, asked: schemas.Inspect) -> ToolResult:
        def see(live: dict[str, Any]) -> str:
            return inspect_variable(live, asked.name, asked.columns, self._privacy, WHOLE)

        return self._found(self._host.look(see))

    def _query(self, asked: schemas.Query) -> ToolResult:
        from ..data.query import run_query  # A first request does without it.

        host = self._host
        try:
            text = host.look(lambda live: run_query(asked.sql, live, self.files, host.stopping))
        except PlannerError as error:
            host.check_stop()
            return ToolResult(["Error:", parts.from_the_data(str(error))], ok=False)
        return self._found(text)

    def _explore(self, asked: schemas.Explore, budget: Budget) -> ToolResult:
        result = self._host.explore(asked.code, not wants_a_plan_first(self._host))
        told = results.of_exploring(result, self._privacy)
        if result.failure is None:
            self.seen.append(clip(parts.render(told.parts, self._privacy), budget.result))
        return told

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
        files = f"Its files: {', '.join(others)}" if others else ""
        return ToolResult([Part(skill.instructions), files, prompts.SKILL])
