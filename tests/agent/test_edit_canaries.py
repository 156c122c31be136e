"""Tracebacks, cells and diffs give away no more than the privacy level allows, and lose nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data.masks import as_shown, unmasked
from jupyter_planner.data.privacy import Privacy
from jupyter_planner.plan import commands as c
from jupyter_planner.ui.run_view import RunView
from jupyter_planner.ui.static_view import plan_bundle
from tests.harness import last_said, plan, restarted, send, sent
from tests.run.editing import ACCEPT, Notebook, edit_cell, edit_file, write_file
from tests.scripted import call, say

KEY = "sk-proj-Zq8fK2mW9xT4vB7nL1cR5yH3dJ6sP0aE"
LEVELS = ["schema", "stats", "samples"]
HELPER = '''\
LIMIT = 90417  # canary-in-a-comment


def check(table):
    text = f"""
    canary in a string {table['who'].astype(int)}"""
    return text
'''
LOAD = (
    "import pandas as pd\nfrom checks import check\npeople = pd.DataFrame({'who': ['canary-row']})"
)


def everything(run):
    """All that is shown or saved."""
    files = [path.read_text() for path in run.folder.glob("plans/[!.]*")]
    return json.dumps([repr(RunView.of(run)), [event.data for event in run.events], files])


@pytest.mark.parametrize("api", ["chat", "json"])
@pytest.mark.parametrize("privacy", LEVELS)
def test_a_failure_is_told_within_the_level(planner, importable, server, privacy, api):
    (importable / "checks.py").write_text(HELPER)
    notebook = Notebook(planner, LOAD, "x = 'canary-syntax' +", "check(people)  # canary-cell")
    notebook.text["m"] = "canary-markdown"
    notebook.sources["c1"] += "\nunsaved = 'canary-unsaved'"
    notebook.fix(privacy=privacy, api="json", context_tokens=4096)
    read = {"action": "read_file", "arguments": {"path": "notebook"}}
    server.add(call("read_file", path="notebook") if api == "chat" else say(json.dumps(read)))
    notebook.fix(privacy=privacy, api=api)
    text = sent(server)
    assert "checks.py, in check, line" in text and "ValueError" in text and "check(people)" in text
    canaries = ["-row", "-syntax", "-cell", "-markdown", "-unsaved"]
    assert [f"canary{one}" in text for one in canaries] == [privacy == "samples"] * 5
    assert ("canary" in text) == (privacy == "samples")


@pytest.mark.parametrize("privacy", LEVELS)
def test_a_cells_hidden_values_survive_its_repair(planner, server, privacy):
    source = "rows = ['canary-a', 'canary-b']  # canary-c\nprint(len(rws) * 90417, rows[1])"
    notebook = Notebook(planner, source)
    seen = as_shown(source, Privacy(privacy))
    server.add(edit_cell(1, seen.replace("rws", "rows")), say("Done."))
    run = notebook.fix(privacy=privacy)
    assert "+print(len(rows) * 90417, rows[1])" in run.live.question.diff
    send(run, ACCEPT)
    assert notebook.sources["c1"] == source.replace("rws", "rows")
    assert notebook.outputs["c1"][0]["text"] == "180834 canary-b\n"
    found = [word in sent(server) for word in ("canary", "90417", "180834")]
    assert found == [privacy == "samples"] * 3


@pytest.mark.parametrize("privacy", LEVELS)
@pytest.mark.parametrize("when", ["retyped", "meanwhile", "before"])
def test_what_the_user_types_is_told_within_the_level(planner, server, privacy, when):
    notebook, typed = Notebook(planner, "a = b"), "a = 'canary'"
    if when == "before":
        notebook.sources["c1"] = typed
    server.add(edit_cell(1, "a = None"), say("Done."))
    run = notebook.fix(privacy=privacy)
    if when == "meanwhile":
        notebook.sources["c1"] = typed
    send(run, *{"retyped": [c.EditCode(typed), ACCEPT], "meanwhile": [ACCEPT]}.get(when, []))
    assert notebook.sources["c1"] == typed and "It now holds" in sent(server)
    assert ("canary" in sent(server)) == (privacy == "samples")


@pytest.mark.parametrize("privacy", LEVELS)
def test_a_files_hidden_values_survive_its_edit_and_its_diff_is_not_told(
    planner, importable, server, privacy
):
    (importable / "checks.py").write_text(HELPER)
    line = as_shown(HELPER, Privacy(privacy)).splitlines()[0]
    edit = edit_file("checks.py", line, line.replace("LIMIT", "MOST"), step_done=True)
    server.add(plan("Rename", "More"), edit)
    planner.run("Work", yes=True, allow_risky=True, privacy=privacy)
    assert (importable / "checks.py").read_text() == HELPER.replace("LIMIT", "MOST")
    restarted(planner).run("Work", yes=True)
    assert "A change to checks.py" in sent(server)
    assert [word in sent(server) for word in ("canary", "90417")] == [privacy == "samples"] * 2


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (edit_file("checks.py", "90417", "1"), "matches nothing"),
        (edit_file("checks.py", "return text", 'return "..."'), "hidden from you"),
        (edit_file("notes.txt", "secret", "x"), "hides its text"),
        (write_file("notes.txt", "secret"), "hides its text"),
    ],
)
def test_hidden_text_cannot_be_guessed_at_or_lost(planner, project, server, edit, said):
    (project / "checks.py").write_text(HELPER)
    (project / "notes.txt").write_text("secret")
    server.add(plan("Edit"), edit)
    planner.run("Work", yes=True, allow_risky=True, privacy="stats")
    assert said in last_said(server.requests[2]) and (project / "checks.py").read_text() == HELPER


@pytest.mark.parametrize("privacy", LEVELS)
def test_a_credential_in_a_cell_stays_there_and_goes_nowhere_else(planner, server, privacy):
    source = f"token = '{KEY}'\nraise ValueErorr(token)"
    notebook = Notebook(planner, source)
    server.add(edit_cell(1, as_shown(source, Privacy(privacy)).replace("raise ValueErorr", "len")))
    server.add(say("Done."))
    run = notebook.fix(privacy=privacy)
    while_asking = everything(run)
    send(run, ACCEPT)
    assert notebook.sources["c1"] == f"token = '{KEY}'\nlen(token)"
    assert KEY[8:] not in sent(server) + while_asking + everything(run)


@pytest.mark.parametrize("privacy", LEVELS)
def test_a_credential_in_a_file_stays_there_and_goes_nowhere_else(
    planner, project, server, privacy
):
    (project / "api.py").write_text(text := f"token = '{KEY}'\nsize = old\n")
    server.add(plan("Edit"), edit_file("api.py", "token =", "key ="))
    server.add(edit_file("api.py", "= old", "= new", step_done=True), say("Done."))
    run = send(Notebook(planner).plan(privacy=privacy), c.Approve())
    while_asking = everything(run)
    send(run, c.Answer("Run it"))
    assert "credential" in last_said(server.requests[2])
    assert (project / "api.py").read_text() == text.replace("old", "new")
    assert KEY[8:] not in sent(server) + while_asking + everything(run)


@pytest.mark.parametrize("privacy", LEVELS)
@pytest.mark.parametrize(
    "line",
    ["people.loc['canary']", 'f"""\nwho is canary {people.loc[9]}"""'],
    ids=["key", "string"],
)
def test_a_repair_that_fails_too_is_told_within_the_level(planner, server, privacy, line):
    source = f"undefined\n{line}"
    notebook = Notebook(planner, "import pandas\npeople = pandas.DataFrame({'who': [1]})", source)
    server.add(edit_cell(2, as_shown(source, Privacy(privacy)).replace("undefined", "pass")))
    send(notebook.fix(privacy=privacy), ACCEPT)
    notebook.fix(privacy=privacy)
    notebook.run("c2")
    notebook.fix(privacy=privacy)
    assert "KeyError" in last_said(server.requests[1])
    assert ("canary" in sent(server)) == (privacy == "samples")


def test_a_table_of_passwords_cannot_be_edited(planner, project, server):
    (project / "users.csv").write_text("name,password\nann,letmein\nbob,opensesame\n")
    server.add(plan("Edit"), edit_file("users.csv", "ann", "anne"))
    run = planner.run("Work", yes=True, allow_risky=True)
    assert "credentials" in last_said(server.requests[2]) and "letmein" not in everything(run)


def test_a_saved_diff_stays_text(planner, project, server):
    markup = "<img src=x onerror=alert(1)></pre>"
    notebook = Notebook(planner, "a = b")
    server.add(plan("Edit"), edit_cell(1, f"a = '{markup}'"))
    server.add(write_file("<b>.txt", markup, step_done=True), say("Done."))
    run = send(notebook.plan(), c.Approve(), ACCEPT)
    html = plan_bundle(run.plan, run.path)["text/html"]
    assert html.count("&lt;img src=x") >= 2 and "<img" not in html and "<b>" not in html


LINES = ["a = 'x'", "b = 12 # c", '"""one\ntwo"""', "%time f(3)", "!ls -l", "", "d = a[...]", "'"]


@given(st.lists(st.sampled_from(LINES)), st.sampled_from(list(Privacy)), st.integers(0, 9))
def test_a_new_line_changes_nothing_that_is_hidden(lines, privacy, place):
    real = "".join(f"{line}\n" for line in lines)
    shown = as_shown(real, privacy).splitlines(keepends=True)
    assert unmasked(real, "".join(shown), privacy) == real
    shown.insert(min(place, max(len(shown) - 1, 0)), "new_line\n")
    assert unmasked(real, "".join(shown), privacy).replace("new_line\n", "") == real
