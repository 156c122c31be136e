"""The embedded model: one process, loaded once and shared by every run in this kernel."""

from __future__ import annotations

import itertools
import os
import re
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from ...memory import available_memory
from .. import chat
from ..dialect import Dialect
from ..draft import Tokens
from ..interface import (
    SHORT_TOKEN,
    Conduct,
    ContextOverflow,
    ModelError,
    Observer,
    Reply,
    Request,
    ToolsUnsupported,
)
from ..waiting import check, holding
from . import weights
from .child import Child, JobFailed, TooLittleMemory
from .footprint import SPARE, in_gb

DEFAULTS = ("Qwen/Qwen3-4B-Instruct-2507", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
"""In order of preference. The first that fits in the free memory is used."""
_USUAL_WINDOW = 16_384
"""Unless the user asks for more. It is narrowed where memory is short."""
_SMALLEST_WINDOW = 8_192
_USUAL_REPLY = 2_048
_MOST_GROWTH = 4_000_000_000
_FIND_MEMORY = (
    "Free some memory (shut down other kernels, or delete large variables) and try again, or use "
    "a server: set OPENAI_API_KEY, or JUPYTER_PLANNER_BASE_URL and JUPYTER_PLANNER_MODEL."
)


@dataclass(frozen=True)
class _Engine:
    source: str
    child: Child
    window: int
    loaded_bytes: int
    token_bytes: int
    wanted_window: int

    def memory_for(self, request: Request) -> int:
        """The bytes that answering takes, beyond those that the process holds now."""
        texts = [request.instructions, *(message.text for message in request.messages)]
        read = sum(len(text.encode()) for text in texts) // SHORT_TOKEN
        return self.token_bytes * min(read + (request.max_tokens or _USUAL_REPLY), self.window)

    def is_usable(self, request: Request | None) -> bool:
        """Whether this process can serve the request, or has to be replaced by a new one.

        On a CPU, mistralrs never evicts a cached prefix, so only a new process frees that memory:
        https://github.com/EricLBuehler/mistral.rs/issues/1961
        """
        grown, free = self.child.memory - self.loaded_bytes, available_memory()
        if request and free < self.memory_for(request) + SPARE <= free + grown:
            return False
        return self.child.alive and grown < min(_MOST_GROWTH, free)


# One model is in memory at a time, and answers one request at a time.
_turn = threading.Lock()
_engine: _Engine | None = None
_settled: dict[tuple[str, ...], str] = {}
"""Which of some candidates proved to work, so that the others are not tried on every run."""
_conduct: dict[str, Conduct] = {}
_request_ids = itertools.count(1)


class EmbeddedModel:
    host = "this machine"
    remote = False
    sees = False
    knows_window = True
    calls_tools = False
    """Replies follow a JSON schema instead, which is more reliable for a model of this size."""

    def __init__(self, source: str, context_tokens: int | None) -> None:
        folder = os.path.expanduser(source)
        if source and (os.path.isdir(folder) or folder.startswith(".")):
            source = os.path.abspath(folder)
        self._candidates = (source,) if source else DEFAULTS
        self._wanted_window = context_tokens or _USUAL_WINDOW
        self._longest = _SMALLEST_WINDOW

    @property
    def name(self) -> str:
        source = _settled.get(self._candidates, self._candidates[0])
        return Path(source).name if Path(source).is_absolute() else source

    @property
    def window(self) -> int:
        return min(self._longest, self._wanted_window)

    @property
    def conduct(self) -> Conduct:
        return _conduct.setdefault(self.name, Conduct())

    def prepare(self, observer: Observer) -> None:
        with holding(_turn, observer.stopping):
            self._loaded(observer)

    def complete(self, request: Request, observer: Observer) -> Reply:
        if request.tools:
            raise ToolsUnsupported("The embedded model uses JSON actions.")
        with holding(_turn, observer.stopping):
            engine = self._loaded(observer, request)
            try:
                return self._generate(engine, request, observer)
            except TooLittleMemory as failure:
                raise ModelError(
                    f"The embedded model {self.name} failed: {failure}.\n{_FIND_MEMORY}"
                ) from None
            except JobFailed as failure:
                if re.search("sequence length is greater|too long", str(failure)):
                    raise ContextOverflow(
                        f"The request does not fit in the {self._longest:,} tokens of {self.name}."
                        "\nUse a model with a larger context window."
                    ) from None
                raise ModelError(
                    f"The embedded model {self.name} failed: {failure}.\n"
                    "Resume to try again, or use another --model."
                ) from None

    def _loaded(self, observer: Observer, request: Request | None = None) -> _Engine:
        global _engine
        settled = _settled.get(self._candidates)
        if not (_engine and self._can_share(_engine) and _engine.is_usable(request)):
            if _engine and _engine.child.alive:
                _engine.child.end(observer.stopping)
            candidates = (settled,) if settled else self._candidates
            _engine = _load_first(candidates, self._wanted_window, observer)
        _settled[self._candidates], self._longest = _engine.source, _engine.window
        return _engine

    def _can_share(self, engine: _Engine) -> bool:
        return engine.source in self._candidates and engine.wanted_window >= self._wanted_window

    def _generate(self, engine: _Engine, request: Request, observer: Observer) -> Reply:
        check(observer.stopping)
        child, needed, free = engine.child, engine.memory_for(request), available_memory()
        if free < needed:
            raise TooLittleMemory(
                f"this request needs {in_gb(needed)} more memory, and {in_gb(free)} is free"
            )
        body = chat.encode(request, self.name, self.host, Dialect(responses=False))
        body = {k: v for k, v in body.items() if v is not None and not k.startswith("stream")}
        body = {"max_tokens": _USUAL_REPLY, "temperature": 0.2, **body}
        observer.sent(f"local/{self.name}", body)
        draft, shown, asked = chat.ChatDraft(request, self.host), "", next(_request_ids)
        stops = [stop for stop in request.stop if stop]
        child.send(id=asked, body=body, stop=stops, window=engine.window)
        try:
            while not draft.finish:
                report = child.receive(observer.stopping, about=asked)
                draft.text += report["text"] or ""
                draft.finish = report["end"] or ""
                if (text := draft.shown()) != shown:
                    observer.streamed(shown := text)
        finally:
            if not draft.finish:
                child.send()
        if draft.finish not in ("stop", "length"):
            raise JobFailed(f"its reply ended with {draft.finish!r}")
        read, written = report["counts"] or (0, 0)
        return replace(draft.reply(), usage=Tokens(read, written=written).usage(0.0))


def _load_first(candidates: tuple[str, ...], wanted_window: int, observer: Observer) -> _Engine:
    problem, fix = "", ""
    for source in candidates:
        if problem:
            observer.notice(f"{problem} Using the smaller {source}.")
        try:
            return _load(source, wanted_window, observer)
        except (JobFailed, OSError) as failure:
            problem = f"The embedded model {source} cannot be used: {failure}."
            is_memory = isinstance(failure, TooLittleMemory)
            fix = _FIND_MEMORY if is_memory else "Fix that, or use another --model."
    raise ModelError(f"{problem}\n{fix}")


def _load(source: str, wanted_window: int, observer: Observer) -> _Engine:
    folder, fit = weights.quantised(source, wanted_window, observer)
    if fit.is_narrowed:
        observer.notice(f"Memory is short, so the model's window is {fit.window:,} tokens.")
    observer.progress(f"Loading {Path(source).name}")
    child = Child("serve", folder=str(folder))
    try:
        window = min(fit.window, child.receive(observer.stopping)["window"] or fit.window)
        token_bytes = fit.footprint.token_bytes
        return _Engine(source, child, window, child.memory, token_bytes, wanted_window)
    except BaseException as error:
        child.close()
        if isinstance(error, JobFailed) and not isinstance(error, TooLittleMemory):
            raise JobFailed(f"{error} (to prepare it afresh, delete {folder})") from None
        raise
