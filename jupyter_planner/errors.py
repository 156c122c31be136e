"""The exceptions that end work early, and the signal that asks a run to stop."""

import threading


class PlannerError(Exception):
    """An error that the user can fix. The message says what happened and what to do next."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our code.
        return [f"{type(self).__name__}: {self}"]


class Stopped(Exception):
    """Raised inside a run to pause it, so that it can be resumed. The message, if any, says why."""


class Declined(Stopped):
    """The user has rejected a piece of code, and has given no reason."""


class LeftForReview(Stopped):
    """Nobody is there to approve a piece of code, so it waits in the plan as a draft."""


class StopSignal(threading.Event):
    """Set when a run is to stop as soon as it safely can."""

    def check(self) -> None:
        """Raise `Stopped` if a stop has been requested."""
        if self.is_set():
            raise Stopped
