"""Seeing the user's cells, and changing one with their consent."""

import pytest

from jupyter_planner import Planner, load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.ui import plain
from jupyter_planner.ui.run_view import RunView
from tests.harness import code, last_said, plan, restarted, send, sent, statuses
from tests.run.editing import ACCEPT, DECLINE, SALES, Notebook, edit_cell
from tests.run.rerunning import printed
from tests.scripted import call, calls, say

TYPO = "total = int(sales['unit'].sum())\nprint(total)"
FIXED = TYPO.replace("unit", "units")


@pytest.fixture
def notebook(planner):
    return Notebook(planner, SALES, TYPO)


def shown(run):
    return plain.checklist(RunView.of(run), code=False, results=True, commands=False)


def opening(server):
    return server.requests[0]["messages"][1]["content"]


def test_a_typo_takes_one_proposal_and_no_checklist(planner, server):
    notebook = Notebook(planner, SALES, TYPO)  # Not the fixture: pytest clears its exception.
    server.add(edit_cell(2, FIXED), say("The column is units. The total is 6."))
    run = notebook.fix("it was renamed")
    told = opening(server)
    assert "Goal: Fix cell [2]\nit was renamed" in told and "[1] ran\n```python\nimport" in told
    assert f"[2] failed with KeyError\n```python\n{TYPO}\n```" in told
    assert "cell [2], line 1: total = int(sales['unit'].sum())" in told
    assert "KeyError: 'unit'" in told and "Did you mean 'units'?" in told
    question = run.live.question
    assert question.text == "Change cell [2], and run it?"
    assert question.diff == f"-{TYPO.splitlines()[0]}\n+{FIXED.splitlines()[0]}\n print(total)\n"
    assert notebook.sources["c2"] == TYPO and "total" not in planner.namespace

    send(run, ACCEPT)
    assert notebook.sources == {"c1": SALES, "c2": FIXED} and planner.namespace["total"] == 6
    assert notebook.outputs["c2"][0]["text"] == "6\n"
    assert "the cell is changed. It ran." in last_said(server.requests[1])
    assert (run.plan.steps, len(server.requests), RunView.of(run).tone) == ([], 2, "completed")
    assert "⚠" not in shown(run) and load_plan(run.path).cell_edits == run.plan.cell_edits
    assert notebook.fix() is None and len(server.requests) == 2


@pytest.mark.parametrize("cells", [[SALES], [SALES, "raise KeyboardInterrupt"]])
def test_with_no_failure_there_is_nothing_to_fix(planner, cells):
    assert Notebook(planner, *cells).fix() is None


def test_a_cell_that_the_user_has_repaired_gives_way_to_an_earlier_failure(notebook, server):
    notebook.add("1 / 0")
    notebook.sources["c3"] = "something = 'else entirely'"
    notebook.run("c3")
    assert notebook.fix().plan.goal == "Fix cell [2]"


def test_a_syntax_error_can_be_fixed(planner, server):
    notebook = Notebook(planner, "a = 1\nb = (a +")
    server.add(edit_cell(1, "a = 1\nb = (a +) 1"), edit_cell(1, "a = 1\nb = a + 1"), say("Done."))
    run = send(notebook.fix(), ACCEPT)
    assert "the cell, line 2: b = (a +" in opening(server)
    assert "not shown to the user: SyntaxError on line 2" in last_said(server.requests[1])
    assert run.status == "completed" and planner.namespace["b"] == 2


@pytest.mark.parametrize(
    ("no", "told"), [(DECLINE, "Do not propose"), (c.Reject("rename"), "rename")]
)
def test_a_declined_change_does_nothing_and_is_never_green(notebook, planner, server, no, told):
    server.add(edit_cell(2, FIXED), say("All fixed."))
    run = send(notebook.fix(), no)
    assert notebook.sources["c2"] == TYPO and "total" not in planner.namespace
    assert "declined" in last_said(server.requests[1]) and told in last_said(server.requests[1])
    assert RunView.of(run).tone == "partial" and "cell [2] needs you" in shown(run)


