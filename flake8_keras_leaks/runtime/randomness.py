"""Lets random sequences go on from one isolated call to the next, as they would in one process."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from operator import attrgetter, methodcaller
from typing import Any

from .keras_release import _instances

_GET_STATE = (methodcaller("get_state"), lambda each, state: each.set_state(state))
_IN_A_VARIABLE = (lambda each: each.state.numpy(), lambda each, state: each.state.assign(state))
# How to get and set the state of a generator, by the package and the name of its class.
_GENERATORS: dict[tuple[str, str], tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    ("random", "Random"): (methodcaller("getstate"), lambda each, state: each.setstate(state)),
    ("numpy", "RandomState"): _GET_STATE,
    ("numpy", "Generator"): (
        attrgetter("bit_generator.state"),
        lambda each, state: setattr(each.bit_generator, "state", state),
    ),
    ("torch", "Generator"): _GET_STATE,
    ("tensorflow", "Generator"): _IN_A_VARIABLE,
    ("keras", "SeedGenerator"): _IN_A_VARIABLE,
}
# The generators behind the libraries' own functions, by their modules.
GLOBAL_GENERATORS = {
    "random": "_inst",
    "numpy.random.mtrand": "_rand",
    "torch": "default_generator",
}


def _kind(value: object) -> tuple[str, str]:
    return str(type(value).__module__).partition(".")[0], type(value).__name__


def is_generator(value: object) -> bool:
    return _kind(value) in _GENERATORS


def get_state(generator: object) -> Any:
    return _GENERATORS[_kind(generator)][0](generator)


def set_state(generator: object, state: Any) -> None:
    _GENERATORS[_kind(generator)][1](generator, state)


def global_generator(module: str) -> Any:
    return getattr(importlib.import_module(module), GLOBAL_GENERATORS[module])


def global_name(value: object) -> str | None:
    """Return the module whose global generator the value is, if it is one."""
    modules = filter(sys.modules.get, GLOBAL_GENERATORS) if is_generator(value) else ()
    return next((each for each in modules if global_generator(each) is value), None)


def sequences_begun(context: Any) -> set[str]:
    """Return the sequences that isolated calls have drawn from since TensorFlow was last seeded."""
    rng = getattr(context, "_rng", None)  # Each `set_seed` makes a new one.
    seeded_with, begun = getattr(context, "_keras_leaks_begun", (None, None))
    if begun is None or seeded_with is not rng:
        begun = set()
        context._keras_leaks_begun = rng, begun
    return begun


def refuse_restarted_sequences() -> None:
    """In a worker, raise an error at a draw that would repeat the numbers of an earlier call.

    An op with its own seed, and a seeded op in a `tf.function`, have their state in a kernel,
    which cannot be copied. A function that the call itself makes would start anew anyway.
    """
    if "tensorflow" not in sys.modules:
        return
    import tensorflow as tf
    from tensorflow.python.eager import context
    from tensorflow.python.framework import random_seed

    from_outside = {each._name for each in _instances(type(tf.function(lambda: None)))}
    begun_here, get_seed = set(), random_seed.get_seed

    def checked_get_seed(op_seed: Any) -> Any:
        seeds, sequence = get_seed(op_seed), None
        if not tf.executing_eagerly():
            name = getattr(tf.compat.v1.get_default_graph(), "name", None)
            if seeds[0] is not None and name in from_outside:
                sequence = f"a seeded random op in the tf.function {name}()"
        # A dataset keeps the state of its shuffling in itself.
        elif op_seed is not None and ".data." not in sys._getframe(1).f_globals["__name__"]:
            sequence = f"{sys._getframe(1).f_code.co_name}(seed={op_seed})"
        if sequence:
            begun = sequences_begun(context.context())
            if sequence in begun and sequence not in begun_here:
                raise RuntimeError(
                    f"{sequence} would draw the same numbers in each isolated call: draw from a "
                    "tf.random.Generator, or call tf.random.set_seed() first in the function"
                )
            begun.add(sequence)
            begun_here.add(sequence)
        return seeds

    random_seed.get_seed = checked_get_seed
