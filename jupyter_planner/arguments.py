"""The options that `%%plan`, `%plan` and the command line share."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from typing import Any, NoReturn

from .errors import PlannerError

OPTIONS: dict[str, dict[str, Any]] = {
    "--mode": {"metavar": "auto|always|off", "help": "whether to plan"},
    "--yes": {"help": "approve this run's draft, take recommended options, agree to a download"},
    "--allow-risky": {"help": "run risky code without asking"},
    "--allow-repeats": {"help": "repeat writes that cannot be put back, without asking"},
    "--draft": {"help": "plan and save, run nothing"},
    "--step": {"help": "show each step's code, editable, before it runs"},
    "--fresh": {"help": "plan again although this goal has a plan"},
    "--id": {"metavar": "ID", "help": "work on this plan"},
    "--continue": {"dest": "continue_", "help": "resume the last plan, or follow it up"},
    "--background": {"help": "end the cell at once, and leave the kernel free"},
    "--model": {"metavar": "NAME", "help": "a model id, ollama/NAME, local or local/REPO"},
    "--privacy": {"metavar": "schema|stats|samples", "help": "what the model may see of the data"},
    "--max-iterations": {"metavar": "N", "help": "stop after this many model requests"},
    "--max-cost": {"metavar": "USD", "help": "stop at this cost"},
    "--out": {"metavar": "NAME", "help": "bind the Run to this variable"},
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
        self.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for each cell")

    def add_parameters(self) -> None:
        self.add_argument(
            "-p",
            "--parameter",
            dest="parameters",
            action=_SetParameter,
            metavar="NAME=VALUE",
            help="run with another value; repeat it for each parameter",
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
