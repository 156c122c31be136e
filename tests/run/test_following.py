"""A plan follows its notebook through a rename, a move and a duplicate, and a goal's typo."""

import json
import shutil
import threading

import pytest

from jupyter_planner import load_plan
from jupyter_planner.errors import PlannerError
from jupyter_planner.magics.dispatch import _correct_notebook
from jupyter_planner.plan import commands as c
from jupyter_planner.plan.goals import is_respelt
from jupyter_planner.store import private, user_notebook
from jupyter_planner.store.private import user_folder
from tests.harness import code, plan, send, sent
from tests.run.notebooks import Open, goal_cell, save
from tests.scripted import say

GOAL, FIXED, FOLLOW_UP = "Add up the nubmers", "Add up the numbers", "Now halve it"


def script(server, source="total = sum(numbers)\nprint(total)"):
    server.add(plan("Work"), code(source), say("Done."))


@pytest.fixture(autouse=True)
def _closed_afterwards(project):
    yield
    while Open.runs:
        run = Open.runs.pop()
        run.close()
        run.join()


@pytest.fixture
def untitled(project):
    return save(project / "Untitled.ipynb", goal_cell("a", GOAL))


@pytest.fixture
def kernel(untitled):
    return Open(untitled)


@pytest.fixture
def done(kernel, untitled, server):
    script(server)
    run = kernel.cell("a", GOAL, yes=True)
    save(untitled, goal_cell("a", GOAL, run))
    server.requests.clear()
    return run


@pytest.fixture
def followed(done, kernel, untitled, server):
    script(server, "half = total / 2")
    run = kernel.cell("b", FOLLOW_UP, yes=True, continue_=True)
    save(untitled, goal_cell("a", GOAL, done), goal_cell("b", FOLLOW_UP, run))
    server.requests.clear()
    return run


def rename(path, name):
    """And use the old name again."""
    target = path.parent / name
    target.parent.mkdir(exist_ok=True)
    path.rename(target)
    save(path, {"cell_type": "code", "id": "new", "source": "%load_ext jupyter_planner"})
    return target


def duplicate(path):
    return shutil.copy(path, path.with_stem(f"{path.stem}-Copy1"))


def as_someone_else(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("colleague")))


def labels(run):
    return [option.label for option in run.live.question.options]


def is_replay(run):
    return run.status == "completed" and run.live.replay and run.namespace["total"] == 6


def test_a_renamed_notebook_finds_its_plan_in_its_old_kernel(done, kernel, untitled):
    rename(untitled, "sums.ipynb")
    run = kernel.cell("a", GOAL)
    assert is_replay(run) and run.path == done.path
    assert load_plan(run.path).notebook == "sums.ipynb"


@pytest.mark.parametrize("cell", ["a", ""], ids=["in a browser", "under nbconvert"])
@pytest.mark.parametrize("outputs", [True, False], ids=["with outputs", "stripped"])
@pytest.mark.parametrize("name", ["sums.ipynb", "old/sums.ipynb"])
def test_a_renamed_or_moved_notebook_replays_in_a_new_kernel(done, untitled, name, outputs, cell):
    if not outputs:
        save(untitled, goal_cell("a", GOAL))
    path = rename(untitled, name)
    run = Open(path).cell(cell, GOAL, attended=bool(cell))
    assert is_replay(run) and run.plan.id == done.plan.id
    assert run.path.parent == path.parent / "plans"
    assert is_replay(Open(path).cell(cell, GOAL)) and len(list(run.path.parent.glob("*.md"))) == 1


def test_a_cell_that_was_never_saved_follows_too(done, untitled):
    save(untitled)
    assert Open(rename(untitled, "sums.ipynb")).within_reach.locate("") == done.path


@pytest.mark.parametrize("moment", ["while its plan is being recorded", "after the run"])
def test_the_page_can_name_a_renamed_notebook_at_any_moment(project, server, monkeypatch, moment):
    untitled = save(project / "Untitled.ipynb")
    kernel = Open(untitled)
    renamed = rename(untitled, "sums.ipynb")
    page = threading.Thread(target=lambda: _correct_notebook(Open.runs[0], project, renamed.name))
    append_line = private.append_line

    def append_after_the_page(path, line):
        if path.name == "notebooks.jsonl" and page.ident is None:
            page.start()
            page.join(0.5)  # It may rightly be waiting for this record.
        append_line(path, line)

    if moment != "after the run":
        monkeypatch.setattr(private, "append_line", append_after_the_page)
    script(server)
    run = kernel.cell("unsaved", GOAL, yes=True)
    if moment == "after the run":
        page.start()
    page.join()

    assert Open(untitled).within_reach.entries() == []
    assert Open(renamed).within_reach.locate("") == run.path


@pytest.mark.parametrize("name", ["sums.ipynb", "old/sums.ipynb"])
def test_a_new_notebook_with_the_old_name_is_not_given_the_plan(done, untitled, name):
    rename(untitled, name)
    newer = Open(untitled)
    with pytest.raises(PlannerError, match="no plan"):
        newer.within_reach.locate("")
    listed = [entry.notebook for entry in newer.within_reach.entries()]
    assert listed == (["formerly Untitled.ipynb"] if "/" in name else [])
    assert "no earlier plan" in newer.cell("x", FOLLOW_UP, continue_=True).reason


