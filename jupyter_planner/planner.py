"""`Planner`: the Python API, and the one place that wires the parts together."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import PlannerError
from .kernel.frontend import Frontend, detect
from .options import Mode, Options
from .settings import Settings

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .models.interface import Model
    from .plan.model import Plan
    from .run.config import Config, Session
    from .run.library import Library
    from .run.run import Run
    from .store.folder import PlanFolder

_RUN_OPTIONS = ("draft", "step", "fresh", "id", "continue_")


class Planner(Settings):
    """Drafts a plan for a goal, and runs it on your variables.

    All arguments are optional keywords:

    - `approve(plan)` reviews a draft. It returns True, False, or feedback for the model to revise
      the draft by. Without it or `yes=True`, a run ends in review.
    - `ask_user(question, options)` answers a question with an option's label or free text. Each
      option is a dict of `label`, `description` and `recommended`.
    - `client` is your own `OpenAI` or `AzureOpenAI` client, sync or async.
    - `tools` are your own functions, for the model to call.
    - `namespace` holds the variables to work on: by default the notebook's, or an empty dict.
    - Any of the `Settings`, such as `model="ollama/qwen3"` or `privacy="stats"`.

    Callbacks and tools may be async. An unknown setting or a bad value raises `PlannerError`.

    Use `run`, `arun` and `replay`. The other methods serve the magics and the command line.
    """

    def __init__(
        self,
        *,
        client: Any = None,
        ask_user: Callable[[str, list[dict[str, Any]]], Any] | None = None,
        approve: Callable[[Plan], Any] | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        namespace: dict[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        _reject_unknown(settings, ("config", "parent"))
        shell = _running_shell()
        if shell is not None and "parent" not in settings:
            settings.setdefault("config", shell.config)
        super().__init__(**settings)
        if client is not None:
            self.client = client
        self.ask_user, self.approve = ask_user, approve
        self.tools = tuple(tools)
        if namespace is None:
            namespace = {} if shell is None else shell.user_ns
        self.namespace = namespace

    def run(self, goal: str, namespace: dict[str, Any] | None = None, **options: Any) -> Run:
        """Plan the goal and run it. Return the `Run` once it ends or is left waiting for review.

        `namespace` replaces the planner's variables for this run. `options` are any setting, and
        `draft`, `step`, `fresh`, `id` and `continue_`, which mean what they do in `%%plan`. A goal
        that already has a completed plan is replayed, unless `fresh=True`.

        Raises `PlannerError` for an empty goal or a bad option. A plan that fails or stops does not
        raise: check `run.status` and `run.reason`.
        """
        return self._start(goal, namespace, options).wait()

    async def arun(self, goal: str, namespace: dict[str, Any] | None = None, **options: Any) -> Run:
        """The async form of `run`. The event loop stays free while the model is working."""
        return await self._start(goal, namespace, options).wait_async()

    def replay(
        self,
        plan: str | Path = "",
        parameters: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Run:
        """Run a saved plan's code again with no model, and return the `Run`.

        `plan` is an id or a path, by default the latest plan. `parameters` gives new values for the
        plan's parameters, by name. `options` are any setting, and `step`.

        Raises `PlannerError` if the plan cannot be found or read, if it has steps with no code, or
        if a parameter's name or type is wrong.
        """
        _reject_unknown(options, ("step",))
        library = self.library(options)
        path = library.locate(str(plan))
        config = self.wire(options | {"parameters": dict(parameters or {})})
        run = self.for_replay(path, library.config_for(path, config))
        run.wake()
        return run.wait()

    def _start(self, goal: str, namespace: dict[str, Any] | None, options: dict[str, Any]) -> Run:
        _reject_unknown(options, _RUN_OPTIONS)
        run = self.for_goal(goal, self.wire(options, namespace=namespace), options)
        run.wake()
        return run

    def for_goal(self, goal: str, config: Config, options: Mapping[str, Any]) -> Run:
        """Create a run for a goal without starting it, so that a view can be shown first.

        `Run.wake` starts it. Raises `PlannerError` if the goal is empty and no plan is named.
        """
        from .run.find_plan import find_plan
        from .run.run import Run

        pinned, follow = options.get("id") or "", bool(options.get("continue_"))
        if not isinstance(goal, str) or not (goal.strip() or pinned or follow):
            raise PlannerError("The goal is empty. Write what you want on the lines below %%plan.")
        fresh = bool(options.get("fresh"))
        return Run(goal, config, partial(find_plan, pinned=pinned, fresh=fresh, follow=follow))

    def for_fix(self, words: str, config: Config) -> Run | None:
        """Create an unstarted run that repairs the last failed cell. None if no cell failed."""
        from .agent.intent import goal_to_fix
        from .kernel.user_cells import last_failed
        from .run.open_plan import always_new
        from .run.run import Run

        cell = last_failed(config.workspace.history.records)
        return Run(goal_to_fix(cell.count, words), config, always_new) if cell else None

    def for_replay(self, path: Path, config: Config) -> Run:
        """Create an unstarted run that replays a plan file.

        Raises `PlannerError` for a bad file or a wrong parameter, before any run is created.
        """
        from .run.open_plan import Start, open_file, require_code
        from .run.run import Run
        from .source.values import checked

        plan = config.plans.open(path)[0]
        require_code(plan, path)
        checked(plan.parameters, config.named.get("parameters") or {})
        return Run("", config, partial(open_file, path=path, start=Start.REPLAY))

    def wire(
        self,
        options: Mapping[str, Any],
        *,
        namespace: dict[str, Any] | None = None,
        attended: bool = False,
        trust: bool = False,
    ) -> Config:
        """Build a run's `Config` from these options and the current settings.

        `attended` says that a person can answer questions. `trust` lets an unsigned plan file run.
        """
        from .data.credentials import remember
        from .run.config import Config

        if isinstance(key := getattr(self.client, "api_key", None), str):
            remember(key)
        resolve = partial(self.options, trust=trust)
        chosen, session, front = resolve(options), self.session(namespace), self.frontend()
        megabytes = chosen.undo_memory_mb
        session.workspace.journal.budget = None if megabytes is None else megabytes << 20
        session.workspace.writes.storages.shelf.budget = chosen.undo_disk_mb << 20
        session.workspace.main.attach()
        return Config(
            session,
            self.plans(options),
            chosen,
            dict(options),
            resolve,
            self.new_model,
            front.folder,
            self.notebook(namespace),
            front.cell,
            attended=attended,
            ask_user=self.ask_user,
            approve=self.approve,
            kernel_folder=front.started_in,
        )

    def options(self, named: Mapping[str, Any], trust: bool = False) -> Options:
        """Return the current settings as `Options`, overridden by those in `named`."""
        values = {name: value for name, (value, _) in self.resolve(named).items()}
        if not values["planning"]:
            values["mode"] = Mode.OFF
        if named.get("draft") and values["mode"] == Mode.OFF:
            raise PlannerError("--draft saves a plan, and --mode off makes none. Leave one out.")
        values |= {"draft": bool(named.get("draft")), "step": bool(named.get("step"))}
        values |= {"trust": trust, "tools": self.tools}
        return Options(**{field.name: values[field.name] for field in fields(Options)})

    def new_model(self, options: Options) -> Model:
        """Return the model that these options select. It does not connect or load yet."""
        from .models.choose import choose_model

        return choose_model(
            options.model,
            base_url=options.base_url,
            api=options.api,
            context_tokens=options.context_tokens,
            client=self.client,
            vision=options.vision,
        )

    def frontend(self) -> Frontend:
        """Detect where this code is running: in a notebook, a terminal or a script."""
        return detect(_running_shell())

    def notebook(self, namespace: dict[str, Any] | None = None) -> str:
        """Return the notebook's current file name, or "" if unknown. Call this inside a cell."""
        front = self.frontend()
        return self.session(namespace).whereabouts.follow(front.folder, front.notebook, front.cell)

    def plans(self, options: Mapping[str, Any] | None = None) -> PlanFolder:
        """Return the folder in which plans are saved."""
        from .store.folder import PlanFolder

        found = self.resolve(options or {})
        folder = Path(found["plans_dir"][0]).expanduser()
        return PlanFolder(folder, self.frontend().folder, found["save_outputs"][0])

    def library(self, options: Mapping[str, Any] | None = None) -> Library:
        """Return the plans that `%plan` can list and open, according to the `scope` setting."""
        from .run.library import Library

        whereabouts = self.session().whereabouts
        return Library(self.plans(options), self.notebook(), self.scope == "user", whereabouts)

    def session(self, namespace: dict[str, Any] | None = None) -> Session[Run]:
        """Return the state that is shared by all runs on this namespace, from any planner."""
        from .kernel.standalone import shell_for
        from .kernel.workspace import Workspace
        from .run.config import Session

        shell = shell_for(self.namespace if namespace is None else namespace, _running_shell())
        session: Session[Run] | None = vars(shell).get("_jupyter_planner_session")
        if session is None:
            session = vars(shell)["_jupyter_planner_session"] = Session(Workspace(shell))
        return session


def _running_shell() -> InteractiveShell | None:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def _reject_unknown(given: Iterable[str], others: Iterable[str]) -> None:
    known = [*Settings.all_settings(), *others]
    for name in given:
        if name == "api_key":
            raise PlannerError(
                "Planner takes no api_key. Set JUPYTER_PLANNER_API_KEY, or pass a `client` of "
                "your own."
            )
        if name not in known:
            raise PlannerError(
                f"There is no setting {name!r}. The settings are: {', '.join(known)}."
            )
