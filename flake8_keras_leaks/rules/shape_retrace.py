"""A `tf.function`, or `predict`, gets a new shape on every pass.

## The problem

The rule finds a `tf.function` that is called in a loop with a slice, a concatenation or a list that
gets longer on each pass, as in greedy decoding. It finds the same for `predict`, if the axis that
grows is not the batch's.

Each new shape makes a new trace, and the function keeps them all. `predict` soon settles on one
trace, but the kernels below it keep memory for each shape. JAX keeps a whole compiled program for
each, and `clear_session()` does not free those.

## The cure

Give the function an `input_signature` with `None` for the axis that changes, or pad to a few
lengths. On a CPU, layers such as `Dense` keep memory for each new shape even in one trace, so
prefer padding there.

## What stays quiet

A function with `input_signature` or `reduce_retracing`, a sliding window, and a loop of fewer
than ten passes. `predict` on ever more rows, on PyTorch, or in a loop that calls what frees it.
Pictures of different sizes leak in the same way, but only a run shows that: use
`keras-leaks watch`.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Container, Kind, Value, always, lineage
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge import method_means
from flake8_keras_leaks.knowledge.costs import Pattern
from flake8_keras_leaks.knowledge.schema import MAKES_A_MODEL, Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise
from flake8_keras_leaks.rules.helpers.retracing import FEWEST_TRACES, passed_to_traced

CODE = "KLK203"
SUSPECTS = [
    Suspect(repeated=[Meaning.FUNCTION]),
    Suspect(looped=[Meaning.PREDICT], anywhere=[MAKES_A_MODEL]),
    # Only a loop is seen to make its data longer. In a handler, it takes a slice.
    Suspect(repeated=[Meaning.PREDICT, Meaning.MOVING_SLICE], anywhere=[MAKES_A_MODEL]),
]
HARM = Harm.RETRACING


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for passed in passed_to_traced(timeline):
        settings = passed.function.settings
        if settings.get(None, "reduce_retracing", "experimental_relax_shapes"):
            continue
        if _grows(passed.value, passed.region):
            text = (
                f"{passed.description} a new shape {{when}}, and keeps a trace for each; "
                "give it an input_signature"
            )
            other = otherwise("pad to a few shapes")
            yield Report(passed.event, passed.region, text, "trace", help=other)
    for event in timeline.of(Effect.RUN) if context.keeps(Pattern.NEW_INPUT_SHAPE) else ():
        data = event.arguments.get(0, "x")
        is_a_prediction = method_means(event.api, Meaning.PREDICT)
        if not data or event.value.kind is not Kind.MODEL or not is_a_prediction:
            continue
        for region in event.repeating_regions(Role.LOOP, Role.HANDLER, passes=FEWEST_TRACES):
            is_cured = cures.is_cured(region, Pattern.NEW_INPUT_SHAPE, context)
            if region.reuses(event.value) and _widens(data, region) and not is_cured:
                text = (
                    f"{event.api} is given a new shape {{when}}, and keeps memory for each; "
                    "pad to a few shapes"
                )
                yield Report(event, region, text, "trace")


def _widens(data: Value, region: Region) -> bool:
    """Whether an axis grows that is not the batch's, since `predict` cuts that one up."""
    if always(data, lambda form: form.widens_in & region.bit):
        return True
    forms = lineage(data)
    rows = [form.items[0] for form in forms if isinstance(form, Container) and form.length == 1]
    is_one_row = any(form.is_one_sample for form in forms)
    return is_one_row and any(_grows(each, region) for each in (data, *rows))


def _grows(value: Value, region: Region) -> bool:
    return always(value, lambda form: form.grows_in & region.bit)
