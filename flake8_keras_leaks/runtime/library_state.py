"""The libraries' global seeds and settings, which an isolated function takes from its caller."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from . import randomness

PACKAGES = frozenset({"numpy", "numpy.random", "tensorflow", "keras", "tf_keras", "torch"})


class _Setting(NamedTuple):
    module: str
    name: str
    get: Callable[[Any], Any]  # Both take the module.
    put: Callable[[Any, Any], Any]
    is_random: bool = False  # Drawing changes it, so it comes back to the caller.


def _accessors(module: str, getter: str, setter: str) -> _Setting:
    return _Setting(
        module, getter, lambda m: getattr(m, getter)(), lambda m, v: getattr(m, setter)(v)
    )


def _attribute(module: str, name: str, of: Callable[[Any], Any] = lambda m: m) -> _Setting:
    return _Setting(
        module, name, lambda m: getattr(of(m), name), lambda m, v: setattr(of(m), name, v)
    )


def _global_generator(module: str) -> _Setting:
    return _Setting(
        module,
        "state",
        lambda _: randomness.get_state(randomness.global_generator(module)),
        lambda _, state: randomness.set_state(randomness.global_generator(module), state),
        is_random=True,
    )


def _get_sequence(module: Any) -> tuple[Any, ...]:
    context = module.context()
    rng = copy.copy(getattr(context, "_rng", None))
    return context._seed, rng, set(randomness.sequences_begun(context))


def _put_sequence(module: Any, value: tuple[Any, ...]) -> None:
    """Set TensorFlow's global seed and its place in the sequence of seeds.

    This avoids `set_seed`, which would also restart the caller's own seeded ops.
    """
    context = module.context()
    context._seed, context._rng, begun = value
    randomness.sequences_begun(context).update(begun)


def _put_determinism(config: Any, is_enabled: bool) -> None:
    (config.enable_op_determinism if is_enabled else config.disable_op_determinism)()


def _settings() -> Iterator[_Setting]:
    yield from map(_global_generator, randomness.GLOBAL_GENERATORS)
    context, config = "tensorflow.python.eager.context", "tensorflow.python.framework.config"
    yield _Setting(context, "sequence", _get_sequence, _put_sequence, is_random=True)
    yield _attribute("tensorflow.python.ops.stateful_random_ops", "global_generator")
    yield _Setting(config, "determinism", lambda m: m.is_op_determinism_enabled(), _put_determinism)
    yield _accessors(
        config, "tensor_float_32_execution_enabled", "enable_tensor_float_32_execution"
    )
    yield _accessors("tensorflow.config", "functions_run_eagerly", "run_functions_eagerly")
    keras_2 = ("keras", "keras.src", "tf_keras.src")
    for module in (*(f"{each}.backend_config" for each in keras_2), "keras.src.backend.config"):
        for name in ("floatx", "epsilon", "image_data_format"):
            yield _accessors(module, name, f"set_{name}")
    for each in keras_2:
        yield _Setting(
            f"{each}.mixed_precision.policy",
            "policy",
            lambda module: module._global_policy and module._global_policy.name,
            lambda module, name: module.set_global_policy(name),
        )
        generator = _attribute(f"{each}.backend", "generator", lambda m: m._SEED_GENERATOR)
        yield generator._replace(is_random=True)
    for name in ("dtype_policy", "global_seed_generator", "global_random_seed"):
        state = "keras.src.backend.common.global_state"
        yield _attribute(state, name, lambda module: module.GLOBAL_STATE_TRACKER)


_SETTINGS = {(each.module, each.name): each for each in _settings()}
RANDOM = frozenset(key for key, each in _SETTINGS.items() if each.is_random)
GENERATOR_OBJECTS = frozenset(key for key in _SETTINGS if key[1].endswith("generator"))


def loaded() -> set[tuple[str, str]]:
    """Return the keys of the settings whose libraries this process has imported."""
    return {key for key, each in _SETTINGS.items() if each.module in sys.modules}


def read(keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Any]:
    values = {}
    for key in sorted(loaded().intersection(keys)):
        with suppress(AttributeError):  # It has not been set, or this version does not have it.
            values[key] = _SETTINGS[key].get(sys.modules[key[0]])
    return values


def write(values: dict[tuple[str, str], Any]) -> None:
    for key in sorted(loaded() & values.keys()):
        _SETTINGS[key].put(sys.modules[key[0]], values[key])


def refuse_what_cannot_be_copied(arguments: Iterable[Any]) -> None:
    tf, optuna = sys.modules.get("tensorflow"), sys.modules.get("optuna")
    if tf and tf.distribute.has_strategy():
        raise RuntimeError(
            "an isolated function cannot take over the scope of a tf.distribute strategy: "
            "make the strategy in the function"
        )
    for each in arguments:
        # A copy would record its parameters in a copy of the study, and the search would lose them.
        if optuna and isinstance(getattr(each, "storage", None), optuna.storages.InMemoryStorage):
            raise TypeError(
                "an isolated function cannot take a trial of a study that is kept in memory: "
                "call trial.suggest_*() in the objective, and pass the values"
            )
