"""A footprint: the variables, objects, files and packages that a cell read, or wrote."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import PurePath


@dataclass(frozen=True)
class Footprint:
    variables: frozenset[str] = frozenset()
    objects: frozenset[int] = frozenset()
    """The ids of mutable objects. They show a change that was made under another name."""
    files: frozenset[str] = frozenset()
    """Real paths. A read may also be of a folder or a pattern, and a write to a server."""
    packages: frozenset[str] = frozenset()
    """The packages whose settings or module variables were used."""
    any_object: bool = False
    """It reached too many objects to list."""
    any_file: bool = False
    """It may have read files that no hook sees, through compiled code or a command."""
    anything: bool = False
    """It reached variables that it does not name, or changed the whole process."""

    def __bool__(self) -> bool:
        return bool(self.variables or self.objects or self.files or self.packages or self.anything)

    def __or__(self, other: Footprint) -> Footprint:
        return Footprint(
            self.variables | other.variables,
            self.objects | other.objects,
            self.files | other.files,
            self.packages | other.packages,
            self.any_object or other.any_object,
            self.any_file or other.any_file,
            self.anything or other.anything,
        )

    def without(self, variables: frozenset[str]) -> Footprint:
        return replace(self, variables=self.variables - variables)

    def is_affected_by(self, changes: Footprint) -> bool:
        """Whether code with these reads may give another result after those writes."""
        if changes.anything or (self.anything and changes):
            return True
        if (self.any_object and changes.objects) or (self.any_file and changes.files):
            return True
        return bool(
            self.variables & changes.variables
            or self.objects & changes.objects
            or self.packages & changes.packages
            or any(covers(read, written) for read in self.files for written in changes.files)
        )


def covers(read: str, written: str) -> bool:
    """Whether a read of this file, folder or pattern includes the written file."""
    return PurePath(written).is_relative_to(read) or fnmatch(written, read.replace("**/", "*"))
