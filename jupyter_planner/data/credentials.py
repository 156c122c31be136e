"""Find credentials in text and replace them with a mark.

Code that holds the mark is refused, so a false alarm costs the user a step. Each rule therefore
asks for real evidence: an exact known value, a vendor's prefix, or a credential's own name.
"""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .fragments import ELLIPSIS, LINE_BREAK, TELLING, KnownSecret, is_random, turns
from .labelled import Labelled, labelled_cells

MARK = "[REDACTED]"


@dataclass(frozen=True)
class Secret:
    start: int
    end: int
    variable: str = ""
    """The environment variable whose whole value this is, if any."""


_remembered: set[str] = set()


def remember(secret: str) -> None:
    """Redact this exact value from now on, unless it is a stand-in such as `EMPTY`."""
    if _is_distinctive(secret.strip()):
        _remembered.add(secret.strip())


def redact(text: str, *, keep_lines: bool = False, before: int | None = None) -> str:
    """The text with a mark in place of each credential.

    `keep_lines` leaves the line breaks of a private key, so that line numbers still hold.
    `before` leaves those that start from that position on, for text that is still growing.
    """
    pieces, position = [], 0
    for secret in find_secrets(text):
        if before is not None and secret.start >= before:
            break
        breaks = text.count("\n", secret.start, secret.end) if keep_lines else 0
        pieces += [text[position : secret.start], MARK, "\n" * breaks]
        position = secret.end
    return "".join([*pieces, text[position:]])


def redact_json(value: Any) -> Any:
    """A copy of nested lists and dicts with every string redacted, but for base64 images."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact_json(key): _redact_entry(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    if isinstance(value, tuple):
        return tuple(redact_json(item) for item in value)
    return value


def _redact_entry(key: object, item: Any) -> Any:
    if isinstance(key, str) and isinstance(item, str):
        if _BINARY_TYPE.match(key) and _BASE64.fullmatch(item):
            return item
        if _is_assigned_secret(key, item):
            return MARK
    return redact_json(item)


def find_secrets(text: str) -> list[Secret]:
    """The credentials in the text, in order and without overlaps."""
    if len(text) < _SHORTEST:
        return []
    found = [*_known_values(text), *_recognised(text), *_in_tables(text)]
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda s: (s.start, -s.end, not s.variable)):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = Secret(merged[-1].start, secret.end)
    return merged


def is_credentials_label(label: str) -> bool:
    """Whether a table's cell is a name such as `password`, which makes a value beside it secret."""
    name = label.strip('"').lower()
    is_name = name.endswith(_NAME_ENDINGS) and re.fullmatch(r"[\w. -]{1,40}", name)
    return bool(is_name) and _is_credentials_name(name)


def is_secret_beside(label: str, value: str, certain: bool) -> bool:
    """Whether the value under or beside a label is a credential.

    `certain` says that the label names this value. If it may not, the value has to look secret.
    """
    if not value or _NO_SECRET.fullmatch(value):
        return False
    if not certain and not _LIKE_A_PASSWORD.fullmatch(value):
        return False
    return _is_assigned_secret(label, value)


def hint_pattern() -> str:
    """A regular expression, for `re` or RE2, that is found in any text that holds a credential.

    It lets a database pick out, from millions of values, the few that `redact` has to read.
    """
    word_start = r"(?:^|[^A-Za-z0-9]|\\\w{1,5})"  # It may follow an escape, as in JSON.
    hints = [
        f"(?i:{NAME_HINT})",
        r"(?i:bearer |basic )",
        r"PRIVATE KEY",
        r"://[^\s:/]*:",
        r"gh[pousr]_",
        *(f"{word_start}{re.escape(prefix)}" for prefix in _KEY_SHAPES if prefix != "gh"),
    ]
    for value in _known_secrets():
        hints += _hints_of(value)
    return "|".join(hints)


NAME_HINT = (
    r"passw|passphrase|pwd|secret|token|sig(?:$|[^a-z])"
    r"|(?:api|access|private|account|auth|subscription)[_. -]?key"
)
"""Found, whatever the case, in every name that a credential goes by."""


