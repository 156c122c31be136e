"""Plans for the store's tests: one that uses every field, and a strategy for hostile ones."""

import json
from pathlib import Path

from hypothesis import strategies as st

from jupyter_planner.plan.model import (
    Cell,
    Change,
    Decision,
    Option,
    Plan,
    PlanStatus,
    Provenance,
    Question,
    Remark,
    SetupCell,
    Step,
    StepStatus,
)
from jupyter_planner.store.reading import read_notebook
from jupyter_planner.store.rendering import Renderer

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


def printed(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def shown(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


def result(data):
    return shown(data) | {"output_type": "execute_result", "execution_count": None}


def to_notebook(plan, outputs=True):
    return json.loads(b"".join(Renderer(Path("."), Path("plans"), outputs).render(plan).notebook))


def from_notebook(notebook):
    return read_notebook(notebook, name="")[0]


def rewrite(path, change):
    notebook = json.loads(path.read_text("utf-8"))
    change(notebook)
    path.write_text(json.dumps(notebook), "utf-8")


def sample():
    """It runs in a folder that has masses.txt and a module `units`."""
    keep = Cell(
        "kept = [m for m in masses if m >= minimum]\nprint(len(kept), 'kept')",
        checks=["min(kept) >= minimum"],
        outputs=[printed("2 kept\n")],
        changes=[Change("kept", "made", "2 items", "list", ("1 dropped",))],
        ran=True,
        id="c00001",
    )
    total = Cell(
        "total = units.kilograms(sum(kept))\ntotal",
        outputs=[result({"text/plain": "9.0", "text/html": "<b>\n9.0</b>"})],
        ran=True,
        worker="adder",
        id="c00002",
    )
    done = {"status": StepStatus.COMPLETED, "written": True}
    return Plan(
        goal="Total the body masses,\nin kg",
        title="Total body mass",
        context="`masses` is in grams.",
        notes="Chicks are left out. Scales cost $5 to $8.",
        status=PlanStatus.COMPLETED,
        approved=True,
        steps=[
            Step(
                "Drop chicks", "Keep adults.", note="1 dropped", cells=[keep], id="a00001", **done
            ),
            Step(
                "Clear the list",
                files=["masses.txt"],
                action="modify",
                status=StepStatus.CANCELLED,
                cells=[Cell("kept.clear()", ["not kept"], id="c00003")],
                mark="added: to tidy up",
                id="a00002",
            ),
            Step("Add up", checks=["total > 0"], cells=[total], edited=True, id="a00003", **done),
        ],
        removed=["Plot"],
        decisions=[Decision("Which unit?", "kg", "as asked", automatic=True)],
        question=Question("Round it?", (Option("Yes", "to 1 kg", True),), id="e00001"),
        remarks=[Remark("Leave out chicks", "9.1 kg")],
        answer="They weigh **9.0** kg:\n\n- 2 adults",
        answered_at="2026-01-02T03:04:05Z",
        ungrounded=["1,000"],
        stale=True,
        parameters="source = 'masses.txt'\nminimum = 1000",
        setup=[SetupCell("import units\nmasses = [int(m) for m in open(source).read().split()]")],
        inputs={"masses": {}},
        own_files=["out.csv"],
        provenance=Provenance("a-model", {"pandas": "2.2.0"}, {"masses.txt": "14 B"}, ["DB_URL"]),
        notebook="analysis.ipynb",
        continues="ffffff",
        id="abc123",
    )


def add_sample_data(home):
    (home / "masses.txt").write_text("100 4000 5000\n")
    (home / "units.py").write_text("def kilograms(grams):\n    return grams / 1000\n")


FRAGMENTS = [
    *"\n\n\n\r\t  \\`*_$#|<>&![]():,-—~=.a1é字😀\x00\x0c\x85\xa0\u2028\ufeff\ud800",
    *("## Answer", "### Step 2: x", "# Plan: x", "## Notes", "**Details**: ", "Status: done"),
    *("**Written**: x", "- Files: a", "```", "```python\n", "```mermaid\n", "~~~", "---", "    "),
    *("<script>alert(1)</script>", "<img src=x>", "![a](http://x/y.png)", "[a]: http://x", "[a]"),
    *("<http://x>", "<1@x.y>", "<!-- x -->", "&lt;", "&#10;", "&#x200B;", "&copy;", " — ", " - "),
    *(" _(automatic)_", "[x] ", "1. ", ": ", ", ", "# Checks\nassert x", "\r\n", "☐", "**"),
]
text = st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join) | st.text(max_size=8)
texts = st.lists(text, max_size=2)
outputs = st.lists(
    text.map(printed)
    | text.map(lambda t: result({"text/plain": t, "text/html": t}))
    | st.just(shown({"image/png": PIXEL, "application/json": ["a", {"b": 1.5}]})),
    max_size=2,
)
flags = st.booleans()
cells = st.builds(
    Cell,
    code=text,
    checks=st.lists(text | st.sampled_from(["a > 0", "a, b", "(a\n and b)", "a # b"]), max_size=2),
    outputs=outputs,
    changes=st.lists(st.builds(Change, text, text, text), max_size=1),
    ran=flags,
    worker=text,
)
steps = st.builds(
    Step,
    **dict.fromkeys(("title", "details", "note", "mark", "started"), text),
    files=texts,
    action=text | st.just("create"),
    status=st.sampled_from(StepStatus),
    checks=texts | st.just(["a > 0"]),
    cells=st.lists(cells, max_size=2),
    written=flags,
    edited=flags,
)
pairs = st.dictionaries(text, text, max_size=2)
plans = st.builds(
    Plan,
    **dict.fromkeys(("goal", "title", "context", "notes", "reason", "answer"), text),
    **dict.fromkeys(("answered_at", "parameters", "notebook", "continues"), text),
    **dict.fromkeys(("removed", "ungrounded", "own_files"), texts),
    **dict.fromkeys(("approved", "one_shot", "stale", "rejected", "step_by_step"), flags),
    options=st.dictionaries(st.sampled_from(["model", "privacy"]), text),
    status=st.sampled_from(PlanStatus),
    steps=st.lists(steps, max_size=3),
    decisions=st.lists(st.builds(Decision, text, text, text, flags), max_size=2),
    question=st.none() | st.builds(Question, text, st.tuples(st.builds(Option, text))),
    remarks=st.lists(st.builds(Remark, text, text), max_size=1),
    setup=st.lists(st.builds(SetupCell, text, flags), max_size=2),
    inputs=st.dictionaries(text, pairs, max_size=1),
    provenance=st.builds(Provenance, text, pairs, pairs, texts),
)
