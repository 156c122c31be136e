"""The model's read-only view of the project's files."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from pathlib import Path

from ..errors import PlannerError
from ..project_root import project_root
from .budget import WHOLE
from .credentials import redact
from .documents import visible_lines
from .outputs import clip, shorten
from .places import Places, children
from .previews import DEFAULT_BUDGET, TABLE_SUFFIXES, is_table_file, preview_table
from .privacy import Privacy
from .search import Match, matching_lines
from .tables.table_file import Preview
from .values import size

_SEARCH_SECONDS = 3.0
_MOST_SEARCHED = 20_000_000
_MOST_NAMED = 3
_EXCERPT_CHARS = 300
"""How much a search shows of a long line, around the match."""
_TABLE_ENDING = re.compile(
    rf"(?:{'|'.join(map(re.escape, sorted(TABLE_SUFFIXES)))})(?![A-Za-z0-9_]|\.\w)", re.IGNORECASE
)
_PARTIAL = "Not every file was looked at. Name a smaller folder."


class Files:
    """Reads inside the project and `read_paths`. Paths are spelled as code would open them."""

    def __init__(
        self,
        folder: Path,
        read_paths: Sequence[Path],
        privacy: Privacy,
        project: Path | None = None,
        working: Callable[[], Path] | None = None,
    ) -> None:
        """`folder` is the notebook's. `working` gives the kernel's, which code can change."""
        extra = [(folder / os.path.expanduser(path)).resolve() for path in read_paths]
        roots = [project or project_root(folder), *extra]
        self._places = Places(roots, working or (lambda: folder))
        self._privacy = privacy

    @property
    def folder(self) -> Path:
        """Where relative paths start now."""
        return self._places.folder

    def ls(self, path: str = ".") -> str:
        if path.strip() in ("", ".") and not self._places.may_read(self.folder):
            path = str(self._places.roots[0])
        with _explained(path):
            target = self.resolve(path)
            if not target.is_dir():
                return self._entry(target)
            found = [p for p in children(target) if p.name[0] != "." and self._places.may_read(p)]
            found.sort(key=lambda child: not child.is_dir())
            more = "entries: use glob to narrow them down"
            listed = _listing(map(self._entry, found), len(found), more)
        if target == self.folder != self._places.roots[0]:
            listed += f"\nThe project starts at {self._places.shown(self._places.roots[0])}/"
        return listed.strip() or "The folder is empty."

    def glob(self, pattern: str) -> str:
        """List the matching files.

        A pattern that starts with no existing folder matches anywhere.
        """
        parts = Path(pattern.strip() or "*").parts or ("*",)
        fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?\[]", part)), None)
        fixed = len(parts) - 1 if fixed is None else fixed
        with _explained(pattern):
            base = self.folder.joinpath(*parts[:fixed])
            is_plain = not (Path(*parts).anchor or parts[0].startswith(("..", "~")))
            if is_plain and (len(parts) == 1 or parts[0] == "**" or not base.exists()):
                starts, wanted = self._places.roots, ("**", *parts)
            else:
                starts, wanted = [self.resolve(str(Path(*parts[:fixed])))], parts[fixed:]
            found: dict[Path, None] = {}
            complete = True
            for start in starts:
                files, finished = self._places.walk(start)
                complete &= finished
                found |= {f: None for f in files if _matches(f.relative_to(start).parts, wanted)}
            more = "files: use a narrower pattern"
            listed = _listing(map(self._entry, found), len(found), more)
        return (listed or "No file matches.") + ("" if complete else f"\n{_PARTIAL}")

    def grep(self, pattern: str, path: str = ".") -> str:
        """Search files by regex. With no path, search the whole project, `../src` included."""
        if not pattern:
            raise PlannerError("The pattern is empty. Give some text to search for.")
        with _explained(path):
            target = self._places.roots[0] if path.strip() in ("", ".") else self.resolve(path)
            files, complete = self._places.walk(target)
        lines: list[str] = []
        places: list[tuple[Path, int]] = []
        room, deadline = _MOST_SEARCHED, time.monotonic() + _SEARCH_SECONDS
        for file in sorted(files, key=_has_table_suffix):  # Code first, should time run out.
            if room < 0 or time.monotonic() > deadline:
                complete = False
                break
            with suppress(PlannerError, OSError):
                visible, whole = visible_lines(file, self._privacy)
                complete &= whole
                lines += visible
                places += [(file, number) for number in range(1, len(visible) + 1)]
                room -= sum(map(len, visible))

        is_open = self._privacy.allows(Privacy.SAMPLES)
        shown = cache(self._places.shown)

        def hit(match: Match) -> str:
            file, number = places[match.line]
            excerpt = f": {_excerpt(lines[match.line], match.column)}" if is_open else ""
            return f"{shown(file)}:{number}{excerpt}"

        matches = matching_lines(pattern, lines)
        more = "matches: use a narrower pattern or path"
        result = [_listing(map(hit, matches), len(matches), more) or "No match."]
        if not is_open:
            result.append(f"At privacy level '{self._privacy}', only Python code is searched.")
        if not complete:
            result.append("Not everything was searched: some files are too large or too many.")
        return "\n".join(result)

    def read_file(
        self, path: str, offset: int = 0, limit: int = 0, budget: int = DEFAULT_BUDGET
    ) -> str:
        """A page of text that starts after `offset` lines, or a table's preview.

        The page has at most `limit` lines, unless that is 0, and at most `budget` bytes.
        A first line that is longer than the budget is given whole.
        A table is previewed at offset 0, but a JSON array with a limit is read as text.
        """
        with _explained(path):
            target = self.resolve(path)
            if target.is_dir():
                raise PlannerError(f"{shorten(path, 200)} is a folder. Use ls.")
            is_json = target.suffix.lower() == ".json"
            wants_text = is_json and limit > 0 and self._privacy.allows(Privacy.SAMPLES)
            if offset <= 0 and not wants_text and is_table_file(target):
                shown = self._places.shown(target)
                try:
                    return preview_table(target, shown, self._privacy, budget).text
                except PlannerError:
                    if not is_json:  # Broken JSON can still be read as text.
                        raise
            try:
                lines, complete = visible_lines(target, self._privacy)
            except PlannerError as reason:
                raise PlannerError(f"Cannot read {shorten(path, 200)}: {reason}.") from None
        return page(lines, complete, max(offset, 0), max(limit, 0), budget)

    def named_in(self, text: str, budget: int = DEFAULT_BUDGET) -> list[tuple[str, Preview]]:
        """Previews of the first few table files that the text names, each with its path.

        Each preview has at most `budget` bytes.
        """
        found: dict[Path, None] = {}
        tables = cache(self._table_files)
        for ending in list(_TABLE_ENDING.finditer(text))[:20]:
            before = text[max(0, ending.end() - 300) : ending.end()].rpartition("\n")[2]
            # A name may hold spaces, so try each start, the earliest first.
            starts = re.finditer(r"(?<![A-Za-z0-9_./\\~-])\S", before)
            spellings = [before[start.start() :] for start in starts]
            if match := next(filter(None, map(self._existing, spellings)), None):
                found[match] = None
                continue
            for spelling in spellings:
                tail = "/" + spelling.replace("\\", "/").casefold()
                if same := [t for t in tables() if t.as_posix().casefold().endswith(tail)]:
                    found |= dict.fromkeys(same)
                    break
        previews = []
        for file in islice(filter(is_table_file, found), _MOST_NAMED):
            with suppress(PlannerError):  # The model hears why if it reads the file.
                shown = self._places.shown(file)
                previews.append((shown, preview_table(file, shown, self._privacy, budget)))
        return previews

    def _table_files(self) -> list[Path]:
        files = (file for root in self._places.roots for file in self._places.walk(root)[0])
        return list(filter(_has_table_suffix, files))

    def _existing(self, path: str) -> Path | None:
        with suppress(PlannerError, OSError, ValueError, RuntimeError):
            target = self.resolve(path)
            return target if target.is_file() else None
        return None

    def resolve(self, path: str) -> Path:
        """The file or folder that the model means. Raises `PlannerError` if it may not read it."""
        return self._places.resolve(path)

    def _entry(self, path: Path) -> str:
        name = shorten(self._places.shown(path), 300)
        if path.is_dir():
            return f"{name}/"
        if not (self._privacy.allows(Privacy.STATS) and path.is_file()):
            return name
        length = path.stat().st_size
        units = ((10**9, "GB"), (10**6, "MB"), (10**3, "kB"), (1, "bytes"))
        scale, unit = next(pair for pair in units if max(length, 1) >= pair[0])
        return f"{name} ({length / scale:.0f} {unit})"


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # Also a NUL, or a loop of links.
        reason = getattr(error, "strerror", None) or "it is not a valid path"
        raise PlannerError(f"Cannot read {shorten(path, 200)}: {reason}.") from None


def _has_table_suffix(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    reached = {0}  # How many parts the pattern so far may have used.
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {
                n + 1
                for n in reached
                if n < len(parts) and fnmatchcase(parts[n].lower(), piece.lower())
            }
    return len(parts) in reached


def _listing(entries: Iterable[str], total: int, rest: str) -> str:
    """One entry to a line, then how many more there are. `rest` says what they are."""
    kept: list[str] = []
    room = WHOLE - WHOLE // 100  # Notes follow the list.
    for entry in entries:
        room -= size(entry) + 1
        if room < 0:
            break
        kept.append(entry)
    if len(kept) < total:
        kept.append(f"... {total - len(kept):,} more {rest}")
    return redact("\n".join(kept))


def _excerpt(line: str, column: int) -> str:
    """The part of a line that is around a match."""
    start = max(0, min(column - _EXCERPT_CHARS // 3, len(line) - _EXCERPT_CHARS))
    end = start + _EXCERPT_CHARS
    excerpt = line[start:end].strip()
    if len(line) <= _EXCERPT_CHARS:
        return excerpt
    before = "…" if start else ""
    after = "…" if end < len(line) else ""
    return f"{before}{excerpt}{after} [of {len(line):,} characters]"


def page(lines: list[str], complete: bool, offset: int, limit: int, budget: int) -> str:
    """Some of a text's lines, and how to get the rest. `complete`: they are all that it has."""
    if offset >= len(lines):
        if not complete:
            return "The file is too large to read further. Use code."
        return f"The file has only {len(lines)} lines." if lines else "The file is empty."

    def what_follows(end: int) -> str:
        """The note below a page that ends before this line."""
        if end == len(lines):
            return "" if complete else "\n[The file is too large to read further. Use code.]"
        left = len(lines) - end
        count = f"{left:,}" if complete else f"Over {left:,}"
        noun = "line" if left == 1 else "lines"
        return f"\n[{count} more {noun}: read_file with offset={end}]"

    last = min(offset + limit, len(lines)) if limit else len(lines)
    end, used = offset + 1, size(lines[offset])
    for candidate in range(offset + 2, last + 1):
        used += 1 + size(lines[candidate - 1])
        if used > budget:
            break
        if used + size(what_follows(candidate)) <= budget:
            end = candidate
    note = what_follows(end)
    return clip("\n".join(lines[offset:end]), WHOLE - size(note)) + note