def is_credential_file(path: Path) -> bool:
    """Whether the file's name or folder says that it holds credentials."""
    name = path.name.lower()
    if name.endswith((".example", ".sample", ".template")):
        return False
    folders = {part.lower() for part in path.parts}
    in_store = folders & _CREDENTIAL_FOLDERS or (
        ".config" in folders and folders & {"gcloud", "gh"}
    )
    return bool(in_store or _CREDENTIAL_FILE.fullmatch(name))


_CREDENTIAL_FOLDERS = {
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".kaggle", ".git", ".secrets"),
    *(".snowflake", ".snowsql", ".dbt"),
}
_CREDENTIAL_FILE = re.compile(
    r"""\.env(\..*|rc)? | .*\.env | \.renviron | [._]netrc | \.?pgpass(\.conf)? | \.my\.cnf
    | \.(pypirc|npmrc|git-credentials|htpasswd|databrickscfg|boto|s3cfg|vault-token)
    | id_(rsa|dsa|ecdsa|ed25519)(_\w+)? | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx)
    | .*\.(tfstate|tfvars) | kubeconfig | kaggle\.json | \.?token(\.(json|txt|pickle))?
    | (.*[._-])?(secrets?|credentials?|passwords?|api[_-]?keys?)(\.(json|ya?ml|toml|ini|cfg|txt))?
    | secrets?\.py | (.*_)?(credentials|accesskeys)\.csv | notebook_secret | jupyter_cookie_secret
    | (client_secret|service[_-]?account).*\.json | (kernel|jpserver)-[0-9a-f-]+\.json""",
    re.VERBOSE,
)
_BINARY_TYPE = re.compile(r"image/(?!svg)|application/pdf|audio/|video/")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]*+")

# Exact values: the environment's and the remembered ones.

_SHORTEST = 6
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


def _is_distinctive(value: str) -> bool:
    """Whether a value is unlikely to turn up by chance, as `1`, `true` or `postgres` would."""
    if len(value) < _SHORTEST or value.lower() in _STAND_INS or value in MARK or MARK in value:
        return False
    return len(value) >= 8 or not (value.isalpha() or value.isdigit())


def _known_secrets() -> dict[str, str]:
    """Each exact value, with the name of its environment variable if it has one."""
    # Decoding os.environ costs more than searching a short text, so the cache keys on its raw form.
    raw = getattr(os.environ, "_data", os.environ)
    return _values(tuple(raw.copy().items()), frozenset(_remembered))


def _known_values(text: str) -> Iterator[Secret]:
    for value, variable in _known_secrets().items():
        start = text.find(value)
        while start >= 0:
            yield Secret(start, start + len(value), variable)
            start = text.find(value, start + len(value))
        yield from (Secret(*span) for span in _known(value).find(text))


def _hints_of(value: str) -> list[str]:
    """Patterns of which one is found wherever a known value is: whole, escaped, cut or in part."""
    start = value[:_SHORTEST]
    # A display may escape any character but a letter or a digit.
    escaped = (c if c.isascii() and c.isalnum() else "(?s:.{1,16})" for c in start)
    has_letters = len(re.findall(r"[A-Za-z0-9]", start)) >= 3
    hints = ["".join(escaped) if has_letters else re.escape(start)]
    for key in re.findall(r"[A-Za-z0-9_+/=-]{16,}", value):
        if is_random(key):
            hints += map(re.escape, re.findall(rf".{{{TELLING // 2}}}", key))
    return hints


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
        for part in _recognised(value):  # The password in DATABASE_URL may be printed alone.
            inner = value[part.start : part.end]
            if _is_distinctive(inner) and not (inner.isalpha() and len(inner) < 12):
                values.setdefault(inner, name if inner == value else "")
                values.setdefault(unquote(inner), "")
    return values


# Recognised by shape or by context. Every pattern starts with a literal, which `re` finds fast,
# and repeats possessively or within bounds, which keeps the search linear.

