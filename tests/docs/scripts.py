"""What the scripted model replies to each page's examples, and what must be true afterwards."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.docs.notebook import LOAD
from tests.harness import code, sent
from tests.scripted import call, say


@dataclass(frozen=True)
class Script:
    replies: tuple
    first_cell: str = LOAD
    """What the guide has had the reader run already."""
    files: tuple[str, ...] = ()
    """Where the page's Markdown blocks are saved, in order."""
    afterwards: Callable = lambda notebook, server: None
    """Asserts what the page says in words about its example."""


def draft(title, *steps):
    return call("create_plan", title=title, steps=[{"title": step} for step in steps])


DROP_RETURNS = code('sales = sales[sales["units"] > 0]')
BY_REGION_DRAFT = draft("Units by region", "Drop the returns", "Total the units by region")
BY_REGION = (
    BY_REGION_DRAFT,
    DROP_RETURNS,
    code('totals = sales.groupby("region")["units"].sum()\nprint(totals.to_dict())'),
    say("North sold 26 units and South sold 21."),
)
IN_MARCH = (
    draft("Units in March", "Drop the returns", "Total one month"),
    code('sold = sales[sales["units"] > 0]'),
    code('MONTH = "March"\nprint(sold[sold["month"] == MONTH]["units"].sum())'),
    say("March sold 24 units."),
)
ASK_ABOUT_RETURNS = call(
    "ask_user",
    question="Should returns count?",
    options=[{"label": "Leave them out", "recommended": True}, {"label": "Subtract them"}],
)


def only_the_skills_name_was_sent(notebook, server):
    assert "churn-report" in sent(server) and "60 days" not in sent(server)


def no_value_was_sent(notebook, server):
    assert "North" not in sent(server) and "6 rows" not in sent(server)


def the_file_is_still_there(notebook, server):
    assert Path("sales.csv").exists()


def the_row_is_back_and_the_file_is_gone(notebook, server):
    assert len(notebook.variables["sales"]) == 6 and not Path("sold.csv").exists()


def the_earlier_results_are_kept(notebook, server):
    [earlier] = Path("plans/earlier").rglob("*.ipynb")
    assert '"24\\n"' in earlier.read_text("utf-8")


def both_commands_gave_aprils_total(notebook, server):
    for path in (Path("april.ipynb"), *Path("plans").glob("*.ipynb")):
        assert '"23\\n"' in path.read_text("utf-8"), path


def the_answer_is_a_decision(notebook, server):
    assert [made.choice for made in notebook.run.plan.decisions] == ["Leave them out"]


SCRIPTS = {
    "guide.md": Script(
        BY_REGION,
        first_cell="",
        files=("skills/churn-report/SKILL.md",),
        afterwards=only_the_skills_name_was_sent,
    ),
    "magics.md": Script((BY_REGION_DRAFT,)),
    "models.md": Script((call("report_ready", ready=True),)),
    "privacy.md": Script((BY_REGION_DRAFT,), afterwards=no_value_was_sent),
    "risky-code.md": Script(
        (draft("Tidy up", "Delete the export"), code('import os\nos.remove("sales.csv")')),
        afterwards=the_file_is_still_there,
    ),
    "undo.md": Script(
        (
            draft("Sales without returns", "Drop the returns", "Save the table"),
            DROP_RETURNS,
            code('sales.to_csv("sold.csv", index=False)'),
            say("The table is in sold.csv."),
        ),
        afterwards=the_row_is_back_and_the_file_is_gone,
    ),
    "running-again.md": Script(IN_MARCH, afterwards=the_earlier_results_are_kept),
    "sharing.md": Script(IN_MARCH, afterwards=both_commands_gave_aprils_total),
    "file-format.md": Script((), files=("totals.md",)),
    "your-cells-and-files.md": Script((call("edit_cell", cell=2, code='sales["units"].sum()'),)),
    "python-api.md": Script(BY_REGION),
    "front-ends.md": Script(
        (ASK_ABOUT_RETURNS, BY_REGION_DRAFT), afterwards=the_answer_is_a_decision
    ),
}
