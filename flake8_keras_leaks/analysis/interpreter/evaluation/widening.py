"""Takes a call for unknown code, once a few walks of it have shown what there is to see.

Two kinds of code put their objects in so many states that no summary fits, and the walk would take
exponential time: recursion, and another file's code that has nothing to do with Keras.
"""

from __future__ import annotations

from collections.abc import Hashable

from flake8_keras_leaks.analysis.interpreter.evaluation.summaries import PendingCall
from flake8_keras_leaks.analysis.interpreter.footprints import Footprint
from flake8_keras_leaks.analysis.interpreter.timeline import Effect
from flake8_keras_leaks.analysis.interpreter.values import (
    DERIVED,
    Instance,
    Kind,
    constant,
    signature,
)

MOST_WALKS = 4  # At one call site, with the same constants, code and classes of object.
DATA = {*DERIVED, Kind.CONTAINER, Kind.RANGE, Kind.DIMENSION, Kind.GENERATOR}
PLAIN = {*DATA, Kind.OBJECT, Kind.CODE}


def is_given_up(call: PendingCall) -> bool:
    were_plain = call.walk.similar_walks.get(_likeness(call), ())
    is_recursive = call.function in call.walk.recursive
    return len(were_plain) >= MOST_WALKS and (is_recursive or all(were_plain))


def note_walk(call: PendingCall, footprint: Footprint) -> None:
    were_plain = call.walk.similar_walks.setdefault(_likeness(call), [])
    were_plain.append(call.is_in_another_file and all(were_plain) and _is_plain(call, footprint))
    if footprint.reentered <= footprint.start:
        call.walk.recursive.add(call.function)


def _likeness(call: PendingCall) -> Hashable:
    others = (signature(each, 0) for each in call.inputs.parts if each.kind not in DATA)
    return call.where, call.state, *map(constant, call.arguments), frozenset(others)


def _is_plain(call: PendingCall, footprint: Footprint) -> bool:
    """Whether it met nothing of Keras's, and no function that an object may have been given."""
    for (owner, _), value in footprint.reads.items():
        for option in value.options if value else ():
            is_injected = option.kind is Kind.CODE and isinstance(owner, Instance)
            if is_injected or option.kind not in PLAIN:
                return False
    return all(each.kind in PLAIN for each in call.inputs.parts) and all(
        event.effect is Effect.WRONG_CLEAN_UP or event.value.kind is Kind.GENERATOR
        for event in footprint.events.values()
    )