_KEY_SHAPES = {
    "sk-": r"[\w-]{20,}+",
    "sk_": r"(?:live|test)_\w{16,}+",
    "rk_": r"(?:live|test)_\w{16,}+",
    "gh": r"[pousr]_[A-Za-z0-9]{30,}+",
    "github_pat_": r"\w{30,}+",
    "glpat-": r"[\w-]{20,}+",
    "hf_": r"[A-Za-z0-9]{30,}+",
    "gsk_": r"[A-Za-z0-9]{30,}+",
    "npm_": r"[A-Za-z0-9]{30,}+",
    "xai-": r"[A-Za-z0-9]{30,}+",
    "xox": r"[abeprs]-[\w-]{10,}+",
    "pypi-": r"AgE[\w-]{30,}+",
    "dapi": r"[0-9a-f]{32}(?:-\d)?",
    "AKIA": r"[0-9A-Z]{16}\b",
    "ASIA": r"(?=[A-Z]{0,15}\d)[0-9A-Z]{16}\b",
    "AIza": r"[\w-]{35,}+",
    "ya29.": r"[\w-]{20,}+",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "eyJ": r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+",
    "hooks.slack.com/services/": r"[\w/]{20,}+",
}


def _after(prefix: str, rest: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(prefix)}(?<![A-Za-z0-9+-]{re.escape(prefix)}){rest}", re.A)


