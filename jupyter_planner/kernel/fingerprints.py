"""Fingerprints of variables and files, for telling later whether they have changed."""

from __future__ import annotations

import glob
import hashlib
import os
import sys
import types
import zlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from ..data import buffers
from ..data.kinds import is_a
from ..data.table_view import pandas_arrays
from .undo import classify
from .undo.objects import Attributes, attributes

HASHED_BYTES = 50_000_000
"""The most bytes hashed for one file or variable. Beyond that, a time or a sample is used."""
_MOST_ITEMS = 200_000
"""The most Python objects read for one variable, including strings in a table's cells."""
_MOST_FILES = 2_000
_SAMPLE = 1_000


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    is_whole: bool = True
    """Whether all of the value was read. If not, two values with one digest may differ."""


def of_value(value: object) -> Fingerprint:
    """A fingerprint that is equal for equal values. It runs none of the user's code."""
    reader = _Reader()
    try:
        reader.add(value)
    except Exception:  # Nested too deeply, or a half-built subclass.
        return Fingerprint(str(id(value)), is_whole=False)
    return Fingerprint(reader.hash.hexdigest(), reader.is_whole)


def of_module(name: str) -> Fingerprint:
    """A fingerprint of a module's loaded code, which changes when an edited file is reloaded."""
    members = attributes(sys.modules.get(name)).values()
    own = [m for m in members if _is_code(m) and m.__module__ == name]
    nested = [m for one in own if isinstance(one, type) for m in vars(one).values() if _is_code(m)]
    return of_value([m.__code__ for m in (*own, *nested) if not isinstance(m, type)])


def _is_code(value: object) -> bool:
    return issubclass(type(value), types.FunctionType | type)


def of_place(path: str) -> Fingerprint:
    """A file by its content. A folder or a pattern by the names, sizes and times of its files."""
    if os.path.isfile(path):
        summary = file_summary(Path(path))
        return Fingerprint(summary if "SHA" in summary else _stamp(path))
    pattern = os.path.join(glob.escape(path), "**") if os.path.isdir(path) else path
    names = sorted(islice(glob.iglob(pattern, recursive=True), _MOST_FILES))
    files = [name for name in names if os.path.isfile(name) and not name.endswith(".ipynb")]
    return of_value([(name, _stamp(name)) for name in files])


def file_summary(path: Path) -> str:
    """As a plan's header gives it: the size, and the start of a digest."""
    try:
        status = path.stat()
        return _summary(path, status.st_size, status.st_mtime_ns) if path.is_file() else "folder"
    except (OSError, ValueError):
        return "not a local file"


@lru_cache(maxsize=4096)
def _summary(path: Path, size: int, _modified: int) -> str:
    if size > HASHED_BYTES:
        return f"{size:,} bytes"
    with path.open("rb") as file:
        return f"{size:,} bytes; SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


class _Reader:
    def __init__(self) -> None:
        self.hash = hashlib.blake2b(digest_size=12)
        self.is_whole = True
        self._bytes, self._items = HASHED_BYTES, _MOST_ITEMS
        self._open: set[int] = set()

    def add(self, value: Any) -> None:
        self._items -= 1
        if classify.is_immutable(value) or value is None:
            self._note(type(value).__name__, value)
        elif id(value) not in self._open:
            self._open.add(id(value))
            self._note(type(value).__name__)
            self._add_contents(value)
            self._open.remove(id(value))

    def _note(self, *facts: object) -> None:
        self.hash.update(repr(facts).encode(errors="replace"))

    def _add_contents(self, value: Any) -> None:
        cls = type(value)
        if issubclass(cls, dict):
            self._add_all(list(dict.items(value)))
        elif cls in (set, frozenset):
            self._add_all(sorted(value, key=lambda item: of_value(item).digest))
        elif issubclass(cls, list | tuple):
            self._add_all(value)
        elif is_a(value, "pandas", "DataFrame", "Series"):
            self.add([*value.axes, *pandas_arrays(value), value.name if value.ndim == 1 else ""])
        elif is_a(value, "pandas", "RangeIndex"):
            self._note(value)
        elif is_a(value, "pandas", "MultiIndex"):
            self.add([*value.levels, *value.codes])
        elif is_a(value, "pandas", "Index"):
            self.add([value.name, value.array])
        elif is_a(value, "pandas", "ExtensionArray") or is_a(value, "numpy", "ndarray"):
            self._note(str(value.dtype), value.shape)
            self.add(value.categories if is_a(value, "pandas", "Categorical") else None)
            self.add(value.mask if is_a(value, "numpy", "MaskedArray") else None)
            for part in buffers.parts(value):
                self._add_array(part)
        elif is_a(value, "polars", "DataFrame", "Series"):
            self._add_polars(value.to_frame() if is_a(value, "polars", "Series") else value)
        elif cls is types.FunctionType:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            self.add([value.__code__, value.__defaults__, value.__kwdefaults__, cells])
        elif cls is types.CodeType:
            self.add([value.co_code, value.co_names, value.co_consts])
        elif classify.parts_of(value) == [Attributes]:
            self.add(list(Attributes(value).fields.items()))
        else:
            self._note(id(value))
            self.is_whole &= not classify.parts_of(value)

    def _add_all(self, items: Any) -> None:
        self._note(len(items))
        if len(items) > self._items:
            self.is_whole = False
            items = items[:: len(items) // _SAMPLE + 1] if self._items > 0 else ()
        for item in items:
            self.add(item)

    def _add_array(self, array: Any) -> None:
        """Add a NumPy or Arrow array to the fingerprint."""
        is_numpy = is_a(array, "numpy", "ndarray")
        if is_numpy and array.dtype.hasobject:
            return self._add_objects(array.ravel())
        self._bytes -= array.nbytes
        self.is_whole &= self._bytes >= 0
        if is_numpy:
            self._note(buffers.digest(array, sampled=self._bytes < 0))
        elif self._bytes < 0:
            self._note([array[n].as_py() for n in range(0, len(array), len(array) // 100 + 1)])
        else:
            for chunk in getattr(array, "chunks", [array]):
                self._note(chunk.offset, [zlib.crc32(b) for b in chunk.buffers() if b is not None])
        return None

    def _add_objects(self, cells: Any) -> None:
        """Add an array of objects. Strings, the common case, are read all at once."""
        if len(cells) <= self._items and classify.SCALARS.issuperset(map(type, cells)):
            self._items -= len(cells) // 10
            self._note(cells.tolist())
        else:
            self._add_all(cells)

    def _add_polars(self, frame: Any) -> None:
        self._bytes -= frame.estimated_size()
        self.is_whole &= self._bytes >= 0
        rows = frame if self._bytes >= 0 else frame.gather_every(frame.height // _SAMPLE + 1)
        self._note(frame.schema, frame.height, rows.width and rows.hash_rows().implode().hash()[0])
