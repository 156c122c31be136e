"""Send every model request: get consent for the host, apply limits, and record the cost."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass
from typing import Any

from ..data.credentials import redact
from ..errors import Stopped
from ..models.interface import Model, ModelError, RenderAgain, Reply, Request
from ..plan.events import EventKind
from ..plan.model import Option
from ..store.private import allow_host, host_allowed
from .limits import Limits
from .part import RunPart
from .questions import Questions

_SEEN = {
    "schema": "the names and types of your variables and columns",
    "stats": "names, types and summary statistics of your data",
    "samples": "recent cells, outputs, figures, and the rows and files that it reads",
}


@dataclass(eq=False)
class ModelRequests(RunPart):
    limits: Limits
    questions: Questions

    def connect(self, model: Model) -> None:
        """Get consent for the model's host, and get the model ready."""
        config = self.config
        self.display.update(model=model.name, host=model.host)
        self.display.doing("starting the model")
        project = config.project_root
        if model.remote and not host_allowed(project, model.host):
            text = (
                f"Send your goal and {_SEEN[config.options.privacy]} to {model.host}? "
                "This is asked once for this project."
            )
            send = Option("Send", recommended=True)
            if self.questions.choose(text, send, Option("Do not send")) is not send:
                raise Stopped("Nothing was sent. Choose a local model, or a stricter --privacy.")
            if config.can_ask and not config.options.yes:
                allow_host(project, model.host)
        model.prepare(_Observer(self, "starting the model"))
        self.display.update(model=model.name)

    def complete(self, model: Model, request: Request, activity: str, streams: bool) -> Reply:
        self.stop.check()
        self.limits.count_request()
        self.display.doing(activity)
        began = time.monotonic()
        try:
            reply = model.complete(request, _Observer(self, activity, streams))
        except ModelError as error:
            self.limits.charge(error.usage)
            if isinstance(error, RenderAgain):
                self.display.record(EventKind.RETRY, str(error), error.usage.total_tokens)
            raise
        self.limits.charge(reply.usage)
        what = ", ".join(call.name for call in reply.calls) or ("cut off" if reply.cut else "text")
        self.display.record(
            EventKind.REPLY,
            f"Reply after {time.monotonic() - began:.1f} s: {what}",
            reply.usage.total_tokens,
            text=reply.text,
            calls=list(map(asdict, reply.calls)),
            usage=asdict(reply.usage),
        )
        return reply


class _Observer:
    """Shows what a model reports while it works on one request."""

    def __init__(self, requests: ModelRequests, activity: str, streams: bool = True) -> None:
        self.stopping = requests.stop
        self.progress = requests.display.doing
        self.notice = requests.display.notice
        self._display, self._config = requests.display, requests.config
        self._questions = requests.questions
        self._activity, self._streams = activity, streams

    def sent(self, url: str, body: dict[str, Any]) -> None:
        self._display.doing(self._activity)
        self._display.record(EventKind.REQUEST, f"Request to {url}", url=url, body=body)

    def streamed(self, text: str) -> None:
        if self._streams:
            self._display.update(text=redact(text[-6000:])[-4000:])

    def retrying(self, reason: str, seconds: float) -> None:
        text = f"{reason.rstrip('.')}. Trying again in {seconds:.0f} s"
        self._display.record(EventKind.RETRY, text, seconds=seconds)
        self._display.doing(text)

    def confirm(self, question: str) -> bool:
        if not self._config.options.yes and not self._config.can_ask:
            raise Stopped(f"{question} Nobody is there to answer. To agree, add --yes.")
        yes = Option("Yes", recommended=True)
        return self._questions.choose(question, yes, Option("No")) is yes
