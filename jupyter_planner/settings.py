"""The settings. An option overrides an argument or config, which overrides the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from traitlets import Any as AnyTrait
from traitlets import TraitType
from traitlets.config import Config, Configurable

from .data.privacy import Privacy
from .errors import PlannerError
from .options import Mode, Options, Vision

T = TypeVar("T")

PREFIX = "JUPYTER_PLANNER_"
DEFAULT_PLANS_DIR = "plans"
"""The folder in which plans are saved, relative to the notebook's folder."""
_CEILING = PREFIX + "MAX_PRIVACY"
_CEILING_AT_IMPORT = os.environ.get(_CEILING, "")


class Setting(TraitType, Generic[T]):  # type: ignore[type-arg]  # traitlets 5.7 has no subscript.
    """A trait that, until it is given a value, reads the environment each time it is used."""

    def __init__(self, default: T, parse: Callable[[Any], T], help: str) -> None:
        super().__init__(help=f"{help} Default: {default or 'none'}.")
        self.tag(config=True)
        self.fallback, self._parse = default, parse

    @property
    def variable(self) -> str:
        """The name of the environment variable for this setting."""
        return f"{PREFIX}{self.name}".upper()

    def parse(self, value: Any, called: str) -> T:
        """Convert a value, or raise a `PlannerError` that refers to the setting as `called`."""
        try:
            return self._parse(value)
        except (TypeError, ValueError) as expected:
            raise PlannerError(f"{called} is {value!r}, but must be {expected}.") from None

    def set(self, obj: Any, value: Any) -> None:
        given = vars(obj).setdefault("_given", {})
        if value is None:
            given.pop(self.name, None)
        else:
            given[self.name] = self.parse(value, f"Planner.{self.name}")

    def get(self, obj: Any, cls: Any = None) -> T:
        return self.find(obj)[0]

    def find(self, obj: Any) -> tuple[T, str]:
        """Return the setting's value for `obj`, and a description of where the value came from."""
        given: dict[str | None, T] = vars(obj).get("_given", {})
        if self.name in given:
            return given[self.name], "argument or config"
        if text := os.environ.get(self.variable, "").strip():
            return self.parse(text, self.variable), self.variable
        return self.fallback, "default"


def _one_of(choices: Iterable[T]) -> Callable[[Any], T]:
    by_name = {str(choice): choice for choice in choices}

    def parse(value: Any) -> T:
        if (name := str(value).strip().lower()) not in by_name:
            raise ValueError(f"one of: {', '.join(by_name)}")
        return by_name[name]

    return parse


