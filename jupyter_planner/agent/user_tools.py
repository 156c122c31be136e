"""The user's own Python functions, as tools."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, PydanticUserError, create_model

from ..data.privacy import Privacy
from ..errors import PlannerError, Stopped
from .host import Host
from .parts import Part
from .toolbox import Tool, ToolResult


def user_tool(host: Host, function: Callable[..., Any], seen: list[str]) -> Tool:
    """Make a tool of a function, described by its name, docstring and annotations.

    Its results are added to `seen`.
    """
    name = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise PlannerError(f"A tool must be a function with a name, and {function!r} is not.")

    def run(arguments: BaseModel) -> ToolResult:
        values = {field: getattr(arguments, field) for field in arguments.model_fields_set}
        shown = f"{name}({', '.join(f'{key}={value!r}' for key, value in values.items())})"
        host.permit(shown)
        try:
            value = host.call(lambda: function(**values))
        except Stopped:
            raise
        except Exception as error:
            return ToolResult([f"Error: {type(error).__name__}", _data(str(error))], ok=False)
        seen.append(value if isinstance(value, str) else json.dumps(value, default=str))
        return ToolResult([_data(seen[-1])])

    return Tool(name, _parameters(name, function), run)


def _data(text: str) -> Part:
    return Part(text, Privacy.SAMPLES, "(hidden at this privacy level)", data=True)


def _parameters(name: str, function: Callable[..., Any]) -> type[BaseModel]:
    try:
        hints = typing.get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            p.name: (hints.get(p.name, Any), ... if p.default is p.empty else p.default)
            for p in inspect.signature(function).parameters.values()
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }
        model: type[BaseModel] = create_model(name, __doc__=function.__doc__ or name, **fields)
        model.model_json_schema()
    except (NameError, PydanticUserError):
        raise PlannerError(
            f"The tool {name} has a parameter that a model cannot fill in. "
            "Annotate each with a type that JSON can hold, such as str, int or list[str]."
        ) from None
    return model
