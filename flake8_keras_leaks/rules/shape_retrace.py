"""KLK203 shape-retrace: A `tf.function` gets a tensor of a new shape on every pass.

## What it does

Finds a `tf.function` that is called in a loop with a slice, a concatenation or a list that gets
longer on each pass, as in greedy decoding.

## Why it is bad

Each new shape makes a new trace, and the function keeps them all.

## What to do

Give the function an `input_signature` with `None` for the axis that changes, or pad to a few
lengths. On a CPU, layers such as `Dense` keep memory for each new shape even in one trace, so
prefer padding there.

## What stays quiet

A function with `input_signature` or `reduce_retracing`, a sliding window, and a loop of fewer
than ten passes.
"""

from collections.abc import Iterator

from ..analysis.timeline import Timeline
from ..analysis.values import lineage
from .common import Context, Report
from .retracing import passed_to_traced

CODE = "KLK203"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for passed in passed_to_traced(timeline):
        settings = passed.function.settings
        if settings.get(None, "reduce_retracing", "experimental_relax_shapes"):
            continue
        if any(form.grows & passed.place.bit for form in lineage(passed.value)):
            text = (
                f"{passed.description} a new shape {{when}}, so it makes and keeps a new trace "
                "each time; give it an input_signature, or pad to a few shapes"
            )
            yield Report(passed.event, passed.place, text, "trace")
