"""The options that `%%plan`, `%plan` and the command line share."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from typing import Any, NoReturn

from .errors import PlannerError

OPTIONS: dict[str, dict[str, Any]] = {
    "--mode": {
        "metavar": "auto|always|off",
        "help": "plan first: always, never (off), or when the model sees a need (auto)",
    },
    "--yes": {
        "help": "approve the draft, take the recommended answers, and allow a model download"
    },
    "--allow-risky": {"help": "run risky code without asking"},
    "--allow-repeats": {"help": "repeat a write that cannot be undone, without asking"},
    "--draft": {"help": "draft and save a plan, but run nothing"},
    "--step": {"help": "show each step's code for you to edit and approve before it runs"},
    "--fresh": {"help": "draft a new plan even if this goal already has one"},
    "--id": {"metavar": "ID", "help": "use the saved plan with this id"},
    "--continue": {
        "dest": "continue_",
        "help": "resume the last plan, or ask a follow-up if it has finished",
    },
    "--background": {"help": "run the plan in the background, so that you can run other cells"},
    "--model": {"metavar": "NAME", "help": "a model id, ollama/NAME, local or local/REPO"},
    "--privacy": {"metavar": "schema|stats|samples", "help": "what the model may see of the data"},
    "--max-iterations": {"metavar": "N", "help": "stop after this many model requests"},
    "--max-cost": {
        "metavar": "USD",
        "help": "stop when the model's cost reaches this many US dollars",
    },
    "--out": {"metavar": "NAME", "help": "store the Run object in this variable"},
}


class HelpShown(Exception):
    """`--help` was printed, and there is nothing more to do."""


class _SetParameter(argparse.Action):
    def __call__(self, _: Any, options: argparse.Namespace, pair: Any, flag: Any = None) -> None:
        from .source.values import from_pairs

        options.parameters = (options.parameters or {}) | from_pairs([pair])


class Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs |= {"allow_abbrev": False, "formatter_class": argparse.RawDescriptionHelpFormatter}
        super().__init__(*args, **kwargs)

    def add_options(self, names: Collection[str]) -> Parser:
        for name in names:
            switch: dict[str, Any] = {"action": "store_true", "default": None}
            self.add_argument(
                name, **OPTIONS[name], **({} if "metavar" in OPTIONS[name] else switch)
            )
        return self

    def add_timeout(self) -> None:
        self.add_argument(
            "--timeout", type=seconds, metavar="SECONDS", help="the time limit for each cell"
        )

    def add_parameters(self) -> None:
        self.add_argument(
            "-p",
            "--parameter",
            dest="parameters",
            action=_SetParameter,
            metavar="NAME=VALUE",
            help="set one of the plan's parameters; can be given more than once",
        )

    def error(self, message: str) -> NoReturn:
        raise PlannerError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise HelpShown


def seconds(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def all_but(*names: str) -> list[str]:
    return [name for name in OPTIONS if name not in names]
