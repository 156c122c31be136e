"""The tools' parameters. A docstring here is what the model reads of its tool."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import cleandoc
from textwrap import dedent
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from ..models.interface import ToolSpec

_FENCED = re.compile(r"\s*(`{3,})[\w+-]*[ \t]*\r?\n(?P<code>.*?)(?:\s*\1)?\s*", re.DOTALL)


def _listed(value: object) -> object:
    """Accept a list sent as JSON in a string, or as one bare item, as models often do."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except ValueError:
            pass
    return [value] if isinstance(value, str) else value


def _bare(key: str) -> Callable[[object], object]:
    return lambda value: {key: value} if isinstance(value, str) else value


def _unfenced(value: object) -> object:
    """Remove the Markdown fence that models put around code, even in an argument."""
    fenced = isinstance(value, str) and _FENCED.fullmatch(value)
    return dedent(fenced["code"]) if fenced else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Code = Annotated[Text, BeforeValidator(_unfenced)]
Strings = Annotated[list[str], BeforeValidator(_listed)]


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)
    tool: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, value: object) -> object:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None}
        return value


class Ls(Arguments):
    """List a folder."""

    tool = "ls"
    path: str = "."


class Glob(Arguments):
    """Find files: **/*.csv"""

    tool = "glob"
    pattern: Text


class Grep(Arguments):
    """Search by regex."""

    tool = "grep"
    pattern: str
    path: str = "."


class ReadFile(Arguments):
    """Read text, an image or a table."""

    tool = "read_file"
    path: Text
    offset: int = 0
    limit: int = 0


class ReadOutput(Arguments):
    """Get what was cut."""

    tool = "read_output"
    id: Text
    offset: int = 0


class Query(Arguments):
    """A DuckDB SELECT over live tables and 'a/file.csv'."""

    tool = "query"
    sql: Code


class Explore(Arguments):
    """Try Python, rolled back. May need the user's yes."""

    tool = "explore"
    code: Code


class Inspect(Arguments):
    """Describe a variable or database."""

    tool = "inspect"
    name: Text
    columns: Strings = []


class Choice(Arguments):
    label: Text
    description: str = ""
    recommended: bool = False


class AskUser(Arguments):
    """Recommend one option."""

    tool = "ask_user"
    question: Text
    options: Annotated[
        list[Annotated[Choice, BeforeValidator(_bare("label"))]], BeforeValidator(_listed)
    ] = []


class DraftStep(Arguments):
    title: Text
    details: str | None = None
    files: Strings = []
    action: str = ""


class CreatePlan(Arguments):
    """A few concrete steps. action: create|modify|delete"""

    tool = "create_plan"
    title: str = ""
    context: str = ""
    steps: Annotated[
        list[Annotated[DraftStep, BeforeValidator(_bare("title"))]], BeforeValidator(_listed)
    ]
    notes: Annotated[
        str, BeforeValidator(lambda v: "\n".join(map(str, v)) if isinstance(v, list) else v)
    ] = ""


class RunCode(Arguments):
    """Run Python, and end the step unless step_done=false. checks: Python that must hold."""

    tool = "run_code"
    code: Code
    step_done: bool = True
    checks: Strings = []


class EditFile(Arguments):
    """Replace the one match of old."""

    tool = "edit_file"
    path: Text
    old: str
    new: str
    step_done: bool = False


class WriteFile(Arguments):
    """Write a text file."""

    tool = "write_file"
    path: Text
    text: str
    step_done: bool = False


class EditCell(Arguments):
    """Propose new code for the user's cell [N]."""

    tool = "edit_cell"
    cell: Annotated[int, BeforeValidator(lambda v: re.sub(r"\D", "", v) if type(v) is str else v)]
    code: Code


class Advance(Arguments):
    """End the step without code, or redo the last. stop gives up the plan."""

    tool = "advance"
    status: Literal["completed", "failed", "cancelled", "redo"] = "completed"
    note: str = ""
    stop: bool = False


def _pairs(value: object) -> object:
    """Accept the values as an object too, and turn them into NAME=VALUE strings."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError):
            value = json.loads(value)
    if not isinstance(value, dict):
        return _listed(value)
    return [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in value.items()]


class Rerun(Arguments):
    """Run the finished plan with other NAME=VALUE."""

    tool = "rerun"
    parameters: Annotated[list[str], BeforeValidator(_pairs)]


class Todo(Arguments):
    content: Text
    status: Literal["pending", "in_progress", "completed", "failed", "cancelled"] = "pending"
    id: str = ""


class TodoWrite(Arguments):
    """Replace the steps."""

    tool = "todo_write"
    todos: Annotated[
        list[Annotated[Todo, BeforeValidator(_bare("content"))]], BeforeValidator(_listed)
    ]
    reason: str = ""


class Task(Arguments):
    """Workers share the step; a planner drafts a plan."""

    tool = "task"
    agent: Literal["worker", "planner"]
    prompts: Annotated[list[Text], BeforeValidator(_listed)]


class UseSkill(Arguments):
    """Read a skill."""

    tool = "use_skill"
    name: Text


@cache
def spec(arguments: type[BaseModel], name: str) -> ToolSpec:
    schema = arguments.model_json_schema()
    description = cleandoc(arguments.__doc__ or "")
    schema.pop("description", None)
    return ToolSpec(name, description, _plain(schema, schema.get("$defs", {})))


def terse(schema: dict[str, Any]) -> dict[str, Any]:
    """Shorten a schema by dropping `required` where it names only the first field."""
    short = dict(schema)
    if "items" in schema:
        short["items"] = terse(schema["items"])
    if fields := schema.get("properties"):
        short["properties"] = {name: terse(field) for name, field in fields.items()}
        if schema.get("required") == list(fields)[:1]:
            del short["required"]
    return short


def _plain(schema: dict[str, Any], definitions: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """The schema without references or decoration: it is short, and even Gemini takes it."""
    if depth > 8:  # A type that contains itself.
        return {"type": "object"}
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions, depth + 1)
    kinds = [kind for kind in schema.get("anyOf", []) if kind.get("type") != "null"]
    if len(kinds) == 1:
        return _plain(kinds[0], definitions, depth + 1)
    plain: dict[str, Any] = {
        key: schema[key] for key in ("type", "enum", "description") if key in schema
    }
    if kinds:
        plain["anyOf"] = [_plain(kind, definitions, depth + 1) for kind in kinds]
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions, depth + 1)
    if "properties" in schema:
        properties = schema["properties"].items()
        plain["properties"] = {k: _plain(v, definitions, depth + 1) for k, v in properties}
    if schema.get("required"):
        plain["required"] = schema["required"]
    return plain
