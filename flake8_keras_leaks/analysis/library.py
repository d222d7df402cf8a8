"""What a call to Keras or TensorFlow does."""

from __future__ import annotations

from ..keras_api import JOINING_OPS, LIST_OPS, SIZE_KEEPING_OPS, Api, canonical, meaning
from . import arrays, calls, frameworks, methods, python, unknown
from .state import Run
from .timeline import Effect
from .values import (
    Arguments,
    Const,
    Container,
    Instance,
    Kind,
    Partial,
    Value,
    Wrapped,
    constant,
    whole_number,
)

CREATED = {
    Api.LAYER: Kind.LAYER,
    Api.STATELESS_LAYER: Kind.LAYER,
    Api.INPUT: Kind.INPUT,
    Api.VARIABLE: Kind.VARIABLE,
    Api.METRIC: Kind.METRIC,
    Api.OPTIMIZER: Kind.OPTIMIZER,
    Api.CALLBACK: Kind.CALLBACK,
    Api.SEQUENCE: Kind.SOURCE,
    Api.IMAGE_GENERATOR: Kind.IMAGE_GENERATOR,
    Api.GENERATOR_DATASET: Kind.DATASET,
}
PLAIN_RESULTS = {Api.DATASET: Kind.DATASET, Api.SESSION: Kind.SESSION, Api.IMAGE_ARRAY: Kind.ARRAY}
REAL_DATA = (Kind.ARRAY, Kind.SCALAR)


def call(run: Run, callee: Value, arguments: Arguments) -> Value:
    """A call of anything that the project does not define."""
    if callee.kind in (Kind.MODEL, Kind.LAYER):
        return call_layer(run, callee, arguments)
    if callee.kind is Kind.TRACED:
        return run.new(Kind.ARRAY)
    if registered := frameworks.register(run, callee, arguments):
        return registered
    if api := meaning(callee.label):
        return _call_api(run, api, callee, arguments)
    return (
        python.call(run, callee.label, arguments)
        or arrays.call(run, callee.label, arguments)
        or (callee.receiver and methods.call(run, callee.receiver, callee.attribute, arguments))
        or unknown.call(run, callee, arguments)
    )


def _call_api(run: Run, api: Api, callee: Value, arguments: Arguments) -> Value:
    name, first = callee.label.rpartition(".")[2], arguments.get(0)
    if api in CREATED:
        value = Value(run.now, CREATED[api], arguments)
        value.is_stateful = api is Api.LAYER
        value.is_symbolic = api is Api.INPUT
        if api is Api.VARIABLE and name == "get_variable":  # It may return one that exists.
            return value
        return run.create(Effect.CREATE, value, arguments, name)
    if api in PLAIN_RESULTS:
        return run.new(PLAIN_RESULTS[api])
    match api:
        case Api.MODEL:
            return run.create(Effect.BUILD, Value(run.now, Kind.MODEL, arguments), arguments)
        case Api.LOAD | Api.APPLICATION | Api.CLONE | Api.LIGHT_LOAD:
            compiles = arguments.get(2, "compile") if api is Api.LOAD else None
            is_light = api in (Api.LIGHT_LOAD, Api.CLONE) or constant(compiles) is False
            model = Value(run.now, Kind.MODEL, filter(None, [arguments.get(None, "input_tensor")]))
            effect = Effect.LIGHT_LOAD if is_light else Effect.LOAD
            return run.create(effect, model, arguments, "cloned" if api is Api.CLONE else "loaded")
        case Api.FUNCTION:
            return _tf_function(run, callee, arguments)
        case Api.BACKEND_FUNCTION:
            return run.create(Effect.CREATE, Value(run.now, Kind.TRACED, arguments), arguments)
        case Api.SAVE if model_given := arguments.get(0, "model"):
            run.record(Effect.SAVE, model_given, arguments)
        case Api.CLEAR if run.is_handling_error:
            run.record(Effect.WRONG_CLEAN_UP).detail = "the session is cleared only after an error"
        case Api.CLEAR:
            run.record(Effect.CLEAR if name == "clear_session" else Effect.RELEASE)
        case Api.NEW_GRAPH:
            run.record(Effect.RELEASE)
        case Api.SEED:
            run.record(Effect.SEED)
            if not run.is_dead:
                run.is_seeded = not (first and first.is_none)
        case Api.TAPE:
            return run.create(Effect.TAPE, run.new(Kind.TAPE), arguments)
        case Api.PY_FUNCTION:
            run.record(Effect.PY_FUNCTION, arguments=arguments)
            return run.new(Kind.TENSOR, arguments)
        case Api.CONTROL_FLOW:
            for function in arguments:
                if function.kind is Kind.CODE:
                    calls.trace(run, function)
            return op(run, name, arguments)
        case Api.SHAPE if first:
            return Value(run.now, Kind.SHAPE, (), first.varies)
        case Api.TRAINABLE_VARIABLES:
            variables = Value(run.frame.module.born)
            variables.is_structure = True
            return variables
        case Api.GRAPH_PART:
            return run.record(Effect.OP, run.new(holds=arguments), arguments).value
        case Api.RANDOM_OP:
            if run.is_seeded and not arguments.may_have("seed"):
                run.record(Effect.RANDOM, arguments=arguments)
            return op(run, name, arguments)
        case Api.OP:
            result = op(run, name, arguments)
            if name == "range" and canonical(callee.label) == "tf.range":
                result.length = python.length_of_range(arguments)
            return result
    return run.new(Kind.PLAIN)


