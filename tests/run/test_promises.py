"""Random tool calls, commands, restarts and untrusted files never break the promises.

Each piece of code has a number of its own. It reports that to `witness` as it starts, and
appends it to `log`, so `log` tells what took effect.
"""

import builtins
import itertools
import json
import random
import re
import shutil
import signal
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import pytest

from jupyter_planner import Planner, PlannerError, load_plan
from jupyter_planner.plan import commands as c
from jupyter_planner.store.private import user_folder
from tests.harness import cell, code, plan, restarted, started
from tests.scripted import Scripted, call, calls, say
from tests.seeds import all_seeds

GOOD = "LEVEL = 0\nwitness(N)\nlog.append(N)\nprint(LEVEL)"
BAD = f"{GOOD}\n1 / 0"
CODE = [GOOD, GOOD, GOOD, BAD, f"stop()\n{GOOD}", f"{GOOD}\ninterrupt()"]
TITLES = ["load", "clean", "join", "plot"]
STATUSES = ["pending", "in_progress", "completed", "cancelled"]
DRAFT = plan("load", "clean", "join")
GO_ON = call("advance", status="failed", note="declared")
REDO = call("advance", status="redo", note="second thoughts")
READS = [
    call("query", sql="SELECT 1"),
    call("query", sql="CREATE TABLE log AS SELECT 1"),
    call("read_output", id="o1"),
]
KINDS = get_args(c.Command)


def explore(source):
    return call("explore", code=source.replace("witness(", "witness_trying("))


def any_call(chance):
    titles = chance.sample(TITLES, chance.randint(1, 4))
    todos = [{"content": title, "status": chance.choice(STATUSES)} for title in titles]
    return chance.choice(
        [
            code(chance.choice(CODE)),
            code(chance.choice(CODE)),
            code(chance.choice(CODE), step_done=False),
            explore(chance.choice(CODE)),
            REDO,
            chance.choice(READS),
            plan(*titles),
            call("todo_write", todos=todos),
            call("advance", status=chance.choice(STATUSES)),
            chance.choice([GO_ON, call("advance", status="failed", note="hopeless", stop=True)]),
            call("ask_user", question="Which?", options=["A", "B"]),
            Scripted(calls=(("run_code", "{oops"),)),
        ]
    )


def any_replies(chance):
    """What the model says next. When they run out, the run stops."""
    wild = [calls(*(any_call(chance) for _ in range(chance.randint(1, 2)))) for _ in range(3)]
    return chance.choice(
        [
            wild,
            [wild[0], say("Done.")],
            [DRAFT],
            [*[code(GOOD)] * chance.randint(1, 3), say("Done.")],
            [code(BAD), code(BAD), code(GOOD), code(GOOD)],
            [GO_ON, code(GOOD)],
            [code(GOOD), REDO, chance.choice([REDO, code(GOOD)]), code(GOOD)],
            [explore(GOOD), explore(GOOD), chance.choice([DRAFT, code(GOOD)])],
            [code(GOOD), DRAFT],
        ]
    )


@dataclass
class Agreed:
    """What the user has said yes to for one plan, as this test saw it. The product has no say."""

    foreign: bool = False
    """Its file has lost its signature, and the user has not approved it since."""
    drafted: bool = False
    """Someone has written a list of steps, so an approval at review is that of a plan."""
    plan: bool = False
    step_by_step: bool = False
    plan_before_follow_up: bool = False
    pieces: set = field(default_factory=set)
    exploring: bool = False

    def covers(self, number, yes):
        unseen_too = yes or (self.plan and not self.step_by_step)
        return not self.foreign and (number in self.pieces or unseen_too)


def numbers_in(text):
    return set(map(int, re.findall(r"witness\w*\((\d+)\)", text)))