def _whole(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        digits = str(value).strip().replace("_", "").replace(",", "")
        if not digits.isdecimal() or int(digits) < least:
            raise ValueError(f"a whole number, {least} or more")
        return int(digits)

    return parse


def _dollars(value: Any) -> float:
    with suppress(ValueError):
        if (amount := float(str(value).removeprefix("$"))) >= 0:
            return amount
    raise ValueError("an amount in US dollars, such as 0.50")


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("true or false")
    return word in ("1", "true", "yes", "on")


def _paths(value: Any) -> tuple[str, ...]:
    listed = str(value).split(os.pathsep) if isinstance(value, str | os.PathLike) else value
    return tuple(str(path).strip() for path in listed if str(path).strip())


class _Uncopied:
    """Shields a value from traitlets, which deep-copies all config: a deep copy unwraps it."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __deepcopy__(self, memo: object) -> object:
        return self._value


class Settings(Configurable):
    """The settings of a `Planner`. Each has a `help` text, which `%config Planner` lists.

    Set one with an argument (`Planner(privacy="stats")`), an attribute, or `%config Planner.privacy
    = "stats"`. A setting that is not set is read from its environment variable, such as
    `JUPYTER_PLANNER_PRIVACY`, each time it is used. `client` has no variable.
    """

    client = AnyTrait(None, help="Your own OpenAI or AzureOpenAI client.").tag(config=True)
    model = Setting("", str, "A model id, ollama/NAME, local, or local/REPO_OR_FOLDER.")
    base_url = Setting("", str, "The address of an OpenAI-compatible server.")
    api = Setting(
        "auto",
        _one_of(["auto", "responses", "chat", "json"]),
        "The server's API: auto, responses, chat, or json (no tool calling).",
    )
    context_tokens = Setting[int | None](
        None, _whole(512), "The model's context window, in tokens."
    )
    plans_dir = Setting(DEFAULT_PLANS_DIR, str, "The folder for plans, relative to the notebook's.")
    save_outputs = Setting(True, _switch, "Whether plan files hold their outputs.")
    scope = Setting(
        "notebook",
        _one_of(["notebook", "user"]),
        "Which plans %plan lists and resumes: this notebook's (notebook) or all of yours (user).",
    )
    read_paths = Setting[tuple[str, ...]](
        (), _paths, "Folders outside the project that the model may read."
    )
    mode = Setting(Options.mode, _one_of(Mode), "Whether to plan: auto, always or off.")
    privacy = Setting(Options.privacy, _one_of(Privacy), "What the model may see of the data.")
    vision = Setting(Options.vision, _one_of(Vision), "Whether the model is sent figures.")
    yes = Setting(False, _switch, "Approve the draft and take the recommended answers.")
    allow_risky = Setting(False, _switch, "Run risky code without asking.")
    allow_repeats = Setting(False, _switch, "Repeat a write that cannot be undone, without asking.")
    max_iterations = Setting(
        Options.max_iterations, _whole(1), "Stop a run after this many model requests."
    )
    max_cost = Setting[float | None](
        None, _dollars, "Stop a run when it has cost this many US dollars."
    )
    max_repairs = Setting(
        Options.max_repairs,
        _whole(0),
        "How many times the model may try again after a step's code fails.",
    )
    max_workers = Setting(
        Options.max_workers, _whole(1), "How many sub-agents may send model requests at once."
    )
    remind_every = Setting(
        Options.remind_every,
        _whole(0),
        "Remind the model of the open steps after this many turns with no progress (0: never).",
    )
    planning = Setting(True, _switch, "False is the same as mode off.")
    subagents = Setting(True, _switch, "Whether the model may hand work to sub-agents.")
    undo_memory_mb = Setting[int | None](None, _whole(0), "Memory for undo, in megabytes.")
    undo_disk_mb = Setting(Options.undo_disk_mb, _whole(0), "Disk space for undo, in megabytes.")

    @classmethod
    def all_settings(cls) -> dict[str, Setting[Any]]:
        """Return every setting except `client`, by name."""
        return {name: s for name, s in vars(Settings).items() if isinstance(s, Setting)}

    def _find_my_config(self, cfg: Config) -> Any:
        """Keep traitlets from deep-copying `client`, which holds locks and connections."""
        mine = super()._find_my_config(cfg)
        if "client" in mine:
            mine["client"] = _Uncopied(mine["client"])
        return mine

    def resolve(self, options: Mapping[str, Any]) -> dict[str, tuple[Any, str]]:
        """Return each setting's current value and where it came from, by name.

        `options` override the settings. Privacy is then limited to the administrator's ceiling.
        Raises `PlannerError` if a value is invalid.
        """
        found = {}
        for name, setting in self.all_settings().items():
            if options.get(name) is None:
                found[name] = setting.find(self)
            else:
                flag = "--" + name.replace("_", "-")
                found[name] = setting.parse(options[name], flag), flag
        ceiling, where = privacy_ceiling()
        if not ceiling.allows(found["privacy"][0]):
            found["privacy"] = ceiling, f"the ceiling in {where}"
        return found


def privacy_ceiling() -> tuple[Privacy, str]:
    """Return the strictest privacy limit that an administrator has set, and where it is set.

    Changing `os.environ` cannot lift the limit.
    """
    from jupyter_core import paths

    said = [(_CEILING_AT_IMPORT, _CEILING), (os.environ.get(_CEILING, ""), _CEILING)]
    with suppress(OSError):  # Linux keeps the environment that the process started with.
        at_start = Path("/proc/self/environ").read_bytes().decode(errors="replace")
        entries = (entry.partition("=") for entry in at_start.split("\0"))
        said += [(value, name) for name, _, value in entries if name == _CEILING]
    for folder in (*paths.SYSTEM_CONFIG_PATH, *paths.ENV_CONFIG_PATH):
        file = Path(folder, "jupyter_planner.json")
        try:
            said.append((json.loads(file.read_text("utf-8-sig")).get("max_privacy", ""), str(file)))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError, AttributeError):
            said.append((Privacy.SCHEMA, f"{file}, which cannot be read"))
    levels = [(Settings.privacy.parse(value, where), where) for value, where in said if value]
    return min([(Privacy.SAMPLES, ""), *levels], key=lambda pair: list(Privacy).index(pair[0]))
