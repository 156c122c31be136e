"""Turn the model's edit of a project file into a cell, which then runs like any other code."""

from __future__ import annotations

import os
import tokenize
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ..data.credentials import is_credential_file, redact
from ..data.documents import visible_lines
from ..data.encoding import read_text
from ..data.masks import as_shown, unmasked
from ..data.outputs import shorten
from ..errors import PlannerError
from ..kernel import modules
from ..plan.model import Cell
from ..source.file_changes import FileChange, change_in, changes_between, made_repeatable
from ..source.names import bound_names
from ..source.syntax import lines_of, plain_tree
from .applied import AppliedWork
from .part import RunPart
from .written import Written

MOST_BYTES = 1_000_000
_BYTE_ORDER_MARK = "\ufeff"


@dataclass(eq=False)
class FileEdits(RunPart):
    """Builds cells that edit files. A `PlannerError` tells the model what to do instead."""

    applied: AppliedWork
    written: Written

    def edit(self, path: str, old: str, new: str) -> str:
        """The cell that puts `new` in place of the one match of `old`."""
        old, new = _with_plain_endings(old), _with_plain_endings(new)

        def edited(shown: str) -> str:
            if not old or old not in shown:
                raise PlannerError(
                    "The text in old matches nothing. Read the file, and copy its text exactly."
                )
            if shown.find(old) != shown.rfind(old):
                raise PlannerError(
                    "The text in old matches more than once. Add the lines around it."
                )
            return shown.replace(old, new)

        file = self._file(path)
        if not file.exists():
            raise PlannerError(f"There is no {shorten(path, 200)}. Use glob, or write_file.")
        return self._cell(file, edited)

    def write(self, path: str, text: str) -> str:
        """The cell that makes this the whole text of the file."""
        return self._cell(self._file(path), lambda _: _with_plain_endings(text))

    def keep_repeatable(self, cell: Cell) -> None:
        """Keep earlier edits of the same file safe to run twice, now that this one follows.

        An earlier cell would fail if its text has since been replaced. It is given the checksum of
        the file as it is now, and does nothing when the file matches that.
        """
        last = change_in(cell.code)
        if last is None or (text := last.text_in(self.config.working_folder)) is None:
            return
        found = [(one, change_in(one.code)) for one in self.plan.cells if one.ran]
        same = [(one, change) for one, change in found if change and change.path == last.path]
        repeatable = made_repeatable([change for _, change in same], text)
        for (one, _), change in zip(same, repeatable, strict=True):
            one.code = change.code
            self.config.workspace.history.recode(self.applied.key_of(one), one.code)

    def _file(self, path: str) -> Path:
        name, project = shorten(path, 200), self.written.project
        try:
            spelled = self.config.working_folder / os.path.expanduser(path)
            file = Path(os.path.realpath(spelled))
            is_special = file.exists() and not file.is_file()
        except (OSError, ValueError):
            raise PlannerError(f"{name} is not a valid path.") from None
        if not file.is_relative_to(project.root):
            raise PlannerError(f"{name} is outside the project, so it is never changed.")
        if is_credential_file(spelled) or is_credential_file(file):
            raise PlannerError(f"{name} may hold credentials, so it is never changed.")
        if file.suffix.lower() == ".ipynb":
            raise PlannerError("A notebook's file is never written. Use edit_cell.")
        if is_special or project.is_a_tools(str(file)) or project.is_untouchable(str(file)):
            raise PlannerError(f"{name} is not one of the project's own files.")
        return file

    def _cell(self, file: Path, edited: Callable[[str], str]) -> str:
        privacy = self.config.options.privacy
        before, encoding = _read(file)
        try:
            if before:
                visible_lines(file, privacy)
        except PlannerError as reason:
            raise PlannerError(f"A file that you may not read is not changed: {reason}.") from None
        plain = _with_plain_endings(before).removeprefix(_BYTE_ORDER_MARK)
        wanted = edited(as_shown(plain, privacy))
        after = _like(before, unmasked(plain, wanted, privacy) if before else wanted)
        if after == before and file.exists():
            raise PlannerError("The file has that text already.")
        try:
            after.encode(encoding)
        except UnicodeError:
            raise PlannerError(f"The file is in {encoding}, which cannot hold that.") from None
        path = Path(os.path.relpath(file, self.config.working_folder)).as_posix()
        change = replace(_without_credentials(path, before, after), encoding=encoding)
        if file.suffix != ".py":
            return change.code
        return self.config.workspace.look(
            lambda live: self._reloading(change, str(file), after, live).code, self.stop
        )

    def _reloading(
        self, change: FileChange, file: str, text: str, live: dict[str, Any]
    ) -> FileChange:
        own = modules.loaded_from(file)
        importers = modules.importers(own)
        sources = self.config.workspace.history.sources()
        text = text.removeprefix(_BYTE_ORDER_MARK)
        defined = bound_names(text)
        is_listed = plain_tree(text) is not None and "import *" not in text
        imports: dict[str, list[str]] = {}
        for variable, (module, name) in modules.names_from(
            [*own, *importers], sources, live
        ).items():
            if module in own and is_listed and name not in defined:
                self.display.notice(
                    f"The notebook imports {name} from {module}. This change takes it out."
                )
            else:
                alias = name if variable == name else f"{name} as {variable}"
                imports.setdefault(module, []).append(alias)
        lines = (f"from {module} import {', '.join(names)}" for module, names in imports.items())
        return replace(change, importers=tuple(importers), imports=tuple(lines))


