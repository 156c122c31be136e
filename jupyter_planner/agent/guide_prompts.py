"""The wording for small models: one line of instruction and a worked example or two."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..models.interface import Message


@dataclass(frozen=True)
class Lesson:
    instructions: str
    example: tuple[Message, ...]
    max_tokens: int
    schema: dict[str, Any] | None = None
    stop: tuple[str, ...] = ()


def _turns(*texts: str) -> tuple[Message, ...]:
    return tuple(Message("assistant" if n % 2 else "user", text) for n, text in enumerate(texts))


_SALES = """\
Variables:
<data>
sales: pandas DataFrame, 500 rows x 3 columns. Columns: region (str), units (int64), \
price (float64, 4 missing)
</data>"""

PLAN = Lesson(
    "You plan data analysis. Split the goal into the fewest steps. To clean, drop rows: never "
    "fill in made-up values. Reply in JSON.",
    _turns(
        f"{_SALES}\nGoal: Tidy the sales, find the revenue of each region, and chart it.",
        '{"steps": ["Drop the rows of sales with a missing price", '
        '"Make a table of total revenue by region", "Draw a bar chart of revenue by region"]}',
    ),
    max_tokens=250,
    schema={
        "type": "object",
        "properties": {
            "steps": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 6}
        },
        "required": ["steps"],
        "additionalProperties": False,
    },
)

# A small model copies its last example. After `PLAN`, it drops rows and draws charts unasked.
PLAN_TO_COMPUTE = replace(
    PLAN,
    instructions="You plan data analysis. Split the goal into the fewest steps. "
    "Plan only what it asks for, and never make up values. Reply in JSON.",
    example=PLAN.example
    + _turns(
        f"{_SALES}\nGoal: What does a typical order bring in? That is its units times its price. "
        "Use the median. Round to one decimal, and reply in one line.",
        '{"steps": ["Compute the amount of each order as units times price", '
        '"Find the median amount, rounded to one decimal"]}',
    ),
)

CODE = Lesson(
    "You write short Python for the task. Use the variables that exist. Print the results.",
    _turns(
        f"{_SALES}\nTask: Find the median price, rounded to one decimal.",
        "```python\nmedian_price = round(sales['price'].median(), 1)\n"
        "print('median price:', median_price)\n```",
    ),
    max_tokens=500,
    stop=("\n```\n",),
)

CONDITIONS = "Do only the task, and keep to this: "

FIX = Lesson(
    "You repair a Python cell that failed. Write the whole cell, and change as little as you can.",
    _turns(
        f"{_SALES}\n[2] failed with KeyError\n```python\nsold = sales['unit'].sum()\nprint(sold)\n"
        "```\n<data>\nKeyError: 'unit'\n</data>\nWrite the corrected code.",
        "```python\nsold = sales['units'].sum()\nprint(sold)\n```",
    ),
    max_tokens=700,
    stop=("\n```\n",),
)

SEE_THE_CELL = "The cell now runs. Check that its result is the one that you meant."
CELL_WAS_EDITED = "You have edited the cell since it failed. Run it, then use %plan fix again."
CELL_IS_TOO_LONG = "The cell is too long for this model to rewrite. Split it, or use a larger one."
NOT_REPAIRED = "The cell is not repaired."

MADE_UP = "It makes up a table. Use the tables that exist: {tables}."
REPAIRED = "# jupyter_planner's repair of the failed attempt"
REPAIR = "Write the corrected code."
AVOID = "Avoid this error, which an earlier try had:"

ANSWER = Lesson(
    "You answer the question briefly, copying the values from the output.",
    _turns(
        # An example that ranks its values has the model rank them too, and often wrongly.
        "Question: Compare the shops' prices.\nOutput:\n<data>\nFind the mean price by shop:\n"
        "North 4.318274\nSouth 12.081936\n</data>",
        "The mean price is 4.32 in North and 12.08 in South.",
    ),
    max_tokens=200,
)

FOR_THESE_VALUES = "What is the result for {values}?"

CHAT = Lesson("You help a data scientist. Reply briefly.", (), max_tokens=300)

SEE_THE_STEPS = "The work is done. Its results are under the steps."
