"""What code would do to files: which it makes, replaces or deletes, and with what text."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

from .. import diffs
from ..syntax import words
from ..verdict import RiskKind
from .operations import joined_path
from .values import GAP, SCRATCH, UNKNOWN, Call, Value, shown

_MAX_TEXT_BYTES = 1_000_000
_MAX_MATCHES = 10_000
_APPENDS = "appends to"
_DELETERS = words("os.remove os.unlink os.rmdir os.removedirs rmtree send2trash")
_MOVERS = words("os.rename os.renames os.replace shutil.move")
_COPIERS = words("shutil.copy shutil.copy2 shutil.copyfile shutil.copytree os.link os.symlink")
_ALTERERS = words("os.truncate os.chmod os.chown shutil.chown")
_OPENERS = words(
    "open io.open io.FileIO codecs.open gzip.open gzip.GzipFile bz2.open lzma.open tarfile.open "
    "zipfile.ZipFile h5py.File fsspec.open smart_open.open aiofiles.open netCDF4.Dataset"
)
_COMPILED_OPENERS = words("h5py.File netCDF4.Dataset")
_MAPPERS = {"numpy.memmap": 2, "numpy.lib.format.open_memmap": 1}
"""The position of each one's `mode`, which lets it write unless it is given."""
_HOOKED = re.compile(
    r"(to|write|sink)_(csv|parquet|excel|(nd)?json|pickle|feather|stata|html|latex|markdown|xml"
    r"|orc|ipc|avro|string|image)|savefig|tofile|dump|urlretrieve|\w+Writer|FileHandler|PdfPages"
)
"""Writers that the kernel's hooks see as they write."""
_WRITER = re.compile(
    r"(to|write|sink)_(csv|parquet|excel|(nd)?json|pickle|feather|hdf|stata|html|latex|markdown|xml"
    r"|orc|ipc|avro|delta|netcdf|zarr|file|image|string)|save(fig|txt|z|z_compressed|mat|_\w+)?"
    r"|tofile|imsave|imwrite|ExcelWriter|ParquetWriter|FileHandler|saveAsTextFile|PdfPages"
)
_DATA_FIRST = re.compile(
    r"\b(write_(table|feather|dataset)|save_file|export_graphviz|urlretrieve)$"
    r"|^torch\.save$|^joblib\b.*\.dump$|^pyarrow.*\.write_csv$"
)
_PATH_KEYWORDS = words(
    "path path_or_buf path_or_buffer buf excel_writer fname file filename fp f where dest out_file "
    "output_file"
)
_SUFFIXES = {"numpy.save": ".npy", "numpy.savez": ".npz", "numpy.savez_compressed": ".npz"}
_BUFFER = re.compile(r"None|io\.|sys\.std|tempfile\.|ipykernel\.|.*(Writer|PdfPages|Stream)\(\)$")


