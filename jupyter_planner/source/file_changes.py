"""A change to a text file, and the plain cell that makes it.

The cell needs nothing of ours, can run twice, and fails rather than overwrite other text.
"""

from __future__ import annotations

import ast
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from . import diffs
from .syntax import lines_of

_OPENING = "# Change a file. This cell can run twice.\n"
_CHANGE = r'''def _change_file(path, old, new, encoding="utf-8", later=()):
    """`later` has the checksums of the file after later cells have changed it again."""
    from pathlib import Path
    from zlib import crc32

    file = Path(path)
    text = file.read_bytes().decode(encoding) if file.exists() else ""
    is_crlf = "\r" not in old + new and text.count("\r\n") == text.count("\n") > 0
    text = text.replace("\r\n", "\n") if is_crlf else text
    if crc32(text.encode()) in later or (new in text and not (new in old and old in text)):
        return
    if text.count(old) != 1:
        raise ValueError(f"{path} has other text than this cell expects, so it is left as it is.")
    text = text.replace(old, new)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes((text.replace("\n", "\r\n") if is_crlf else text).encode(encoding))
'''
_RELOAD = '''def _reload(path, importers=()):
    """Have the kernel use the new code, also in the modules that import from it."""
    import glob, importlib, pathlib, sys
    from IPython.extensions.autoreload import superreload

    file = pathlib.Path(path).resolve()
    for compiled in file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc"):
        compiled.unlink()
    importlib.invalidate_caches()
    loaded, old_objects = sys.modules.copy(), vars(superreload).setdefault("old_objects", {})
    for module in loaded.values():
        source = str(getattr(module, "__dict__", {}).get("__file__"))
        if source.endswith(file.name) and pathlib.Path(source).resolve() == file:
            superreload(module, old_objects=old_objects)
    for name in importers:
        if name in loaded:
            superreload(loaded[name], old_objects=old_objects)
'''
_CONTEXT_LINES = (2, 1, 0)


@dataclass(frozen=True)
class FileChange:
    path: str
    """From the working folder."""
    old: str
    """Empty for a new file."""
    new: str
    encoding: str = "utf-8"
    later: tuple[int, ...] = ()
    """The checksums of the file after the plan's later changes, where those hide this one."""
    importers: tuple[str, ...] = ()
    """The modules to reload after this one."""
    imports: tuple[str, ...] = ()
    """The notebook's `from` imports, which run again."""

    @property
    def code(self) -> str:
        given = [repr(self.path), f"old={_literal(self.old)}", f"new={_literal(self.new)}"]
        given += [f"encoding={self.encoding!r}"] * (self.encoding != "utf-8")
        given += [f"later={list(self.later)}"] * bool(self.later)
        call = "_change_file(\n" + "".join(f"    {one},\n" for one in given) + ")"
        if not self.path.endswith(".py"):
            return f"{_OPENING}{_CHANGE}\n\n{call}\ndel _change_file"
        importers = f", importers={list(self.importers)}" * bool(self.importers)
        ending = [f"_reload({self.path!r}{importers})", "del _change_file, _reload", *self.imports]
        return "\n".join([f"{_OPENING}{_CHANGE}\n\n{_RELOAD}\n", call, *ending])

    @property
    def diff(self) -> str:
        old, new = (text.replace("\r\n", "\n") for text in (self.old, self.new))
        return diffs.without_line_numbers(old, new)

    def text_in(self, folder: Path) -> str | None:
        """What the file holds now: nothing if it is missing, and None if it cannot be read."""
        file = folder / self.path
        try:
            return file.read_bytes().decode(self.encoding) if file.exists() else ""
        except (OSError, ValueError, LookupError):
            return None

    def applied_to(self, text: str) -> str | None:
        """What the cell would make of this text, or None if it would fail."""
        old, new, plain = self.old, self.new, self._plain(text)
        if self.checksum(text) in self.later or (
            new in plain and not (new in old and old in plain)
        ):
            return text
        if plain.count(old) != 1:
            return None
        changed = plain.replace(old, new)
        return changed if plain == text else changed.replace("\n", "\r\n")

    def checksum(self, text: str) -> int:
        return zlib.crc32(self._plain(text).encode())

    def _plain(self, text: str) -> str:
        is_crlf = "\r" not in self.old + self.new and _is_crlf(text)
        return text.replace("\r\n", "\n") if is_crlf else text


@lru_cache(maxsize=256)
def change_in(code: str) -> FileChange | None:
    """The change that a cell makes, if it is such a cell to the letter."""
    if not code.startswith(_OPENING):
        return None
    try:
        body = ast.parse(code).body
        calls = [s.value for s in body if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)]
        given = {k.arg or "": ast.literal_eval(k.value) for call in calls for k in call.keywords}
        change = FileChange(
            str(ast.literal_eval(calls[0].args[0])),
            str(given["old"]),
            str(given["new"]),
            str(given.get("encoding", "utf-8")),
            tuple(map(int, given.get("later", ()))),
            tuple(map(str, given.get("importers", ()))),
            tuple(ast.unparse(s) for s in body if isinstance(s, ast.ImportFrom)),
        )
    except (SyntaxError, ValueError, TypeError, LookupError):
        return None
    return change if change.code == code else None


def changes_between(path: str, before: str, after: str) -> Iterator[tuple[FileChange, range]]:
    """Changes that turn one text into the other, each with the lines of `before` that it quotes.

    They differ in how many lines around the difference they quote. The best comes first.
    """
    old, new = lines_of(before), lines_of(after)
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    wider = (2**n for n in range(2, len(old).bit_length() + 1))
    for context in (*_CONTEXT_LINES, *wider):
        first, cut = max(start - context, 0), max(end - context, 0)
        texts = ["".join(lines[first : len(lines) - cut]) for lines in (old, new)]
        for spelling in ([text.replace("\r\n", "\n") for text in texts], texts):
            change = FileChange(path, spelling[0], spelling[1])
            if change.applied_to(before) == after == change.applied_to(after):
                yield change, range(first, len(old) - cut)
                break


def made_repeatable(changes: Sequence[FileChange], text: str) -> list[FileChange]:
    """One file's changes, such that running them all again leaves its present text as it is."""
    again: str | None = text
    for change in changes:
        again = None if again is None else change.applied_to(again)
    if again == text:
        return list(changes)
    return [
        one
        if one.applied_to(text) == text
        else replace(one, later=(*one.later, one.checksum(text)))
        for one in changes
    ]


def _is_crlf(text: str) -> bool:
    return text.count("\r\n") == text.count("\n") > 0


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines both start with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def _literal(text: str) -> str:
    """Python for the text, with its lines as lines."""
    if "\n" not in text:
        return repr(text)
    lines = ("".join(map(_escaped, line)) for line in text.split("\n"))
    body = "\n".join(lines).replace("'''", r"\'\'\'")
    # IPython strips what looks like a pasted prompt, and blank lines' spaces, even from a string.
    body = re.sub(r"(?m)^( *)>>>", r"\1\\x3e>>", body)
    body = re.sub(r"(?m) $", r"\\x20", body)
    if body.endswith("'") and not body.endswith(r"\'\'\'"):
        body = body[:-1] + r"\'"
    return f"'''\\\n{body}'''"


def _escaped(character: str) -> str:
    return character if character.isprintable() and character != "\\" else repr(character)[1:-1]
