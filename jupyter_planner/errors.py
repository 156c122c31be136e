"""The ways in which work ends early."""

import threading


class PlannerError(Exception):
    """Something that the user can put right. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our code.
        return [f"{type(self).__name__}: {self}"]


class Stopped(Exception):
    """The run is to pause here, resumably. The message, if any, says why."""


class Declined(Stopped):
    """The user has rejected a piece of code, and has given no reason."""


class LeftForReview(Stopped):
    """Nobody is there to approve a piece of code, so it waits in the plan as a draft."""


class StopSignal(threading.Event):
    """Set when a run is to stop as soon as it safely can."""

    def check(self) -> None:
        if self.is_set():
            raise Stopped
