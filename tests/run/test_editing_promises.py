"""Random edits, answers and undos change no cell or file unasked, and lose nothing of the user's.

Each text has a number of its own. The model's are `m1`, `m2`, …, and the user's `u1`, `u2`, ….
"""

import itertools
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from jupyter_planner import Planner, PlannerError
from jupyter_planner.plan import commands as c
from tests.harness import last_said, plan, restarted
from tests.run.editing import Notebook, edit_cell, edit_file, write_file
from tests.scripted import call, calls, say
from tests.seeds import all_seeds

FILES = ["a.txt", "b.py"]
YES = ["Accept change", "Run it", "Approve"]


def marks(text, who):
    return set(re.findall(rf"\b{who}\d+\b", text))


class User:
    """Keeps their own record of what they wrote, and of the diffs that they said yes to."""

    def __init__(self, server, options, chance):
        self.options, self.chance, self.numbers = options, chance, itertools.count()
        self.wrote, self.may_appear, self.may_go, self.seen = set(), set(), set(), set()
        self.planner = Planner(namespace={}, max_iterations=8)
        for name in FILES:
            Path(name).write_text("".join(self.line("u") for _ in range(3)))
        self.notebook = Notebook(self.planner, self.line("u"), self.line("u") + "undefined")
        server.script = self.reply
        self.run = self.notebook.fix(**options)

    def line(self, who):
        mark = f"{who}{next(self.numbers)}"
        self.wrote |= marks(mark, "u")
        return f"{mark} = 0\n"

    def texts(self):
        return {name: Path(name).read_text() for name in FILES} | self.notebook.sources

    def reply(self, request):
        chance = self.chance
        if chance.random() < 0.15:
            return chance.choice([plan("one", "two", "three"), say("Done."), call("advance")])
        if "approves a plan" in last_said(request):
            return plan("one", "two", "three")
        return calls(*(self.any_edit() for _ in range(chance.randint(1, 2))))

    def any_edit(self):
        chance, new = self.chance, self.line("m")
        name, text = chance.choice(list(self.texts().items()))
        old = chance.choice(text.splitlines(keepends=True) or [""])
        new = chance.choice([new, old + new, f"{new}undefined\n"])
        if name not in FILES:
            return edit_cell(int(name[1:]), text.replace(old, new))
        done = chance.random() < 0.3
        return chance.choice([edit_file(name, old, new, step_done=done), write_file(name, new)])

    def type_something(self):
        name, text = self.chance.choice(list(self.texts().items()))
        lines = f"{text.rstrip()}\n".splitlines(keepends=True)
        lines.insert(self.chance.randint(0, len(lines)), self.line("u"))
        if name in FILES:
            Path(name).write_text("".join(lines))
        else:
            self.notebook.sources[name] = "".join(lines)

    def go_on(self):
        question = self.run.live.question
        if not question:
            moves = {"review": c.Approve(), "completed": c.Say("more")}
            return self.do(moves.get(self.run.status, c.Resume()))
        label = self.chance.choice([question.options[0]] * 2 + [question.options[-1]]).label
        if label in YES:
            lines = question.diff.splitlines()
            self.may_appear |= marks(" ".join(s for s in lines if s.startswith("+")), "m")
            self.may_go |= marks(" ".join(s for s in lines if s.startswith("-")), "u")
        self.seen.add(label)
        return self.do(c.Answer(label))

    def step_back(self):
        self.do(c.Stop())
        self.do(self.chance.choice([c.Undo(), c.Undo(), c.Retry(), c.Skip(), c.Rerun()]))

    def do(self, command):
        with suppress(PlannerError):
            self.run.apply(command)
            self.seen.add(type(command))
        self.run.wait()

    def check_the_promises(self):
        now = " ".join(self.texts().values())
        assert not [event.data for event in self.run.events if event.kind == "error"]
        assert marks(now, "m") <= self.may_appear, "Something changed with no yes to its diff."
        assert self.wrote - self.may_go <= marks(now, "u"), "The user's text is gone."
        ran = marks(" ".join(map(str, self.planner.namespace)), "m")
        assert ran <= self.may_appear, "Code ran with no yes."
        self.seen |= {edit.fate for edit in self.run.plan.cell_edits}


in_every_mode = pytest.mark.parametrize("options", [{}, {"yes": True}, {"mode": "always"}], ids=str)


@pytest.fixture
def play(project, server, monkeypatch, options):
    """Make 30 random moves, and check the promises after each. Returns what the user met."""

    def play(seed):
        (folder := project / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        user = User(server, options, chance := random.Random(f"{options} {seed}"))
        try:
            for _ in range(30):
                chance.choices([user.go_on, user.type_something, user.step_back], [6, 3, 1])[0]()
                user.check_the_promises()
        except AssertionError as error:
            error.add_note(f"With seed {seed}: {[e.summary for e in user.run.events][-15:]}")
            raise
        finally:
            restarted(user.planner)
        return user.seen

    return play


@in_every_mode
def test_no_cell_or_file_changes_without_consent(play):
    assert play(0), "The test has lost its reach."


@pytest.mark.long
@pytest.mark.timeout(900)
@in_every_mode
def test_that_holds_over_enough_seeds_to_reach_every_outcome(play):
    seen = set().union(*map(play, all_seeds(8)))
    wanted = {"changed", "declined", "edited_meanwhile", "Run it", "Do not run it", c.Undo}
    assert seen >= wanted, "The test has lost its reach."
