"""One HTTP exchange, read on another thread so that Stop never waits for it.

Requests run on one event loop for the whole process, because only a cancelled task hangs up on a
server that has not yet sent its headers.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import json
import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .clients import Body, Client
from .faults import Fault, FaultKind, from_exception, from_report
from .waiting import take

_loop_lock = threading.Lock()


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """The event loop for requests. Each process has its own, as a fork loses the thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="planner-http", daemon=True).start()
    return loop


class Exchange:
    """A POST, or without a body a GET. Leaving the `with` block hangs up."""

    def __init__(self, client: Client, path: str, body: Body, patience: float):
        self.patience = patience
        """The seconds to wait for the next event. Keep-alive comments do not count as one."""
        self.headers: Mapping[str, str] = {}
        self._received: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
        self._closed = False
        self._hang_up: Callable[[], object] = lambda: None
        self._client, self._path, self._body = client, path, body

    def __enter__(self) -> Exchange:
        if self._client.is_async:
            with _loop_lock:
                loop = _loop(os.getpid())
            self._hang_up = asyncio.run_coroutine_threadsafe(self._read_async(), loop).cancel
        else:
            threading.Thread(target=self._read_sync, name="planner-request", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            self._hang_up()

    def events(self, stopping: threading.Event) -> Iterator[dict[str, Any]]:
        """Each server-sent event, or the whole body if it is plain JSON. Raises `Fault`."""
        unread, data, other = b"", list[bytes](), list[bytes]()
        heard, ended, streamed = time.monotonic(), False, False
        while not ended:
            piece = self._next(stopping, heard + self.patience)
            ended = piece is None
            *lines, unread = (unread + (b"\n\n" if piece is None else piece)).split(b"\n")
            for line in lines:
                # Older llama-server builds send a failure in a non-standard `error:` field:
                # https://github.com/ggml-org/llama.cpp/pull/16109
                if line.startswith((b"data:", b"error:")):
                    name, _, value = line.partition(b":")
                    data.append(value if name == b"data" else b'{"error":%s}' % value)
                elif line.strip():
                    if not streamed and not line.startswith((b":", b"event:")):
                        other.append(line)
                elif data:
                    payload, data, streamed = b"\n".join(data).strip(), [], True
                    if payload == b"[DONE]":
                        self.patience = 0.1  # Reading to the end keeps the connection usable.
                    elif payload:
                        yield _parse(payload, FaultKind.BROKEN)
                    heard = time.monotonic()
        if other and not streamed:
            yield _parse(b"\n".join(other), FaultKind.NOT_AN_API)

    def _next(self, stopping: threading.Event, until: float) -> bytes | None:
        try:
            piece = take(self._received, stopping, until)
        except TimeoutError:
            raise Fault(FaultKind.STALLED, f"nothing for {self.patience:.0f} seconds") from None
        if isinstance(piece, Exception):
            raise from_exception(piece) from None
        return piece

    def _send(self) -> Any:
        # Our own deadline comes first. This one only ends a thread that has been abandoned.
        return self._client.send(self._path, self._body, self.patience + 30)

    async def _read_async(self) -> None:
        try:
            async with contextlib.aclosing(await self._send()) as response:
                self.headers = response.headers
                async for piece in response.aiter_bytes():
                    self._received.put(piece)
            self._received.put(None)
        except Exception as error:
            self._received.put(error)

    def _read_sync(self) -> None:
        try:
            with contextlib.closing(self._send()) as response:
                self.headers = response.headers
                # Closing from another thread does not wake a blocked read, but a shutdown does.
                stream = response.extensions.get("network_stream")
                if stream and response.http_version == "HTTP/1.1":
                    connection = stream.get_extra_info("socket")
                    self._hang_up = lambda: connection.shutdown(socket.SHUT_RDWR)
                for piece in () if self._closed else response.iter_bytes():
                    if self._closed:
                        break
                    self._received.put(piece)
                self._hang_up = lambda: None
            self._received.put(None)
        except Exception as error:
            self._received.put(error)


def _parse(payload: bytes, otherwise: FaultKind) -> dict[str, Any]:
    text = payload.decode(errors="replace")
    try:
        event = json.loads(text)
    except ValueError:
        event = None
    if isinstance(event, list) and event:  # Gemini's errors.
        event = event[0]
    if not isinstance(event, dict):
        raise Fault(otherwise, text)
    if event.get("error") or event.get("type") == "error" or event.get("object") == "error":
        raise from_report(event)
    return event
