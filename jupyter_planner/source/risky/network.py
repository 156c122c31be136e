"""Whether a call sends anything over the network, beyond asking for a public address."""

from __future__ import annotations

import ipaddress
import re
from urllib.parse import urlsplit

from ..file_reads import READER
from ..syntax import words
from .values import GAP, UNKNOWN, Call, Value, shown

_HTTP = words("requests httpx httpx2 aiohttp urllib urllib3")
_FETCHES = words("get head urlopen urlretrieve Request request stream")
_SENDS = words("post put patch delete send")
_OTHER_PROTOCOLS = re.compile(
    r"(smtplib|ftplib|imaplib|telnetlib|paramiko|fabric|pysftp|xmlrpc|websockets?|webbrowser|openai"
    r"|anthropic|slack_sdk|twilio|sendgrid|kafka|wandb|http\.client|http\.server|socketserver)\."
    r"|socket\.(socket|create_|getaddrinfo|gethostby)|asyncio\.open_connection"
)
_MESSAGING = re.compile(
    r"(smtplib|ftplib|paramiko|fabric|xmlrpc|slack_sdk|twilio|sendgrid|kafka)\."
)
_UPLOADS = re.compile(
    r"upload(_\w+)?|put_object|delete_objects?|delete_bucket|delete_blob|push_to_hub|sendmail|sendall"
)
_READS = re.compile(rf"{READER.pattern}|(read|scan)_\w+|open|Image|IFrame")
"""Calls that fetch their first argument if it is an address."""
_HARMLESS_KEYWORDS = words("timeout stream verify allow_redirects follow_redirects filename url")


def traffic(call: Call) -> str:
    """What the call sends, or "" if it sends nothing."""
    method = call.method
    if _OTHER_PROTOCOLS.match(call.name):
        return f"uses the network through {call.function.package}"
    if _UPLOADS.fullmatch(method):
        return f"sends data with {method}"
    # `requests.get(...).json().get(...)` reads a reply that has already come.
    is_http = call.function.package in _HTTP and not re.search(
        r"\.(get|post|urlopen|request)\(|\.(parse|Response)\b", call.name
    )
    url = call.argument(0, "url", "filepath_or_buffer", "source", "path") or UNKNOWN
    if is_http and method in ("request", "stream"):
        method, url = url.text.lower(), call.argument(1, "url") or UNKNOWN
        method = method if method in _FETCHES else "post"
        extra = list(call.args[2:])
    else:
        extra = [] if method == "urlretrieve" else list(call.args[1:])
    if method in _SENDS and (is_http or re.match("https?://", url.text)):
        return f"sends data to {_host(url)}"
    if is_http and method in _FETCHES:
        if url.origin.startswith("urllib.request.Request("):
            return ""  # Judged where it was made.
        extra += [v for key, v in call.keywords.items() if key not in _HARMLESS_KEYWORDS]
        has_body = {"data", "json", "files", "content", "method"} & call.keywords.keys() or (
            call.function.package == "urllib" and call.args[1:] and method != "urlretrieve"
        )
        if has_body or call.unpacked or not all(value.literal for value in extra):
            return f"sends data to {_host(url)}"
        return fetch(url)
    if _READS.fullmatch(method) and re.match("(https?|ftp)://", url.text):
        return fetch(url)
    return ""


def lasting(call: Call) -> str:
    """Describe a network call's effect that a second run would repeat, or return ""."""
    url = call.argument(int(call.method in ("request", "stream")), "url") or UNKNOWN
    verb = (call.argument(0, "method") or UNKNOWN).text if call.method == "request" else call.method
    has_body = {"data", "json", "files", "content"} & call.keywords.keys()
    if _MESSAGING.match(call.name) or call.method in ("sendmail", "sendall"):
        return f"a message through {call.function.package or call.method}"
    if verb.lower() in _SENDS or has_body:
        return f"a request that sends data to {_host(url)}"
    return ""


def fetch(url: Value) -> str:
    if not url.known or url.carries_data:
        return f"puts data into a request to {_host(url)}"
    return "" if _is_public(_host(url)) else f"contacts {_host(url)}, which is not a public address"


def _host(url: Value) -> str:
    try:
        host = urlsplit(url.text).hostname
    except ValueError:
        host = None
    return shown(host or GAP, "an unknown address")


def _is_public(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        private = host.endswith((".local", ".internal", ".localhost", ".lan"))
        return re.search(r"\.[^\W\d][\w-]*$", host) is not None and not private