_SHAPES = {prefix: _after(prefix, rest) for prefix, rest in _KEY_SHAPES.items()}
# A key that a display has cut or wrapped is too short for its shape.
_CUT_KEY = (
    r"(?P<start>(?:[\w-]|\.(?=\w)){1,300}+)"
    rf"(?:{ELLIPSIS}(?P<end>[\w-]*+)|(?={LINE_BREAK}))"
)
_CUT_SHAPES = {
    prefix: _after(prefix, "[pousr]_" + _CUT_KEY if prefix == "gh" else _CUT_KEY)
    for prefix in _KEY_SHAPES
}
_NEXT_LINE = re.compile(rf"{LINE_BREAK}([\w.-]++)", re.A)
# The body stops at the first thing that is no key material, so a key with no END line is caught.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
    r"|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr])*+(?:-----END|=))))++"
    r"(?:(?:\s|\\[nr])*+-----END [A-Z ]{0,30}-----)?"
)
# Greedy up to the last `@`, because people leave an `@` in a password unescaped.
_URL_PASSWORD = re.compile(r"://[^\s:/\"'<>]{0,128}+:(?!\d+[?#])([^\s/\"'<>]{1,256})@")
_CUT_URL_PASSWORD = re.compile(
    rf"://[^\s:/\"'<>]{{0,128}}+:(?!\d*+(?:[?#]|{ELLIPSIS}))([^\s/\"'<>@]{{2,256}}?){ELLIPSIS}"
)
_HEADER = re.compile(r"(?:bearer|basic|token) ([\w.~+/-]{8,}+=*+)", re.A)
_AUTHORIZATION = re.compile(r"authorization[\"'\\\]]*\s*[:=]\s*[\"'\\]*$")
_ASSIGNED = re.compile(
    r"""(?:\\?["']\]?)?(?::\ ?str)?(?P<sign>[ \t]{0,20}+[=:][ \t]{0,20}+)
    (?:[rbu]?(?P<quote>\\?["'])(?P<quoted>[^\n]{1,4096}?)(?<!\\)(?P=quote)
    |\\?["'](?P<cut>[^\s"']{4,256}?)(?:\.\.\.|…)
    |(?P<bare>[^\s"'\\;&,()<>]{1,4096}+)(?P<after>.?))""",
    re.VERBOSE,
)
_NAME_ENDINGS = ("password", "passwd", "passphrase", "pwd", "secret", "token", "key", "sig")
_PASSWORD_NAME = re.compile(r"(?:passw(?:or)?d|passphrase|[_.]pwd)$")
_KEY_NAME = re.compile(
    r"(?:(?:api|access|secret|private|account|auth|subscription)[_.-]?key|secret|token|^pwd|^sig)$"
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_OPTION = re.compile(r"""password["'], ?["']([^"'\n]{1,256})["']\)""")
_SETTER = re.compile(r"""\.(?:option|config|set|setproperty)\(["'][\w.]*$""")
_PLACEHOLDER = re.compile(
    r"\{[^{}]*\}?|\{\{.*|\$\{.*|\$[A-Za-z_]+|%(?:\(\w+\))?s|<.*>|[*x.•…]+|your[\w -]*", re.I
)
_LABEL_ENDINGS = [re.compile(rf'{ending}(?="?[\s<])') for ending in _NAME_ENDINGS]
_NOT_IN_A_NAME = re.compile(r"[^\w.-]")
_NO_SECRET = re.compile(
    r"""-?\d{1,5} | -?\d*\.\d+(?:e[+-]?\d+)?%? | \d+\ non-null.* | [.…:─-]+
    | true|false|yes|no|none|null|nan|<na>|nat | [uif]\d{1,2}
    | (?:var)?char(?:\(\d+\))? | (?:str|string|large_string)(?:\[\w+\])? | cat""",
    re.VERBOSE | re.IGNORECASE,
)
"""What stands by such a name in a table of counts, types or missing values."""
_LIKE_A_PASSWORD = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*])[^\s(\[]{6,}")
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}


def _recognised(text: str) -> Iterator[Secret]:
    for prefix, shape in _SHAPES.items():
        if prefix in text:
            for match in shape.finditer(text):
                # `sk-learn-pipeline-for-churn` is a name, not a key.
                if prefix != "sk-" or re.search(r"[A-Z0-9]|[a-z]{20}", match[0]):
                    yield Secret(*match.span())
    yield from _cut_keys(text)
    yield from (Secret(*match.span()) for match in _PRIVATE_KEY.finditer(text))
    for match in [*_URL_PASSWORD.finditer(text), *_CUT_URL_PASSWORD.finditer(text)]:
        if not _is_placeholder(match[1]):
            yield Secret(*match.span(1))

    lower = text.lower()
    if len(lower) != len(text):  # A few letters, such as İ, grow when lowered.
        lower = text.translate(_ASCII_LOWER)
    if any(word in lower for word in ("bearer ", "basic ", "token ")):
        yield from (Secret(*m.span(1)) for m in _HEADER.finditer(lower) if _is_header(m))
    yield from (Secret(*m.span(1)) for m in _OPTION.finditer(lower) if _is_option(m))
    for ending in _NAME_ENDINGS:
        yield from _assignments(text, lower, ending)


def _cut_keys(text: str) -> Iterator[Secret]:
    """Keys with a maker's prefix that end in an ellipsis, or go on in the next line."""
    for prefix, shape in _CUT_SHAPES.items():
        for match in shape.finditer(text) if prefix in text else ():
            if match["end"] is not None:
                shown = match["start"] + match["end"]
                if len(shown) >= 8 and turns(shown) >= 3:
                    yield Secret(*match.span())
            elif rest := list(_wrapped_lines(text, match.end())):
                joined = match[0] + "".join(text[line.start : line.end] for line in rest)
                if _SHAPES[prefix].match(joined):
                    yield from (Secret(*match.span()), *rest)


def _wrapped_lines(text: str, end: int) -> Iterator[Secret]:
    """The lines that continue a key. After a whole line of it, any short rest does."""
    width = 0
    while line := _NEXT_LINE.match(text, end):
        part = line[1]
        is_material = is_random(part) and part not in (part.lower(), part.upper())
        is_rest = len(part) < width and (turns(part) > 0 or len(part) < 3)
        if not (is_material or is_rest):
            return
        yield Secret(*line.span(1))
        if len(part) < width:
            return
        end, width = line.end(), len(part)


def _is_header(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 30) : match.start()]
    is_bearer = match[0].startswith("bearer") and _looks_random(match[1])
    return is_bearer or bool(_AUTHORIZATION.search(before) and not _is_placeholder(match[1]))


def _is_option(match: re.Match[str]) -> bool:
    """As in Spark's `.option("password", "...")`."""
    before = match.string[max(0, match.start() - 80) : match.start()]
    return bool(_SETTER.search(before)) and not _is_placeholder(match[1])