def test_yes_never_accepts(notebook, planner, server):
    server.add(edit_cell(2, FIXED), edit_cell(2, FIXED), say("Copy it."))
    waiting = notebook.fix(yes=True, allow_risky=True)
    assert waiting.status == "waiting"
    send(waiting, c.Stop())
    alone = notebook.fix(yes=True, allow_risky=True, attended=False)
    assert notebook.sources["c2"] == TYPO and "total" not in planner.namespace
    assert "Nobody has accepted it" in last_said(server.requests[-1])
    assert f"Code to copy:\n{FIXED}" in shown(alone)


def test_a_callback_that_takes_the_first_option_declines(project, server):
    planner = Planner(namespace={}, ask_user=lambda question, options: options[0]["label"])
    notebook = Notebook(planner, SALES, TYPO)
    server.add(edit_cell(2, FIXED), say("No."))
    assert notebook.fix().plan.cell_edits[0].fate == "declined"


def test_an_edit_made_while_the_question_waits_is_not_overwritten(notebook, planner, server):
    server.add(edit_cell(2, FIXED), say("You changed it."))
    run = notebook.fix()
    notebook.sources["c2"] = "mine = 1"
    send(run, ACCEPT)
    assert notebook.sources["c2"] == "mine = 1" and not {"total", "mine"} & set(planner.namespace)
    assert "meanwhile" in last_said(server.requests[1]) and "mine = 1" in last_said(
        server.requests[1]
    )
    assert f"Code to copy:\n{FIXED}" in shown(run)


def test_an_edit_made_before_the_proposal_goes_to_the_model_first(notebook, server):
    notebook.sources["c2"] = f"# my note\n{TYPO}"
    server.add(edit_cell(2, FIXED), edit_cell(2, f"# my note\n{FIXED}"), say("Done."))
    send(notebook.fix(), ACCEPT)
    assert "# my note" in last_said(server.requests[1])
    assert notebook.sources["c2"] == f"# my note\n{FIXED}"


def test_with_no_page_the_code_runs_and_is_shown_to_copy(notebook, planner, server):
    server.add(edit_cell(2, FIXED), say("Copy it."))
    run = send(notebook.fix(page=False), ACCEPT)
    assert notebook.sources["c2"] == TYPO and planner.namespace["total"] == 6
    assert f"     6\nCode to copy:\n{FIXED}" in shown(run) and RunView.of(run).tone == "partial"
    assert "copy it" in last_said(server.requests[1])


def test_the_user_can_retype_the_change(notebook, planner, server):
    server.add(edit_cell(2, FIXED), say("Done."))
    send(notebook.fix(), c.EditCode("total = 0"), ACCEPT)
    assert (notebook.sources["c2"], planner.namespace["total"]) == ("total = 0", 0)
    assert "total = 0" in last_said(server.requests[1])


def test_a_repair_that_fails_is_rolled_back_and_can_be_fixed_in_turn(notebook, planner, server):
    server.add(edit_cell(2, f"{FIXED}\ntotl"), say("It still fails."))
    run = send(notebook.fix(), ACCEPT)
    assert "total" not in planner.namespace and RunView.of(run).tone == "partial"
    assert notebook.outputs["c2"][-1]["ename"] == "NameError"
    server.add(edit_cell(2, FIXED), say("Done."))
    send(notebook.fix(), ACCEPT)
    assert "[2] failed with NameError" in server.requests[2]["messages"][1]["content"]
    assert (notebook.sources["c2"], planner.namespace["total"]) == (FIXED, 6)


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize(
    "change",
    [
        "sales['units'] = sales['units'] * 10",
        "sales = sales.assign(units=sales['units'] * 10)",
        "for n in range(3):\n    sales.loc[n, 'units'] *= 10",
    ],
)
def test_what_the_cell_did_before_it_failed_is_not_done_twice(planner, server, change, runs):
    notebook = Notebook(planner, SALES, f"{change}\n{TYPO}")
    count = max([2, *(notebook.run("c2") for _ in range(runs - 1))])
    server.add(edit_cell(count, f"{change}\n{FIXED}"), say("Done."))
    run = notebook.fix()
    assert "sales is recreated by the lines of cell [1]" in run.live.question.reasons[0]
    send(run, ACCEPT)
    assert planner.namespace["total"] == 60


