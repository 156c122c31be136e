"""What each name may stand for at the point in the code that a heap has come to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from ..names import is_provided
from ..syntax import dotted_name
from .libraries import Trait
from .things import Scope, Thing, Things


class Scopes:
    def __init__(self, global_names: Scope) -> None:
        self.globals = self.current = global_names
        self._branch: Scope | None = None
        """In code that may stop early or not run: all that the names which it binds have been."""

    @property
    def locals(self) -> Scope:
        return {} if self.current is self.globals else self.current

    def lookup(self, name: str) -> Things:
        things = self.current.get(name) or self.globals.get(name)
        if not things:
            made = Thing(trait=Trait.CALLABLE) if is_provided(name) else Thing(unknown=True)
            things = self.globals[name] = {made}
        return things

    def origin(self, node: ast.expr) -> str:
        """The full name of an imported module or of its attribute, and otherwise ""."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name):
            return ""
        origins = [thing.origin for thing in self.lookup(root.id) if thing.origin]
        return min(origins) + dotted_name(node).removeprefix(root.id) if origins else ""

    def bind(self, name: str, things: Things) -> None:
        for thing in things:
            thing.name = thing.name or name
        if self._branch is not None:
            self._branch.setdefault(name, self.current.get(name, set())).update(things)
        self.current[name] = set(things)

    def add(self, name: str, things: Things) -> None:
        """Bind a name that may also keep the value that it has."""
        self.bind(name, things | self.current.get(name, set()))

    @contextmanager
    def branch(self) -> Iterator[None]:
        """After a branch, a name may be what it was at any point in it, or before it."""
        outer, self._branch = self._branch, {}
        yield
        for name, had in self._branch.items():
            had |= self.current[name]
            self.current[name] = had
            if outer is not None:
                outer.setdefault(name, had).update(had)
        self._branch = outer

    @contextmanager
    def inner(self, names: Scope) -> Iterator[Scope]:
        """A scope of its own, which starts with these names."""
        scope = dict(names)
        outer = self.current, self._branch
        self.current, self._branch = scope, None
        yield scope
        self.current, self._branch = outer
