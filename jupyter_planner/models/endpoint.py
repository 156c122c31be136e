"""A model server's address, and the credentials that may be sent to it."""

from __future__ import annotations

import ipaddress
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ..data import credentials
from ..errors import PlannerError

OPENAI_URL = "https://api.openai.com/v1"
OWN_KEY = "JUPYTER_PLANNER_API_KEY"
_OLLAMA_PORT = 11434
_NO_KEY = "none"  # Some servers that need no key still want the header.
_MASKED_KEY = re.compile(r"\bsk-[\w-]*+\*++[\w-]*+")  # OpenAI quotes both ends of a wrong key.


@dataclass(frozen=True)
class Endpoint:
    url: str
    """Without a password or a query, so that it can be shown."""
    sdk: Callable[..., Any] | None = field(repr=False)
    """Makes the SDK client that has to sign its requests, from the SDK's options."""
    key_source: str
    """What to check when the server refuses the key."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    client: Any = field(default=None, repr=False)
    """The SDK client that the user built, if any."""
    ollama: bool = False
    azure: bool = False
    address: str = field(default="", repr=False)
    """The URL as it was given. This and `headers` are for requests that need no SDK."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def address_of(self, path: str) -> str:
        """`path` follows the URL. A whole URL on the same server takes its password and query."""
        given = urlsplit(self.address)
        whole = urlsplit(path).path if "://" in path else given.path.rstrip("/") + path
        return given._replace(path=whole).geturl()

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def remote(self) -> bool:
        return not _is_loopback(self.url)

    @property
    def serves_openai(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        suffixes = (".api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com")
        return self.azure or f".{name}".endswith((*suffixes, ".services.ai.azure.com"))

    def redact(self, text: str) -> str:
        """Hide this server's key, which its errors may quote, and any other credential."""
        for secret in (*self.secrets, getattr(self.client, "api_key", "")):
            if isinstance(secret, str) and len(secret) > len(_NO_KEY):
                text = text.replace(secret, credentials.MARK)
        return credentials.redact(_MASKED_KEY.sub(credentials.MARK, text))


def named_server(url: str) -> Endpoint:
    return _plain(url, _key(OWN_KEY), OWN_KEY)


def ollama_server(base_url: str) -> Endpoint:
    host = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    # A base URL left over from a hosted model must not catch data that was meant to stay here.
    if base_url and not host:
        url = _shown(base_url)
        if _is_loopback(url) or urlsplit(url).port == _OLLAMA_PORT:
            return replace(named_server(_with_v1(base_url)), ollama=True)
    if "://" not in host:
        name, slash, path = host.partition("/")
        name = f"[{name}]" if name.count(":") > 1 and "[" not in name else name
        port = "" if re.search(r":\d+$", name) else f":{_OLLAMA_PORT}"
        host = f"http://{name}{port}{slash}{path}"
    # OLLAMA_HOST is also where the server listens, so it is often "every address".
    host = re.sub(r"://(0\.0\.0\.0|\[::\]|)(?=:\d|/|$)", "://127.0.0.1", host)
    return replace(_plain(_with_v1(host), "", "OLLAMA_HOST"), ollama=True)


def from_environment() -> Endpoint | None:
    """OpenAI or Azure, as the SDK's own variables have it."""
    url = os.environ.get("OPENAI_BASE_URL", "").strip()
    has_openai = url or os.environ.get("OPENAI_API_KEY", "").strip()
    azure = os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip()
    if azure and (not has_openai or os.environ.get("OPENAI_API_TYPE") == "azure"):
        return _azure(azure)
    source = "OPENAI_API_KEY" if _key("OPENAI_API_KEY") or not _key(OWN_KEY) else OWN_KEY
    if not (url or _key(source)):
        return None
    return _plain(url or OPENAI_URL, _key(source), source, openai_account=True)


def from_client(client: Any) -> Endpoint:
    if not (hasattr(client, "base_url") and hasattr(client, "with_options")):
        raise PlannerError(
            f"`client` is a {type(client).__name__}. Pass an OpenAI, AsyncOpenAI, AzureOpenAI "
            "or AsyncAzureOpenAI client."
        )
    azure = any("AzureOpenAI" in kind.__name__ for kind in type(client).__mro__)
    url, source = _shown(str(client.base_url)), "the client's credentials"
    return Endpoint(url, client.with_options, source, client=client, azure=azure)


def _azure(url: str) -> Endpoint:
    source = "AZURE_OPENAI_AD_TOKEN" if _key("AZURE_OPENAI_AD_TOKEN") else "AZURE_OPENAI_API_KEY"
    key, version = _key(source), os.environ.get("OPENAI_API_VERSION")
    if not key:
        raise PlannerError(
            "AZURE_OPENAI_ENDPOINT is set without a key. Set AZURE_OPENAI_API_KEY, or for "
            "Entra ID pass your own client: Planner(client=AzureOpenAI(...))."
        )
    root = re.sub(r"/openai(/v1)?$", "", url.rstrip("/"))
    if not version:
        return replace(_plain(f"{root}/openai/v1", key, source), azure=True)

    def connect(**options: Any) -> Any:
        from openai import AsyncAzureOpenAI

        options["azure_ad_token" if "TOKEN" in source else "api_key"] = key
        return AsyncAzureOpenAI(azure_endpoint=root, api_version=version, **options)

    return Endpoint(_shown(f"{root}/openai"), connect, source, (key,), azure=True)


def _plain(url: str, key: str, key_source: str, *, openai_account: bool = False) -> Endpoint:
    url = re.sub(r"/(chat/completions|responses)/?(?=\?|$)", "", url.strip())
    shown = _shown(url)
    address = urlsplit(url)
    secrets = (key, address.password or address.username or "")
    headers = {
        "accept": "application/json",
        "user-agent": "jupyter-planner",
        "authorization": f"Bearer {key or _NO_KEY}",
    }
    if openai_account:
        headers |= _account_headers()
    return Endpoint(shown, None, key_source, secrets, address=url, headers=headers)


def _account_headers() -> dict[str, str]:
    """The headers that the SDK's environment variables add to each request to OpenAI."""
    headers = {
        "openai-organization": os.environ.get("OPENAI_ORG_ID", "").strip(),
        "openai-project": os.environ.get("OPENAI_PROJECT_ID", "").strip(),
    }
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines():
        name, _, value = line.partition(":")
        headers[name.strip().lower()] = value.strip()
    return {name: value for name, value in headers.items() if name and value}


def _key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise PlannerError(
            f"{variable} holds a character that is not valid in an API key. Copy the key again."
        )
    return key


def _shown(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise PlannerError(
            "The model server's address is not a URL. Write it like http://localhost:8000/v1."
        )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _with_v1(url: str) -> str:
    return url.rstrip("/").removesuffix("/v1") + "/v1"


def _is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
