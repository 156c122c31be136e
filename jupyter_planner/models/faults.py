"""Classify a failed request, however the server worded it, and advise the user on a fix."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from .endpoint import Endpoint
from .interface import ModelError
from .stated_wait import wait_in_headers, wait_in_words

FIRST_WAIT = 0.5
"""Seconds before the first retry. Each wait is twice the last."""
LONGEST_WAIT = 120.0


class FaultKind(Enum):
    """Each kind's cause, its fix, and how many times it is retried."""

    BILLING = "says that the account has no credit", "Add credit, or use another --model.", 0
    KEY = "refused the credentials", "Check {key}.", 0
    FORBIDDEN = "denied access to {model}", "Check what {key} may use, and your proxy.", 0
    FILTERED = "blocked this with its content filter", "Reword the goal, or use another --model.", 0
    REFUSED = "says that {model} declined", "Reword the goal, or use another --model.", 0
    OVERFLOW = "found the request too long for {model}", "{enlarge}", 0
    NO_TOOLS = "offers no tool calling for {model}", "Set Planner.api to auto or json.", 0
    BAD_CALL = "could not parse a tool call from {model}", "Resume, or use another --model.", 0
    MALFORMED_CALL = (
        "withheld a malformed tool call from {model}",
        "Resume, or use another --model.",
        3,
    )
    NOT_FOUND = "does not have {model} at {url}", "{find}", 0
    REJECTED = "rejected the request", "Check the model's name and Planner.api.", 0
    NOT_AN_API = (
        "did not answer as a model server",
        "Check {url}: most API addresses end in /v1.",
        0,
    )
    CERTIFICATE = (
        "has a certificate that is not trusted",
        "Set SSL_CERT_FILE to your organisation's certificate bundle.",
        0,
    )
    PROXY = "cannot be reached through the proxy", "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.", 1
    CLIENT = "was not contacted, because the API client failed", "Check {key} and its settings.", 0
    UNREACHABLE = "cannot be reached", "{start}", 2
    STALLED = "stopped answering", "Check the server, then resume.", 1
    THROTTLED = "is limiting requests", "Wait and resume, or use another --model.", 6
    FAILED = "failed", "Resume later, or use another --model.", 5
    BROKEN = (
        "broke off its reply",
        "Resume. If it happens again, see the server's log, or lower Planner.context_tokens.",
        4,
    )

    def __init__(self, cause: str, fix: str, retries: int) -> None:
        self.cause, self.fix, self.retries = cause, fix, retries


