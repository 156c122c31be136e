import pytest
from hypothesis import given

from jupyter_planner.errors import PlannerError
from jupyter_planner.plan.model import Decision, Plan, Step
from jupyter_planner.store.markdown import from_markdown, to_markdown
from tests.store.plans import sample, text

BY_HAND = """\
# Plan: Tidy sales

## Context
Sales are monthly.

## Decisions Made
- **Currency**: EUR — the books use it

## Implementation Steps

### Step 1: Load the table
- **Files**: `src/load.py`, `sales.csv`
- **Action:** Create
- **Details**: Read it.
  - Parse dates.

```python
# Step 9: not a heading
rows = 3
```

### Step 2: Sum by month

## Files Summary
| File | Action | Description |
|---|---|---|
| src/load.py | create | Load |

## Notes
Ask finance.
"""


def said(plan):
    steps = [(s.title, s.details, s.files, s.action, s.code, s.written) for s in plan.steps]
    return plan.title, plan.context, plan.decisions, plan.notes, steps


def test_the_documented_layout_opens_for_review():
    plan = from_markdown(BY_HAND)
    code = "# Step 9: not a heading\nrows = 3"
    files = ["src/load.py", "sales.csv"]
    assert said(plan) == (
        "Tidy sales",
        "Sales are monthly.",
        [Decision("Currency", "EUR", "the books use it")],
        "Ask finance.",
        [
            ("Load the table", "Read it.\n  - Parse dates.", files, "create", code, True),
            ("Sum by month", "", [], "", "", False),
        ],
    )
    assert (plan.goal, plan.status, plan.approved) == ("Tidy sales", "review", False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("# Plan:", "\ufeff# PLAN:"),
        ("# Plan:", "---\nauthor: x\ntags:\n  - a\n---\n# Plan:"),
        ("\n- **", "\n* **"),
        ("\n- **", "\n• **"),
        ("\n- **", "\n**"),
        ("**", ""),
        ("### Step", "## STEP"),
        ("Step 1:", "step 1 -"),
        ("### Step 1: Load", "### 1. Load"),
        ("## Decisions Made", "## decisions made ##"),
        ("## Context", "Context\n-------"),
        ("```", "~~~"),
        ("python", "Python"),
        (" — ", " - "),
    ],
)
def test_other_spellings_open_like_the_clean_file(old, new):
    assert said(from_markdown(BY_HAND.replace(old, new))) == said(from_markdown(BY_HAND))


@pytest.mark.parametrize("bullet", ["-", "*", "+", "•", "1.", "2)", "- [ ]", "[ ]", "☐"])
def test_a_plain_checklist_opens(bullet):
    source = (
        "# Chores\nFor today.\n\n@ Load\n    - the CSV\n@ **Sum**\n  ```py\n  if a:\n    b\n  ```"
    )
    plan = from_markdown(source.replace("@", bullet))
    steps = [("Load", "- the CSV", [], "", "", False), ("Sum", "", [], "", "if a:\n  b", True)]
    assert said(plan) == ("Chores", "For today.", [], "", steps)


def test_a_ticked_item_is_done_unless_its_code_has_yet_to_run_here():
    plan = from_markdown("- [x] Ask\n- [X] Load\n```python\na = 1\n```\n- [-] Drop\n- [ ] Sum")
    assert [s.status for s in plan.steps] == ["completed", "pending", "cancelled", "pending"]


def test_a_twin_on_its_own_keeps_all_the_code_and_none_of_the_run():
    clean, plan = sample(), from_markdown(to_markdown(sample()))
    assert (plan.goal, plan.parameters, plan.setup) == (clean.goal, clean.parameters, clean.setup)
    assert [(c.code, c.checks) for c in plan.cells] == [(c.code, c.checks) for c in clean.cells]
    assert [step.status for step in plan.steps] == ["pending", "cancelled", "pending"]
    assert not (plan.answer or plan.approved or any(cell.ran for cell in plan.cells))


@given(text)
def test_no_text_can_add_a_step_or_code_to_the_twin(words):
    plan = Plan("g", "t" + words, words, words, steps=[Step(words, words)], answer=words)
    assert said(from_markdown(to_markdown(plan))) == said(plan)


def test_prose_is_not_a_plan():
    with pytest.raises(PlannerError, match="No steps"):
        from_markdown("# Read me\n\nWords.\n\n## Licence\n\nBSD.")


def test_a_check_in_words_is_a_detail_and_not_code():
    [step] = from_markdown("### Step 1: Sum\n**Check**: `n > 0`\n**Check**: it looks right").steps
    assert (step.checks, step.details) == (["n > 0"], "Check: it looks right")


def test_the_no_break_spaces_of_pasted_text_count_as_spaces():
    for source in (
        "# Chores\n- [ ] Load\n- [ ] Sum",
        "# Chores\n### Step 1: Load\n### Step 2: Sum",
    ):
        assert said(from_markdown(source.replace(" ", "\xa0"))) == said(from_markdown(source))
