"""Every request to the model goes through here: consent, limits, events and the bill."""

from __future__ import annotations

import threading
import time
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from ..data.credentials import redact
from ..data.files import project_root
from ..errors import Stopped
from ..models.interface import Model, RenderAgain, Reply, Request
from ..plan.events import EventKind, Usage
from ..plan.model import Option
from ..store.private import allow_host, host_allowed

if TYPE_CHECKING:
    from .run import Run

_SEEN = {
    "schema": "the names and types of your variables and columns",
    "stats": "names, types and summary statistics of your data",
    "samples": "a few rows of your data, recent cells, outputs, and the files that it reads",
}


@dataclass
class _Observer:
    run: Run
    activity: str
    streams: bool = True

    @property
    def stopping(self) -> threading.Event:
        return self.run.stopping

    def sent(self, url: str, body: dict[str, Any]) -> None:
        self.run.doing(self.activity)
        self.run.record(EventKind.REQUEST, f"Request to {url}", url=url, body=body)

    def streamed(self, text: str) -> None:
        if self.streams:
            self.run.live.text = redact(text[-6000:])[-4000:]
            self.run.notify()

    def retrying(self, reason: str, seconds: float) -> None:
        text = f"{reason.rstrip('.')}. Trying again in {seconds:.0f} s"
        self.run.record(EventKind.RETRY, text, seconds=seconds)
        self.run.doing(text)

    def progress(self, activity: str, fraction: float | None = None) -> None:
        self.run.doing(activity, fraction)

    def notice(self, text: str) -> None:
        self.run.notice(text)

    def confirm(self, question: str) -> bool:
        yes = self.run.wiring.options.yes
        if not yes and not self.run.person.reachable:
            raise Stopped(f"{question} Nobody is attached to agree: add --yes.")
        options = Option("Yes", recommended=True), Option("No")
        return self.run.person.choose(question, *options) is options[0]


def connect(run: Run, model: Model) -> None:
    """Get consent for the model's host, and get it ready."""
    run.live.model, run.live.host = model.name, model.host
    run.doing("starting the model")
    project = project_root(run.folder)
    if model.remote and not host_allowed(project, model.host):
        seen = _SEEN[run.wiring.options.privacy]
        text = f"Send your goal and {seen} to {model.host}? This is asked once for this project."
        send = Option("Send", recommended=True)
        if run.person.choose(text, send, Option("Do not send")) is not send:
            raise Stopped("Nothing was sent. Choose a local model, or a stricter --privacy.")
        if run.person.reachable and not run.wiring.options.yes:
            allow_host(project, model.host)
    model.prepare(_Observer(run, "starting the model"))
    run.live.model = model.name


def complete(run: Run, model: Model, request: Request, activity: str, streams: bool) -> Reply:
    run.check_stop()
    with run.lock:
        _keep_to_limits(run)
        run.usage += Usage(requests=1)
    run.doing(activity)
    began = time.monotonic()
    try:
        reply = model.complete(request, _Observer(run, activity, streams))
    except RenderAgain as again:
        _charge(run, again.usage)
        run.record(EventKind.RETRY, str(again), again.usage.total_tokens)
        raise
    _charge(run, reply.usage)
    what = ", ".join(call.name for call in reply.calls) or ("cut off" if reply.cut else "text")
    run.record(
        EventKind.REPLY,
        f"Reply after {time.monotonic() - began:.1f} s: {what}",
        reply.usage.total_tokens,
        text=reply.text,
        calls=list(map(asdict, reply.calls)),
        usage=asdict(reply.usage),
    )
    return reply


def requests_left(run: Run) -> int:
    return run.wiring.options.max_iterations - (run.usage.requests - run.granted.requests)


def _keep_to_limits(run: Run) -> None:
    options, reached = run.wiring.options, ""
    if requests_left(run) <= 0:
        reached = f"{options.max_iterations} model requests (--max-iterations)"
    elif options.max_cost is not None:
        spent = (run.usage.cost or 0) - (run.granted.cost or 0)
        if spent >= options.max_cost:
            reached = f"${options.max_cost:g} (--max-cost)"
    if reached:
        run.record(EventKind.LIMIT, f"Reached the limit of {reached}")
        raise Stopped(f"It reached the limit of {reached}. Resume to allow as much again.")


def _charge(run: Run, usage: Usage) -> None:
    with run.lock:
        run.usage += replace(usage, requests=0)
    if usage.cost is None and run.wiring.options.max_cost is not None:
        run.notice(
            f"The price of {run.live.model} is unknown, so --max-cost cannot hold. "
            "Use --max-iterations."
        )