def test_it_is_changed_and_not_run_where_its_input_cannot_be_made_anew(planner, server):
    planner.namespace["log"] = []
    notebook = Notebook(planner, "log.append(1)\nlg")
    server.add(edit_cell(1, "log.append(1)\nlog"), say("Run it yourself."))
    run = notebook.fix()
    assert run.live.question.text == "Change cell [1]?"
    send(run, ACCEPT)
    assert planner.namespace["log"] == [1] and notebook.sources["c1"].endswith("\nlog")
    assert "run the code that creates log" in shown(run) and RunView.of(run).tone == "partial"


def test_a_wrong_filter_is_redone_from_all_rows_and_the_later_cells_are_named(planner, server):
    later = ["total = sales.units.sum()", "other = 1", "double = total * 2"]
    notebook = Notebook(planner, SALES, "sales = sales[sales.units > 2]", *later)
    server.add(edit_cell(2, "sales = sales[sales.units >= 2]"), say("Done."))
    run = notebook.plan("The total is too low")
    assert "You then have to run cells [3], [5] again" in run.live.question.reasons[0]
    send(run, ACCEPT)
    assert list(planner.namespace["sales"].units) == [2, 3]
    assert "Run cells [3], [5] again" in shown(run) and "[3], [5]" in last_said(server.requests[1])


def test_risky_code_in_an_accepted_cell_still_asks(planner, server, project):
    (project / "old.csv").touch()
    notebook = Notebook(planner, "os.remove('old.csv')")
    server.add(edit_cell(1, "import os\nos.remove('old.csv')"), say("Not run."))
    run = send(notebook.fix(), ACCEPT)
    assert "deletes old.csv" in run.live.question.reasons[0]
    send(run, c.Answer("Do not run it"))
    assert (project / "old.csv").exists() and RunView.of(run).tone == "partial"


@pytest.mark.parametrize(
    ("broken", "repaired"),
    [
        (TYPO, FIXED),
        ("sales['u'] = sales['unit']\ntotal = int(sales.u.sum())",) * 2,
        ("sales['u'] = sales.price\nsales['u'] = sales['unit']\ntotal = int(sales.u.sum())",) * 2,
    ],
)
def test_the_saved_set_up_holds_the_repaired_code(planner, server, broken, repaired):
    repaired = repaired.replace("'unit'", "'units'")
    notebook = Notebook(planner, SALES, broken)
    server.add(plan("Repair", "Report"), calls(edit_cell(2, repaired), call("advance")))
    server.add(code("print(total * len(sales))"), say("Done."))
    run = send(notebook.fix(), c.Approve(), ACCEPT)
    set_up = "\n".join(cell.code for cell in load_plan(run.path).setup)
    assert "['units']" in set_up and "['unit']" not in set_up
    assert statuses(run) == ["completed"] * 2
    assert printed(restarted(planner).replay(run.path).plan).strip() == "18"


def test_a_cell_that_uses_what_a_step_made_runs_as_part_of_the_plan(planner, server):
    notebook = Notebook(planner, SALES, "total = int(clean.units.sum())\nprint(total)")
    server.add(calls(code("clean = sales[sales.units > 1]"), edit_cell(2, notebook.sources["c2"])))
    server.add(say("Done."))
    run = send(notebook.fix(), c.Approve())
    assert run.live.question.text == "Run cell [2] again, as it is?"
    send(run, ACCEPT)
    assert run.status == "completed" and notebook.outputs["c2"][0]["text"] == "5\n"
    assert notebook.fix() is None
    assert printed(restarted(planner).replay(run.path).plan).strip() == "5"


def test_a_cell_that_ran_in_a_step_is_failed_again_once_the_step_is_undone(planner, server):
    notebook = Notebook(planner, SALES, "print(totl)")
    server.add(plan("Add"), calls(code("total = 6", step_done=False), edit_cell(2, "print(total)")))
    server.add(call("advance"), say("Done."))
    run = send(notebook.plan(yes=True), ACCEPT)
    assert notebook.fix() is None
    send(run, c.Undo(run.plan.steps[0].id))
    assert notebook.fix().plan.goal == "Fix cell [2]"


