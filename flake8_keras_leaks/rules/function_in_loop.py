"""A `tf.function` is created on every pass.

## The problem

The rule finds `tf.function`, as a call or a decorator, and `K.function`, on every pass of a loop or
on every call of a handler.

A new `tf.function` has no traces, so each pass traces its code again, which is many times slower
than running it. With `jit_compile=True`, and before TensorFlow 2.22 around `apply_gradients`,
each trace also keeps memory.

## The cure

Create the function once, before the loop, and pass what changes as a tensor. If its shape changes,
give the function an `input_signature`.

`--fix` [moves it out of the loop](../fixes.md#create-it-before-the-loop) if it reads nothing but
its parameters. `--unsafe-fixes` moves others that are shown to trace the same graph on each pass.

## What stays quiet

A function for a model or variables that the same pass creates, a loop that wraps a different
function each time, and functions that are kept or cached.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.inspection.traces import Trace, trace_of
from flake8_keras_leaks.analysis.interpreter.timeline import (
    MAKING_A_MODEL,
    Effect,
    Event,
    Region,
    Role,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import (
    Choice,
    Container,
    Kind,
    Value,
    Wrapped,
    any_variant_in,
    contents,
    lineage,
)
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Action, Harm, Remedy
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK201"
SUSPECTS = [Suspect(repeated=[Meaning.FUNCTION | Meaning.BACKEND_FUNCTION])]
HARM = Harm.RETRACING
DATA = (Kind.TENSOR, Kind.ARRAY)
NEED_A_NEW_TRACE = (Kind.VARIABLE, Kind.OPTIMIZER, Kind.LAYER, Kind.METRIC)


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.CREATE):
        function = event.value
        if function.kind is not Kind.TRACED:
            continue
        for region in event.repeating_regions(Role.LOOP, Role.HANDLER):
            if not _is_one_function(function, region) or region.keeps(function):
                continue
            if not _makes_new_state(region):
                name = "tf.function" if isinstance(function, Wrapped) else "Keras function"
                cost = "compiled again and keeps memory" if function.uses_xla else "traced again"
                remedies = _remedies(event, region, context)
                text = f"a {name} is created {{when}}, so it is {cost} each time; create it once"
                may_read_changes = isinstance(function, Wrapped) and not remedies
                condition = "Pass it what changes as tensors of one shape." * may_read_changes
                yield Report(event, region, text, "trace", remedies, help=condition)
            break


def _remedies(creation: Event, region: Region, context: Context) -> tuple[Remedy, ...]:
    """Return the move out of the loop, if one function would then have just one trace."""
    function, code = creation.value, context.project.files.get(creation.call_site.module.path)
    node, loop = code and code.node_at(creation.call_site.span), context.loop_of(region)
    calls = region.events_on(function, Effect.CALL_TRACED)
    if not (code and node and loop and calls and isinstance(function, Wrapped)):
        return ()
    has_a_signature = "input_signature" in function.settings.named
    given = [each for call in calls for each in call.arguments]
    if any_variant_in(creation.arguments) & region.bit or not (
        has_a_signature or all(_has_one_shape(each, region) for each in given)
    ):
        return ()
    trace = trace_of(context.project, code.statement_of(node), loop, context.is_seeded)
    if trace is Trace.UNPROVED:
        return ()
    is_plain = all(each.kind in DATA for each in contents(given) if not isinstance(each, Container))
    return (Remedy(Action.HOIST, is_safe=is_plain and trace is Trace.OF_ITS_ARGUMENTS),)


def _has_one_shape(value: Value, region: Region) -> bool:
    """Whether every pass gives the same value, or data of the same shape."""
    loops = [each for each in region.timeline.regions if region.start <= each.start <= region.end]
    mask = sum(each.bit for each in loops)  # The function also outlives the passes of inner loops.
    replaced = {before for each in loops for before, _ in each.carried}
    if (value.grows_in | value.changed_in) & mask or not replaced.isdisjoint(lineage(value)):
        return False
    if isinstance(value, Container) and value.born >= region.start:
        return value.is_exact and all(_has_one_shape(each, region) for each in value.items)
    if not value.variant_in & mask or value.has_one_shape:
        return True
    if value.kind not in DATA or isinstance(value, Choice):
        return False
    for op in region.events_on(value, Effect.OP):
        if op.api in apis.SIZE_KEEPING_OPS and (first := op.arguments.get(0)):
            return first.kind is Kind.SCALAR or _has_one_shape(first, region)
        return not any_variant_in(op.arguments) & mask
    is_a_row = [(each.kind, each.born) for each in value.holds] == [(value.kind, value.born)]
    return is_a_row and _has_one_shape(value.holds[0], region)


def _is_one_function(function: Value, region: Region) -> bool:
    if not isinstance(function, Wrapped):  # A Keras function may be over another layer's tensors.
        tensors = (each for each in contents(function.holds) if each.born < region.start)
        return not any_variant_in(tensors) & region.bit
    wrapped = function.callee
    return not any(part.variant_in & region.bit for part in (wrapped, *wrapped.holds[:2]))


def _makes_new_state(region: Region) -> bool:
    """Whether a pass makes new variables, which need a new function, as a trace holds its own."""
    if region.is_released or region.repeated(*MAKING_A_MODEL):
        return True
    return any(event.value.kind in NEED_A_NEW_TRACE for event in region.repeated(Effect.CREATE))
