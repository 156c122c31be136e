"""Keep the heap of a long history small, so that a statement costs the same early and late."""

from __future__ import annotations

from collections import defaultdict

from .libraries import Trait
from .things import Scope, Thing, Things, inside, reach

MOST_UNNAMED = 16
MOST_NAMED = 64
"""Beyond this many variables in one container, a change to one counts as a change to them all."""
_FEW = 4


def summarise(scope: Scope, name: str) -> dict[Thing, Things]:
    """If a variable leads to many things, put one summary in the place of all those of a kind.

    A thing that is replaced holds its summary, and changes it whenever it changes itself.
    Gives each summary with the things that it stands for.
    """
    things = reach(scope[name])
    if len(things) <= MOST_UNNAMED:
        return {}
    data = {thing for thing in things if _is_data(thing)}
    if len(scope[name]) <= _FEW:
        data -= scope[name]
    named = {thing for thing in data if _is_variable(thing, scope)}
    if len(named) <= MOST_NAMED:
        data -= named
    if len(data) <= MOST_UNNAMED:
        return {}
    kinds: defaultdict[object, Things] = defaultdict(set)
    for thing in data:
        kinds[thing.trait, thing.unknown].add(thing)
    summaries = {_summary_of(parts): parts for parts in kinds.values()}
    replacements = {part: summary for summary, parts in summaries.items() for part in parts}
    for holder in (things - data) | summaries.keys():
        holder.holds = {replacements.get(held, held) for held in holder.holds}
    scope[name] = {replacements.get(thing, thing) for thing in scope[name]}
    return summaries


def _summary_of(parts: Things) -> Thing:
    like = next(iter(parts))
    built_from = frozenset().union(*(part.built_from for part in parts))
    summary = Thing(inside(parts), trait=like.trait, unknown=like.unknown, built_from=built_from)
    for part in parts:
        part.holds.add(summary)
        part.summary = summary
    return summary


def _is_data(thing: Thing) -> bool:
    return not (thing.origin or thing.code or thing.trait in (Trait.CLASS, Trait.PACKAGE))


def _is_variable(thing: Thing, scope: Scope) -> bool:
    values = scope.get(thing.name, ())
    return thing in values and len(values) <= _FEW
