"""The ways in which work ends early."""


class PlannerError(Exception):
    """Something that the user can put right. The message says what happened and what to do."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our code.
        return [f"{type(self).__name__}: {self}"]


class Stopped(Exception):
    """The run is to pause here, resumably. The message, if any, says why."""


class Declined(Stopped):
    """The user has rejected a piece of code."""
