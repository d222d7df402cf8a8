"""`tf.py_function` is called eagerly on every pass.

## The problem

The rule finds `tf.py_function` in a loop or a handler, outside any `tf.function` or `Dataset.map`.

Each eager call registers the function under a new token and caches a kernel for that token. The
function stays alive too, with every array that it closes over.

## The cure

Call the function itself. Eager code has no need of `tf.py_function`.

## What stays quiet

`tf.py_function` in traced code, `tf.numpy_function`, and a loop that clears the session.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import EVERY_PASS, Effect, Timeline
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK204"
SUSPECTS = [Suspect(repeated=[Meaning.PY_FUNCTION])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.PY_FUNCTION):
        region = next(event.repeating_regions(*EVERY_PASS), None)
        if region and not region.is_released and not context.is_graph_mode:
            text = (
                "tf.py_function is called eagerly {when}, which keeps memory each time; "
                "call the function itself"
            )
            yield Report(event, region, text)
