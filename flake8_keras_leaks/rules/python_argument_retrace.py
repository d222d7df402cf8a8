"""A `tf.function` gets a new Python number on every pass.

## The problem

The rule finds a `tf.function` that is called in a loop with a Python number or string that is new
on each pass, such as the step, or a rate worked out from it.

A Python value is baked into the trace, so each new value makes a new trace, and the function
keeps them all. `reduce_retracing=True` does not help.

## The cure

Pass a tensor, such as `tf.constant(step, tf.float32)`.

`--fix --unsafe-fixes` [wraps the number](../fixes.md#pass-a-tensor) where the code shows its dtype.

## What stays quiet

A function with an `input_signature`, a value that takes only a few forms such as `step % 2`, and
a loop of fewer than ten passes.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Timeline
from flake8_keras_leaks.analysis.interpreter.values import Function, Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report
from flake8_keras_leaks.rules.helpers.retracing import passed_to_traced

CODE = "KLK202"
SUSPECTS = [Suspect(repeated=[Meaning.FUNCTION])]
HARM = Harm.RETRACING


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for passed in passed_to_traced(timeline):
        if passed.value.kind is Kind.SCALAR and passed.value.induction_in & passed.region.bit:
            text = (
                f"{passed.description} a new Python value {{when}}, and keeps a trace for each; "
                "pass a tensor"
            )
            callee, key, argument = passed.function.callee, passed.key, None
            # Under a policy, a model's dtype is not the one that its code shows.
            is_shown = not context.mentions(Meaning.MIXED_PRECISION)
            if isinstance(callee, Function) and passed.parameter and is_shown:
                is_bound = callee.owner and passed.function.binding != "staticmethod"
                key = key - 1 if is_bound and isinstance(key, int) else key
                argument = key, passed.parameter, callee
            yield Report(passed.event, passed.region, text, "trace", argument=argument)
