"""Whether a plan is one that this user's own kernel saved.

A plan is reduced to claims: one for all that could run or steer the model, and one for each
output that could be active in a page. It is trusted if every claim has been signed, so removing
outputs keeps the trust and adding one ends it. Signatures are only ever added, and before the
plan's file is replaced, so a kill at any moment leaves a trusted file.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..plan.model import Plan, Step
from ..user_files import append_line, file_name, user_folder
from .records import dump
from .sanitising import INERT

_KEY_BYTES = 32


def consented(path: Path, plan_id: str) -> bool:
    """Whether JUPYTER_PLANNER_TRUST names this plan, or a folder that holds it."""
    setting = os.environ.get("JUPYTER_PLANNER_TRUST", "")
    file = Path(os.path.realpath(path))
    for entry in (setting, *re.split(f"[,{os.pathsep}]", setting)):
        if not (entry := entry.strip()):
            continue
        if entry.lower() in ("1", "true", "all", plan_id.lower()):
            return True
        named = Path(os.path.realpath(os.path.expanduser(entry)))
        if named in (file, file.parent) or (
            named.suffix == ".md" and named == file.with_suffix(".md")
        ):
            return True
    return False


def digest(kind: str, value: Any) -> bytes:
    return hashlib.sha256(json.dumps([kind, value], sort_keys=True, default=dump).encode()).digest()


def step_digest(step: Step) -> bytes:
    cells = [dump(cell, without=["id", "outputs"]) for cell in step.cells]
    return digest("step", [dump(step, without=["id", "cells"]), cells])


def plan_claim(plan: Plan, steps: Iterable[bytes]) -> bytes:
    return digest("plan", [dump(plan, without=["steps"]), b"".join(steps).hex()])


def output_claims(step: Step) -> list[bytes]:
    return [
        digest("output", [mime, _as_saved(value)])
        for output in step.outputs
        for mime, value in output.get("data", {}).items()
        if mime not in INERT
    ]


def _as_saved(value: Any) -> Any:
    """JSON as it comes back from a browser, which writes 1.0 as 1."""
    if isinstance(value, str):
        return value
    return json.loads(json.dumps(value), parse_int=float, parse_constant=lambda _: None)


def is_trusted(plan: Plan) -> bool:
    claims = [plan_claim(plan, map(step_digest, plan.steps))]
    claims += [claim for step in plan.steps for claim in output_claims(step)]
    return Signatures(plan.id).cover(claims)


class Signatures:
    """The claims that this user has signed for one plan."""

    def __init__(self, plan_id: str) -> None:
        self._path = user_folder() / "trust" / file_name(plan_id)
        self._added: set[bytes] = set()

    def cover(self, claims: Iterable[bytes]) -> bool:
        try:
            return set(_sign(claims, _read_key())) <= self._recorded()
        except OSError:
            return False

    def add(self, claims: Iterable[bytes]) -> None:
        """Sign these claims. If the user's folder cannot be written, the plan stays untrusted."""
        with suppress(OSError):
            if is_new := not self._path.exists():
                self._added.clear()
            if not (unsigned := set(claims) - self._added):
                return
            signatures = set(_sign(unsigned, _own_key()))
            if not self._added and not is_new:
                signatures -= self._recorded()
            if signatures:
                append_line(self._path, " ".join(sorted(signatures)).encode(), durable=True)
            self._added |= unsigned

    def _recorded(self) -> set[str]:
        return set(self._path.read_text("ascii", errors="replace").split())


def _sign(claims: Iterable[bytes], key: bytes) -> list[str]:
    return [hmac.digest(key, claim, "sha256")[:16].hex() for claim in claims]


def _read_key() -> bytes:
    key = (user_folder() / "key").read_bytes()[:_KEY_BYTES]
    if len(key) < _KEY_BYTES:
        raise FileNotFoundError("The signing key is incomplete.")
    return key


def _own_key() -> bytes:
    with suppress(FileNotFoundError):
        return _read_key()
    # If two kernels get here at once, both append and both use the first bytes.
    append_line(user_folder() / "key", secrets.token_bytes(_KEY_BYTES), durable=True)
    return _read_key()
