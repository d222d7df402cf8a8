"""Copies values between the caller of an isolated function and its worker."""

from __future__ import annotations

import functools
import importlib
import io
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from . import randomness


def dumps(value: object, generators: list[Any] | None = None) -> bytes:
    """Pickle a value, and add the random generators that it holds to `generators`."""
    import cloudpickle

    met: list[Any] = []

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def reducer_override(self, each: Any) -> Any:
            if type(each) is types.CodeType:
                # Tracebacks and AutoGraph need the source, and cloudpickle drops the file's name.
                lines = linecache.getlines(each.co_filename)
                return _code_with_source, (marshal.dumps(each), lines)
            if type(each).__name__.endswith("LazyLoader") and isinstance(each, types.ModuleType):
                return importlib.import_module, (each.__name__,)  # Such as an older `tf.keras`.
            if name := randomness.global_name(each):  # As behind `from random import shuffle`.
                return randomness.global_generator, (name,)
            if randomness.is_generator(each):
                met.append(each)
            return _reduce_keras(each) or super().reducer_override(each)

    stream = io.BytesIO()
    pickler = Pickler(stream)
    pickler.dump(value)
    pickler.dump(list(met))  # The two share a memo, so the reader gets the very same copies.
    if generators is not None:
        generators += met
    return stream.getvalue()


def loads(data: bytes, generators: list[Any] | None = None) -> Any:
    """Unpickle a value, and add its random generators to `generators`, in the order of `dumps`."""
    unpickler = pickle.Unpickler(io.BytesIO(data))
    value, met = unpickler.load(), unpickler.load()
    if generators is not None:
        generators += met
    return value


def _code_with_source(marshalled: bytes, lines: list[str]) -> Any:
    code = marshal.loads(marshalled)
    if lines:  # A notebook's cell is in no file.
        linecache.cache.setdefault(code.co_filename, (0, None, lines, code.co_filename))
    return code


def _keras_of(value: object, name: str) -> str | None:
    """Return the package of the Keras class of this name that the value is an instance of."""
    packages = (c.__module__.partition(".")[0] for c in type(value).__mro__ if c.__name__ == name)
    return next((each for each in packages if each in ("keras", "tf_keras")), None)


def _reduce_keras(value: Any) -> tuple[Any, ...] | None:
    if (keras := _keras_of(value, "Model")) and value.built:
        # Keras pickles a model by saving it, and needs the user's classes to load it again.
        layers = list(value._flatten_layers())
        parts = [
            *layers,
            *(getattr(each, "activation", None) for each in layers),
            *(getattr(value, name, None) for name in ("loss", "optimizer")),
        ]
        definitions: Iterator[Any] = (
            each if hasattr(each, "__name__") else type(each) for each in parts
        )
        custom = {
            each.__name__: each
            for each in definitions
            if each.__module__.partition(".")[0] not in (keras, "tensorflow", "builtins")
        }
        return _load_model, (keras, custom, *value.__reduce__())
    if keras := _keras_of(value, "History"):
        state = {k: v for k, v in vars(value).items() if k not in ("model", "_model", "_load")}
        try:
            load = functools.partial(loads, dumps(value.model))
        except Exception as error:  # The figures are what matters, and they must not be lost.
            load = functools.partial(_refuse, f"the History's model cannot be copied: {error}")
        return _load_history, (keras, load, state)
    return None


def _load_model(keras: str, custom: dict[str, Any], load: Callable[..., Any], args: Any) -> Any:
    with importlib.import_module(keras).utils.custom_object_scope(custom):
        return load(*args)


def _load_history(keras: str, load: Callable[[], Any], state: dict[str, Any]) -> Any:
    history = _lazy_history(keras)()
    vars(history).update(state, _load=load)
    return history


@functools.lru_cache(maxsize=None)
def _lazy_history(keras: str) -> Any:
    """Return a History class whose model is loaded on first use, as loading one keeps memory."""

    def get(history: Any) -> Any:
        if history._model is None:
            history._model = history._load()
        return history._model

    def put(history: Any, model: Any) -> None:
        history._model = model

    importlib.import_module(keras)
    return type("History", (sys.modules[keras].callbacks.History,), {"model": property(get, put)})


def _refuse(message: str) -> None:
    raise TypeError(message)
