"""What a led model is asked, and the repairs that are made for it."""

import json

import pytest

from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, send
from tests.scripted import say

SMALL = {"yes": True, "api": "json", "context_tokens": 4096}


def test_a_small_model_is_led_through_plan_code_repair_and_answer(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [2, 4, None]})")
    server.add(say('{"steps": ["Drop missing", "Average"]}'), say("```python\ndf = df.dropna()"))
    server.add(say("```python\nprint(df['mas'].mean())"), say("```python\nprint(df.mass.mean())"))
    server.add(say("The mean is 3.0."))
    run = planner.run("Clean df, then average it", yes=True, api="json", context_tokens=4096)
    assert (run.status, run.answer, len(server.requests)) == ("completed", "The mean is 3.0.", 5)
    assert "mass" in server.requests[3]["messages"][-1]["content"]
    assert not any("response_format" in request for request in server.requests)


@pytest.mark.parametrize(
    "draft",
    ["First, clean it.", '{"steps": [""]}', '{"steps": [{"do": 1}]}', '{"steps": ["{a: 1}"]}'],
)
def test_a_small_models_bad_draft_is_asked_for_under_a_schema_and_then_warmer(
    planner, server, draft
):
    server.add(say(draft), say(draft), say('{"steps": ["`df`: clean it", "描く"]}'))
    run = planner.run("Clean df, then plot it", api="json", context_tokens=4096)
    assert [step.title for step in run.plan.steps] == ["`df`: clean it", "描く"]
    asked = [("response_format" in r, r["temperature"] > 0) for r in server.requests]
    assert asked == [(False, False), (True, False), (False, True)]


def test_a_small_model_is_spared_the_plan_for_a_plain_question(planner, server):
    server.add(say("```python\nprint(6 * 7)"), say("42"))
    run = planner.run(
        "What is 6 times 7? Answer in digits.", yes=True, api="json", context_tokens=4096
    )
    assert (run.answer, run.plan.one_shot) == ("42", True)
    assert all("in digits" in json.dumps(request) for request in server.requests)


def test_a_small_models_code_runs_as_written(planner, server, project):
    (project / "rates.csv").write_text("rate\n7\n")
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [2]})")
    server.add(
        say('{"steps": ["Get the rates"]}'), say("```python\nrates = pd.read_csv('rates.csv')")
    )
    assert planner.run("Clean up the rates", **SMALL).status == "completed"
    assert planner.namespace["rates"].to_dict("list") == {"rate": [7]}


@pytest.mark.parametrize(
    "written",
    [
        "print(math.sqrt(data['mass'][0]))",
        "df = pd.read_csv('made-up.csv')\nprint(df.mass[0] ** 0.5)",
        "df = pd.DataFrame({'mass': [1]})\nprint(df.mass[0] ** 0.5)",
    ],
)
def test_our_repair_is_a_new_attempt_that_needs_its_own_yes(planner, server, written):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [4]})")
    server.add(say(f"```python\n{written}"), say("It is 2.0."))
    run = attended(planner, "What is the root of the mass?", api="json", context_tokens=4096)
    if not run.live.failed:
        assert run.live.question.code == written
        send(run, c.Approve())
    assert [attempt.code for attempt in run.live.failed] == [written]
    assert run.live.question.code.startswith("# jupyter_planner's repair")
    assert (send(run, c.Approve()).answer, run.plan.ungrounded) == ("It is 2.0.", [])
    assert planner.namespace["df"].mass[0] == 4


def test_a_missing_file_that_the_user_named_is_not_swapped_for_a_table(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [4]})")
    server.add(*[say("```python\nrates = pd.read_csv('rates.csv')")] * 4)
    assert planner.run("What is in rates.csv?", **SMALL).status == "failed"
    assert "rates" not in planner.namespace


def test_a_result_that_is_only_assigned_is_printed_by_a_cell_of_its_own(planner, server):
    server.add(say("```python\nproduct = 6 * 7"), say("42"))
    run = planner.run("What is 6 times 7?", **SMALL)
    assert [kept.code for kept in run.plan.cells] == [
        "product = 6 * 7",
        "print('product:', product)",
    ]
    assert (run.answer, run.plan.ungrounded, len(server.requests)) == ("42", [], 2)


