"""Seeing that code is about to write a file.

Python's audit events cover all that goes through `open` and `os`. PyArrow and Polars write from
compiled code, so their writing functions are patched.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from .audit import listening
from .files import file_target
from .patches import Wrap, calling_first, patched
from .target import Target

_POLARS_FORMATS = ("csv", "parquet", "ipc", "ipc_stream", "json", "ndjson", "avro", "delta")
_WRITERS = {
    # The position of the path among the arguments, and its keyword.
    "pyarrow.parquet.core:ParquetWriter.__init__": (1, "where"),
    "pyarrow.feather:write_feather": (1, "dest"),
    "pyarrow.csv:write_csv": (1, "output_file"),
    "pyarrow.orc:ORCWriter.__init__": (1, "where"),
    "pyarrow.dataset:write_dataset": (1, "base_dir"),
    "pyarrow.ipc:RecordBatchFileWriter.__init__": (1, "sink"),
    "pyarrow.ipc:RecordBatchStreamWriter.__init__": (1, "sink"),
    "pyarrow:output_stream": (0, "source"),
    "pandas:DataFrame.to_parquet": (1, "path"),
    **{f"polars:DataFrame.write_{name}": (1, "file") for name in _POLARS_FORMATS},
    **{f"polars:LazyFrame.sink_{name}": (1, "path") for name in _POLARS_FORMATS},
}
_STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn")


class FileWatcher(Protocol):
    def is_watched(self) -> bool: ...
    def before_file(self, path: str) -> None: ...
    def before_change(self, target: Target, adds_up: bool = False) -> None: ...
    def note_read(self, path: str) -> None: ...
    def note_listing(self, folder: str) -> None: ...
    def note_pattern(self, pattern: str) -> None: ...
    def note_process(self) -> None: ...


@contextmanager
def watching_files(watcher: FileWatcher) -> Iterator[None]:
    hooks = _Hooks(watcher)
    events: dict[str, Callable[..., None]] = {
        "open": hooks.open,
        "os.listdir": hooks.list_folder,
        "os.scandir": hooks.list_folder,
        "glob.glob": lambda pattern, _: watcher.note_pattern(_name(pattern)),
        "pathlib.Path.glob": lambda folder, pattern: watcher.note_pattern(f"{folder}/{pattern}"),
        "pathlib.Path.rglob": lambda top, pattern: watcher.note_pattern(f"{top}/**/{pattern}"),
        "os.truncate": hooks.truncate,
        "os.mkdir": hooks.mkdir,
        "os.remove": hooks.remove,
        "os.rmdir": hooks.remove,
        "shutil.rmtree": hooks.remove_tree,
        "os.rename": hooks.rename,
        "os.link": hooks.link,
        "os.symlink": hooks.link,
        **dict.fromkeys(_STARTS_A_PROCESS, lambda *_: watcher.note_process()),
    }
    writers = {name: hooks.library_writer(*where) for name, where in _WRITERS.items()}
    with listening(events, watcher.is_watched), patched(writers):
        yield


class _Hooks:
    """The methods take the arguments of https://docs.python.org/3/library/audit_events.html."""

    def __init__(self, watcher: FileWatcher) -> None:
        self._watcher = watcher

    def open(self, path: Any, mode: str | None, flags: int) -> None:
        if not (name := _name(path)):
            return
        if not flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            self._watcher.note_read(name)
        elif not os.path.isdir(name):  # A temporary file with no name is opened by its folder.
            adds_up = not flags & (os.O_TRUNC | os.O_EXCL)
            self._watcher.before_change(file_target(name), adds_up)

    def list_folder(self, path: Any) -> None:
        self._watcher.note_listing(_name("." if path is None else path))

    def truncate(self, path: Any, length: int) -> None:
        if name := _name(path):
            self._watcher.before_change(file_target(name), adds_up=True)

    def mkdir(self, path: Any, mode: int, folder: int) -> None:
        if not os.path.lexists(_name(path, folder)):
            self._entry(_name(path, folder))

    def remove(self, path: Any, folder: int) -> None:
        self._entry(_name(path, folder))

    def remove_tree(self, path: Any, folder: int | None = None) -> None:
        for name in reversed(tree(_name(path, folder))):
            self._entry(name)

    def rename(self, source: Any, to: Any, source_folder: int, to_folder: int) -> None:
        source, to = _name(source, source_folder), _name(to, to_folder)
        names = tree(source) if to else []
        for name in names:
            self._entry(to + name.removeprefix(source))
        for name in reversed(names):
            self._entry(name)

    def link(self, source: Any, to: Any, *folders: int) -> None:
        self._entry(_name(to, folders[-1]))

    def library_writer(self, position: int, keyword: str) -> Wrap:
        return calling_first(functools.partial(self._before_writer, position, keyword))

    def _before_writer(self, position: int, keyword: str, /, *args: Any, **kwargs: Any) -> None:
        name = _name(args[position] if position < len(args) else kwargs.get(keyword))
        if name and "://" not in name and self._watcher.is_watched():
            self._watcher.before_file(os.path.expanduser(name))

    def _entry(self, name: str) -> None:
        """Note that a folder's entry is about to be made, replaced or removed."""
        if name:
            self._watcher.before_change(file_target(name, follow_link=False))


def _name(path: Any, folder: int | None = None) -> str:
    """A path as text, or "" for a file descriptor or a buffer. `folder` is a descriptor too."""
    if not isinstance(path, str | bytes | os.PathLike) or "\0" in (name := os.fsdecode(path)):
        return ""
    if folder is None or folder < 0 or os.path.isabs(name):
        return name
    with suppress(OSError):
        return os.path.join(os.readlink(f"/proc/self/fd/{folder}"), name)
    return ""


def tree(top: str) -> list[str]:
    """A path and all that is below it, each folder before its contents."""
    names = [top] if top else []
    if top and not os.path.islink(top):
        for parent, folders, files in os.walk(top):
            names += [os.path.join(parent, name) for name in (*folders, *files)]
    return names
