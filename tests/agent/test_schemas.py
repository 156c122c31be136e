from typing import Literal

from pydantic import BaseModel

from jupyter_planner.agent.schemas import spec


class Place(BaseModel, extra="forbid"):
    const: int


class Forecast(BaseModel, extra="forbid"):
    """Look the weather up."""

    place: Place | None = None
    unit: Literal["celsius"]
    weights: dict[str, float]


def test_a_tools_schema_has_no_references_and_no_keyword_that_gemini_rejects():
    place = {"type": "object", "properties": {"const": {"type": "integer"}}, "required": ["const"]}
    assert spec(Forecast, "forecast").parameters == {
        "type": "object",
        "properties": {"place": place, "unit": {"type": "string"}, "weights": {"type": "object"}},
        "required": ["unit", "weights"],
    }
