"""KLK402 unrolled-loop: A Python loop over a batch or time axis is unrolled into a graph.

## What it does

Finds ops in a Python loop over a tensor's first or second axis, inside `call`, `train_step` or a
`tf.function`, or a helper of theirs.

## Why it is bad

Tracing runs the loop, and adds its ops to the graph again for each row or step. The graph, and
the time to trace it, grow with the data's size.

## What to do

Vectorise. If the steps depend on each other, loop over `tf.range` in a `tf.function`. In a
Keras 3 layer that raises an error, so use `keras.ops.fori_loop` or `keras.ops.scan`.

## What stays quiet

A loop over `tf.range` or `tf.shape`, over sub-layers, a list of inputs, channels or a tensor's
rank. A loop over features or classes: its variable says so, each has a layer of its own, or it
takes them in pairs.
"""

import re
from collections.abc import Iterator

from ..analysis.nodes import names_in
from ..analysis.timeline import Effect, Role, Timeline
from ..analysis.values import Container, Value
from .common import Context, Report
from .unrolling import Unrolled, outermost, unrolled_loops

CODE = "KLK402"

FEATURE_NAME = re.compile(r"(^|_)(c|ch|channel|cls|class|col|column|feat|feature|field|head)(_|$)")


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    loops = [e for e in unrolled_loops(timeline) if not e.is_in_mask and e.axis in (0, 1)]
    for each in outermost(loops):
        if _is_over_features(each, loops):
            continue
        advice = "vectorise it"
        if each.trace.role is Role.TRACED:
            advice += ", or loop over tf.range"
        elif context.has_keras_3:
            advice += ", or use keras.ops.fori_loop or keras.ops.scan"
        text = (
            f"{{loop}} over a tensor's axis is unrolled when {each.trace.title} is traced, "
            f"so the graph grows with each row or step; {advice}"
        )
        yield each.report(context, text)


def _is_over_features(unrolled: Unrolled, others: list[Unrolled]) -> bool:
    """An axis is not always the batch or time, and the number of features does not grow."""
    loop = unrolled.loop
    variables = set(names_in(loop.target))
    has_own_parts = any(
        event.value.counts & loop.bit and _is_fixed(collection, unrolled)
        for event in loop.events(Effect.PICK)
        for collection in event.arguments
    )
    takes_pairs = unrolled.axis == 1 and any(
        inner.loop.parent is loop and not variables.isdisjoint(names_in(inner.loop.header))
        for inner in others
    )
    return has_own_parts or takes_pairs or any(map(FEATURE_NAME.search, variables))


def _is_fixed(collection: Value, unrolled: Unrolled) -> bool:
    """Part of the model, or a table of constants, as against a list of the input's own parts."""
    is_table = isinstance(collection, Container) and collection.is_exact and not collection.varies
    return collection.born < unrolled.trace.start or is_table