def test_the_same_goal_under_the_old_name_gets_a_plan_of_its_own(done, untitled, server):
    renamed, before = rename(untitled, "sums.ipynb"), done.path.read_bytes()
    script(server, "total = 0")
    assert Open(untitled).cell("x", GOAL, yes=True).namespace["total"] == 0
    assert done.path.read_bytes() == before and is_replay(Open(renamed).cell("a", GOAL))


def test_a_plan_whose_notebook_has_left_is_only_offered(done, untitled):
    rename(untitled, "old/sums.ipynb")
    run = Open(untitled).cell("x", GOAL, yes=True)
    assert labels(run) == ["Use that plan", "Draft a new plan"]
    assert is_replay(send(run, c.Answer("Use that plan")))
    assert is_replay(Open(untitled).cell("x", GOAL))


def test_a_colleague_finds_the_plan_of_a_renamed_notebook(
    done, untitled, monkeypatch, tmp_path_factory
):
    renamed = rename(untitled, "sums.ipynb")
    as_someone_else(monkeypatch, tmp_path_factory)
    before = done.path.read_bytes()
    run = Open(renamed).cell("a", GOAL, yes=True)
    assert (run.status, run.path, done.path.read_bytes()) == ("review", done.path, before)
    assert not Open(untitled).within_reach.entries()


def test_a_duplicate_gets_a_trusted_copy_and_the_original_keeps_its_results(done, untitled):
    copy, before = duplicate(untitled), done.path.read_bytes()
    kernel = Open(copy)
    kernel.namespace["numbers"] = [10]
    run = kernel.cell("a", GOAL)
    assert (run.status, run.namespace["total"]) == ("completed", 10)
    assert load_plan(run.path).stale and done.path.read_bytes() == before
    assert Open(copy).cell("a", GOAL).path == run.path != done.path
    assert Open(untitled).cell("a", GOAL).path == done.path


def test_a_duplicate_that_plans_afresh_leaves_the_original_its_plan(done, untitled, server):
    script(server, "total = 0")
    Open(duplicate(untitled)).cell("a", GOAL, yes=True, fresh=True)
    assert is_replay(Open(untitled).cell("a", GOAL))


def test_a_duplicate_keeps_the_plan_that_the_original_has_since_replaced(done, untitled, server):
    copy = duplicate(untitled)
    script(server, "total = 0")
    Open(untitled).cell("a", GOAL, yes=True, fresh=True)
    assert is_replay(Open(copy).cell("a", GOAL))


def test_a_copy_of_an_untrusted_plan_is_untrusted(done, untitled, monkeypatch, tmp_path_factory):
    copy = duplicate(untitled)
    as_someone_else(monkeypatch, tmp_path_factory)
    run = Open(copy).cell("a", GOAL, yes=True)
    assert run.path != done.path and run.live.untrusted and "total" not in run.namespace


@pytest.mark.parametrize("how", ["renamed", "moved", "duplicated"])
@pytest.mark.parametrize("first", [True, False], ids=["after its parent", "alone"])
def test_a_follow_up_follows(followed, untitled, server, how, first):
    names = {"renamed": "sums.ipynb", "moved": "old/sums.ipynb"}
    kernel = Open(rename(untitled, names[how]) if how in names else duplicate(untitled))
    kernel.namespace["total"] = 6
    if first:
        kernel.cell("a", GOAL)
    run = kernel.cell("b", FOLLOW_UP, continue_=True)
    assert (run.status, run.namespace["half"], server.requests) == ("completed", 3, [])
    assert run.plan.continues == kernel.cell("a", GOAL).plan.id
    assert (run.path == followed.path) == (how == "renamed")
    assert len(list(run.path.parent.glob("*.md"))) == (4 if how == "duplicated" else 2)


def test_a_pinned_cell_follows_a_move(done, untitled):
    assert is_replay(Open(rename(untitled, "old/sums.ipynb")).cell("a", GOAL, id=done.plan.id))


@pytest.mark.parametrize("name", ["Untitled.ipynb", "sums.ipynb", "old/sums.ipynb"])
def test_a_fixed_typo_offers_the_plan_as_it_is_once(done, untitled, server, name):
    path = untitled if name == untitled.name else rename(untitled, name)
    run = Open(path).cell("a", FIXED, yes=True)
    assert labels(run) == ["Use that plan as it is", "Amend that plan", "Draft a new plan"]
    assert is_replay(send(run, c.Answer("Use that plan as it is"))) and not server.requests
    assert is_replay(Open(path).cell("a", FIXED)) and run.plan.id == done.plan.id


def test_a_plan_that_is_used_for_a_fixed_goal_is_not_applied_twice(kernel, server):
    script(server, "numbers.append(4)")
    kernel.cell("a", GOAL, yes=True)
    send(kernel.cell("a", FIXED), c.Answer("Use that plan as it is"))
    assert kernel.namespace["numbers"] == [1, 2, 3, 4]


