"""The same model is saved on every step.

## The problem

The rule finds `save` or `save_weights` of one model on every pass of a loop, with no test around
it. It is off unless you select `KLK902` or `KLK9`.

On Keras 3 each save of a compiled model keeps some memory, with `save_weights` as with `save`,
though not `save` to an `.h5` file. On any version it writes the whole model each time.

## The cure

Write a `tf.train.Checkpoint`, or save less often.

## What stays quiet

A save behind a test, such as every hundredth step or a new best score, and a new model's save.
"""

import ast
from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Event, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import constant
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.costs import Pattern
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK902"
SUSPECTS = [Suspect(repeated=[Meaning.SAVE])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.SAVE):
        region = next(event.repeating_regions(Role.LOOP), None)
        if region and region.reuses(event.value) and not event.skippable_in & region.bit:
            cost, other = "", ""
            if context.keeps(Pattern.SAVED) and not _is_legacy_h5(event, context):
                cost, other = ", which keeps memory each time", "write a tf.train.Checkpoint"
            if not region.is_released:
                text = f"the same model is saved {{when}}{cost}; save less often"
                yield Report(event, region, text, help=otherwise(other))


def _is_legacy_h5(save: Event, context: Context) -> bool:
    """Whether the path ends in .h5, as a constant or as the last piece of an expression."""
    call = context.call_at(save.call_site)
    written = [getattr(each, "value", None) for each in ast.walk(call)] if call else []
    texts = [each for each in (*map(constant, save.arguments), *written) if isinstance(each, str)]
    return any(
        each.endswith((".h5", ".hdf5")) and not each.endswith(".weights.h5") for each in texts
    )
