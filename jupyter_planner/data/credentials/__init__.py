"""Finding credentials in text, and replacing them with `[REDACTED]`.

Start with `redaction.py`. Code that contains the mark is refused, so a false alarm costs the user a
step. Each rule therefore needs real evidence: an exact known value (`known.py`), a vendor's format
(`shapes.py`), or a credential's name (`assignments.py` and `cells.py`).

Text is redacted before it is shortened. A known value is also found after a display has escaped,
wrapped or shortened it, if ten characters or half of it still show (`data/fragments.py`).

These are not found:

- An environment value that could turn up by chance. That means one under six characters, one under
  eight that is only letters or only digits, or a stock word such as `postgres`.
- A value that code has encoded, or drawn in an image.
- Anything that a widget other than `Output` sends to the browser.
- A password of letters alone that stands beside its name in a table other than a Series.
"""

from .cells import is_credentials_label, is_secret_beside
from .files import is_credential_file
from .hints import hint_pattern
from .known import remember
from .mark import MARK, Secret
from .names import NAME_HINT
from .redaction import find_secrets, redact, redact_json

__all__ = [
    "MARK",
    "NAME_HINT",
    "Secret",
    "find_secrets",
    "hint_pattern",
    "is_credential_file",
    "is_credentials_label",
    "is_secret_beside",
    "redact",
    "redact_json",
    "remember",
]
