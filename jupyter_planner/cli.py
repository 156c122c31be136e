"""`jupyter-planner`: plans from the command line and in pipelines."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any

from . import __version__, demo
from .arguments import HelpShown, Parser, all_but
from .doctor import examine, widget_finding
from .errors import PlannerError
from .plan import commands as c
from .plan.model import PlanStatus
from .planner import Planner
from .run.library import Library
from .run.open_plan import open_file
from .run.run import Run
from .run.verify import NeedsConsent, verify_plan
from .ui.listings import list_bundle
from .ui.terminal import TerminalView

Options = dict[str, Any]


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    NEEDS_APPROVAL = 3
    STOPPED = 4


def _parser() -> Parser:
    codes = ", ".join(f"{code.value} {code.name.lower().replace('_', ' ')}" for code in Exit)
    parser = Parser("jupyter-planner", description=__doc__, epilog=f"Exit codes: {codes}.")
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    running = all_but("--background", "--out")
    stored = [name for name in running if name not in ("--id", "--fresh", "--continue", "--draft")]
    allowing = ["--allow-risky", "--allow-repeats"]
    for verb, does, options in (
        (
            "demo",
            "open the quickstart in JupyterLab, or run it in this terminal",
            ["--yes", "--model"],
        ),
        ("run", "plan a goal and run it", running),
        ("replay", "run a plan's code again, with no model", stored),
        ("resume", "go on with an unfinished plan", stored),
        ("verify", "run a plan in a fresh kernel and compare the results", allowing),
        ("list", "list the plans", []),
        ("doctor", "check the settings, the model and the plans folder", ["--model", "--yes"]),
    ):
        sub = verbs.add_parser(verb, help=does, description=does).add_options(options)
        if verb == "demo":
            sub.add_argument("folder", nargs="?", default="jupyter-planner-demo")
            sub.add_argument(
                "--terminal",
                action="store_true",
                help="run in this terminal, without opening JupyterLab",
            )
        else:
            sub.add_argument("--json", action="store_true", help="print the result as JSON")
        if verb == "run":
            sub.add_argument(
                "goal", nargs="*", help="the goal, or - to read it from standard input"
            )
        if verb in ("replay", "resume", "verify"):
            sub.add_argument(
                "plan", nargs="?", default="", help="a plan's id or path (default: the latest plan)"
            )
        if verb == "replay":
            sub.add_parameters()
        if verb == "verify":
            sub.add_timeout()
        if verb in ("run", "replay", "resume", "verify"):
            sub.add_argument(
                "--trust", action="store_true", help="run a plan file that you have not approved"
            )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options: Options = {}
    try:
        options = vars(_parser().parse_args(arguments))
        return _VERBS[options["verb"]](Planner(config=_configuration()), options)
    except HelpShown:
        return Exit.DONE
    except KeyboardInterrupt:
        return Exit.STOPPED
    except PlannerError as error:
        print(error, file=sys.stderr)
        _emit(options, {"error": str(error)})
        return Exit.NEEDS_APPROVAL if isinstance(error, NeedsConsent) else Exit.BAD_INPUT


def _configuration() -> Any:
    """Load the user's `ipython_config.py`, so that its settings apply on the command line too."""
    from IPython.paths import get_ipython_dir
    from IPython.terminal.ipapp import load_default_config

    return load_default_config(get_ipython_dir())


def _emit(options: Options, result: object, text: str = "") -> None:
    if options.get("json"):
        print(json.dumps(result, indent=2, default=str))
    elif text:
        print(text)


def _library(planner: Planner) -> Library:
    return Library(planner.plans(), "", planner.scope == "user")


def _locate(planner: Planner, reference: str) -> Path:
    """Find the plan, and move to its notebook's folder, from which its paths start."""
    library = _library(planner)
    path = library.locate(reference).absolute()
    named = Path(planner.plans_dir).parts
    if (folder := library.folder_of(path)) is not library.plans:
        os.chdir(folder.home)
    elif not Path(planner.plans_dir).is_absolute() and path.parent.parts[-len(named) :] == named:
        os.chdir(path.parents[len(named)])
    return path


def _attended(options: Options) -> bool:
    return sys.stdin.isatty() and not options.get("json")


