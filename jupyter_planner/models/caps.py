"""Choose the cap on a reply's tokens, and adjust it after a reply is cut off."""

from __future__ import annotations

import re
from dataclasses import replace

from .dialect import Quirk
from .draft import Draft
from .faults import Fault, FaultKind
from .interface import Request
from .software import Software
from .traits import Traits

_USUAL_CAP = 8_000
_THINKING_CAP = 32_000
_SPARE_TOKENS = 256
"""Left free in the window, since the size of a request is only estimated."""
_LEAST_USEFUL_CAP = 256
_MOST_CREDIT_RETRIES = 3


def cap_for(request: Request, traits: Traits, window: int | None) -> int | None:
    """The cap to send. `window` is the server's or the user's limit, where there is one."""
    cap = request.max_tokens
    left = window - traits.tokens_in(request) - _SPARE_TOKENS if window else _THINKING_CAP
    if cap and traits.thinks:
        # Thinking counts against the cap. A self-hosted model that rambles must still end.
        cap = max(cap, min(left, _THINKING_CAP)) if window else None
    if cap is None and traits.has_low_default_cap:
        cap = max(_LEAST_USEFUL_CAP, min(left, _THINKING_CAP if traits.thinks else _USUAL_CAP))
    return cap


def make_room(request: Request, cut: Draft, traits: Traits, window: int | None) -> bool:
    """Learn from a reply that was cut off. Returns whether another try would have more room."""
    sent = cut.request.max_tokens
    traits.thinks |= cut.has_thought
    if sent is None and cut.tokens and cut.tokens.written < _USUAL_CAP:
        traits.has_low_default_cap = True
    cap = cap_for(request, traits, window)
    if cap is None and sent is not None:
        return True
    had = sent or (cut.tokens.written if cut.tokens else 0)
    if cap is not None and cap > had + _SPARE_TOKENS:
        return True
    # Ollama's usual window is too small to think in, and on its /v1 endpoint only
    # `reasoning_effort` turns thinking off: https://github.com/ollama/ollama/issues/14820
    quirks = traits.dialect.quirks
    if cut.has_thought and traits.software is Software.OLLAMA and Quirk.NO_THINKING not in quirks:
        traits.dialect = replace(traits.dialect, quirks=quirks | {Quirk.NO_THINKING})
        return True
    return False


def affordable_cap(fault: Fault, sent: int | None, retried: int) -> int | None:
    """The lower cap that the account's credit covers, if the server names one that is of use.

    OpenRouter refuses a request unless the credit would pay for the longest possible reply:
    https://github.com/can1357/oh-my-pi/issues/9569
    """
    stated = re.search(r"can only afford (\d+)", fault.words)
    if fault.kind is not FaultKind.BILLING or not stated or retried >= _MOST_CREDIT_RETRIES:
        return None
    cap = int(stated[1])
    return cap if cap >= _LEAST_USEFUL_CAP and (sent is None or cap < sent) else None
