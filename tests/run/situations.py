"""A real run held in each of its states, and one command of each kind to send it.

A run's thread waits for the main thread to serve it, so a run stays in a working state for as
long as the test does not call `wait`.
"""

from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, plan, send, started, until
from tests.scripted import call, say, stall

GOAL = "Do the work"
DRAFT = plan("One", "Two", "Three")
FIRST = code("a = 1")
REST = code("b = 1"), code("c = 1")


def _at_a_stalled_request(planner, server, *replies):
    server.add(*replies, stalled := stall())
    run = started(planner, GOAL, yes=True)
    run.workspace.main.block_until(stalled.started.is_set)
    return run


def opening(planner, server):
    completed(planner, server)
    return started(planner, GOAL, fresh=True)


def drafting(planner, server):
    return _at_a_stalled_request(planner, server)


def presenting(planner, server):
    planner.approve = lambda _: True
    server.add(held := stall(DRAFT))
    run = started(planner, GOAL)
    run.workspace.main.block_until(held.started.is_set)
    held.release()
    until(lambda: run.status == "review")
    return run


def review(planner, server):
    server.add(DRAFT)
    return attended(planner, GOAL)


def preparing(planner, server):
    run = stopped(planner, server)
    run.apply(c.Resume())
    return run


def executing(planner, server):
    return _at_a_stalled_request(planner, server, DRAFT, FIRST)


def answering(planner, server):
    return _at_a_stalled_request(planner, server, DRAFT, FIRST, *REST)


def asking(planner, server):
    server.add(DRAFT, FIRST, call("ask_user", question="Which?", options=["A", "B"]))
    return send(attended(planner, GOAL), c.Approve())


def confirming(planner, server):
    server.add(DRAFT, FIRST)
    return send(attended(planner, GOAL), c.Approve(step_by_step=True))


def undoing(planner, server):
    run = completed(planner, server)
    run.apply(c.Undo())
    return run


def replanning(planner, server):
    run = completed(planner, server)
    run.apply(c.PlanAgain())
    return run


def asking_at_rest(planner, server):
    run = completed(planner, server)
    cell(planner, "c = 2")
    return send(run, c.Undo())


def stopped(planner, server):
    return send(asking(planner, server), c.Stop())


def failed(planner, server):
    server.add(DRAFT, FIRST, call("advance", status="failed", stop=True))
    return send(attended(planner, GOAL), c.Approve())


def completed(planner, server):
    server.add(DRAFT, FIRST, *REST, say("Done."))
    return send(attended(planner, GOAL), c.Approve())


SITUATIONS = {
    build.__name__: build
    for build in (
        *(opening, drafting, presenting, review, preparing, executing, answering, asking),
        *(confirming, undoing, replanning, asking_at_rest, stopped, failed, completed),
    )
}


def example(name, run):
    """A command of this kind whose arguments suit the run, so that only its state can refuse it."""
    last = run.plan.steps[-1].id if run.plan.steps else "none"
    question = run.live.question or run.plan.question
    arguments = {
        "Revise": ["Make it shorter"],
        "Answer": [question.options[0].label if question else "A"],
        "EditStep": [last, "Mine"],
        "EditCode": ["z = 1", "" if run.live.question else last],
        "AddStep": ["Four"],
        "RemoveStep": [last],
        "MoveStep": [last, 0],
        "Say": ["Use grams"],
    }
    return getattr(c, name)(*arguments.get(name, ()))
