"""Random tool calls, edits, stops, resumes and restarts never break the promises."""

import itertools
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from jupyter_planner import Planner, PlannerError, load_plan
from jupyter_planner.plan import commands as c
from tests.harness import attended, cell, code, plan, restarted, send
from tests.scripted import Scripted, ScriptedServer, call, calls, say

TITLES = st.sampled_from(["load", "clean", "join", "plot"])
STATUSES = st.sampled_from(["pending", "in_progress", "completed", "failed", "cancelled"])
TODOS = st.lists(st.fixed_dictionaries({"content": TITLES, "status": STATUSES}), max_size=4)
CODE = st.sampled_from(["log.append(N)"] * 3 + ["log.append(N)\n1 / 0", "stop()\nlog.append(N)"])
CALLS = st.one_of(
    st.builds(code, CODE, step_done=st.booleans()),
    st.builds(code, CODE),
    st.lists(TITLES, min_size=1, max_size=4, unique=True).map(lambda titles: plan(*titles)),
    st.builds(lambda status: call("advance", status=status), STATUSES),
    st.builds(lambda todos: call("todo_write", todos=todos), TODOS),
    st.just(call("ask_user", question="Which?", options=["A", "B"])),
    st.just(Scripted(calls=(("run_code", "{oops"),))),
)
REPLIES = st.lists(CALLS, min_size=1, max_size=2).map(lambda c: calls(*c)) | st.just(say("Done."))


class Machine(RuleBasedStateMachine):
    """Each kept attempt appends a number of its own to `log`, so `log` tells what took effect."""

    def __init__(self, server):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.inside = chdir(self.folder.name)
        self.inside.__enter__()
        self.server, self.numbers = server, itertools.count()
        self.approved, self.finished = False, {}
        server._replies.clear()
        server.add(plan("load", "clean", "join"))
        self.start(Planner(model="scripted", base_url=server.url, namespace={}, mode="always"))

    def start(self, planner):
        self.planner = planner
        cell(planner, "log = []\nlog.extend([])\nalias = log\ndef stop(): press_stop()")
        planner.namespace["press_stop"] = lambda: self.run.apply(c.Stop())
        self.run = attended(planner, mode="always")

    def do(self, command, replies=()):
        for reply in replies:
            numbered = [(n, a.replace("(N)", f"({next(self.numbers)})")) for n, a in reply.calls]
            self.server.add(Scripted(reply.text, tuple(numbered)))
        with suppress(PlannerError):
            send(self.run, command)
            self.approved |= isinstance(command, c.Approve)

    @rule(replies=st.lists(REPLIES, min_size=1, max_size=5))
    def go_on(self, replies):
        question, status = self.run.live.question, self.run.status
        commands = {"review": c.Approve(), "completed": c.Say("and more")}
        self.do(
            c.Answer(question.options[0].label) if question else commands.get(status, c.Resume()),
            replies,
        )

    @rule(
        command=st.sampled_from([c.Stop(), c.Retry(), c.Skip(), c.Revise("other"), c.Say("hm")]),
        replies=st.lists(REPLIES, max_size=2),
    )
    def command(self, command, replies):
        self.do(command, replies)

    @rule(index=st.integers(0, 9), kind=st.integers(0, 4))
    def edit_or_undo(self, index, kind):
        steps = self.run.plan.steps
        step = steps[index % len(steps)].id if steps else "none"
        commands = [
            c.EditStep(step, "mine"),
            c.RemoveStep(step),
            c.MoveStep(step, 0),
            c.AddStep("added"),
            c.Undo(step),
        ]
        self.do(commands[kind])
        if kind == 4:
            self.finished.clear()

    @rule()
    def restart(self):
        self.server._replies.clear()
        if self.run.reason != "You rejected the plan.":
            self.start(restarted(self.planner))
            self.finished.clear()

    @invariant()
    def the_promises_hold(self):
        run, names = self.run, self.planner.namespace
        steps = run.plan.steps
        assert not [event for event in run.events if event.kind == "error"]
        assert self.approved or not names["log"]
        assert [step.status for step in steps].count("in_progress") <= 1
        # The kept code, from the top, gives the live state: nothing lost, nothing done twice.
        again = {"log": [], "stop": lambda: None}
        for kept in run.plan.cells:
            exec(kept.code if kept.ran else "", again)
        assert again["log"] == names["log"] == names["alias"]
        assert len(set(names["log"])) == len(names["log"])
        completed = {s.id: (s.title, s.code) for s in steps if s.status == "completed"}
        assert self.finished.items() <= completed.items()
        self.finished = completed
        if run.path:
            assert len(list(Path("plans").glob("*.ipynb"))) == 1
            on_disk = [kept.code for kept in load_plan(run.path).cells]
            assert on_disk == [kept.code for kept in run.plan.cells]

    def teardown(self):
        restarted(self.planner)
        self.inside.__exit__()
        self.folder.cleanup()


def test_the_promises_hold_whatever_happens():
    with ScriptedServer() as server:
        quick = settings(
            max_examples=40, stateful_step_count=25, suppress_health_check=list(HealthCheck)
        )
        run_state_machine_as_test(lambda: Machine(server), settings=quick)
