"""What a method does, on an object of Keras's or on one of unknown type."""

from __future__ import annotations

import re

from ..keras_api import (
    DATASET_STEPS,
    ONLY_DATASETS_HAVE,
    RUNNING_METHODS,
    SIZE_KEEPING_OPS,
    TRAINING_METHODS,
)
from . import arrays, calls, conditions, expressions, frameworks, items, library, unknown
from .state import Run
from .timeline import Effect
from .values import Arguments, Instance, Kind, Value, constant, varying

SESSION_NAME = re.compile(r"(^|_)sess(ion)?$", re.IGNORECASE)
ONLY_KERAS_HAS = RUNNING_METHODS - {"fit", "predict", "evaluate"}
PLAIN_METHODS = {"summary", "count_params", "get_weights", "get_config", "to_json", "to_yaml"}
PLAIN_METHODS |= {"set_weights", "reset_states", "result", "item", "tolist"}


def call(run: Run, receiver: Value, name: str, arguments: Arguments) -> Value | None:
    """None if nothing is known of the method."""
    kind = receiver.kind
    if kind is Kind.SCALAR:
        return expressions.text_of(run, [receiver, *arguments])
    if name == "__init__":  # Of a library's base class.
        if receiver.kind is not Kind.UNKNOWN:
            receiver.holds += arguments
        return run.new(Kind.PLAIN)
    if name in ("exists", "is_file", "is_dir") and not any(arguments):
        return conditions.file_exists(run, receiver.varies)
    if name == "__call__" and kind in (Kind.MODEL, Kind.LAYER):
        return library.call_layer(run, receiver, arguments)
    if name == "fit" and receiver.builder:
        return frameworks.fit_wrapper(run, receiver, receiver.builder)
    return (
        _of_model(run, receiver, name, arguments)
        or _of_data(run, receiver, name, arguments)
        or _of_training(run, receiver, name, arguments)
        or items.call_method(run, receiver, name, arguments)
    )


def _of_model(run: Run, model: Value, name: str, arguments: Arguments) -> Value | None:
    is_model = any(option.kind is Kind.MODEL for option in model.options)
    # What came as a parameter can show by its use that it is a Keras model.
    may_be_model = is_model or (model.kind is Kind.UNKNOWN and not model.label)
    if name == "compile" and may_be_model:
        if is_model or _compiles_like_keras(arguments):
            for option in model.options:
                option.uses_xla = library.uses_xla(arguments)
                option.holds += arguments
            run.record(Effect.COMPILE, model, arguments)
            return run.new(Kind.PLAIN)
    elif name in RUNNING_METHODS and may_be_model:
        unknown.note_releasing_callbacks(run, arguments)
        data = arguments.get(0, "x", "generator")
        if data and data.kind is Kind.DATASET:
            run.record(Effect.CONSUME, data)
        run.record(Effect.RUN, model, arguments).detail = name
        if is_model or name in ONLY_KERAS_HAS:
            return run.new(Kind.PLAIN if name in TRAINING_METHODS else Kind.ARRAY)
    elif name in ("save", "save_weights", "load_weights") and is_model:
        run.record(Effect.LOAD_WEIGHTS if name == "load_weights" else Effect.SAVE, model, arguments)
        return run.new(Kind.PLAIN)
    elif name == "get_layer":
        layer = Value(model.born, Kind.LAYER, [model], model.varies)
        layer.varies |= varying(arguments)
        return layer
    elif name == "add_weight" and model.kind in (Kind.MODEL, Kind.LAYER):
        model.is_stateful = True
        return run.create(Effect.CREATE, Value(run.now, Kind.VARIABLE), arguments)
    elif name in PLAIN_METHODS and model.kind is not Kind.OBJECT:
        return run.new(Kind.PLAIN)
    return None


def _compiles_like_keras(arguments: Arguments) -> bool:
    first = arguments.get(0)
    return (
        "optimizer" in arguments.named
        or "loss" in arguments.named
        or (first is not None and first.kind is Kind.OPTIMIZER)
        or constant(first) in ("adam", "sgd", "rmsprop")
    )


def _of_data(run: Run, data: Value, name: str, arguments: Arguments) -> Value | None:
    first = arguments.get(0)
    if name in DATASET_STEPS and (
        data.kind is Kind.DATASET
        or (name in ONLY_DATASETS_HAVE and data.kind is Kind.UNKNOWN)
        or (name == "concatenate" and first and first.kind is Kind.DATASET)
    ):
        for function in arguments:
            if function.kind in (Kind.CODE, Kind.TRACED):
                calls.trace(run, function)
        dataset = run.new(Kind.DATASET, [data, *arguments])
        dataset.origin = data
        count = constant(first)
        dataset.length = count if name == "take" and isinstance(count, int) and count > 0 else None
        run.record(Effect.EXTEND, dataset, arguments).detail = name
        return dataset
    if name.startswith("flow") and (data.kind is Kind.IMAGE_GENERATOR or "_from_" in name):
        return run.create(Effect.CREATE, Value(run.now, Kind.SOURCE), arguments)
    if name == "as_numpy_iterator":
        return data
    if name == "get_shape" or (name == "as_list" and data.kind is Kind.SHAPE):
        return Value(run.now, Kind.SHAPE, (), data.varies)
    if name in SIZE_KEEPING_OPS | {"reshape"} and data.kind in (Kind.ARRAY, Kind.TENSOR):
        return arrays.describe(run.new(Kind.ARRAY), name, Arguments([data]).then(arguments))
    if name in ("numpy", "reshape", "astype") and data.kind is Kind.UNKNOWN:
        return arrays.describe(run.new(Kind.ARRAY), name, Arguments([data]).then(arguments))
    return run.new(Kind.ARRAY) if data.kind is Kind.ARRAY and name != "append" else None


def _of_training(run: Run, receiver: Value, name: str, arguments: Arguments) -> Value | None:
    kind = receiver.kind
    if name in ("apply_gradients", "apply", "minimize") and kind is Kind.OPTIMIZER:
        run.record(Effect.APPLY, receiver, arguments).detail = name
        return run.new(Kind.PLAIN)
    if name in ("run", "eval") and _runs_a_session(receiver, name, arguments):
        run.record(Effect.SESSION_RUN, receiver, arguments)
        return run.new(Kind.ARRAY)
    is_assignment = name in ("assign", "assign_add", "assign_sub") and arguments.positional
    if is_assignment and not isinstance(receiver, Instance):
        result = run.new(Kind.TENSOR, [receiver])
        run.record(Effect.OP, result, Arguments([receiver]).then(arguments)).detail = "assign"
        return result
    if kind is Kind.TAPE:
        result = run.new(Kind.UNKNOWN if name == "gradient" else Kind.PLAIN)
        result.attribute, result.is_structure = name, name == "gradient"
        return result
    return None


def _runs_a_session(receiver: Value, name: str, arguments: Arguments) -> bool:
    if "feed_dict" in arguments.named or receiver.kind in (Kind.TENSOR, Kind.VARIABLE):
        return True
    if name == "eval":
        return "session" in arguments.named
    is_query = isinstance(constant(arguments.get(0)), str)
    is_named_so = receiver.kind is Kind.UNKNOWN and bool(SESSION_NAME.search(receiver.name))
    return receiver.kind is Kind.SESSION or (is_named_so and not receiver.label and not is_query)
