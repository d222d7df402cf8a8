"""A Python loop over a batch or time axis is unrolled into a graph.

## The problem

The rule finds ops in a Python loop over a tensor's first or second axis, inside `call`,
`train_step` or a `tf.function`, or a helper of theirs. In a `tf.function` it also finds a loop over
a constant range of a hundred or more, over a variable's first axis, or over `tqdm` around a
dataset.

Tracing runs the loop, and adds its ops to the graph again for each row or step. The graph, and
the time to trace it, grow with the data's size. A Python iterator around a dataset never sees the
dataset end, so without a `break` tracing goes on until the memory is full.

## The cure

Vectorise. If the steps depend on each other, loop over `tf.range` in a `tf.function`. In a
Keras 3 layer that raises an error, so use `keras.ops.fori_loop` or `keras.ops.scan`. Keep a
progress bar outside the `tf.function`, and trace only the step.

## What stays quiet

A loop over `tf.range` or `tf.shape`, over sub-layers, a list of inputs, channels or a tensor's
rank. A loop over features or classes: its variable says so, each has a layer of its own, or it
takes them in pairs.
"""

from collections.abc import Iterator
from dataclasses import replace

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Container, Kind, Value
from flake8_keras_leaks.analysis.parsing.nodes import names_in
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge import words
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise
from flake8_keras_leaks.rules.helpers.unrolling import Unrolled, outermost, unrolled_loops

CODE = "KLK402"
SUSPECTS = [Suspect(traced=[Meaning.LOOP])]
HARM = Harm.UNROLLING

AXIS = "a tensor's axis"
DATASET = "a Python iterator around a dataset"
LARGE_RANGE = 100


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    loops = [each for each in unrolled_loops(timeline) if _what_it_runs_over(each)]
    for each in outermost(loops):
        what = _what_it_runs_over(each)
        if what == AXIS and _is_over_features(each, loops):
            continue
        advice, other = "vectorise it", ""
        if what == DATASET:
            advice = "loop over the dataset itself"
        elif each.trace.role is Role.TRACED:
            other = "loop over tf.range"
        elif context.has_keras_3:
            other = "use keras.ops.fori_loop or keras.ops.scan"
        name = each.trace.function_name
        name = name if name.isidentifier() else "the function"
        text = (
            f"{{loop}} over {what} is unrolled when {name} is traced, "
            f"so the graph grows with it; {advice}"
        )
        yield replace(each.report(context, text), help=otherwise(other))


def _what_it_runs_over(unrolled: Unrolled) -> str | None:
    """Name what a loop runs over, or return None if it is short or walks the model's structure."""
    iterable = unrolled.iterable
    if unrolled.is_in_mask or iterable is None:
        return None
    if unrolled.axis in (0, 1):
        return AXIS
    if unrolled.trace.role is not Role.TRACED:
        return None
    for part in iterable.zipped or [iterable]:
        source = part.origin  # The bound of a range, or what a progress bar wraps.
        if source and part.kind is Kind.UNKNOWN and source.kind is Kind.DATASET:
            return DATASET
        if source and part.axis == 0 and source.origin and source.origin.kind is Kind.VARIABLE:
            return "a variable's axis"
    is_constant = iterable.kind is Kind.RANGE and iterable.origin is None
    is_large = is_constant and (unrolled.loop.passes or 0) >= LARGE_RANGE
    return f"a range of {unrolled.loop.passes:,}" if is_large else None


def _is_over_features(unrolled: Unrolled, others: list[Unrolled]) -> bool:
    """Whether an axis is that of the features, whose number does not grow with the data."""
    loop = unrolled.loop
    variables = set(names_in(loop.target))
    has_own_parts = any(
        event.value.induction_in & loop.bit and _is_fixed(collection, unrolled)
        for event in loop.events(Effect.PICK)
        for collection in event.arguments
    )
    takes_pairs = unrolled.axis == 1 and any(
        inner.loop.parent is loop and not variables.isdisjoint(names_in(inner.loop.header))
        for inner in others
    )
    is_named_so = any(map(words.FEATURE.matches, variables)) and not unrolled.is_recurrent
    return has_own_parts or takes_pairs or is_named_so


def _is_fixed(collection: Value, unrolled: Unrolled) -> bool:
    """Whether a collection is part of the model or a table of constants, and not the input's."""
    is_table = (
        isinstance(collection, Container) and collection.is_exact and not collection.variant_in
    )
    return collection.born < unrolled.trace.start or is_table