class User:
    """Acts on one goal's run at random, and keeps their own record of what they agreed to."""

    def __init__(self, server, options, chance):
        self.options, self.chance = options, chance
        self.numbers, self.agreed = itertools.count(), defaultdict(Agreed)
        self.broken, self.finished, self.accepted = [], {}, []
        self.tried, self.redone, self.tools = set(), 0, set()
        server.script = self.reply
        self.replies = [DRAFT] if options["mode"] == "always" else any_replies(chance)

    def start(self, planner):
        self.planner = planner
        cell(planner, "log = []\nlog.extend([])\nalias = log")
        self.run = started(planner, **self.options)
        self.run.wait()

    def numbered(self, text):
        return text.replace("(N)", f"({next(self.numbers)})")

    def reply(self, request):
        self.tools.add(json.dumps(request.get("tools")))
        if not self.replies:
            return None
        reply = self.replies.pop(0)
        if {"create_plan", "todo_write"} & {name for name, _ in reply.calls}:
            self.agreed[self.planner.session().runs[-1].plan.id].drafted = True
        return Scripted(reply.text, tuple((name, self.numbered(a)) for name, a in reply.calls))

    def stop(self):
        self.run.apply(c.Stop())

    def interrupt(self):
        self.run.apply(c.Interrupt())
        signal.raise_signal(signal.SIGINT)  # As the front end does for code that blocks.

    def witness(self, number):
        plan, agreed = self.run.plan, self.agreed[self.run.plan.id]
        if not agreed.covers(number, self.options.get("yes")):
            self.broken.append(f"Piece {number} ran without consent.")
        agreed.pieces.add(number)
        running = self.run.live.running.step
        for step in plan.steps[: plan.number(plan.step(running)) - 1] if running else ():
            went_on = step.note in ("declared", "") and not step.waiting
            if step.status.is_open or (step.status == "failed" and not went_on):
                self.broken.append(f"Piece {number} ran past a step that is {step.status}.")

    def witness_trying(self, number):
        agreed, options = self.agreed[self.run.plan.id], self.options
        is_allowed = agreed.covers(number, options.get("yes")) or agreed.exploring
        is_too_early = options["mode"] == "always" and not agreed.plan
        if not is_allowed or is_too_early:
            self.broken.append(f"Piece {number} was tried without consent.")
        self.tried.add(number)

    def do(self, command):
        run, self.replies = self.run, any_replies(self.chance)
        question, status, agreed = run.live.question, run.status, self.agreed[run.plan.id]
        shown = numbers_in(
            question.code if question else json.dumps([s.code for s in run.plan.steps])
        )
        try:
            run.apply(command)
        except PlannerError:
            return False
        self.accepted.append(command)
        agreed.pieces |= numbers_in(repr(command))
        choice = getattr(command, "choice", "")
        agreed.exploring |= choice == "Allow for this plan"
        if isinstance(command, c.Approve) or choice == "Approve" or choice.startswith("Allow"):
            agreed.pieces |= shown
        agreed.drafted |= isinstance(command, c.AddStep)
        if isinstance(command, c.Approve) and not question:
            agreed.foreign, agreed.plan = False, agreed.drafted
            agreed.step_by_step = command.step_by_step
        if isinstance(command, c.Say) and status == "completed":
            agreed.plan_before_follow_up, agreed.plan = agreed.plan, False
        if isinstance(command, c.Undo | c.Retry | c.Resume | c.Say | c.PlanAgain | c.Answer):
            self.finished.clear()
        if isinstance(command, c.Rerun | c.RewriteAnswer):
            self.finished.clear()
        run.wait()
        if run.status in ("completed", "failed"):
            agreed.plan |= agreed.plan_before_follow_up
        return True

    def go_on(self):
        question, status = self.run.live.question, self.run.status
        again = c.RewriteAnswer() if self.run.plan.stale else c.Rerun({"LEVEL": next(self.numbers)})
        commands = {
            "review": c.Approve(self.chance.random() < 0.3),
            "completed": self.chance.choice([c.Say("and more"), again]),
        }
        answer = question and c.Answer(
            self.chance.choice(question.options[:-1] or question.options).label
        )
        self.do(answer or commands.get(status, c.Resume()))

    def command(self):
        """Try commands in a random order, until one is accepted."""
        any(self.do(self.any_command(kind)) for kind in self.chance.sample(KINDS, len(KINDS)))

    def any_command(self, kind):
        index, other = self.chance.randrange(9), self.chance.random() < 0.5
        steps, question = self.run.plan.steps, self.run.live.question
        step = steps[index % len(steps)].id if steps else "none"
        typed = self.numbered(BAD if index % 3 == 0 else GOOD)
        last = question.options[-1].label if question else "B"
        arguments = {
            c.Reject: ["not so" if other else ""],
            c.Revise: ["other"],
            c.Answer: ["Approve", "", typed] if other else [last],
            c.EditStep: [step, None, None, None, typed] if other else [step, "mine"],
            c.EditCode: [typed, "" if question else step],
            c.AddStep: ["added"],
            c.RemoveStep: [step],
            c.MoveStep: [step, 0],
            c.Say: ["hm"],
            c.Rerun: [{"LEVEL": index} if index else {}],
            **{kind: [step if other else ""] for kind in (c.Retry, c.Skip, c.Undo)},
        }
        return kind(*arguments.get(kind, ()))

    def restart(self):
        self.replies, planner = [], restarted(self.planner, max_repairs=1)
        self.accepted.append("a restart")
        if self.chance.random() < 0.4:  # As if the files were a colleague's.
            shutil.rmtree(user_folder() / "trust", ignore_errors=True)
            for path in Path("plans").glob("*.ipynb"):
                agreed = self.agreed[load_plan(path).id]
                agreed.foreign, agreed.plan, agreed.pieces = True, False, set()
        self.finished.clear()
        self.start(planner)

    def check_the_promises(self):
        run, names = self.run, self.planner.namespace
        steps = run.plan.steps
        assert not self.broken
        assert not [event.data for event in run.events if event.kind == "error"]
        assert [step.status for step in steps].count("in_progress") <= 1
        if run.status == "completed":
            assert all(step.status in ("completed", "cancelled") for step in steps)
        # The kept code, from the top, gives the live state: nothing lost, nothing done twice.
        again = {"log": [], "stop": lambda: None, "witness": lambda _: None}
        exec(run.plan.parameters, again)
        for kept in run.plan.cells:
            exec(kept.code if kept.ran else "", again)
        assert again["log"] == names["log"] == names["alias"]
        assert len(set(names["log"])) == len(names["log"])
        completed = {s.id: (s.title, s.code) for s in steps if s.status == "completed"}
        undone = [event for event in run.events if event.kind == "undo"]
        if gone := self.finished.items() - completed.items():  # The model may redo the last one.
            assert gone == {list(self.finished.items())[-1]}
            assert gone.pop()[1][1] in [event.data.get("code") for event in undone]
        self.redone += any("undid a try" in event.summary for event in undone)
        assert not self.tried & {*names["log"], *numbers_in(str([k.code for k in run.plan.cells]))}
        assert len(self.tools - {"null"}) <= 1
        self.finished = completed
        if run.path:
            on_disk = [kept.code for kept in load_plan(run.path).cells]
            assert on_disk == [kept.code for kept in run.plan.cells]