def test_a_typo_in_a_follow_up_offers_it_too(followed, kernel, server):
    run = send(
        kernel.cell("b", "Now halve it.", continue_=True), c.Answer("Use that plan as it is")
    )
    assert (run.status, run.path, server.requests) == ("completed", followed.path, [])


def test_a_second_cell_cannot_take_the_plan_of_the_first(done, kernel):
    assert labels(kernel.cell("other", FIXED)) == ["Amend that plan", "Draft a new plan"]


@pytest.mark.parametrize(
    ("edited", "respelt"),
    [
        ("Plot the mean sales of 2019.", True),
        ("Plot the max sales of 2019", False),
        ("Plot the mean sales of 2018", False),
        ("Do not plot the mean sales of 2019", False),
    ],
)
def test_only_a_change_of_spelling_counts_as_a_typo(edited, respelt):
    assert is_respelt("plot teh mean salse of 2019", edited) == respelt


def without_ids(text):
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        del cell["id"]
    return json.dumps(notebook).encode()


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
        without_ids,
    ],
    ids=["BOM", "CRLF", "no ids"],
)
def test_a_saved_result_is_read_however_the_file_was_saved(done, untitled, rewrite):
    untitled.write_bytes(rewrite(untitled.read_text()))
    shutil.rmtree(done.path.parent)
    assert f"plans/{done.path.name}, is missing" in Open(untitled).cell("random", GOAL).reason


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"cells": [{"source": "%%plan',
        b"\xff\xfe\xfa plan",
        b'["plan"]',
        b'{"cells": [1, {"id": [], "source": 3}, '
        b'{"cell_type": "code", "source": ["%%plan", 1], "outputs": [null, {"data": 1}]}]}',
    ],
)
def test_a_damaged_notebook_does_no_harm(done, untitled, content):
    untitled.write_bytes(content)
    duplicate(untitled)
    assert is_replay(Open(untitled).cell("a", GOAL))


def test_a_plan_and_a_notebook_from_before_cell_ids_were_kept_follow(project, server):
    script(server)
    untitled = save(project / "Untitled.ipynb")
    old = Open(untitled).cell("", GOAL, yes=True)
    save(untitled, goal_cell("a", GOAL, old))
    (user_folder() / "notebooks.jsonl").unlink()
    renamed = rename(untitled, "sums.ipynb")
    assert not Open(untitled).within_reach.entries() and is_replay(Open(renamed).cell("a", GOAL))


def test_other_notebooks_are_not_read_to_find_or_start_a_plan(done, untitled, server, monkeypatch):
    save(untitled.with_name("other.ipynb"), goal_cell("z", "Something else"))
    read, real = [], user_notebook.read_bytes
    monkeypatch.setattr(user_notebook, "read_bytes", lambda p: read.append(p.name) or real(p))
    kernel = Open(untitled)
    kernel.cell("a", GOAL)
    script(server)
    assert kernel.cell("b", "Draw a chart", yes=True).status == "completed"
    assert read == ["Untitled.ipynb"]


def test_a_missing_plan_asks_no_model_until_the_user_plans_again(done, untitled, server):
    shutil.rmtree(done.path.parent)
    run = Open(untitled).cell("a", GOAL, yes=True)
    assert run.status == "stopped" and done.path.name in run.reason and not server.requests
    script(server)
    assert send(run, c.PlanAgain()).status == "completed"
    assert Open(untitled).cell("a", GOAL).path == run.path


def test_a_missing_follow_up_is_planned_again_as_a_follow_up(followed, untitled, server):
    followed.path.unlink()
    kernel = Open(untitled)
    first = kernel.cell("a", GOAL)
    script(server, "half = 3")
    run = send(kernel.cell("b", FOLLOW_UP, yes=True, continue_=True), c.PlanAgain())
    assert run.plan.continues == first.plan.id and "print(total)" in sent(server)


@pytest.mark.parametrize(("goal", "options"), [(GOAL, {"fresh": True}), ("Draw a chart", {})])
def test_fresh_or_a_new_goal_drafts_in_a_missing_plans_place(done, untitled, server, goal, options):
    shutil.rmtree(done.path.parent)
    script(server)
    assert Open(untitled).cell("a", goal, yes=True, **options).status == "completed"


def test_a_damaged_plan_is_named_and_not_drafted_anew(done, untitled):
    done.path.write_text(done.path.read_text()[:200])
    assert f"{done.path.name}: The file is truncated" in Open(untitled).cell("a", GOAL).reason


def test_a_result_that_an_autosave_has_cleared_comes_from_the_checkpoint(done, untitled, project):
    save(project / ".ipynb_checkpoints/Untitled-checkpoint.ipynb", goal_cell("a", GOAL, done))
    save(untitled, goal_cell("a", GOAL))
    shutil.rmtree(done.path.parent)
    assert "Done." in Open(untitled).cell("a", GOAL).config.missing.result.text
