"""Parse the options and words after `%%plan` and `%plan`."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from ..arguments import OPTIONS, HelpShown, Parser, all_but
from ..errors import PlannerError

VERBS = {
    "fix": ("[TEXT]", "plan a repair of the cell that failed last"),
    "list": ("", "list the plans"),
    "show": ("", "show a plan"),
    "approve": ("", "approve the plan, or the code that is waiting"),
    "reject": (
        "[TEXT]",
        "reject the plan or the waiting code; with a reason, the model tries again",
    ),
    "revise": ("TEXT", "ask the model to change the draft, or a plan that you opened"),
    "answer": (
        "TEXT",
        "answer the question with an option's label or number, or in your own words",
    ),
    "edit": ("N", "change a step with --title, --details, --check or --code"),
    "add": ("TEXT", "add a step with this title"),
    "remove": ("N", "remove a step"),
    "move": ("N M", "move step N to place M"),
    "stop": ("", "stop, and let running code finish"),
    "interrupt": ("", "stop, and interrupt running code"),
    "resume": ("", "go on, after a stop, a limit, a failure or a restart"),
    "retry": ("[N]", "ask the model to write the failed step again"),
    "skip": ("[N]", "skip the failed or current step"),
    "undo": ("[N]", "undo a step and those after it"),
    "say": ("TEXT", "steer a running plan, or follow up a finished one"),
    "rewrite": ("", "ask the model to rewrite an answer that is out of date"),
    "again": ("", "plan the same goal again"),
    "open": ("", "open a plan, a Markdown checklist or a notebook for review"),
    "replay": ("", "run a plan's code again, with no model"),
    "verify": ("", "run a plan in a fresh kernel and compare the results"),
    "cells": ("", "print the steps' code, to copy into cells"),
    "events": ("", "show what happened, and what was sent to the model"),
    "doctor": ("", "check the settings, the model, the widget and the plans folder"),
}


def cell_options(line: str) -> dict[str, Any]:
    parser = Parser("%%plan", description="Plan the goal on the lines below, and run it.")
    options = vars(parser.add_options(OPTIONS).parse_args(_split(line)))
    _check_out(options)
    return options


def line_options(line: str, is_plan: Callable[[str], bool]) -> tuple[str, dict[str, Any]]:
    """The verb and its options. `id` is the plan, `text` the words, `numbers` the steps."""
    verb, _, rest = line.strip().partition(" ")
    if verb in ("", "-h", "--help", "help"):
        rows = (f"  %plan {f'{v} {takes}':<13} {does}" for v, (takes, does) in VERBS.items())
        print(
            "Each command takes a plan's id or path (default: the latest), and --help.",
            *rows,
            sep="\n",
        )
        raise HelpShown
    if verb not in VERBS:
        close = get_close_matches(verb, VERBS, 1)
        advice = f"Did you mean `%plan {close[0]}`?" if close else "To give a goal, use %%plan."
        raise PlannerError(f"%plan has no command {verb!r}. {advice} See `%plan --help`.")
    takes, does = VERBS[verb]
    # Left to make the usage itself, argparse would take the % in our name for a format.
    usage = f"%(prog)s [options] [PLAN] {takes}"
    parser = Parser(f"%plan {verb}", usage, description=does[0].upper() + does[1:] + ".")
    parser.add_options(all_but("--continue", "--fresh"))
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    if verb == "edit":
        parser.add_argument("--title")
        parser.add_argument("--details")
        parser.add_argument("--check", action="append", help="an expression that must be true")
    if verb in ("edit", "approve"):
        parser.add_argument("--code", help="the code to run instead; \\n starts a new line")
    if verb == "undo":
        parser.add_argument(
            "--overwrite",
            action="store_true",
            help="also undo your own later changes, without asking",
        )
    if verb == "replay":
        parser.add_parameters()
    if verb == "verify":
        parser.add_timeout()
    if verb == "events":
        parser.add_argument("--full", action="store_true", help="show every event in full")
    text = ""
    if "TEXT" in takes:
        options_only, text = _options_and_text(rest)
        rest, text = (
            (rest, "")
            if verb == "reject" and _names_a_plan(text, is_plan)
            else (options_only, text)
        )
    options = vars(parser.parse_intermixed_args(_split(rest)))
    words = options.pop("words")
    numbers = [word for word in words if "N" in takes and re.fullmatch(r"\d{1,4}", word)]
    named = " ".join(word for word in words if word not in numbers)
    if (
        not takes.count("N") + takes.count("M")
        >= len(numbers)
        >= len(re.findall(r"(?<!\[)[NM]", takes))
    ):
        parser.error(f"it takes step numbers, as in `%plan {verb} {takes}`")
    _check_out(options)
    return verb, options | {
        "id": options["id"] or named,
        "text": text,
        "numbers": [*map(int, numbers)],
    }


def _options_and_text(rest: str) -> tuple[str, str]:
    """Split a line into its leading options and the user's own words, which keep their quotes."""
    with_value = "|".join(name for name, option in OPTIONS.items() if "metavar" in option)
    options = re.match(rf"\s*(?:(?:(?:{with_value})[ =]\s*\S+|--[a-z-]+|-h)(?:\s+|$))*", rest)
    assert options
    text = rest[options.end() :].strip()
    quoted = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1""", text)
    return options[0], quoted[2] if quoted else text


def _names_a_plan(text: str, is_plan: Callable[[str], bool]) -> bool:
    """Whether the words after `reject` are a plan's id or path, rather than a reason."""
    name = re.split(r"\s+--", text)[0].strip("'\"")
    looks_like_one = re.fullmatch(r"[0-9a-f]{6}|\S+\.(ipynb|md)", name)
    return bool(name) and bool(looks_like_one or is_plan(name))


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # Windows paths.
    try:
        return list(lexer)
    except ValueError:
        raise PlannerError(
            "A quote is not closed. A goal goes on the lines below %%plan."
        ) from None


def _check_out(options: dict[str, Any]) -> None:
    if options["out"] is not None and not options["out"].isidentifier():
        raise PlannerError(f"--out takes a variable's name, and {options['out']!r} is not one.")