def _read(file: Path) -> tuple[str, str]:
    """The text, with any byte order mark, and the encoding that gives exactly the file's bytes."""
    if not file.exists():
        return "", "utf-8"
    try:
        text = read_text(file, MOST_BYTES)
        if text is None or not text.complete:
            raise PlannerError("That is not a text file of under 1 MB. Change it with run_code.")
        data, guess = file.read_bytes(), text.encoding
    except OSError as error:
        raise PlannerError(f"The file cannot be read: {error.strerror}.") from None
    if file.suffix == ".py":
        with suppress(SyntaxError), tokenize.open(file) as source:
            guess = source.encoding
    for encoding in (guess.removesuffix("-sig"), f"{guess}-le", f"{guess}-be"):
        with suppress(UnicodeError, LookupError):
            content = data.decode(encoding)
            is_in_order = (
                data[:2] not in (b"\xff\xfe", b"\xfe\xff") or content[0] == _BYTE_ORDER_MARK
            )
            if is_in_order and content.encode(encoding) == data:
                return content, encoding
    raise PlannerError("The file's encoding is not certain, so it is left as it is. Ask the user.")


def _with_plain_endings(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _like(before: str, plain: str) -> str:
    """Give the new text the old text's byte order mark and line endings.

    An unchanged line keeps its own ending, and a new line gets the most common one.
    """
    mark = _BYTE_ORDER_MARK if before.startswith(_BYTE_ORDER_MARK) else ""
    old, new = lines_of(before.removeprefix(mark)), lines_of(plain.removeprefix(mark))
    ending = max(
        ("\n", "\r\n", "\r"), key=lambda e: sum(s[len(s.rstrip("\r\n")) :] == e for s in old)
    )
    lines = [line.replace("\n", ending) for line in new]
    matcher = SequenceMatcher(None, [_with_plain_endings(line) for line in old], new)
    for start, first, size in matcher.get_matching_blocks():
        lines[first : first + size] = old[start : start + size]
    return mark + "".join(lines)


def _without_credentials(path: str, before: str, after: str) -> FileChange:
    """Find a change that quotes no line with a credential, as its cell is saved and shown."""
    pairs = zip(lines_of(before), lines_of(redact(before, keep_lines=True)), strict=False)
    hidden = {number for number, (line, shown) in enumerate(pairs) if line != shown}
    for change, quoted in changes_between(path, before, after):
        if hidden.isdisjoint(quoted):
            return change
    raise PlannerError(
        "That part of the file holds a credential. Edit what is above and below it separately, "
        "and leave its line to the user."
    )
