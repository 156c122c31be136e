"""The clients that send requests: the openai SDK if it must sign them, else plain HTTP.

Importing the SDK takes longer than all the rest of a run's start.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .endpoint import Endpoint
from .faults import from_report

_NETWORK_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_")
_CONNECT_SECONDS = 10
_NO_PROXY = dict.fromkeys(["all://", "http://", "https://"])
"""A proxy cannot reach this machine's loopback, and should not see what is meant for it."""

Body = dict[str, Any] | None
"""The body of a POST, or None for a GET."""


class Client(Protocol):
    @property
    def is_async(self) -> bool: ...

    def send(self, path: str, body: Body, seconds: float) -> Any:
        """The response, with its body unread. It is to be awaited if `is_async`.

        `path` follows the endpoint's URL, or is a whole URL. An HTTP failure is raised.
        """


def open_client(endpoint: Endpoint) -> Client:
    """Imports the libraries that the endpoint needs, which takes up to two seconds."""
    network = frozenset(
        item for item in os.environ.items() if item[0].lower().startswith(_NETWORK_VARIABLES)
    )
    if endpoint.sdk is None:
        from httpx2 import AsyncClient

        return _Direct(endpoint, _pool(AsyncClient, endpoint.remote, network))
    # An async pool belongs to the loop that first used it. The SDK's default one has no settings
    # to lose, so ours takes its place and the user can go on using their client in the notebook.
    their_pool = getattr(endpoint.client, "_client", None)
    if endpoint.client is None or type(their_pool).__name__ == "AsyncHttpxClientWrapper":
        from openai import DefaultAsyncHttpxClient

        pool = _pool(DefaultAsyncHttpxClient, endpoint.remote, network)
        return _ThroughSdk(endpoint.sdk(max_retries=0, http_client=pool))
    return _ThroughSdk(endpoint.sdk(max_retries=0))


@functools.cache
def _pool(kind: Callable[..., Any], remote: bool, network: frozenset[tuple[str, str]]) -> Any:
    """The connection pool that runs share, until the proxy or certificate variables change."""
    return kind(mounts=None if remote else _NO_PROXY, follow_redirects=True)


@dataclass
class _Direct:
    endpoint: Endpoint
    pool: Any
    is_async = True

    async def send(self, path: str, body: Body, seconds: float) -> Any:
        from httpx2 import Timeout

        request = self.pool.build_request(
            "GET" if body is None else "POST",
            self.endpoint.address_of(path),
            json=body,
            headers=self.endpoint.headers,
            timeout=Timeout(seconds, connect=_CONNECT_SECONDS),
        )
        response = await self.pool.send(request, stream=True)
        if response.is_success:
            return response
        await response.aread()
        try:
            report = json.loads(response.text)
        except ValueError:
            report = response.text.strip()
        raise from_report(report, response.status_code, response.headers)


@dataclass
class _ThroughSdk:
    """Sends through the SDK, but not its typed methods, which are slow on a long conversation."""

    sdk: Any

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.sdk.post)

    def send(self, path: str, body: Body, seconds: float) -> Any:
        from openai import Timeout

        options = {"timeout": Timeout(seconds, connect=_CONNECT_SECONDS)}
        method = self.sdk.get if body is None else functools.partial(self.sdk.post, body=body)
        stream = method(path, cast_to=object, options=options, stream=True)
        return _response_of(stream) if self.is_async else stream.response


async def _response_of(stream: Any) -> Any:
    return (await stream).response
