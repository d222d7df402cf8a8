"""A Keras metric with a new name is created on every pass.

## The problem

The rule finds a loop, trial or handler that creates a metric such as `AUC()`, `Precision()`,
`Recall()` or `MeanIoU()` without a name, or any metric with a name that changes, and then drops it.

Keras 3 names each such metric anew, as `precision_1`, `precision_2` and so on, and its variables
after it. TensorFlow keeps a kernel for each variable's name, long after the metric is gone.

## The cure

Give the metric a fixed name, as in `Precision(name="precision")`. In a loop you can also create it
once, and call `reset_state()` on each pass. Do not share one metric between threads.

## What stays quiet

Metrics that have a fixed name of their own, such as `Mean` and `BinaryAccuracy`, and your own
subclasses. Metrics that are kept or given to `compile`, and a loop that clears the session. Keras
2, graph mode, and Keras on JAX or PyTorch.
"""

from collections.abc import Iterator

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.timeline import (
    EVERY_PASS,
    Effect,
    Event,
    Region,
    Role,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import Instance, Kind, contents
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK110"
SUSPECTS = [Suspect(repeated=[Meaning.METRIC])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    if not context.has_keras_3 or context.target.backend is not Backend.TENSORFLOW:
        return
    compiled = set(contents(each for e in timeline.of(Effect.COMPILE) for each in e.arguments))
    for event in timeline.of(Effect.CREATE):
        metric = event.value
        if metric.kind is not Kind.METRIC or isinstance(metric, Instance) or metric in compiled:
            continue
        regions = event.repeating_regions(*EVERY_PASS)
        region = next((each for each in regions if not each.keeps(metric)), None)
        if not region or not _has_a_new_name(event, region) or context.is_graph_mode:
            continue
        if not cures.is_released(region, context):
            text = (
                "a new metric is created {when}, which keeps memory each time; give it a fixed name"
            )
            once = "create it once and call its reset_state()" * (region.role is Role.LOOP)
            # It is of the models' family, since freeing a model frees this too.
            yield Report(event, region, text, "model", help=otherwise(once))


def _has_a_new_name(creation: Event, region: Region) -> bool:
    name = creation.arguments.named.get("name")
    if name and not name.is_none:
        return bool(name.induction_in & region.bit)
    row = knowledge.call(creation.value.maker)
    return bool(row and not row.fixed_names) and not creation.arguments.unpacked