def _run(planner: Planner, options: Options) -> Exit:
    goal = sys.stdin.read() if options["goal"] == ["-"] else " ".join(options["goal"])
    if not (goal.strip() or options.get("id") or options.get("continue_")):
        raise PlannerError('Give a goal, as in: jupyter-planner run "summarise data/sales.csv"')
    config = planner.wire(options, attended=_attended(options), trust=options["trust"])
    return _follow(planner.for_goal(goal, config, options), options)


def _reopen(planner: Planner, options: Options) -> Exit:
    path = _locate(planner, options["plan"])
    config = planner.wire(options, attended=_attended(options), trust=options["trust"])
    if options["verb"] == "replay":
        return _follow(planner.for_replay(path, config), options)
    config.plans.open(path)  # A bad file is bad input, and not a run that stopped.
    return _follow(Run("", config, partial(open_file, path=path)), options)


def _follow(run: Run, options: Options) -> Exit:
    view = TerminalView(run, sys.stderr if options.get("json") else sys.stdout, commands=False)
    view.show()
    run.wake()
    while run.wait().config.attended and _is_asking(run):
        view.flush()
        try:
            run.apply(_prompt(run))
        except PlannerError as error:
            print(error)
        except (EOFError, KeyboardInterrupt):
            run.apply(c.Stop())
    view.close()
    problem, plan = run.shortfall(), run.plan
    if problem:
        print(problem.replace("%plan approve", "jupyter-planner resume --yes"), file=sys.stderr)
    steps = [{"title": s.title, "status": s.status, "note": s.note} for s in plan.steps]
    result = {"id": plan.id, "status": plan.status, "reason": problem, "answer": plan.answer}
    more = {"stale": plan.stale, "path": run.path, "steps": steps, "usage": asdict(run.usage)}
    values = {"parameters": run.parameters, "answered_for": plan.answered_for}
    _emit(options, result | more | values)
    codes = {PlanStatus.REVIEW: Exit.NEEDS_APPROVAL, PlanStatus.FAILED: Exit.FAILED}
    return codes.get(plan.status, Exit.STOPPED) if problem else Exit.DONE


def _is_asking(run: Run) -> bool:
    in_review = run.status == PlanStatus.REVIEW and not run.config.options.draft
    return in_review or run.live.question is not None


def _prompt(run: Run) -> c.Command:
    if question := run.live.question:
        default = question.default.label if question.default else ""
        said = input(f"Your answer, or its number [{default}]: ").strip()
        return c.Answer(question.meant_by(said) or default)
    said = input("Approve? y, n, s (step by step), or say what to change: ").strip()
    known: dict[str, c.Command] = {"y": c.Approve(), "n": c.Reject(), "s": c.Approve(True)}
    return known.get({"yes": "y", "no": "n"}.get(said.lower(), said.lower()), c.Revise(said))


def _verify(planner: Planner, options: Options) -> Exit:
    path = _locate(planner, options["plan"])
    chosen, ask = planner.options(options, options["trust"]), input if _attended(options) else None
    report = verify_plan(planner.plans(), path, chosen, ask, options["timeout"])
    _emit(options, report.as_json(), report.text())
    return Exit.DONE if report.ok else Exit.FAILED


def _list(planner: Planner, options: Options) -> Exit:
    entries = _library(planner).entries()
    _emit(options, list(map(asdict, entries)), list_bundle(entries, Path.cwd())["text/plain"])
    return Exit.DONE


def _doctor(planner: Planner, options: Options) -> Exit:
    report = examine(planner, options, widget_finding(None))
    _emit(options, report.as_json(), report.text())
    return Exit.DONE if report.ok else Exit.FAILED


def _demo(planner: Planner, options: Options) -> int:
    notebook = demo.unpack(Path(options["folder"]))
    if demo.has_display() and not options["terminal"]:
        with suppress(KeyboardInterrupt):
            return demo.open_in_lab(notebook, options["model"])
        return Exit.DONE
    os.chdir(notebook.parent)
    if not sys.stdin.isatty():
        print("There is no terminal to ask in, so the demo runs with --yes.")
        options["yes"] = True
    goal = demo.load(Path(notebook.name), planner.session().workspace.shell)
    return _run(planner, options | {"goal": [goal], "trust": False})


_VERBS = {
    "demo": _demo,
    "run": _run,
    "replay": _reopen,
    "resume": _reopen,
    "verify": _verify,
    "list": _list,
    "doctor": _doctor,
}