def test_a_second_repair_of_a_cell_that_ran_in_a_step_does_not_compound(planner, server):
    notebook = Notebook(planner, SALES, "sales['units'] *= factr")
    first, second = (edit_cell(2, f"sales['units'] *= {by}") for by in ("factor", "factor + 1"))
    server.add(plan("Scale"), calls(code("factor = 10", step_done=False), first), second)
    run = send(notebook.plan(yes=True), ACCEPT)
    assert "would apply the change twice" in run.live.question.reasons[0]
    send(run, ACCEPT)
    assert list(planner.namespace["sales"].units) == [10, 20, 30]


def test_a_small_model_is_told_the_types_of_keys_that_differ(planner, server):
    codes = "codes = pd.DataFrame({'units': ['1', '2']})"
    Notebook(planner, SALES, codes, "sales.merge(codes, on='units')").fix(
        api="json", context_tokens=4096
    )
    assert "sales['units'] is int64, codes['units'] is " in sent(server)


def test_a_repaired_join_that_multiplies_rows_is_flagged(planner, server):
    bosses = "bosses = pd.DataFrame({'region': ['n', 'n', 's'], 'boss': list('abc')})"
    notebook = Notebook(planner, SALES, bosses, "both = sales.merge(bosses, on='Region')")
    server.add(edit_cell(3, "both = sales.merge(bosses, on='region')"), say("Done."))
    run = send(notebook.fix(), ACCEPT)
    (warning,) = load_plan(run.path).cell_edits[0].warnings
    assert "both" in warning and "3" in warning and "5" in warning
    assert f"⚠ {warning}" in shown(run)


FILTER, MENDED = "big = sales[sales.units > 2]", "big = sales[sales.units >= 2]"


@pytest.mark.parametrize(
    ("look", "shows"),
    [
        ("print(len(big))", "2"),
        ("print(len(sales))", "3"),
        ("big['x'] = 1\nprint(big.x.sum())", "2"),
    ],
)
def test_a_repair_in_the_middle_of_a_plan_reaches_its_set_up_and_its_steps(
    planner, server, look, shows
):
    notebook = Notebook(planner, SALES, FILTER)
    server.add(plan("Look", "Repair", "Report"), code(look), edit_cell(2, MENDED), call("advance"))
    server.add(code("print(big.units.sum())"), say("Done."))
    run = send(notebook.plan(yes=True), ACCEPT)
    assert statuses(run) == ["completed"] * 3 and run.stale == {}
    assert printed(run.plan).split() == [shows, "5"]
    assert printed(restarted(planner).replay(run.path).plan).split() == [shows, "5"]


@pytest.mark.parametrize("first", [[plan("Report")], []], ids=["planned", "one-shot"])
def test_a_follow_up_that_repairs_an_input_has_the_steps_run_again(planner, server, first):
    notebook = Notebook(planner, SALES, FILTER)
    server.add(*first, code("print(big.units.sum())"), say("It is 3."))
    server.add(edit_cell(2, MENDED), say("It is 5."))
    run = send(notebook.plan(yes=True), c.Say("the filter is wrong"))
    assert "then run again" in run.live.question.reasons[0]
    send(run, ACCEPT)
    assert (run.status, run.answer, run.plan.ungrounded) == ("completed", "It is 5.", [])
    assert RunView.of(run).tone == "completed" and "Nothing ran" not in shown(run)
    assert printed(restarted(planner).replay(run.path).plan).strip() == "5"


def test_a_follow_up_can_run_a_cell_that_uses_the_plans_result(planner, server):
    notebook = Notebook(planner, SALES, "print(totl)")
    server.add(plan("Add"), code("total = sales.units.sum()"), say("Added."))
    server.add(edit_cell(2, "print(total)"), say("It is 6."))
    run = send(notebook.plan(yes=True), c.Say("fix my cell too"), ACCEPT)
    assert (run.status, run.answer) == ("completed", "It is 6.")
    assert printed(restarted(planner).replay(run.path).plan).strip() == "6"