def op(run: Run, name: str, arguments: Arguments) -> Value:
    result = run.new(Kind.UNKNOWN if name in LIST_OPS else Kind.TENSOR, arguments)
    result.is_symbolic = name == "placeholder" or any(map(_is_symbolic, arguments))
    first = arguments.get(0)
    if name in SIZE_KEEPING_OPS or name in JOINING_OPS or name == "reshape":
        arrays.describe(result, name, arguments)
        result.is_large = False  # A tensor is captured by reference.
    elif name == "unstack" and first:
        axis = arguments.get(2, "axis")
        result.axis = 0 if axis is None else whole_number(axis)
    run.record(Effect.OP, result, arguments).detail = name
    return result


def _is_symbolic(value: Value) -> bool:
    return value.is_symbolic or (
        isinstance(value, Container) and any(item.is_symbolic for item in value.items)
    )


def _tf_function(run: Run, callee: Value, arguments: Arguments) -> Value:
    function = arguments.get(0, "func")
    if function is None:
        return Partial(run.now, callee, arguments)
    traced = Wrapped(run.now, Kind.TRACED, function, arguments)
    traced.name, traced.uses_xla = function.name, uses_xla(arguments)
    if run.frame.module is run.program.module:
        run.program.traced.append(function)
    return run.create(Effect.CREATE, traced, arguments)


def uses_xla(arguments: Arguments) -> bool:
    return constant(arguments.get(None, "jit_compile", "experimental_compile")) is True


def create_subclass(run: Run, instance: Instance, arguments: Arguments) -> None:
    """Records an instance of a class of the project's that derives from one of Keras's."""
    builds = [each.methods["build"] for each in instance.of.lineage if "build" in each.methods]
    instance.is_stateful = any("add_weight" in build.node.words for build in builds) or any(
        meaning(base.label) is Api.LAYER for base in instance.of.library_bases
    )
    run.create(Effect.BUILD if instance.kind is Kind.MODEL else Effect.CREATE, instance, arguments)


def call_layer(run: Run, layer: Value, arguments: Arguments) -> Value:
    data = arguments.get(0, "inputs", "x")
    is_symbolic = any(map(_is_symbolic, arguments))
    is_real = data is not None and not is_symbolic and _is_real(data)
    if isinstance(layer, Instance) and "built" not in layer.slots:
        layer.slots["built"] = Const(run.now, True)
        _build(run, layer)
    has_run = any(event.value is layer for event in run.timeline.events[Effect.RUN][-8:])
    result = run.new(Kind.TENSOR, () if is_real or has_run else [layer, *arguments])
    result.is_symbolic = is_symbolic
    if is_real:
        run.record(Effect.CALL, layer, arguments)
    else:
        layer.is_wired |= is_symbolic
    if run.is_traced or run.tape_in:
        run.record(Effect.OP, result)
    return result


def _build(run: Run, layer: Instance) -> None:
    """Keras does so on the first call, and so just as often as the layer is created."""
    place, closed = run.place, layer.creation.closed if layer.creation else 0
    while place:
        closed |= place.bit if layer.born < place.start else 0
        place = place.parent
    outer, run.latch = run.latch, layer.creation.latch if layer.creation else run.latch
    with run.once(closed):
        calls.call_method(run, layer, "build")
    run.latch = outer


def _is_real(data: Value, depth: int = 0) -> bool:
    """Whether it is surely numbers, and not part of a model that is being built."""
    if data.kind in REAL_DATA:
        return True
    if data.kind in (Kind.TENSOR, Kind.CONTAINER) and depth < 6:
        return all(
            part.kind is Kind.PLAIN or part.label or _is_real(part, depth + 1)
            for part in data.holds[:4]
        )
    return False
