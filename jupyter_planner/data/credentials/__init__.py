"""Find credentials in text and replace them with a mark.

Code that holds the mark is refused, so a false alarm costs the user a step. Each rule therefore
asks for real evidence: an exact known value, a vendor's prefix, or a credential's own name.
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