def test_a_small_model_does_not_write_over_an_edit_or_a_long_cell(notebook, server):
    server.add(say(f"```python\n{FIXED}\n```"))
    notebook.sources["c2"] += "  # mine"
    assert "You have edited the cell" in notebook.fix(api="json", context_tokens=4096).answer
    notebook.add("x = 1\n" * 400 + "undefined")
    assert "too long" in notebook.fix(api="json", context_tokens=4096).answer


def test_a_small_model_tries_again_only_after_a_new_failure(planner, server):
    planner.namespace["log"] = []
    notebook = Notebook(planner, "log.append(1)\nlg")
    server.add(say("```python\nlog.append(1)\nlog\n```"))
    run = send(notebook.fix(api="json", context_tokens=4096), ACCEPT)
    assert (run.status, len(server.requests)) == ("completed", 1)

    notebook.add("a = bb")
    server.add(say("```python\na = cc\n```"), say("```python\na = 1\n```"))
    send(notebook.fix(api="json", context_tokens=4096), ACCEPT, ACCEPT)
    assert (planner.namespace["a"], len(server.requests)) == (1, 3)


def test_a_step_whose_change_was_declined_cannot_be_ticked(notebook, server):
    server.add(plan("Repair"), edit_cell(2, FIXED), call("advance"))
    run = send(notebook.fix(), c.Approve(), DECLINE)
    assert statuses(run) == ["in_progress"] and "end it as failed" in last_said(server.requests[3])


@pytest.mark.parametrize(
    ("count", "options", "said"),
    [(9, {}, "The last ones: 1, 2"), (2, {"mode": "always"}, "before the user approves a plan")],
)
def test_a_wrong_count_or_moment_is_refused(notebook, server, count, options, said):
    server.add(edit_cell(count, FIXED))
    assert not notebook.fix(**options).live.question and said in last_said(server.requests[1])


def test_the_model_can_read_every_cell_as_it_is_now(notebook, server):
    notebook.text["m"] = "Units are in *dozens*."
    notebook.add("gone = 1")
    notebook.sources |= {"c1": f"{SALES}\n# unsaved", "c9": "never = 'ran'"}
    del notebook.sources["c3"]
    server.add(call("read_file", path="notebook"), say("Read."))
    notebook.fix()
    headings = [s for s in last_said(server.requests[1]).splitlines() if s.startswith("---")]
    assert headings == [
        "--- text",
        "--- cell [1], edited since it ran",
        "--- cell [2], failed with KeyError",
        "--- code that has not run in this kernel",
        "--- cell [3], no longer in the notebook",
    ]
    assert all(text in sent(server) for text in ("*dozens*", "# unsaved", "never = 'ran'"))


def test_a_traceback_goes_through_the_users_code_and_not_the_libraries(planner, importable, server):
    (importable / "helpers.py").write_text("def column(table):\n    return table['nope']\n")
    define = "from helpers import column\ndef first(table):\n    return column(table)"
    Notebook(planner, SALES, define, "first(sales)\n%pwd").plan("Why?")
    lines = opening(server).rpartition("<data>\n")[2].splitlines()
    assert lines[:3] == [
        "cell [3], line 1: first(sales)",
        "cell [2], in first, line 3: return column(table)",
        "helpers.py, in column, line 2: return table['nope']",
    ]
    assert lines[3].startswith("pandas.") and lines[4] == "KeyError: 'nope'"


def test_a_small_model_is_led_to_one_proposal(notebook, planner, server):
    server.add(say(f"```python\n{FIXED}\n```"))
    run = send(notebook.fix(api="json", context_tokens=4096), ACCEPT)
    assert "KeyError: 'unit'" in sent(server) and len(server.requests) == 1
    assert (run.status, notebook.sources["c2"], planner.namespace["total"]) == (
        "completed",
        FIXED,
        6,
    )


@pytest.mark.parametrize("name", ["edit_file", "write_file", "edit_cell"])
def test_a_users_tool_of_the_same_name_is_the_one_that_runs(project, server, name):
    def theirs(x: int):
        return f"theirs {x}"

    theirs.__name__ = name
    server.add(call(name, x=1), say("Done."))
    Planner(namespace={}, tools=[theirs]).run("Work", yes=True)
    assert "theirs 1" in last_said(server.requests[1])
