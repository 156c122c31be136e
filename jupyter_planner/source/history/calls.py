"""The effects and the result of a call into code that is not in the notebook."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ..mutation import ARGUMENT_CHANGERS, CHANGERS, CONTAINER_CHANGERS
from . import libraries
from .effects import Effects, without_known_imports
from .libraries import Trait
from .things import Scope, Thing, Things, any_is, are_tables, inside, reach

SPREAD = ""
"""The name under which a call has the arguments that may go to any parameter."""


@dataclass(slots=True)
class Call:
    node: ast.Call
    name: str
    origin: str
    """The full name of what is called, if that is imported."""
    source: Things
    """The function, or the method's object."""
    args: list[Things]
    named: Scope
    given: Things
    """All the arguments."""
    for_effect: bool
    """Its result is not used."""

    @property
    def is_dotted(self) -> bool:
        return isinstance(self.node.func, ast.Attribute)


def library_call(call: Call, effects: Effects) -> Things:
    """Note what the call may change, and give what it may return."""
    _change_state(call, effects)
    _change_arguments(call, effects)
    if call.is_dotted and not call.origin:
        _change_object(call, effects)
        result = _method_result(call)
    else:
        result = _function_result(call)
    return result | _unknown_call(call, effects)


def _change_state(call: Call, effects: Effects) -> None:
    effects.consult(call.origin)
    draws = libraries.FITS.match(call.name) and any_is(
        Trait.STOCHASTIC, reach(call.source | call.given)
    )
    if draws:
        effects.advance(libraries.SharedState.NUMPY_RANDOM)
    elif state := libraries.seeds(call.origin):
        effects.seeds.add(state)
    elif state := libraries.advances(call.node, call.origin or f".{call.name}"):
        effects.advance(state)
    elif call.origin and libraries.changes_package(call.node, call.origin, call.for_effect):
        effects.configure(call.origin)


def _change_arguments(call: Call, effects: Effects) -> None:
    first = call.args[0] if call.args else call.given
    is_unbound = call.name in CHANGERS and libraries.is_through_class(call.node)
    if call.name in ARGUMENT_CHANGERS or is_unbound:
        effects.write(first, call.given - first)
    elif call.name == "next":
        effects.changed |= first
    elif call.name == "to_sql":
        effects.changed |= call.args[1] if call.args[1:] else call.named.get("con", set())
    for output in call.args[libraries.inputs_of(call.origin) or len(call.args) :]:
        effects.write(output, set())
    if call.named:
        for keyword in ("out", "output"):
            effects.write(reach(call.named.get(keyword, ())), set())
        if libraries.may_overwrite(call.node, call.origin):
            effects.write(call.given, set())


def _change_object(call: Call, effects: Effects) -> None:
    source, given = call.source, call.given
    if call.name in CONTAINER_CHANGERS:
        effects.write(source, given)
    elif libraries.is_in_place(call.node):
        effects.write(source, set())
    elif libraries.changes_object(call.node, call.for_effect):
        # A model keeps only what it learnt from the data, and a figure or a file a copy.
        keeps = "fit" not in call.name and not any_is(Trait.USED_UP, source)
        effects.change(reach(source), given if keeps else set())
        effects.written |= source if len(source) == 1 else set()
    if call.name in CHANGERS:
        effects.written |= source


def _method_result(call: Call) -> Things:
    source = call.source
    if any_is(Trait.INTERACTIVE, source):
        return {Thing(trait=Trait.INTERACTIVE)}
    if call.name in libraries.SHARES:
        return reach(source) | (call.given if call.name in ("get", "setdefault") else set())
    if libraries.is_query(call.node):
        return {Thing(set(source))}
    if are_tables(source):
        return {Thing(trait=None if libraries.LEAVES_TABLE.fullmatch(call.name) else Trait.TABLE)}
    return {Thing(inside(source) if call.name == "copy" else set())}


def _function_result(call: Call) -> Things:
    if call.name in libraries.PASSES_ON:
        return reach(call.given) or {Thing()}
    held = without_known_imports(call.given) if libraries.GATHERS.fullmatch(call.name) else set()
    if call.name in libraries.COPIES:
        held = inside(held)
    trait = libraries.trait_of_result(call.node, call.origin or call.name)
    # An estimator that is told not to copy may overwrite what its methods are given.
    overwrites = call.name[:1].isupper() and libraries.may_overwrite(call.node, call.origin)
    return {Thing(held, trait=trait, unknown=overwrites)}


def _unknown_call(call: Call, effects: Effects) -> Things:
    """If the call runs code that we cannot see, mark all that this code is given as changed.

    The result may be any of the arguments.
    """
    source, given = call.source, call.given
    if call.name in libraries.CALLS_BACK and any(thing.unknown for thing in reach(given)):
        passed = _objects(given | source if call.name == "pipe" else given)
    elif any(thing.unknown for thing in (source if call.is_dotted else reach(source))):
        passed = given.union(*(thing.built_from for thing in source))
        if not call.is_dotted or libraries.changes_object(call.node, for_effect=True):
            passed |= _objects(source)
    else:
        return set()
    changed = {thing for thing in reach(passed) if thing.trait is not Trait.IMMUTABLE}
    effects.changed |= changed
    if not call.is_dotted:  # A function does not give back itself.
        changed -= {thing for thing in source if thing.trait is Trait.CALLABLE}
    data = {thing for thing in _objects(changed) if not (thing.code or thing.trait is Trait.CLASS)}
    built_from = frozenset(data if call.name[:1].isupper() else ())
    return {Thing(changed - data, unknown=True, built_from=built_from)} | data


def _objects(things: Things) -> Things:
    return {thing for thing in things if not thing.origin}