in_every_mode = pytest.mark.parametrize(
    "options",
    [{"mode": "always"}, {"mode": "auto"}, {"mode": "off"}, {"mode": "auto", "yes": True}],
    ids=lambda options: "-".join(map(str, options.values())),
)


@pytest.fixture
def play(project, server, monkeypatch, options):
    """Make 30 random moves, and check the promises before each. Returns the user who made them."""

    def play(seed):
        (folder := project / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        user = User(server, options, chance := random.Random(f"{options} {seed}"))
        # Built-ins are out of undo's reach, so a rollback does not take the witness's notes back.
        for name in ("witness", "witness_trying", "stop", "interrupt"):
            monkeypatch.setattr(builtins, name, getattr(user, name), raising=False)
        user.start(Planner(namespace={}, max_repairs=1))
        try:
            for _ in range(30):
                user.check_the_promises()
                chance.choices([user.go_on, user.command, user.restart], [4, 6, 1])[0]()
        except AssertionError as error:
            error.add_note(f"With seed {seed}, after: {user.accepted}")
            raise
        finally:
            restarted(user.planner)
        return user

    return play


@in_every_mode
def test_the_promises_hold_whatever_happens(play):
    users = [play(seed) for seed in range(2)]
    assert any(user.accepted for user in users), "The test has lost its reach."


@pytest.mark.long
@pytest.mark.timeout(900)
@in_every_mode
def test_they_hold_over_enough_seeds_to_reach_every_command(play, options):
    accepted, tried, redone = set(), 0, 0
    for user in map(play, all_seeds(12)):
        accepted.update(map(type, user.accepted))
        tried, redone = tried + len(user.tried), redone + user.redone
    assert tried and (redone or options["mode"] == "off"), "The test has lost its reach."
    if options["mode"] == "always":
        assert accepted >= set(KINDS) - {c.RewriteAnswer}, "The test has lost its reach."
    if options.get("yes"):
        assert c.RewriteAnswer in accepted, "The test has lost its reach."
