"""Load the files that a query names, each with the load line that `read_file` offers for it."""

from __future__ import annotations

import glob
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from ...errors import PlannerError
from ..files import Files
from ..outputs import shorten
from ..previews import TABLE_SUFFIXES, preview_table
from ..privacy import Privacy
from ..tables.evaluating import evaluate
from .limits import Limits

_WILDCARD = re.compile(r"[*?\[]")
_BYTES_IN_MEMORY_PER_BYTE = 3
"""What pandas needs, at the least, while it parses a text file."""
_BYTES_OF_NUMBER, _BYTES_OF_TEXT = 8, 32


def looks_like_a_path(name: str) -> bool:
    has_extension = re.search(r"\.(txt|json|gz|zip|db|sqlite3?|duckdb|feather|arrow|pkl)$", name)
    return bool(has_extension or re.search(r"[/\\*]", name) or _is_table_file(name))


class FileLoader:
    """Loads files for one query. `columns` are the lower-case names that it may read."""

    def __init__(self, files: Files, limits: Limits, columns: set[str] | None) -> None:
        self._files = files
        self._limits = limits
        self._columns = columns
        self.notes: list[str] = []
        self.unread: list[str] = []
        """The columns that the last load left in their files."""

    def load(self, patterns: Sequence[str], with_filename: bool) -> Any:
        """One pandas frame of all the files, whose columns are matched by name."""
        found = {path: file for pattern in patterns for path, file in self._find(pattern).items()}
        pandas = _pandas()
        self.unread = []
        frames = []
        for path, file in found.items():
            frame = self._load(path, file)
            frames.append(frame.assign(filename=path) if with_filename else frame)
        if len(frames) == 1:
            return frames[0]
        self.notes.append(f"{len(frames)} files were stacked, with columns matched by name.")
        has_own_index = any(name is not None for frame in frames for name in frame.index.names)
        return pandas.concat(frames, ignore_index=not has_own_index)

    def _find(self, pattern: str) -> dict[str, Path]:
        """Each file that a path or a pattern stands for, by its path as code would spell it."""
        shown = shorten(pattern, 200)
        if "://" in pattern:
            raise PlannerError(f"query reads only the project's files. For {shown}, plan a step.")
        try:
            if _WILDCARD.search(pattern) and not self._exists(pattern):
                return self._matches(pattern)
            file = self._files.resolve(pattern)
        except (OSError, ValueError, RuntimeError):
            raise PlannerError(f"{shown} is not a path that can be read. Use ls or glob.") from None
        if file.is_dir():
            raise PlannerError(f"{shown} is a folder. Name its files: '{shown.rstrip('/')}/*.csv'.")
        if not _is_table_file(file.name):
            raise PlannerError(
                f"query reads only table files ({', '.join(sorted(TABLE_SUFFIXES))}). "
                f"For {shown}, use read_file or explore (Python)."
            )
        return {pattern: file}

    def _exists(self, path: str) -> bool:
        with suppress(PlannerError):
            return self._files.resolve(path).is_file()
        return False

    def _matches(self, pattern: str) -> dict[str, Path]:
        parts = PurePath(pattern).parts
        fixed = next(n for n, part in enumerate(parts) if _WILDCARD.search(part))
        start, rest = PurePath(*parts[:fixed]), PurePath(*parts[fixed:])
        if ".." in rest.parts:
            raise PlannerError("Write the pattern with no .. after its first wildcard.")
        folder = self._files.resolve(str(start))
        found = {}
        for match in glob.iglob(str(rest), root_dir=folder, recursive=True):
            self._limits.check()
            path = (start / match).as_posix()
            if _is_table_file(path) and self._exists(path):
                found[path] = self._files.resolve(path)
        if not found:
            raise PlannerError(f"No table file matches {shorten(pattern, 200)}. Use ls or glob.")
        return dict(sorted(found.items()))

    def _load(self, path: str, file: Path) -> Any:
        self._limits.check()
        preview = preview_table(file, path, Privacy.SAMPLES)
        if preview.ambiguities:
            self.notes.append(f"{path} can be read in more than one way: see read_file.")
        readers = _Readers(file, self._limits, self._columns)
        try:
            frame = evaluate(preview.load, readers)
        except PlannerError:
            raise
        except MemoryError:
            raise _too_large(path) from None
        except Exception as error:  # Its message may quote the file, which is not yet masked.
            self._limits.check()
            raise PlannerError(
                f"The load line for {path} fails on the whole file ({type(error).__name__}): "
                f"{preview.load}\nFind the rows that break it with explore (Python)."
            ) from None
        self.unread += [name for name in readers.unread if name not in self.unread]
        return frame


class _Readers:
    """Stands for `pd` in a load line. Its readers read one file, within the query's limits."""

    def __init__(self, file: Path, limits: Limits, columns: set[str] | None) -> None:
        self._file = file
        self._limits = limits
        self._columns = columns
        self.unread: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return partial(self._read, name) if name.startswith("read_") else getattr(_pandas(), name)

    def _read(self, reader: str, path: str, **options: Any) -> Any:
        if self._file.stat().st_size * _BYTES_IN_MEMORY_PER_BYTE > self._limits.memory:
            raise _too_large(path)
        with io.BufferedReader(_WatchedFile(self._file, self._limits)) as stream:
            return getattr(_pandas(), reader)(stream, **options)

    def read_parquet(self, path: str, **options: Any) -> Any:
        """Reads only the columns that the query needs."""
        import pyarrow.parquet

        parquet: Any = pyarrow.parquet
        metadata = parquet.read_metadata(self._file)
        fields = list(metadata.schema.to_arrow_schema())
        has_text = {field.name: not pyarrow.types.is_primitive(field.type) for field in fields}
        needed = _needed_columns(has_text, self._columns)
        row_bytes = sum(_BYTES_OF_TEXT if has_text[name] else _BYTES_OF_NUMBER for name in needed)
        if metadata.num_rows * row_bytes > self._limits.memory:
            raise _too_large(path)
        self.unread = [name for name in has_text if name not in needed]
        if self.unread:
            options["columns"] = needed
        return _pandas().read_parquet(self._file, **options)


class _WatchedFile(io.FileIO):
    """A file that can no longer be read once a limit is passed, which stops its reader."""

    def __init__(self, file: Path, limits: Limits) -> None:
        super().__init__(file)
        self._limits = limits

    def readinto(self, buffer: Any) -> int | None:
        self._limits.check()
        return super().readinto(buffer)


def _needed_columns(has_text: dict[str, bool], wanted: set[str] | None) -> list[str]:
    """`has_text` tells, for each column of a file, whether it may hold text."""
    names = list(has_text)
    if wanted is None:
        return names
    named = [name for name in names if name.lower() in wanted]
    if len({name.lower() for name in names}) < len(names):
        return names  # The query may know one of them as `a_2`.
    # To count rows, any one column will do.
    named = named or sorted(names, key=has_text.__getitem__)[:1]
    if not any(has_text[name] for name in named):
        return named
    # Any text column may hold the `password` that makes a credential of the value beside it.
    return [name for name in names if name in named or has_text[name]]


def _too_large(path: str) -> PlannerError:
    return PlannerError(
        f"{path} is too large for query to load. Of a Parquet file, name fewer columns. "
        "Otherwise read it in pieces with explore (Python), or load it in a step."
    )


def _is_table_file(path: str) -> bool:
    return PurePath(path).suffix.lower() in TABLE_SUFFIXES


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise PlannerError(
            "query needs pandas to read a file, and it is not installed. Use explore (Python)."
        ) from None
    return pandas
