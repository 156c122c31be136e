"""From a repository or a folder to quantised weights in the user's cache, made once."""

from __future__ import annotations

import hashlib
import importlib.metadata
import os
import re
import shutil
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any

from ...memory import available_memory
from ..interface import Observer
from ..waiting import TICK, check
from .child import Child, JobFailed

_GB = 1e9
_SMALL = 5 * _GB
"""Up to this size of weights, 8 bits are affordable, and a small model suffers most from 4."""
# Peak memory, as a multiple of the size of the files that are read.
_TO_QUANTISE = 2.0
_TO_LOAD = 3.0


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("JUPYTER_PLANNER_CACHE_DIR")
    folder = Path(chosen or platformdirs.user_cache_path("jupyter_planner"))
    return folder.expanduser().absolute() / "models"


def quantised(source: str, observer: Observer) -> Path:
    """The folder to load, once there is memory to load it. Raises `JobFailed` with the reason."""
    target = cache_folder() / _cache_name(source)
    if not target.exists():
        original = _original(source, observer)
        with _locked(target, observer):
            if not target.exists():  # Another kernel may have made it meanwhile.
                _quantise(source, original, target, observer)
    _need_memory(_TO_LOAD * _size(target, "*"))
    return target


def _cache_name(source: str) -> str:
    # The format belongs to one version of mistralrs, and a folder's weights can be replaced.
    identity: list[object] = [source, importlib.metadata.version("mistralrs"), _chosen_bits()]
    if Path(source).is_absolute():
        files = sorted(Path(source).glob("*.safetensors"))
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
    return f"{Path(source).name}-{digest}"


def _chosen_bits() -> str:
    return os.environ.get("JUPYTER_PLANNER_QUANT", "").strip().upper()


def _original(source: str, observer: Observer) -> Path:
    if Path(source).is_absolute():
        if not (Path(source, "config.json").exists() and _size(Path(source))):
            raise JobFailed("that is not a folder with config.json and .safetensors weights")
        return Path(source)
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", source):
        raise JobFailed("that is neither a folder nor a Hugging Face name like OWNER/MODEL")
    observer.progress(f"Looking for {source}")
    try:
        found = _run("measure", observer, repo=source)
    except JobFailed as failure:
        raise JobFailed(f"it could not be downloaded ({failure})") from None
    if "folder" in found:
        return Path(found["folder"])
    if not found["size"]:
        raise JobFailed("its repository has no .safetensors weights")
    _need_memory(_TO_QUANTISE * found["size"])
    size = f"{found['missing'] / _GB:.1f} GB"
    if not observer.confirm(f"Download {source} from Hugging Face ({size})?"):
        raise JobFailed(f"its download ({size}) was declined")
    activity = f"Downloading {source} ({size})"
    observer.progress(activity, 0.0)
    with closing(Child("download", repo=source)) as child:
        received = 0.0
        while "folder" not in (report := child.receive(observer.stopping)):
            received = max(received, report["received"])  # The hub keeps more than one count.
            observer.progress(activity, min(1.0, received / max(found["missing"], 1)))
    return Path(report["folder"])


def _quantise(source: str, original: Path, target: Path, observer: Observer) -> None:
    size = _size(original)
    _need_memory(_TO_QUANTISE * size)
    observer.progress(f"Preparing {Path(source).name}: once only, and it can take a few minutes")
    # Made beside its place and then renamed, so that a crash never leaves half a model there.
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    bits = _chosen_bits() or ("Q8_0" if size < _SMALL else "Q4K")
    _run("quantise", observer, source=str(original), target=str(partial), quantisation=bits)
    for template in original.glob("chat_template.*"):
        shutil.copyfile(template, partial / template.name)
    partial.rename(target)


def _locked(target: Path, observer: Observer) -> AbstractContextManager[object]:
    import filelock

    lock = filelock.FileLock(f"{target}.lock")  # Taking it makes the folder.
    with suppress(filelock.Timeout):
        return lock.acquire(timeout=TICK)
    observer.progress("Waiting for another kernel to prepare the model")
    while True:
        check(observer.stopping)
        with suppress(filelock.Timeout):
            return lock.acquire(timeout=TICK, poll_interval=TICK)


def _run(name: str, observer: Observer, **arguments: object) -> dict[str, Any]:
    with closing(Child(name, **arguments)) as child:
        report = child.receive(observer.stopping)
        child.end(observer.stopping)
        return report


def _size(folder: Path, pattern: str = "*.safetensors") -> int:
    return sum(file.stat().st_size for file in folder.glob(pattern))


def _need_memory(needed: float) -> None:
    if (free := available_memory()) < needed:
        raise JobFailed(
            f"it needs about {needed / _GB:.1f} GB of memory, and {free / _GB:.1f} GB is free"
        )
