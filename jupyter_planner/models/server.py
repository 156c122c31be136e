"""A model behind an HTTP server: ask, adapt to what it rejects, retry, and judge the reply."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import Stopped
from ..options import Vision
from ..plan.events import Usage
from . import cache_marks, caps, chat, prices, responses, software
from .calls import new_id
from .clients import open_client
from .dialect import CAPS, Api, Dialect, Quirk, is_about_one_request, may_refuse_images
from .draft import Draft, Tokens
from .endpoint import Endpoint
from .faults import Fault, FaultKind, from_exception
from .history import without_images
from .interface import (
    Conduct,
    ContextOverflow,
    Message,
    ModelError,
    Observer,
    Reply,
    Request,
    ToolCall,
    ToolsUnsupported,
)
from .software import Software
from .traits import Traits, stated_window
from .transport import Exchange
from .waiting import aside, check

DEFAULT_WINDOW = 32_000
HOSTED_WINDOW = 128_000
"""The window assumed for GPT, Claude and Gemini, until the price table has been read."""
STALL_SECONDS = 300.0
"""How long a hosted model may be silent: reasoning streams nothing."""
LOCAL_STALL_FACTOR = 6
"""Two cores take about half a minute to read each 1,000 tokens of a prompt."""
MOST_FURTHER_REQUESTS = 3
"""The most retries after replies that were cut off, or that held only commentary."""

_traits: dict[tuple[str, str, Api], Traits] = {}
_announcing = threading.Lock()


class ServerModel:
    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        api: Api,
        context_tokens: int | None,
        vision: Vision = Vision.AUTO,
    ) -> None:
        self.name, self._vision = name, vision
        self.host = endpoint.host
        self.remote = endpoint.remote or (endpoint.ollama and name.endswith(("-cloud", ":cloud")))
        self._endpoint, self._api, self._context_tokens = endpoint, api, context_tokens
        self._client: Any = None
        self._last_body: dict[str, Any] = {}
        openai = endpoint.serves_openai
        dialect = Dialect(
            responses=api is Api.RESPONSES or (api is Api.AUTO and openai),
            quirks=frozenset([Quirk.COMPLETION_CAP] if openai and not endpoint.azure else []),
            marks_cache=cache_marks.are_needed(name, endpoint),
        )
        unknown = Traits(dialect, Conduct(is_proven=prices.is_closed(name)))
        self._traits = _traits.setdefault((endpoint.url, name, api), unknown)
        self.conduct = self._traits.conduct

    @property
    def calls_tools(self) -> bool:
        return self._api is not Api.JSON and self._traits.has_tools is not False

    @property
    def window(self) -> int:
        usual = HOSTED_WINDOW if prices.is_closed(self.name) else DEFAULT_WINDOW
        return self._limit or self._listed_window or usual

    @property
    def knows_window(self) -> bool:
        return bool(self._limit or self._listed_window)

    @property
    def _limit(self) -> int | None:
        """The smaller of the user's window and the server's, where either has set one."""
        return min(filter(None, (self._context_tokens, self._traits.window)), default=None)

    @property
    def _listed_window(self) -> int | None:
        return self._traits.listing.window if self._traits.listing else None

    @property
    def sees(self) -> bool:
        if self._vision is Vision.OFF or not self._traits.dialect.takes_images:
            return False
        return self._vision is Vision.ON or self._traits.facts.has_vision is not False

    def prepare(self, observer: Observer) -> None:
        if self._client is None:
            try:
                self._client = aside(lambda: open_client(self._endpoint), observer.stopping)
            except Stopped:
                raise
            except Exception as error:  # Such as a proxy variable that is not a URL.
                raise from_exception(error).error(self._endpoint, self.name) from None

    def complete(self, request: Request, observer: Observer) -> Reply:
        if request.tools and not self.calls_tools:  # Another thread has just found out.
            raise ToolsUnsupported(f"{self.name} has no tool calling.")
        self.prepare(observer)
        bills: list[Usage] = []
        further_requests = 0
        while True:
            cap = caps.cap_for(request, self._traits, self._limit)
            try:
                reply, draft = self._get_reply(replace(request, max_tokens=cap), observer, bills)
            except ModelError as error:
                error.usage = sum(bills, error.usage)
                raise
            bills.append(reply.usage)
            following = self._following(request, reply, draft, cap)
            if following is None or further_requests == MOST_FURTHER_REQUESTS:
                return replace(reply, usage=sum(bills, Usage()))
            request = following
            further_requests += 1
            if reply.cut:
                observer.retrying(f"{self.name} was cut off, and is given more room to reply", 0)

    def _following(
        self, request: Request, reply: Reply, draft: Draft, cap: int | None
    ) -> Request | None:
        """The request that should come next, if this reply is not yet the model's answer."""
        if reply.cut:
            is_short_of_credit = draft.request.max_tokens != cap
            if not is_short_of_credit and caps.make_room(request, draft, self._traits, self._limit):
                return request
        elif draft.only_comments:
            comments = Message("assistant", echo=reply.echo)
            return replace(request, messages=(*request.messages, comments))
        return None

    def _get_reply(
        self, request: Request, observer: Observer, bills: list[Usage]
    ) -> tuple[Reply, Draft]:
        """Send the request until a reply comes, changing it to suit the server on the way.

        `bills` gets what the server counted for each reply that could not be used.
        """
        dialect = lasting = self._traits.dialect
        tried, retried = {dialect}, 0
        while True:
            check(observer.stopping)
            body, draft = self._encode(request, dialect)
            try:
                reply, headers = self._ask(body, draft, observer)
            except Fault as fault:
                if draft.tokens:
                    bills.append(draft.tokens.usage(self._cost(draft.tokens)))
                adapted = self._adapt(fault, dialect, request, body)
                if adapted and adapted not in tried:
                    tried.add(dialect := adapted)
                    if fault.kind is not FaultKind.OVERFLOW and not is_about_one_request(fault):
                        lasting = dialect
                elif cap := caps.affordable_cap(fault, request.max_tokens, retried):
                    retried += 1
                    request = replace(request, max_tokens=cap)
                    observer.notice(f"Credit at {self.host} is low, so replies are kept shorter.")
                elif (seconds := fault.wait(retried)) is not None:
                    retried += 1
                    observer.retrying(fault.cause(self._endpoint, self.name), seconds)
                    observer.stopping.wait(seconds)
                else:
                    return self._give_up(fault, request, observer), draft
            else:
                if self._traits.dialect.takes_images and not lasting.takes_images:
                    observer.notice(
                        f"{self.name} at {self.host} takes no images, so figures are described to "
                        "it in words."
                    )
                self._traits.dialect = lasting  # Only now is it known to work.
                self._survey(headers, draft.fingerprint, observer)
                return self._judge(reply, draft, observer), draft

    def _encode(self, request: Request, dialect: Dialect) -> tuple[dict[str, Any], Draft]:
        api = responses if dialect.responses else chat
        speaker = f"{self.name} {self.host}{api.PATH}"
        if not dialect.takes_images:
            request = replace(request, messages=without_images(request.messages))
        body = api.encode(request, self.name, speaker, dialect)
        body = {k: v for k, v in body.items() if v is not None and k not in dialect.dropped}
        try:
            json.dumps(body, ensure_ascii=False).encode()
        except UnicodeEncodeError:  # Lone surrogates, as in the name of a file in another encoding.
            body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
        self._last_body = body = _sharing_items(self._last_body, body)
        kind = responses.ResponsesDraft if dialect.responses else chat.ChatDraft
        return body, kind(request, speaker)

    def _ask(
        self, body: dict[str, Any], draft: Draft, observer: Observer
    ) -> tuple[Reply, Mapping[str, str]]:
        path = chat.PATH if isinstance(draft, chat.ChatDraft) else responses.PATH
        hosted = self.remote and self._endpoint.url.startswith("https:")
        patience = STALL_SECONDS * (1 if hosted else LOCAL_STALL_FACTOR)
        observer.sent(self._endpoint.url + path, body)
        shown = ""
        with Exchange(self._client, path, body, patience) as exchange:
            try:
                for event in exchange.events(observer.stopping):
                    _feed(draft, event)
                    if (text := draft.shown()) != shown:
                        observer.streamed(shown := text)
                    if draft.finish and draft.tokens:
                        exchange.patience = min(patience, 0.1)
                    elif draft.finish:  # Only the counts are still to come, if they come at all.
                        exchange.patience = min(patience, 5)
            except Fault as fault:
                if not (draft.finish and fault.kind in (FaultKind.BROKEN, FaultKind.STALLED)):
                    if shown:
                        observer.streamed("")
                    raise
        try:
            return draft.reply(), exchange.headers
        except Fault:
            if shown:  # The start of a filtered reply must not stay on the page as an answer.
                observer.streamed("")
            raise

    def _adapt(
        self, fault: Fault, dialect: Dialect, request: Request, body: dict[str, Any]
    ) -> Dialect | None:
        if fault.kind is not FaultKind.OVERFLOW:
            if adapted := dialect.adapted(fault, body, any_api=self._api is Api.AUTO):
                return adapted
            if any(message.images for message in request.messages) and may_refuse_images(fault):
                return replace(dialect, takes_images=False)
            return None
        # vLLM rejects a request unless the prompt and the whole cap fit. With no cap, the reply
        # gets what is left: https://github.com/vllm-project/vllm/issues/42474
        blames_cap = re.search(r"in the completion|max_tokens|output tokens", fault.words)
        window = stated_window(fault) or 0
        if blames_cap and CAPS & body.keys() and self._traits.tokens_in(request) + 256 < window:
            self._traits.window = window
            return replace(dialect, dropped=dialect.dropped | CAPS)
        return None

    def _give_up(self, fault: Fault, request: Request, observer: Observer) -> Reply:
        error = fault.error(self._endpoint, self.name)
        if fault.kind is FaultKind.OVERFLOW:
            self._traits.learn_window(fault, request, self.window)
            raise ContextOverflow(str(error)) from None
        if fault.kind is FaultKind.NO_TOOLS and request.tools and self._api is Api.AUTO:
            self._survey(fault.headers, fault.words, observer)
            if not self._traits.window:  # It may say more once it has answered a request.
                self._traits.software = None
            raise ToolsUnsupported(self._stop_using_tools(observer, fault.server_flags)) from None
        if fault.kind is FaultKind.BAD_CALL and request.tools:
            # Groq rejects the model's own call. Answered as a bad call, it gets another try.
            written = str(fault.report.get("failed_generation"))
            name = next((t.name for t in request.tools if t.name in written), request.tools[0].name)
            call = ToolCall(new_id(), name, {}, self._endpoint.redact(fault.message)[:500])
            return Reply("", (call,), usage=Tokens().usage(0.0))
        raise error from None

    def _survey(self, headers: Mapping[str, str], signs: str, observer: Observer) -> None:
        """Learn the window and the price, once: after a request, so as not to delay the first."""
        traits, url = self._traits, self._endpoint.url
        if not traits.software and (found := software.recognise(self._endpoint, headers, signs)):
            self._ask_software(found, observer)
        if not traits.priced and prices.may_be_listed(self._endpoint, self.name):
            traits.listing = aside(lambda: prices.look_up(url, self.name), observer.stopping)
        traits.priced = True

    def _ask_software(self, found: Software, observer: Observer) -> None:
        traits, url = self._traits, self._endpoint.url
        traits.facts = software.ask(found, self._client, url, self.name, observer.stopping)
        traits.software, traits.window = found, traits.facts.window or traits.window

    def _judge(self, reply: Reply, draft: Draft, observer: Observer) -> Reply:
        traits, request = self._traits, draft.request
        read = draft.tokens.read if draft.tokens else 0
        # A server that counts nothing must not look free, so the counts are estimated.
        size = len(draft.text) + sum(len(call.arguments) for call in draft.calls)
        tokens = draft.tokens or Tokens(traits.tokens_in(request), written=traits.tokens_for(size))
        usage = tokens.usage(self._cost(tokens))
        if traits.was_truncated(request, read):
            self._ask_software(Software.OLLAMA, observer)  # It may have been given more since.
            if traits.was_truncated(request, read):
                message = (
                    f"Ollama at {self.host} cut the request to fit {traits.window:,} tokens.\n"
                    "Start it with a larger OLLAMA_CONTEXT_LENGTH, such as 16384."
                )
                if not traits.warned_of_window:
                    traits.warned_of_window = True
                    observer.notice(message)
                raise ContextOverflow(message, usage)
        self.conduct.is_proven |= bool(draft.calls)
        if reply.calls or draft.calls:
            traits.has_tools = True
        elif self._api is Api.AUTO and traits.dropped_tools(request, read):
            raise ToolsUnsupported(self._stop_using_tools(observer), usage)
        return replace(reply, usage=usage)

    def _cost(self, tokens: Tokens) -> float | None:
        if tokens.cost is not None:
            return tokens.cost
        if self._traits.listing:
            return self._traits.listing.cost(tokens)
        runs_here = not self.remote and (self._traits.facts.window or self._endpoint.ollama)
        return 0.0 if runs_here else None

    def _stop_using_tools(self, observer: Observer, advice: str = "") -> str:
        message = f"{self.name} at {self.host} has no tool calling, so JSON actions are used."
        with _announcing:
            news, self._traits.has_tools = self._traits.has_tools is not False, False
        if news:
            observer.notice(f"{message} {advice}".strip())
        return message


def _feed(draft: Draft, event: dict[str, Any]) -> None:
    try:
        draft.feed(event)
    except (LookupError, TypeError, AttributeError):
        raise Fault(
            FaultKind.BROKEN, f"an event in an unknown format, {json.dumps(event)}"
        ) from None


def _sharing_items(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The new body, with the old one's objects for the messages and tools that it repeats.

    A run keeps every request, so copies of them would grow as the square of its length.
    """
    shared = dict(new)
    for key, items in new.items():
        if isinstance(items, list):
            pairs = zip(old.get(key, ()), items, strict=False)
            same = [known if known == item else item for known, item in pairs]
            shared[key] = same + items[len(same) :]
    return shared