@dataclass
class Fault(Exception):
    kind: FaultKind
    message: str = ""
    status: int = 0
    report: dict[str, Any] = field(default_factory=dict)
    """The server's error object."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def words(self) -> str:
        """All that the server said, in lower case, to search."""
        # Validation errors quote the request back under "input", and its words are not the fault's.
        said = {key: _unquoted(value) for key, value in self.report.items()}
        said.pop("failed_generation", None)
        return f"{self.message} {json.dumps(said, default=str)}".lower()

    def wait(self, retried: int) -> float | None:
        """The seconds until the next try, or None to give up."""
        if retried >= self.kind.retries or self.headers.get("x-should-retry") == "false":
            return None
        if self.stated_wait > LONGEST_WAIT:
            return None
        if wait_in_headers(self.headers) is not None:
            return self.stated_wait
        # Not the `random` module's own generator: that is the user's, and may be seeded.
        back_off = FIRST_WAIT * 2.0**retried * random.SystemRandom().uniform(1, 1.25)
        return max(back_off, self.stated_wait)

    @property
    def stated_wait(self) -> float:
        """The seconds that the server asks for, in a header or else in the body, or 0."""
        in_headers = wait_in_headers(self.headers)
        return (wait_in_words(self.words) or 0.0) if in_headers is None else in_headers

    def cause(self, endpoint: Endpoint, model: str) -> str:
        status = f" (HTTP {self.status})" if self.status else ""
        return f"{endpoint.host} {self.kind.cause.format(model=model, url=endpoint.url)}{status}"

    def error(self, endpoint: Endpoint, model: str) -> ModelError:
        fixes = _OLLAMA_FIXES if endpoint.ollama else _FIXES
        if endpoint.remote:
            fixes = fixes | {"start": "Check the address, your network and HTTPS_PROXY."}
        if endpoint.azure:
            fixes = fixes | {"find": "Give your deployment's name as the model."}
        fix = self.kind.fix.format(key=endpoint.key_source, url=endpoint.url, **fixes)
        if (asked := self.stated_wait) > LONGEST_WAIT:
            fix = f"The server asks for a wait of {asked / 60:.0f} minutes. {fix}"
        if self.kind is FaultKind.NO_TOOLS:
            fix = f"{fix} {self.server_flags}".strip()
        said = re.sub(r"<[^>]*>", " ", self.message) if "</" in self.message else self.message
        said = " ".join(endpoint.redact(said).split())
        said = f": {said[:300].rstrip('.')}" if said else ""
        return ModelError(f"{self.cause(endpoint, model)}{said}.\n{fix.replace('NAME', model)}")

    @property
    def server_flags(self) -> str:
        """How to turn tool calling on, where the server only lacks a flag."""
        if "--jinja" in self.words:
            return "For tool calling, start llama-server with --jinja."
        if "tool-call-parser" in self.words or "enable-auto-tool-choice" in self.words:
            return "For tool calling, start vLLM with --enable-auto-tool-choice --tool-call-parser."
        return ""


_FIXES = {
    "start": "Start the server, or correct its address.",
    "find": "Check the model's name, and the URL: most API addresses end in /v1.",
    "enlarge": (
        "Use a model with a larger context window, or raise this model's window on the server."
    ),
}
_OLLAMA_FIXES = {
    "start": "Run `ollama serve`, or correct OLLAMA_HOST.",
    "find": "Run `ollama pull NAME`.",
    "enlarge": "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.",
}

_BY_WORDS = {
    FaultKind.BILLING: r"insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|spend_limit"
    r"|billing_(hard_limit|not_active)|can only afford",
    FaultKind.KEY: r"invalid[_ ](x-)?api[_ -]key|api[_ ]key[_ ](not valid|invalid)"
    r"|pass a valid api key",
    FaultKind.FILTERED: r"content_filter|content_policy|content management policy|invalid_prompt"
    r"|policy_?violation|\"code\": \"\w+_policy\"",
    FaultKind.BAD_CALL: r"tool_use_failed",
    FaultKind.OVERFLOW: r"context_length_exceeded|exceed_context_size"
    r"|maximum (context|model) length"
    r"|(exceeds?|greater than|longer than|larger than)[^.]{0,40} context|prompt is too long"
    r"|context (length|size|window)[^.]{0,30} exceeded|context (the )?overflows|reached context"
    r"|input token count[^.]{0,40} exceeds|request too large|too large for model",
    FaultKind.NO_TOOLS: r"(not|n't) support (tool|function)(s|[ _-](use|call))|support tool use"
    r"|(tools?|functions?)(\W{0,3}(use|calling|calls))?\W{1,3}((is|are) )?(not |un)supported"
    r"|--jinja|enable-auto-tool-choice|tool-call-parser"
    r"|(unsupported|unknown|unrecognized)( request)? (param|field|argument|name)"
    r"[\w ]*\W+tools\b(?![\[.])",
}
_PASSING_CODE = re.compile(r"server|internal|timeout|overload|unavailable|upstream|capacity", re.I)
_BY_STATUS = {
    401: FaultKind.KEY,
    402: FaultKind.BILLING,
    403: FaultKind.FORBIDDEN,
    404: FaultKind.NOT_FOUND,
    405: FaultKind.NOT_FOUND,
    407: FaultKind.PROXY,
    408: FaultKind.FAILED,
    409: FaultKind.FAILED,
    413: FaultKind.OVERFLOW,
    429: FaultKind.THROTTLED,
    501: FaultKind.NOT_FOUND,
}


def from_report(body: Any, status: int = 0, headers: Mapping[str, str] | None = None) -> Fault:
    """Make a fault from the body of an HTTP error or, with no status, an error in a stream."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    report = body if isinstance(body, dict) else {"message": body}
    said = _unquoted(report.get("message") or report.get("detail") or "")
    message = said if isinstance(said, str) else json.dumps(said)
    fault = Fault(FaultKind.FAILED, message, status, report, headers or {})
    words, code = fault.words, report.get("code")
    status = status or (code if isinstance(code, int) else 0)
    if kind := next((kind for kind, says in _BY_WORDS.items() if re.search(says, words)), None):
        fault.kind = kind
    elif status in _BY_STATUS:
        fault.kind = _BY_STATUS[status]
    elif re.search("rate_limit|slow_down|too_many_requests", words):
        fault.kind = FaultKind.THROTTLED
    elif 300 <= status < 500 or (not status and "invalid_request" in words):
        fault.kind = FaultKind.REJECTED
    return fault


def from_failed_response(error: Any) -> Fault:
    """The error in a `response.failed` event. Of its codes, only a few are the server's fault."""
    fault = from_report(error)
    code = fault.report.get("code")
    is_named = isinstance(code, str) and code and not code.isdigit()
    if fault.kind is FaultKind.FAILED and is_named and not _PASSING_CODE.search(str(code)):
        fault.kind = FaultKind.REJECTED
    return fault


def from_exception(error: Any) -> Fault:
    """Make a fault from an exception that our client or the SDK raised."""
    if isinstance(error, Fault):
        return error
    if any(kind.__name__ == "APIStatusError" for kind in type(error).__mro__):
        return from_report(error.body, error.status_code, error.response.headers)
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    said = next((str(link) for link in reversed(chain) if str(link)), "")
    # By name, since a user's client may run on httpx, httpx2 or aiohttp.
    names = {kind.__name__ for link in chain for kind in type(link).__mro__}
    if "SSLCertVerificationError" in names:
        return Fault(FaultKind.CERTIFICATE, said)
    if "ProxyError" in names:
        return Fault(FaultKind.PROXY, said)
    if names & {"ConnectError", "ConnectTimeout"}:
        return Fault(FaultKind.UNREACHABLE, said)
    if names & {"APIConnectionError", "RequestError"}:
        return Fault(FaultKind.BROKEN, said)
    return Fault(FaultKind.CLIENT, f"{type(error).__name__}: {error}")


def _unquoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unquoted(member) for key, member in value.items() if key != "input"}
    return [_unquoted(member) for member in value] if isinstance(value, list) else value
