"""What some statements may do to objects, globals and shared state."""

from __future__ import annotations

from dataclasses import dataclass, field

from .libraries import SharedState, Trait
from .things import Things, with_summaries


@dataclass(slots=True)
class Effects:
    written: Things = field(default_factory=set)
    """What they assign into, or give to a call that is known to write."""
    changed: Things = field(default_factory=set)
    """The written things, iterators that are used up, and what other calls seem to change."""
    rebound: set[str] = field(default_factory=set)
    """Globals that the functions which they call may bind."""
    packages: set[str] = field(default_factory=set)
    """The top-level packages whose settings or module state they may change."""
    seeds: set[SharedState] = field(default_factory=set)
    advances: set[SharedState] = field(default_factory=set)
    needs: set[SharedState] = field(default_factory=set)
    """The state that they use without seeding it first."""

    def write(self, things: Things, added: Things) -> None:
        self.written |= things
        self.change(things, added)

    def change(self, things: Things, added: Things) -> None:
        """Note that these may change, and may hold what is added from now on."""
        self.changed |= things
        if added := without_known_imports(added):
            for thing in with_summaries(things):
                if thing.trait is not Trait.TABLE:
                    thing.holds |= added

    def configure(self, origin: str) -> None:
        self.packages.add(origin.partition(".")[0])

    def advance(self, state: SharedState) -> None:
        self.advances.add(state)
        self.needs |= {state} - self.seeds

    def consult(self, origin: str) -> None:
        if origin.startswith(("os.environ", "os.getenv")):
            self.needs.add(SharedState.ENVIRONMENT)


def without_known_imports(things: Things) -> Things:
    return {thing for thing in things if thing.unknown or not thing.origin}
