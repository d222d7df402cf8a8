"""Takes a call for unknown code, once a few walks of it have shown what there is to see.

Two kinds of code put their objects in so many states that no summary fits, and the walk would take
exponential time: recursion, and another file's code that has nothing to do with Keras. Any other
code is widened only once the walk has shown itself to be in such a tangle.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from flake8_keras_leaks.analysis.interpreter.evaluation.summaries import PendingCall
from flake8_keras_leaks.analysis.interpreter.footprints import Footprint
from flake8_keras_leaks.analysis.interpreter.libraries import unknown
from flake8_keras_leaks.analysis.interpreter.program import Slot
from flake8_keras_leaks.analysis.interpreter.timeline import MAKING_A_MODEL, Effect
from flake8_keras_leaks.analysis.interpreter.values import (
    DERIVED,
    Container,
    Instance,
    Kind,
    Value,
    constant,
    signature,
)

MOST_WALKS = 4  # At one call site, with the same constants, code and classes of object.
SIGN_OF_A_TANGLE = 256  # So many such walks.
DATA = {*DERIVED, Kind.CONTAINER, Kind.RANGE, Kind.DIMENSION, Kind.GENERATOR}
PLAIN = {*DATA, Kind.OBJECT, Kind.CODE}


@dataclass
class SimilarWalks:
    """What the walks of like calls at one call site have shown."""

    count: int = 0
    are_plain: bool = True  # They met nothing of Keras's.
    make_models: bool = False
    attributes: set[Hashable] = field(default_factory=set)  # Those that they read of any object.
    variables: set[Slot] = field(default_factory=set)  # The other slots that they read.


def widened(call: PendingCall, earlier: SimilarWalks) -> Value | None:
    """Return the result of the call as unknown code, or None if it has to be walked."""
    walk = call.walk
    if earlier.count < MOST_WALKS or not walk.may_take_shortcuts:
        return None
    walk.is_tangled |= earlier.count >= SIGN_OF_A_TANGLE
    if not (walk.is_tangled or call.function in walk.recursive) and not (
        call.is_in_another_file and earlier.are_plain and _would_be_plain(call, earlier)
    ):
        return None
    walk.footprint.is_complete = False
    with walk.shortcut():
        unknown.hand_over(walk, call.arguments)
    if earlier.make_models and walk.region:
        model = Value(walk.now, Kind.MODEL)
        model.is_stateful = True
        walk.skip(Effect.BUILD, model)
    return unknown.result_of(walk, call.arguments)


def note_walk(call: PendingCall, earlier: SimilarWalks, footprint: Footprint) -> None:
    earlier.count += 1
    earlier.are_plain = earlier.are_plain and _was_plain(call, footprint)
    earlier.make_models |= any(e.effect in MAKING_A_MODEL for e in footprint.events.values())
    for owner, key in footprint.reads if earlier.are_plain else ():
        if isinstance(owner, Instance):
            earlier.attributes.add(key)
        else:
            earlier.variables.add((owner, key))
    if footprint.reentered <= footprint.start:
        call.walk.recursive.add(call.function)


def similar_walks(call: PendingCall) -> SimilarWalks:
    """Ask before the call, which may change its arguments."""
    others = [signature(each, 0) for each in call.inputs.parts if each.kind not in DATA]
    likeness = call.where, call.state, *map(constant, call.arguments), frozenset(others)
    found: SimilarWalks = call.walk.similar_walks.setdefault(likeness, SimilarWalks())
    return found


def _was_plain(call: PendingCall, footprint: Footprint) -> bool:
    """Whether a walk met nothing of Keras's, and no function that an object may have been given."""
    return (
        all(_is_plain(value, owner) for (owner, _), value in footprint.reads.items() if value)
        and all(each.kind in PLAIN for each in call.inputs.parts)
        and all(
            event.effect is Effect.WRONG_CLEAN_UP or event.value.kind is Kind.GENERATOR
            for event in footprint.events.values()
        )
    )


def _would_be_plain(call: PendingCall, earlier: SimilarWalks) -> bool:
    """Whether the attributes and globals that those walks read still hold nothing of Keras's."""
    slots = list(earlier.variables)
    objects = {each for each in call.inputs.parts if isinstance(each, Instance)}
    slots += [(each, key) for each in objects for key in earlier.attributes & each.slots.keys()]
    for owner, key in slots:
        value = owner.assigned(key)
        if value and not _is_plain(value, owner):
            return False
        items = value.items if isinstance(value, Container) else []
        for part in filter(None, (value, *items)):
            for each in part.options:
                if isinstance(each, Instance) and each not in objects:
                    objects.add(each)
                    slots += [(each, key) for key in earlier.attributes & each.slots.keys()]
    return True


def _is_plain(value: Value, owner: Value) -> bool:
    return all(
        option.kind in PLAIN and not (option.kind is Kind.CODE and isinstance(owner, Instance))
        for option in value.options
    )
