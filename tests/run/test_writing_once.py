"""Random writes, failures, interrupts, undos, replays and edits leave each write done once."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest

from jupyter_planner.plan import commands as c
from jupyter_planner.run.open_plan import Start
from jupyter_planner.user_files import user_folder
from tests.harness import attended, code, opened, plan, restarted, send
from tests.run.writing import GOAL, TYPO, sql
from tests.scripted import say
from tests.seeds import each_seed

STEPS = 3
OPENING = "import os, sqlite3, duckdb\nimport pandas as pd\nmarks = globals().get('marks', [])"
ADD_A_ROW = (
    "pd.concat([pd.read_parquet({0!r}), pd.DataFrame({{'mark': ['MARK']}})]).to_parquet({0!r})"
)
INSERT = (
    "con = {}.connect({!r})\ncon.execute('create table if not exists t (mark text)')\n"
    "con.execute(\"insert into t values ('MARK')\")\ncon.commit()\ncon.close()\ndel con"
)
WRITES = [
    "marks.append('MARK')",
    *(f"print('MARK', file=open({name!r}, 'a'))" for name in ("old.txt", "new.txt")),
    "print('MARK', file=open('report.txt', 'w'))",
    "text = open('old.txt').read()\nprint(text + 'MARK', file=open('old.txt', 'w'))\ndel text",
    "if os.path.exists('gone.txt'):\n    os.remove('gone.txt')",
    ADD_A_ROW.format("old.parquet"),
    *(INSERT.format("sqlite3", name) for name in ("old.db", "new.db")),
    *(INSERT.format("duckdb", name) for name in ("old.duckdb", "new.duckdb")),
]


def marks_in(path):
    """The marks that a file or a database holds, in order."""
    if path.suffix == ".parquet":
        return pd.read_parquet(path)["mark"].tolist()
    if path.suffix == ".txt":
        return path.read_text().split()
    return [mark for (mark,) in sql(path, "select mark from t order by rowid")]


def state(folder):
    return {path.name: marks_in(path) for path in folder.glob("*.*") if path.suffix != ".toml"}


def add_mark(path, mark):
    if path.suffix == ".parquet":
        pd.DataFrame({"mark": [*(marks_in(path) if path.exists() else []), mark]}).to_parquet(path)
    elif path.suffix == ".txt":
        with path.open("a") as file:
            print(mark, file=file)
    else:
        sql(path, "create table if not exists t (mark text)")
        sql(path, f"insert into t values ('{mark}')")


class Story:
    def __init__(self, seed, planner, project):
        self.chance, self.planner, self.project = random.Random(seed), planner, project
        self.steps = [self._step(number) for number in range(1, STEPS + 1)]
        self.edits, self.told, self.log = {}, [], []

    def _step(self, number):
        writes = self.chance.sample(WRITES, 3)
        return [OPENING, *(w.replace("MARK", f"step{number}{n}") for n, w in enumerate(writes))]

    def reply(self, request):
        if "Plan: " not in json.dumps(request["messages"]):
            return plan(*(f"Part {n}" for n in range(1, STEPS + 1)))
        said = re.findall(
            r"(?:now|Now do) step (\d)|final answer", json.dumps(request["messages"][1:])
        )
        if not said[-1]:
            return say("Done.")
        lines = list(self.steps[int(said[-1]) - 1])
        mishap = self.chance.choice([TYPO, "interrupt()", "", ""])
        lines.insert(self.chance.randint(2, len(lines)), mishap.strip())
        return code("\n".join([*lines, "trip()"]))

    def equip(self, planner):
        """`trip` makes stored code fail or be interrupted now and then, after all its writes."""
        draws = os.pipe()
        os.write(draws[1], bytes(self.chance.randrange(8) for _ in range(200)))
        os.close(draws[1])

        def trip():
            draw = os.read(draws[0], 1)
            if draw == b"\0":
                signal.raise_signal(signal.SIGINT)
            assert draw != b"\1"

        planner.namespace.update(trip=trip, interrupt=lambda: signal.raise_signal(signal.SIGINT))
        self.planner = planner

    def settle(self, run):
        """Answer each question at random, but never agree to a repeat."""
        while question := run.live.question:
            self.told.append(question.text)
            assert "twice" not in question.text, question
            labels = [option.label for option in question.options]
            choices = [one for one in labels if one in ("Keep my changes", "Overwrite them")]
            self.log.append(choice := self.chance.choice(choices or labels[:1]))
            send(run, c.Answer(choice))
        self.told += [run.reason, *run.live.notices]
        return run

    def act(self, run):
        action = self.chance.choice(["undo", "edit", "edit", "replay", "restart", "resume"])
        self.log.append(action)
        if action == "undo" and run.live.undoable:
            send(
                run,
                c.Undo(
                    self.chance.choice([s.id for s in run.plan.steps if s.id in run.live.undoable])
                ),
            )
        elif action == "edit":
            name = self.chance.choice(sorted([*state(self.project), "mine.txt"]))
            mark = f"user{len(self.edits)}"
            add_mark(self.project / name, mark)
            self.edits[mark] = name
            self.log.append(name)
        elif action in ("replay", "restart"):
            if action == "restart":
                self.equip(restarted(self.planner, allow_risky=True, max_repairs=50))
            run = opened(self.planner, run.path, Start.REPLAY)
        elif run.status.resumable:
            send(run, c.Resume())
        return self.settle(run)


@pytest.mark.parametrize("seed", each_seed(1, 4))
def test_the_end_state_is_that_of_the_kept_code_run_once(
    planner, server, project, tmp_path_factory, seed
):
    for name in ("old.txt", "gone.txt", "old.parquet", "old.db", "old.duckdb"):
        add_mark(project / name, "first")
    once = shutil.copytree(project, tmp_path_factory.mktemp("once") / "project")
    story = Story(seed, planner, project)
    server.script = story.reply
    story.equip(restarted(planner, allow_risky=True, max_repairs=50))

    run = story.settle(attended(story.planner, GOAL, yes=True))
    for _ in range(7):
        run = story.act(run)
    for _ in range(30):
        if run.status != "completed":
            story.settle(send(run, c.Resume()))
    assert run.status == "completed", (run.reason, story.log)

    kept = [run.plan.parameters, *(cell.code for cell in run.plan.cells)]
    source = "\n".join(["trip = int", *kept, "print(*marks)"])
    plain = subprocess.run([sys.executable, "-c", source], cwd=once, capture_output=True, text=True)
    assert run.namespace["marks"] == plain.stdout.split(), plain.stderr
    expected, found, told = state(once), state(project), " ".join(story.told)
    for name in {*expected, *found} - set(story.edits.values()):
        assert found.get(name) == expected.get(name), (name, story.log)
    for name in set(story.edits.values()):
        assert max(Counter(found.get(name, [""])).values()) == 1, (name, story.log)
        ours = [mark for mark in found.get(name, []) if mark not in story.edits]
        assert ours == expected.get(name, []) or name in told, (name, story.log)
    for mark, name in story.edits.items():
        if mark not in found.get(name, []):
            # Only the user's own yes, or a step that is there to replace the file, takes it away.
            assert "Overwrite them" in story.log or name in ("report.txt", "gone.txt"), story.log
            assert is_kept(mark), (name, story.log)


def is_kept(mark):
    for path in (user_folder() / "copies").rglob("*.*"):
        if path.is_file() and mark.encode() in path.read_bytes():
            return True
        if path.suffix == ".parquet" and mark in pd.read_parquet(path).to_csv():
            return True
    return False