@pytest.mark.parametrize("printed", ["p 0.000312", "mean 4201.754385964912", "p 3.5e-12"])
def test_a_small_model_reads_outputs_as_they_are(planner, server, printed):
    server.add(say(f"```python\nprint({printed!r})"), say("Done."))
    planner.run("What is it, to two decimals?", **SMALL)
    assert f"<data>\n{printed}\n</data>" in server.requests[1]["messages"][-1]["content"]


def test_with_a_small_model_the_runtime_asks_about_an_ambiguous_file(planner, server, project):
    (project / "days.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,2\n")
    server.add(say('{"steps": ["Load"]}'))
    run = planner.run("Plot days.csv", api="json", context_tokens=4096)
    assert "day" in run.plan.decisions[0].question and run.status == "review"


def last_asked(request):
    return request["messages"][-1]["content"]


RATES = "Add the growth and chart it. The growth rate is in percent. Draw the chart in red."


def drafted(planner, server):
    server.add(say('{"steps": ["Add the growth rate", "Draw a chart"]}'))
    server.add(say("```python\na = 1"), say("```python\nb = 1"))
    return attended(planner, RATES, api="json", context_tokens=4096)


def test_each_step_is_told_what_the_goal_says_of_it_and_no_more(planner, server):
    send(drafted(planner, server), c.Approve())
    told = [last_asked(request) for request in server.requests[1:3]]
    assert ["percent" in text for text in told] == [True, False]
    assert ["in red" in text for text in told] == [False, True]
    assert not any("and chart it" in text for text in told)


def test_the_users_edit_of_a_step_overrules_the_goal(planner, server):
    run = drafted(planner, server)
    send(run, c.EditStep(run.plan.steps[0].id, "Add the growth rate as a fraction"), c.Approve())
    assert "percent" not in last_asked(server.requests[1])


def test_work_that_the_user_removed_does_not_come_back_as_a_condition(planner, server):
    server.add(say('{"steps": ["Rank the shops by sales", "Delete the worst shops"]}'))
    server.add(say("```python\na = 1"))
    goal = "Tidy up. Then delete the shops with the worst sales."
    run = attended(planner, goal, api="json", context_tokens=4096)
    send(run, c.RemoveStep(run.plan.steps[1].id), c.Approve())
    assert "worst sales" not in last_asked(server.requests[1])


def test_the_answer_is_told_how_many_rows_are_left(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'mass': [2, 4, None]})")
    server.add(say("```python\ndf = df.dropna()\nprint('done')"), say("2 are left."))
    run = planner.run("How many have a mass?", **SMALL)
    assert "3 → 2 rows" in last_asked(server.requests[1]) and not run.plan.ungrounded


def test_a_column_in_the_wrong_case_is_respelled_with_no_request(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'Body Mass': [2, 4]})")
    server.add(say("```python\nprint(df['body_mass'].mean())"), say("3.0"))
    run = planner.run("What is the mean mass?", **SMALL)
    assert run.plan.cells[0].code.endswith("print(df['Body Mass'].mean())")
    assert (run.answer, run.plan.ungrounded, len(server.requests)) == ("3.0", [], 2)


def test_the_answer_is_told_what_an_early_step_printed(planner, server):
    server.add(say(json.dumps({"steps": [f"Part {n}" for n in range(6)]})))
    server.add(*[say(f"```python\nprint('value', {n} * 11)") for n in range(1, 7)], say("Done."))
    planner.run("Work it all out", mode="always", **SMALL)
    assert all(f"value {n * 11}" in last_asked(server.requests[-1]) for n in range(1, 7))


@pytest.mark.parametrize(
    ("goal", "cleans"),
    [("Clean df, and compare the groups", True), ("Compare the groups.\nDo not clean.", False)],
)
def test_only_a_goal_that_asks_for_it_is_last_shown_a_plan_that_drops_rows(
    planner, server, goal, cleans
):
    server.add(say('{"steps": ["Compare"]}'))
    planner.run(goal, mode="always", api="json", context_tokens=4096)
    assert ("Drop the rows" in server.requests[0]["messages"][-2]["content"]) == cleans