class FileEffects:
    """Records the files that code would write, and flags risky writes and deletions."""

    def __init__(
        self,
        folder: Path,
        project: Path,
        own_files: Collection[str],
        flag: Callable[[RiskKind, str], None],
    ) -> None:
        self._home, self._project, self._flag = _real(folder), _real(project), flag
        self.folder: Path | None = self._home
        """The working directory at this point in the code."""
        self._own = {_real(self._home / name) for name in own_files}
        self.written: dict[Path, str] = {}
        """The text that each file will hold, with gaps where it is not known."""
        self.patterns: list[str] = []
        self.appends: list[str] = []
        self.unhooked: list[Path] = []
        """The files that compiled code or a command will write, where no hook can see it."""

    def locate(self, path: Value) -> Path | None:
        """Where a path leads. Its name may have gaps, but not the folder that it starts from."""
        text = os.path.expanduser(path.text)
        if re.fullmatch(rf"{GAP}([/\\].*)?", text) or re.search(rf"\0|{GAP}.*\.\.[/\\]", text):
            return None
        if self.folder is None and not os.path.isabs(text):
            return None
        return _real((self.folder or self._home) / text)

    def change_folder(self, path: Value) -> None:
        self.folder = self.locate(path) if path.known else None

    def is_free(self, path: Value) -> bool:
        """Whether this is a new file in the project, or one of the plan's own."""
        target = self.locate(path)
        return SCRATCH in path.text or bool(
            target and self._inside(target) and not self._victim(target)
        )

    def write(self, path: Value, content: str = GAP, verb: str = "overwrites") -> None:
        is_stream = path.open_file or _BUFFER.match(path.origin) or path.text == os.devnull
        if is_stream or _is_scratch(path):
            return
        if re.match(r"\w\w+://", path.text):
            self._flag(RiskKind.NETWORK, f"writes to {shown(path.text)}")
            return
        target = self.locate(path)
        if target is None:
            self._flag(RiskKind.OVERWRITE, "writes to a path that is not known until it runs")
            return
        if not self._inside(target):
            self._flag(
                RiskKind.OVERWRITE, f"writes to {shown(path.text)}, outside the project's files"
            )
        elif victim := self._victim(target):
            verb = verb if path.known else "may overwrite"
            self._flag(RiskKind.OVERWRITE, f"{verb} {shown(self._relative(victim))}")
        if path.known:
            if verb == _APPENDS and target not in self.written:
                self.appends.append(self._relative(target))
            self.written[target] = content
        elif verb != _APPENDS:
            self.patterns.append(glob.escape(str(target)).replace(GAP, "*"))

    def foresee(self, path: Value) -> None:
        if path.known and (target := self.locate(path)):
            self.unhooked.append(target)

    def read(self, path: Value) -> str:
        target = self.locate(path) if path.known else None
        if target is None or not self._inside(target):
            return GAP
        return self.written[target] if target in self.written else _text(target)

    def append(self, path: Value, text: str) -> None:
        if (target := self.locate(path)) and target in self.written:
            self.written[target] += text

    def follow(self, call: Call, certain: bool) -> Value | None:
        """Take note of what a call does to files, and give its result if that is a file or text."""
        name, method, receiver = call.name, call.method, call.receiver
        first = (
            call.argument(0, "src", "path", "name", "file", "filename", "data", "target") or UNKNOWN
        )
        if call.function.package == "pathlib" and "(" not in name and call.args:
            receiver = first  # `Path.unlink(p)`
        text = first.text if certain else GAP
        if name in _DELETERS or method in _DELETERS or (method == "rm" and call.args):
            self._delete(first)
        elif method in ("unlink", "rmdir"):
            self._delete(receiver)
        elif name in _MOVERS or name in _COPIERS:
            self._copy(first, call.argument(1, "dst") or UNKNOWN, moves=name in _MOVERS)
        elif receiver.is_path and method in ("rename", "replace", "move", "copy"):
            self._copy(receiver, first, moves=method != "copy")
        elif method == "rename" and first.is_path:
            self._copy(receiver, first, moves=True)
        elif name in _ALTERERS or (receiver.is_path and method == "chmod"):
            self.write(receiver if receiver.is_path else first, verb="changes")
        elif name == "os.chdir" or name == "contextlib.chdir":
            self.change_folder(first if name == "os.chdir" else UNKNOWN)
        elif name in ("os.mkdir", "os.makedirs") or method in ("mkdir", "touch"):
            made = first if call.function.package == "os" else receiver
            target = self.locate(made)
            is_new = target is not None and not os.path.lexists(target)
            if is_new and (method == "touch" or not self.is_free(made)):
                self.write(made, "")
        elif method in ("write_text", "write_bytes"):
            self.write(receiver, text)
        elif method == "read_text" or (method == "read" and receiver.open_file and not call.args):
            return Value(text=self.read(receiver.open_file or receiver))
        elif name in _OPENERS:
            mode = call.argument(1, "mode")
            if name in _COMPILED_OPENERS and mode and mode.text != "r":
                self.foresee(first)
            return self._open(first, mode, call.unpacked)
        elif name in _MAPPERS or (name == "numpy.load" and "mmap_mode" in call.keywords):
            mode = call.argument(_MAPPERS.get(name), "mode", "mmap_mode") or Value(text="r+")
            if mode.text not in ("r", "c", "readonly", "copyonwrite") and mode.origin != "None":
                self.write(first, verb="overwrites" if "w" in mode.text else "may change")
        elif method == "open" and (receiver.is_path or re.fullmatch(r"[wa][bt+]*", first.text)):
            return self._open(receiver, call.argument(0, "mode"), call.unpacked)
        elif name in ("os.open", "shelve.open", "dbm.open") or method == "HDFStore":
            if (call.argument(1, "mode", "flag") or UNKNOWN).text != "r":
                self.write(first, verb="may change")
                self.foresee(first if method == "HDFStore" else UNKNOWN)
        elif method in ("extractall", "unpack_archive"):
            folder = call.argument(int(method != "extractall"), "path", "extract_dir")
            self.write(joined_path([folder or Value(text="."), UNKNOWN]))
        elif name == "shutil.make_archive":
            self.write(replace(first, text=f"{first.text}.{GAP}"))
        elif receiver.open_file and method == "write":
            self.append(receiver.open_file, text)
        else:
            self._library_write(call)
        return None

    @property
    def writes(self) -> list[str]:
        return [self._relative(path) for path in self.written]

    @property
    def diff(self) -> str:
        found = []
        for path, new in self.written.items():
            if GAP in new or not path.is_relative_to(self._project) or GAP in (old := _text(path)):
                continue
            found.append(diffs.unified(old, new, self._relative(path)))
        return "".join(found)

    def _open(self, path: Value, mode: Value | None, unpacked: bool) -> Value:
        letters = mode.text.partition(":")[0] if mode else GAP if unpacked else "r"
        if "w" in letters or "x" in letters:
            self.write(path, "")
        elif "a" in letters:
            self.write(path, self.read(path), _APPENDS)
        elif "+" in letters or GAP in letters:
            self.write(path, verb="may change")
        return Value(open_file=path)

    def _library_write(self, call: Call) -> None:
        name, method = call.name, call.method
        for given in (call.receiver, *call.args, *call.keywords.values()):
            if given.open_file and method not in ("close", "flush"):
                self.append(given.open_file, GAP)
        is_spark = ".write" in name and method in ("csv", "parquet", "json", "orc", "text")
        if _DATA_FIRST.search(name or f".{method}"):
            path = call.argument(1, *_PATH_KEYWORDS)
        elif _WRITER.fullmatch(method) or is_spark:
            path = call.argument(0, *_PATH_KEYWORDS)
        else:
            return
        if path is None:
            if call.unpacked:
                self.write(UNKNOWN)
            return
        suffix = _SUFFIXES.get(name, "")
        has_format = "." in os.path.basename(path.text) or "format" in call.keywords
        if method == "savefig" and not has_format:
            suffix = ".png"
        if path.text != GAP and not _BUFFER.match(path.origin):
            path = replace(path, text=path.text.removesuffix(suffix) + suffix)
        if not _HOOKED.fullmatch(method) and not name.startswith(("numpy.", "pyarrow.")):
            self.foresee(path)
        if call.keywords.get("mode", UNKNOWN).text in ("a", "append"):
            self.write(path, verb=_APPENDS)
        else:
            self.write(path)

    def _delete(self, path: Value) -> None:
        if not _is_scratch(path):
            self._flag(RiskKind.DELETE, f"deletes {shown(path.text, 'files')}")

    def _copy(self, source: Value, destination: Value, moves: bool) -> None:
        if moves and not (source.known and self.is_free(source)):
            self._flag(RiskKind.DELETE, f"moves {shown(source.text, 'files')} away")
        target, origin = self.locate(destination), self.locate(source)
        if target and os.path.isdir(target) and not (origin and os.path.isdir(origin)):
            destination = joined_path([destination, Value(text=os.path.basename(source.text))])
        self.write(destination, self.read(source))

    def _inside(self, target: Path) -> bool:
        return (
            target.is_relative_to(self._project)
            and ".git" not in target.relative_to(self._project).parts
        )

    def _victim(self, target: Path) -> Path | None:
        """An existing file, not the plan's own, that a write here could replace."""
        if GAP in str(target):
            pattern = glob.escape(str(target)).replace(GAP, "*")
            found = [_real(Path(p)) for p in islice(glob.iglob(pattern), _MAX_MATCHES)]
        else:
            found = [target] if os.path.lexists(target) else []
        return next((p for p in found if self._own.isdisjoint([p, *p.parents])), None)

    def _relative(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path, self._home)).as_posix()
        except ValueError:  # On another Windows drive.
            return path.as_posix()


def _is_scratch(path: Value) -> bool:
    return path.text.startswith(SCRATCH) and ".." not in path.text


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _text(path: Path) -> str:
    try:
        if path.is_file() and path.stat().st_size <= _MAX_TEXT_BYTES:
            text = path.read_text(encoding="utf-8")
            return GAP if "\0" in text else text
    except (OSError, ValueError):
        pass
    return GAP
