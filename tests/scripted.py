"""A model server on loopback that says what it is told to, over Chat and Responses.

    with ScriptedServer([call("ls", path="."), say("Done.")]) as server:
        ...  # point the product at server.url
    server.requests  # the JSON bodies, in order

A script is a list of replies, or a function from a request's body to a reply.
"""

from __future__ import annotations

import contextlib
import json
import select
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.models.wire import chat_events, check_events, check_request, responses_events


@dataclass(frozen=True)
class Scripted:
    """One reply. Build it with the functions below."""

    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    """Each call's name, and its arguments as JSON text."""
    reasoning: str = ""
    finish: str = ""
    """"length" or "content_filter", for a reply that is cut short."""
    input_tokens: int | None = None
    cached_tokens: int = 0
    status: int = 200
    body: object = None
    """What to send in place of a stream."""
    headers: dict[str, str] = field(default_factory=dict)
    chunks: tuple[object, ...] | None = None
    delay: float = 0.0
    pause: float = 0.0
    hold_after: int | None = None
    """Stall after this many events. With 0, not even the headers are sent."""
    drop_after: int | None = None
    started: threading.Event = field(default_factory=threading.Event, init=False)
    """Set when a stall has begun."""
    released: threading.Event = field(default_factory=threading.Event, init=False)
    left: threading.Event = field(default_factory=threading.Event, init=False)
    """Set when the client has hung up on this reply."""

    def release(self):
        self.released.set()


def say(text, **details):
    """Text. `details` are fields of `Scripted`, such as `finish="length"`."""
    return Scripted(text=text, **details)


def call(name, /, **arguments):
    return Scripted(calls=((name, json.dumps(arguments)),))


def calls(*replies, text=""):
    return Scripted(text=text, calls=tuple(one for reply in replies for one in reply.calls))


def stall(then=None, *, after=0):
    """Send `after` events of `then`, and hold until `.release()` or the client leaves."""
    return replace(then or say("Sorry to keep you waiting."), hold_after=after)


def slowly(reply, *, delay=0.0, pause=0.0):
    """Wait `delay` seconds before the reply, and `pause` seconds between its events."""
    return replace(reply, delay=delay, pause=pause)


def dropped(reply, *, after=2):
    """Close the connection after some events."""
    return replace(reply, drop_after=after)


def error(status, message="Something went wrong.", *, headers=None, retry_after=None, **fields):
    """An HTTP error. `fields` join the message: `code`, `type`, `param` and so on."""
    headers = dict(headers or {})
    if retry_after is not None:
        headers["Retry-After"] = str(retry_after)
    return Scripted(status=status, body={"error": {"message": message, **fields}}, headers=headers)


def raw(*chunks):
    """Exactly these events, unchecked: a dict as JSON, a string as data, bytes as they are."""
    return Scripted(chunks=chunks)


class ScriptedServer:
    """`pages` maps a path to the JSON that a GET returns. `validate` checks Responses traffic."""

    def __init__(self, script=(), *, validate=True, pages=None, tls=None):
        self.requests = []
        self.headers = []
        """Each request's headers, with names in lower case."""
        self.paths = []
        self.gets = []
        self.pages = dict(pages or {})
        self.connections = set()
        """Those that are open now."""
        self.validate = validate
        self._tls = tls
        self.script = script if callable(script) else None
        self._replies = deque(() if callable(script) else script)
        self._lock = threading.Lock()
        self._failures = []

    def add(self, *replies):
        self._replies.extend(replies)

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        if self._tls:
            self._http.socket = self._tls.wrap_socket(self._http.socket, server_side=True)
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._http.server_port}/v1"
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind, *_):
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        if self._failures and kind is None:
            raise self._failures[0]

    def _answer(self, path, headers, body):
        """The reply to a request, and its events."""
        responses = path.partition("?")[0].endswith("/responses")
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            number = len(self.requests)
        try:
            if responses and self.validate:
                check_request(body)
            reply = _refuse_unanswered(body) or self._next(body)
            if reply.chunks is not None or reply.body is not None:
                return reply, reply.chunks
            events = (responses_events if responses else chat_events)(reply, body, number)
            if responses and self.validate:
                check_events(events)
            return reply, events
        except Exception as failure:  # Raised again in the test's own thread, on exit.
            self._failures.append(failure)
            return error(400, f"The scripted server failed: {failure!r}"), None

    def _next(self, body):
        try:
            reply = self._replies.popleft()
        except IndexError:
            reply = self.script(body) if self.script else None
        if isinstance(reply, str):
            return say(reply)
        return reply or error(400, "The script has run out of replies.")


def _refuse_unanswered(body):
    waiting = set()
    for item in body.get("messages") or body.get("input") or ():
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            answered = item.get("tool_call_id") or item.get("call_id")
            if answered not in waiting:
                return error(400, f"No call was found for the output with id {answered}.")
            waiting.remove(answered)
        elif item.get("type") == "function_call":
            waiting.add(item["call_id"])
        elif waiting and ("messages" in body or item.get("role") == "user"):
            break
        else:
            waiting.update(one["id"] for one in item.get("tool_calls", ()))
    return error(400, f"No output was found for call {min(waiting)}.") if waiting else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_response(self, code, message=None):
        self.send_response_only(code, message)  # Without a Server header, which a reply may set.

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.scripted.connections.add(self.connection)
        with contextlib.suppress(OSError):
            super().handle()
        self.server.scripted.connections.discard(self.connection)

    def do_GET(self):
        self.server.scripted.gets.append(self.path)
        page = self.server.scripted.pages.get(self.path)
        self._send_whole(error(404, "Not found.") if page is None else Scripted(body=page))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply, events = self.server.scripted._answer(self.path, headers, body)
        try:
            if reply.delay:
                self._wait(threading.Event(), reply.delay)
            if reply.hold_after == 0:
                self._hold(reply)
            if events is None:
                self._send_whole(reply)
            else:
                self._send_stream(reply, [_encode(event) for event in events])
        except OSError:
            reply.left.set()
            raise

    def _begin(self, reply, headers):
        self.send_response(reply.status)
        for name, value in {**headers, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_whole(self, reply):
        text = isinstance(reply.body, str)
        data = (reply.body if text else json.dumps(reply.body)).encode()
        kind = "text/html" if text else "application/json"
        self._begin(reply, {"Content-Type": kind, "Content-Length": str(len(data))})
        self.wfile.write(data)

    def _send_stream(self, reply, events):
        self._begin(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        if not (reply.pause or reply.hold_after or reply.drop_after is not None):
            self.wfile.write(b"".join(events) + b"0\r\n\r\n")
            return
        for count, event in enumerate(events[: reply.drop_after], start=1):
            self.wfile.write(event)
            if count == reply.hold_after:
                self._hold(reply)
            self._wait(threading.Event(), reply.pause)
        if reply.drop_after is None:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True

    def _hold(self, reply):
        reply.started.set()
        self._wait(reply.released, float("inf"))

    def _wait(self, until, seconds):
        end = time.monotonic() + seconds
        while not until.is_set() and (left := end - time.monotonic()) > 0:
            # A client that waits for its reply sends nothing, so this is it hanging up.
            if select.select([self.connection], [], [], min(left, 0.02))[0]:
                raise ConnectionResetError


def _encode(event):
    if isinstance(event, dict):
        name = f"event: {event['type']}\n" if "type" in event else ""
        event = f"{name}data: {json.dumps(event)}\n\n".encode()
    elif isinstance(event, str):
        event = f"data: {event}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)
