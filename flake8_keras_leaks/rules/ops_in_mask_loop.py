"""Ops run in a Python loop inside `compute_mask`.

## The problem

The rule finds TensorFlow or Keras ops in a Python loop over a tensor, one of its dimensions or a
large count, inside `compute_mask` or a helper of it.

`compute_mask` is traced into the model's graph, and a Python loop adds its ops again for each
pass. Nested loops over rows and steps make graphs of gigabytes.

## The cure

Vectorise: apply one op along the axis. A `tf.range` loop raises an error here on Keras 3.

## What stays quiet

A loop over a list of inputs or masks, or over a tensor's rank.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report
from flake8_keras_leaks.rules.helpers.unrolling import Unrolled, outermost, unrolled_loops

CODE = "KLK401"
SUSPECTS = [Suspect(traced=[Meaning.LOOP])]
HARM = Harm.UNROLLING
LARGE_COUNT = 32


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    loops = [each for each in unrolled_loops(timeline) if each.is_in_mask and _is_long(each)]
    for each in outermost(loops):
        text = "{loop} in compute_mask adds its ops to the graph again for each pass; vectorise it"
        yield each.report(context, text)


def _is_long(unrolled: Unrolled) -> bool:
    iterable = unrolled.loop.iterable
    parts = (iterable.zipped or [iterable]) if iterable else []
    return (
        unrolled.axis is not None
        or any(part.kind is Kind.TENSOR for part in parts)
        or (unrolled.loop.passes or 0) >= LARGE_COUNT
    )
