"""Registering the magics. Nothing slow is imported until one is used."""

from __future__ import annotations

import re
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from ..kernel.history import history_of
from ..planner import Planner

if TYPE_CHECKING:
    from .dispatch import Dispatcher

_CALL = re.compile(r"^get_ipython\(\)\.run_(?:cell|line)_magic\('plan', ")
_AWAITED = "await get_ipython().magics_manager.registry['PlanMagics'].awaited("


@magics_class
class PlanMagics(Magics):
    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self.planner = Planner(parent=shell, namespace=shell.user_ns)
        self._dispatcher: Dispatcher | None = None

    @no_var_expand
    @line_cell_magic
    def plan(self, line: str, cell: str | None = None) -> None:
        """Plan a goal and run it (`%%plan`), or act on a plan (`%plan`). Both take `--help`."""
        if waiting := self.dispatcher.begin(line, cell, awaited=False):
            waiting.block()

    async def awaited(self, line: str, cell: str | None = None) -> None:
        if waiting := self.dispatcher.begin(line, cell, awaited=True):
            await waiting.wait()

    @property
    def dispatcher(self) -> Dispatcher:
        from .dispatch import Dispatcher

        self._dispatcher = self._dispatcher or Dispatcher(self.planner)
        return self._dispatcher

    def make_awaited(self, lines: list[str]) -> list[str]:
        """Rewrite a call of our magic into an `await`, so that clicks arrive while the cell waits.

        IPython has no async magics: https://github.com/ipython/ipython/issues/11314
        A cell that blocks gets no widget messages: https://github.com/ipython/ipykernel/issues/65

        Code inside `%%time`, `%run` and the like is left alone, since it cannot await.
        """
        return lines if _is_inside_a_cell() else [_CALL.sub(_AWAITED, line) for line in lines]


def _is_inside_a_cell() -> bool:
    """Whether a cell's code led to this call. A cell that is paused in `await` is not counted."""
    frames = (frame for frame, _line in traceback.walk_stack(None))
    return any(frame.f_code is InteractiveShell.run_code.__code__ for frame in frames)


def _keep_questions(lines: list[str]) -> list[str]:
    """Keep IPython from reading `%plan say why is that?` as a request for help on `that`.

    https://github.com/ipython/ipython/issues/14258
    """
    if len(lines) == 1 and (asked := re.fullmatch(r"%plan (.+\?)\s*", lines[0])):
        return [f"get_ipython().run_line_magic('plan', {asked[1]!r})\n"]
    return lines


def _hooks(shell: InteractiveShell, magics: PlanMagics) -> list[tuple[list[Any], Any]]:
    hooks: list[tuple[list[Any], Any]] = [
        (shell.configurables, magics.planner),
        (shell.input_transformers_cleanup, _keep_questions),
    ]
    if getattr(shell, "kernel", None) is not None and shell.autoawait:
        hooks.append((shell.input_transformers_post, magics.make_awaited))
    return hooks


def load(shell: InteractiveShell) -> None:
    unload(shell)
    history_of(shell)
    magics = PlanMagics(shell)
    shell.register_magics(magics)
    for registered, hook in _hooks(shell, magics):
        registered.append(hook)


def unload(shell: InteractiveShell) -> None:
    magics = shell.magics_manager.registry.pop("PlanMagics", None)
    if magics is not None:
        for registered, hook in _hooks(shell, magics):
            with suppress(ValueError):
                registered.remove(hook)
        for kind in ("line", "cell"):
            shell.magics_manager.magics[kind].pop("plan", None)
