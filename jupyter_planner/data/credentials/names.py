"""Which names credentials go by, and which values under such a name are real ones."""

from __future__ import annotations

import re

from .mark import MARK

NAME_ENDINGS = ("password", "passwd", "passphrase", "pwd", "secret", "token", "key", "sig")
NAME_HINT = (
    r"passw|passphrase|pwd|secret|token|sig(?:$|[^a-z])"
    r"|(?:api|access|private|account|auth|subscription)[_. -]?key"
)
"""Found, whatever the case, in every name that a credential goes by."""
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|passphrase|[_.]pwd)$")
_KEY_NAME = re.compile(
    r"(?:(?:api|access|secret|private|account|auth|subscription)[_.-]?key|secret|token|^pwd|^sig)$"
)
_PLACEHOLDER = re.compile(
    r"\{[^{}]*\}?|\{\{.*|\$\{.*|\$[A-Za-z_]+|%(?:\(\w+\))?s|<.*>|[*x.•…]+|your[\w -]*", re.I
)


def is_credentials_name(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name) or _KEY_NAME.search(name))


def is_assigned_secret(name: str, value: str) -> bool:
    name = name.lower()[-40:]
    if not name.endswith(NAME_ENDINGS) or is_placeholder(value):
        return False
    if _PASSWORD_NAME.search(name):
        # A type or a label, as in `{"password": "object"}`, or the name of a variable.
        harmless = r"(?:str|string|object|text|bool|category|(?:int|float)\d*|count|password)"
        is_flag = name.startswith(("has_", "is_"))
        return not (is_flag or re.fullmatch(rf"(?i:{harmless})|[A-Z]+(?:_[A-Z]+)+", value))
    return bool(_KEY_NAME.search(name)) and looks_random(value)


def is_placeholder(value: str) -> bool:
    is_redacted = MARK in value.upper()
    return is_redacted or bool(_PLACEHOLDER.fullmatch(value) or re.search(r"\{\w.*\}", value))


def looks_random(value: str) -> bool:
    if len(value) < 12 or not re.fullmatch(r"[\w.~+/=%!@#$^*:-]+", value, re.A):
        return False
    if re.fullmatch(r"[a-z]+(?:_[a-z]+)+_?\d{0,4}|[A-Z]+(?:_[A-Z]+)+_?\d{0,4}", value):
        return False
    mixed_case = len(re.findall(r"[a-z][A-Z]", value)) >= 4
    return mixed_case or bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
