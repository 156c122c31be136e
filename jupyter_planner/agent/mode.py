"""Whether this goal is to be planned: the settings first, and under `auto` the user's words."""

from __future__ import annotations

from ..options import Mode
from . import intent
from .host import Host


def wants_a_plan_first(host: Host) -> bool:
    """Whether no code at all may run before a plan is approved."""
    options = host.options
    if options.mode != Mode.AUTO:
        return options.mode == Mode.ALWAYS
    return options.draft or intent.says_plan_first(_last_words(host))


def mode_of(host: Host, direct: bool) -> Mode:
    """The mode for this goal. `direct`: the user has asked to run a similar goal with no plan."""
    plan = host.plan
    if wants_a_plan_first(host):
        return Mode.ALWAYS
    wants_no_plan = direct or intent.says_just_run(_last_words(host))
    if wants_no_plan and (plan.one_shot or not plan.steps):
        return Mode.OFF
    return host.options.mode


def _last_words(host: Host) -> str:
    return host.plan.remarks[-1].text if host.plan.remarks else host.plan.goal