def _assignments(text: str, lower: str, ending: str) -> Iterator[Secret]:
    """Values given to a name with this ending, in code, settings or a connection string."""
    end = 0
    while (start := lower.find(ending, end)) >= 0:
        end = start + len(ending)
        if not (match := _ASSIGNED.match(text, end)):
            continue
        before = lower[max(0, start - 40) : end]
        lead = before.rstrip(_NAME_CHARACTERS)
        name = before[len(lead) :]
        group = next(group for group in ("quoted", "cut", "bare") if match[group])
        if group == "cut":
            is_secret = _is_assigned_secret(name, match[group])
        elif group == "quoted":
            # In `input("Password: ")`, the quote closes a string and opens none.
            opens = not (lead.endswith(match["quote"]) and match.start("sign") == end)
            value = match[group]
            is_secret = opens and value[0] not in " ),]+" and _is_assigned_secret(name, value)
        else:
            is_secret = _is_bare_secret(name, lead, match)
        if is_secret:
            yield Secret(*match.span(group))
        if is_secret or len(match[group]) > 256:  # Reading it again would be quadratic.
            end = match.end(group)


def _is_assigned_secret(name: str, value: str) -> bool:
    name = name.lower()[-40:]
    if not name.endswith(_NAME_ENDINGS) or _is_placeholder(value):
        return False
    if _PASSWORD_NAME.search(name):
        # A type or a label, as in `{"password": "object"}`, or the name of a variable.
        harmless = r"(?:str|string|object|text|bool|category|(?:int|float)\d*|count|password)"
        is_flag = name.startswith(("has_", "is_"))
        return not (is_flag or re.fullmatch(rf"(?i:{harmless})|[A-Z]+(?:_[A-Z]+)+", value))
    return bool(_KEY_NAME.search(name)) and _looks_random(value)


def _is_bare_secret(name: str, lead: str, match: re.Match[str]) -> bool:
    """An unquoted value may as well be Python, as in `connect(password=pw)`."""
    value = match["bare"]
    if match["after"] == "(" or "[" in value or value[0] in "={" or _is_placeholder(value):
        return False
    in_connection_string = re.search(r"[;?&]$|\b(?:host|user|dbname|port)=[^\s,]+ $", lead)
    if match["sign"] == "=" and in_connection_string:
        return name == "pwd" or _is_assigned_secret(name, value)
    if name == "pwd" or re.fullmatch(r"[A-Za-z_][A-Za-z_.]*\d?[:}]?|[\d.]{1,5}", value):
        return False
    is_python = value.replace(".", "_").isidentifier() and (
        match["sign"].startswith(" ") or match["after"] in tuple(",)")
    )
    return not is_python and len(value) >= _SHORTEST and _is_assigned_secret(name, value)


def _in_tables(text: str) -> Iterator[Secret]:
    """Values that a displayed table has under or beside a name such as `password`."""
    if _has_credentials_label(text.lower()):
        for found in labelled_cells(text, is_credentials_label):
            if _is_secret_cell(found):
                yield Secret(found.cell.start, found.cell.start + len(found.cell.text))


def _has_credentials_label(lower: str) -> bool:
    """A quick look, which spares most text the reading of its tables."""
    ends = (match.end() for ending in _LABEL_ENDINGS for match in ending.finditer(lower))
    return any(
        _is_credentials_name(_NOT_IN_A_NAME.split(lower[max(0, e - 40) : e])[-1]) for e in ends
    )


def _is_credentials_name(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name) or _KEY_NAME.search(name))


def _is_secret_cell(found: Labelled) -> bool:
    value = html.unescape(found.cell.text).strip('"').removesuffix("...").removesuffix("…")
    return is_secret_beside(found.label.strip('"'), value, found.certain)


def _is_placeholder(value: str) -> bool:
    is_redacted = MARK in value.upper()
    return is_redacted or bool(_PLACEHOLDER.fullmatch(value) or re.search(r"\{\w.*\}", value))


def _looks_random(value: str) -> bool:
    if len(value) < 12 or not re.fullmatch(r"[\w.~+/=%!@#$^*:-]+", value, re.A):
        return False
    if re.fullmatch(r"[a-z]+(?:_[a-z]+)+_?\d{0,4}|[A-Z]+(?:_[A-Z]+)+_?\d{0,4}", value):
        return False
    mixed_case = len(re.findall(r"[a-z][A-Z]", value)) >= 4
    return mixed_case or bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
