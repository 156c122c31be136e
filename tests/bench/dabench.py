"""Score the product on DABench (Hu et al., 2024), beside smolagents' CodeAgent.

    python -m tests.bench.dabench PATH --model local/HuggingFaceTB/SmolLM2-1.7B-Instruct

Each result is appended to a file as it comes, so the same command continues a stopped run.
The data is CC BY-NC, and is read from PATH only.
"""

import argparse
import contextlib
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from jupyter_planner import Planner

QUICK = [0, 19, 32, 72, 114, 139, 216, 217, 321, 324, 409, 474, 516, 517, 643, 710]


def read_lines(path):
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("}")]


def is_right(answer, expected):
    given = dict(re.findall(r"@(\w+)\[(.*?)\]", answer))

    def same(value, wanted):
        with contextlib.suppress(ValueError):
            return value == wanted or abs(float(value) - float(wanted)) < 1e-6
        return value == wanted

    return all(
        name in given and same(given[name], wanted) for name, wanted in dict(expected).items()
    )


def goal_of(question):
    return f"{question['question']}\n{question['constraints']}\nFormat: {question['format']}"


def ask_planner(question, options):
    """As a user would: load the table in one cell, and write the question in the next."""
    planner = Planner(model=options.model, base_url=options.base_url, yes=True, namespace={})
    goal = goal_of(question)
    if options.from_file:
        goal = f"The data is in {question['file_name']}. {goal}"
    else:
        cell = f"import pandas as pd\ndf = pd.read_csv({question['file_name']!r})"
        planner.session().workspace.shell.run_cell(cell, store_history=True).raise_error()
    run = planner.run(goal)
    transcript = [asdict(e) for e in run.events if e.kind in ("request", "reply", "tool")]
    return {
        "answer": run.answer,
        "tokens": run.usage.total_tokens,
        "status": run.status,
        "reason": run.reason,
        "transcript": transcript,
    }


def ask_smolagents(question, options):
    script = Path(__file__).with_name("peers") / "smolagents_answer.py"
    goal = f"The data is in {question['file_name']}. {goal_of(question)}"
    command = [options.smolagents, script, options.base_url, options.model, goal]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def chosen(questions, which):
    if which == "quick":
        return [q for q in questions if q["id"] in QUICK]
    if which in ("easy", "others"):
        rest = [q for q in questions if q["id"] not in QUICK]
        return [q for q in rest if which == "others" or q["level"] == "easy"]
    return [q for q in questions if str(q["id"]) in which.split(",")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--model", default="")
    parser.add_argument("--base-url", default="")
    parser.add_argument("--questions", default="quick", help="quick, easy, others, or ids")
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
    done = {r["id"] for r in read_lines(results) if r["setup"] == setup}

    for question in questions:
        if question["id"] in done:
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            shutil.copy(options.data / "tables" / question["file_name"], folder)
            began = time.monotonic()
            result = (ask_smolagents if options.smolagents else ask_planner)(question, options)
        result |= {"setup": setup, "id": question["id"]}
        result["seconds"] = time.monotonic() - began
        result["right"] = is_right(result["answer"], labels[question["id"]])
        with results.open("a", encoding="utf-8") as file:
            print(json.dumps(result), file=file)
        print(
            question["id"],
            "right" if result["right"] else "wrong",
            repr(result["answer"][:100]),
            flush=True,
        )
    report(read_lines(results), {question["id"] for question in questions})


def report(results, ids):
    by_setup = {}
    for result in results:
        if result["id"] in ids:
            by_setup.setdefault(", ".join(filter(None, result["setup"].values())), []).append(
                result
            )
    print(f"\n{'right':>9} {'median tokens':>14} {'median seconds':>15}  set-up")
    for setup, rows in by_setup.items():
        score = f"{sum(r['right'] for r in rows)} of {len(rows)}"
        tokens, seconds = (statistics.median(r[k] for r in rows) for k in ("tokens", "seconds"))
        print(f"{score:>9} {tokens:>14,.0f} {seconds:>15.0f}  {setup}")


if __name__ == "__main__":
    main()
