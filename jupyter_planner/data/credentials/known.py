"""Credentials whose exact value is known: the environment's, and the remembered ones."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from ..fragments import KnownSecret
from .mark import MARK, SHORTEST, Secret
from .shapes import recognised

_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|(?:AUTH|API|ACCESS)?TOKEN|SECRETS?|PAT|PASS"
    r"|[A-Z]*PASSW(?:OR)?D|PASSPHRASE|CREDENTIALS?|AUTH|(?<=_)PWD|PW|KEY_BASE|WEBHOOK(?:_URL)?)"
    r"(?:_?\d+|_(?:PROD|DEV|TEST|STAGING|OLD|NEW|VALUE|B64|BASE64|JSON))?$"
)
_ORDINARY_KEY = re.compile(
    r"(?:PRIMARY|FOREIGN|SORT|PARTITION|JOIN|GROUP|CACHE|PUBLIC|GPG|S3|OBJECT)_KEY$"
    r"|(?:EOS|BOS|PAD|UNK|SEP|MASK)_TOKEN$"
)
_STAND_INS = {
    *("password", "postgres", "secret", "changeme", "example", "default", "ollama", "unused"),
    *("lm-studio", "not-needed", "no-key", "not-set", "placeholder", "required", "disabled"),
    *("api_key", "api-key", "redacted", "string"),
}
_PATH = re.compile(r"(?:~?/|\./|[A-Za-z]:\\)[^+=]*\.\w{1,5}$")
_remembered: set[str] = set()


def remember(secret: str) -> None:
    """Redact this exact value from now on, unless it is a stand-in such as `EMPTY`."""
    if _is_distinctive(secret.strip()):
        _remembered.add(secret.strip())


def known_secrets() -> dict[str, str]:
    """Each exact value, with the name of its environment variable if it has one."""
    # Decoding os.environ costs more than searching a short text, so the cache keys on its raw form.
    raw = getattr(os.environ, "_data", os.environ)
    return _values(tuple(raw.copy().items()), frozenset(_remembered))


def known_values(text: str) -> Iterator[Secret]:
    for value, variable in known_secrets().items():
        start = text.find(value)
        while start >= 0:
            yield Secret(start, start + len(value), variable)
            start = text.find(value, start + len(value))
        yield from (Secret(*span) for span in _known(value).find(text))


def _is_distinctive(value: str) -> bool:
    """Whether a value is unlikely to turn up by chance, as `1`, `true` or `postgres` would."""
    if len(value) < SHORTEST or value.lower() in _STAND_INS or value in MARK or MARK in value:
        return False
    return len(value) >= 8 or not (value.isalpha() or value.isdigit())


@lru_cache(maxsize=256)
def _known(value: str) -> KnownSecret:
    return KnownSecret(value)


@lru_cache(maxsize=1)
def _values(environment: object, remembered: frozenset[str]) -> dict[str, str]:
    values = dict.fromkeys(remembered, "")
    for name, value in os.environ.copy().items():
        value = value.strip()
        if _SECRET_VARIABLE.search(name.upper()) and not _ORDINARY_KEY.search(name.upper()):
            is_path = _PATH.match(value) or (value.startswith("/") and os.path.exists(value))
            if _is_distinctive(value) and not is_path:
                values[value] = name
        for part in recognised(value):  # The password in DATABASE_URL may be printed alone.
            inner = value[part.start : part.end]
            if _is_distinctive(inner) and not (inner.isalpha() and len(inner) < 12):
                values.setdefault(inner, name if inner == value else "")
                values.setdefault(unquote(inner), "")
    return values
