"""Score the product on DABench (Hu et al., 2024), beside smolagents' CodeAgent.

    python -m tests.bench.dabench PATH --model local/HuggingFaceTB/SmolLM2-1.7B-Instruct

Each result is appended to a file as it comes, so the same command continues a stopped run.
The data is CC BY-NC, and is read from PATH only.
"""

import argparse
import contextlib
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from jupyter_planner import Planner
from jupyter_planner.ui import wording
from jupyter_planner.ui.run_view import RunView
from tests.bench import scoring

QUICK = [0, 19, 32, 72, 114, 139, 216, 217, 321, 324, 409, 474, 516, 517, 643, 710]
# Of the n medium questions in order of id, those at places i * n // 12, for i from 0 to 11. The
# same for the hard ones. An even i goes to the first set, and an odd i to the second.
FIRST = [5, 75, 136, 247, 408, 426, 7, 133, 224, 310, 429, 529]
SECOND = [11, 117, 179, 254, 414, 528, 77, 177, 273, 419, 480, 572]
SETS = {"quick": QUICK, "first": FIRST, "second": SECOND}


def read_lines(path):
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("}")]


def goal_of(question):
    return f"{question['question']}\n{question['constraints']}\nFormat: {question['format']}"


def ask_planner(question, mode, options):
    """As a user would: load the table in one cell, and write the question in the next."""
    planner = Planner(model=options.model, base_url=options.base_url, yes=True, namespace={})
    goal = goal_of(question)
    if options.from_file:
        goal = f"The data is in {question['file_name']}. {goal}"
    else:
        cell = f"import pandas as pd\ndf = pd.read_csv({question['file_name']!r})"
        planner.session().workspace.shell.run_cell(cell, store_history=True).raise_error()
    run = planner.run(goal, mode=mode)
    transcript = [asdict(e) for e in run.events if e.kind in ("request", "reply", "tool")]
    return {
        "answer": run.answer,
        "requests": run.usage.requests,
        "tokens": run.usage.total_tokens,
        "warnings": warnings_shown(run),
        "status": run.status,
        "reason": run.reason,
        "transcript": transcript,
    }


def warnings_shown(run):
    """What the checklist puts in amber: on the answer, on a step, or on a change to the data."""
    changes = [change for cell in run.plan.cells for change in cell.changes]
    return [
        *wording.answer_warnings(RunView.of(run)),
        *(f"Not done: {step.title}" for step in run.plan.not_done),
        *(warning for change in changes for warning in change.named_warnings),
    ]


def ask_smolagents(question, _mode, options):
    script = Path(__file__).with_name("peers") / "smolagents_answer.py"
    goal = f"The data is in {question['file_name']}. {goal_of(question)}"
    command = [options.smolagents, script, options.base_url, options.model, goal]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def ask(question, setup, options):
    """Ask one question, in a new folder that holds only its table."""
    agent = ask_smolagents if options.smolagents else ask_planner
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copy(options.data / "tables" / question["file_name"], folder)
        began = time.monotonic()
        result = agent(question, setup["mode"], options)
    return result | {"setup": setup, "id": question["id"], "seconds": time.monotonic() - began}


def chosen(questions, which):
    if which in SETS:
        return [q for q in questions if q["id"] in SETS[which]]
    if which in ("easy", "others"):
        rest = [q for q in questions if q["id"] not in QUICK]
        return [q for q in rest if which == "others" or q["level"] == "easy"]
    return [q for q in questions if str(q["id"]) in which.split(",")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--model", default="")
    parser.add_argument("--base-url", default="")
    sets = "quick, first, second, easy, others, or ids"
    parser.add_argument("--questions", default="quick", help=sets)
    parser.add_argument("--modes", default="auto", help="one or more, such as always,off")
    parser.add_argument("--first", type=int, help="only this many of them")
    parser.add_argument("--from-file", action="store_true", help="name the file, do not load it")
    parser.add_argument("--smolagents", metavar="PYTHON", help="ask it instead, in this Python")
    parser.add_argument("--results", type=Path, default=Path("build/dabench.jsonl"))
    options = parser.parse_args()
    setup = {
        "agent": "smolagents" if options.smolagents else "jupyter_planner",
        "model": options.model,
        "server": options.base_url,
        "table": "file" if options.from_file or options.smolagents else "loaded",
    }
    options.smolagents = options.smolagents and Path(options.smolagents).absolute()
    results = options.results.absolute()
    results.parent.mkdir(parents=True, exist_ok=True)
    labels = {r["id"]: r["common_answers"] for r in read_lines(options.data / "labels.jsonl")}
    questions = chosen(read_lines(options.data / "questions.jsonl"), options.questions)
    questions = questions[: options.first]
    setups = [setup | {"mode": mode} for mode in options.modes.split(",")]

    for question, setup in itertools.product(questions, setups):
        if any(r["id"] == question["id"] and r["setup"] == setup for r in read_lines(results)):
            continue
        result = ask(question, setup, options)
        with results.open("a", encoding="utf-8") as file:
            print(json.dumps(result), file=file)
        outcome = scoring.outcome(result, labels[question["id"]])
        print(f"{question['id']}, {setup['mode']}: {outcome}", flush=True)
    ids = {question["id"] for question in questions}
    print(scoring.table([r for r in read_lines(results) if r["id"] in ids], labels))


if __name__ == "__main__":
    main()
