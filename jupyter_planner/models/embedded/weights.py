"""Download and quantise a model's weights once, and keep them in the user's cache."""

from __future__ import annotations

import hashlib
import importlib.metadata
import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any

from ...memory import available_memory
from ..interface import Observer
from ..waiting import TICK, check
from .child import Child, JobFailed
from .footprint import GB, Fit, best_fit, in_gb, of_original, of_quantised

_SMALL = 5 * GB
"""Up to this size of weights, 8 bits are affordable, and a small model suffers most from 4."""
_MORE_BITS, _FEWER_BITS = "Q8_0", "Q4K"
_USUAL_BITS = ""
"""Names the copy with the bits that suit a model's size, so that it is found without the hub."""


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("JUPYTER_PLANNER_CACHE_DIR")
    folder = Path(chosen or platformdirs.user_cache_path("jupyter_planner"))
    return folder.expanduser().absolute() / "models"


def quantised(source: str, wanted_window: int, observer: Observer) -> tuple[Path, Fit]:
    """The folder to load, and how it fits in memory. Raises `JobFailed` with the reason."""
    if not _copies(source):
        _make_copy(source, wanted_window, observer)
    copies = _copies(source)
    footprints = [
        of_quantised(_config(folder), _size(folder, "*"), bits) for bits, folder in copies.items()
    ]
    fit = best_fit(footprints, wanted_window, available_memory())
    return copies[fit.footprint.bits], fit


def _copies(source: str) -> dict[str, Path]:
    """The quantised copies that exist and may be used, by their bits, the smallest last."""
    allowed = [_chosen_bits()] if _chosen_bits() else [_USUAL_BITS, _FEWER_BITS]
    folders = {bits: cache_folder() / _cache_name(source, bits) for bits in allowed}
    return {bits: folder for bits, folder in folders.items() if folder.exists()}


def _cache_name(source: str, bits: str) -> str:
    # The format belongs to one version of mistralrs, and a folder's weights can be replaced.
    identity: list[object] = [source, importlib.metadata.version("mistralrs"), bits]
    if Path(source).is_absolute():
        files = sorted(Path(source).glob("*.safetensors"))
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
    return f"{Path(source).name}-{digest}"


def _chosen_bits() -> str:
    return os.environ.get("JUPYTER_PLANNER_QUANT", "").strip().upper()


def _make_copy(source: str, wanted_window: int, observer: Observer) -> None:
    original = _original(source, wanted_window, observer)
    with _locked(source, observer):
        if _copies(source):  # Another kernel has made one meanwhile.
            return
        size = _size(original)
        fit = _first_fit(_config(original), size, wanted_window)
        observer.progress(
            f"Preparing {Path(source).name}: this is done once, and takes a few minutes and up to "
            f"{in_gb(fit.peak)} of memory"
        )
        bits = fit.footprint.bits
        is_usual = not _chosen_bits() and bits == _bits_to_try(size)[0]
        target = cache_folder() / _cache_name(source, _USUAL_BITS if is_usual else bits)
        _quantise(original, target, bits, observer)


def _bits_to_try(size: int) -> list[str]:
    if _chosen_bits():
        return [_chosen_bits()]
    return [_MORE_BITS, _FEWER_BITS] if size < _SMALL else [_FEWER_BITS]


def _first_fit(config: Mapping[str, Any], size: int, wanted_window: int) -> Fit:
    """How weights that are not yet quantised would fit. Raises `TooLittleMemory`."""
    footprints = [of_original(config, size, bits) for bits in _bits_to_try(size)]
    return best_fit(footprints, wanted_window, available_memory())


def _original(source: str, wanted_window: int, observer: Observer) -> Path:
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
    memory = in_gb(_first_fit(found["config"], found["size"], wanted_window).peak)
    size = in_gb(found["missing"])
    question = (
        f"Download {source} from Hugging Face ({size})? "
        f"It needs up to {memory} of memory, and {in_gb(available_memory())} is free."
    )
    if not observer.confirm(question):
        raise JobFailed(f"its download ({size}) was declined")
    activity = f"Downloading {source} ({size}), which needs up to {memory} of memory"
    return _download(source, found["missing"], activity, observer)


def _download(source: str, size: int, activity: str, observer: Observer) -> Path:
    observer.progress(activity, 0.0)
    with closing(Child("download", repo=source)) as child:
        received = 0.0
        while "folder" not in (report := child.receive(observer.stopping)):
            received = max(received, report["received"])  # The hub keeps more than one count.
            observer.progress(activity, min(1.0, received / max(size, 1)))
    return Path(report["folder"])


def _quantise(original: Path, target: Path, bits: str, observer: Observer) -> None:
    # Made beside its place and then renamed, so that a crash never leaves half a model there.
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    _run("quantise", observer, source=str(original), target=str(partial), quantisation=bits)
    for template in original.glob("chat_template.*"):
        shutil.copyfile(template, partial / template.name)
    partial.rename(target)


def _locked(source: str, observer: Observer) -> AbstractContextManager[object]:
    import filelock

    name = _cache_name(source, _chosen_bits())
    lock = filelock.FileLock(cache_folder() / f"{name}.lock")  # Taking it makes the folder.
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


def _config(folder: Path) -> Mapping[str, Any]:
    """Read config.json. Empty if that fails: loading the model will then say what is wrong."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
