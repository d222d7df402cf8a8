"""A layer, variable or metric is created in `call`.

## The problem

The rule finds a variable, a metric, or a layer with weights or random state that is created in
`call`, `compute_mask`, `train_step`, `test_step`, `predict_step` or `compute_loss`, or in a helper
of theirs.

Each eager call makes a new object with new state, so weights never train and a metric never
adds up. A layer with weights, and a metric such as `Precision`, also keep memory on each call.

## The cure

Create it in `__init__`, or in `build` if it depends on the input's shape.

## What stays quiet

A layer with no state, such as `Add` or `Lambda`, and one that is created once behind a guard.
"""

from collections.abc import Iterator

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Event, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK106"
SUSPECTS = [Suspect(traced=[Meaning.LAYER | Meaning.VARIABLE | Meaning.METRIC | Meaning.LOAD])]
NOUNS = {Kind.VARIABLE: "a variable", Kind.METRIC: "a metric"}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for region in timeline.regions:
        if region.role is not Role.FORWARD:
            continue
        for event in region.repeated(Effect.CREATE, Effect.LOAD):
            value = event.value
            has_state = value.is_stateful or value.kind in NOUNS or event.effect is Effect.LOAD
            if has_state and not region.keeps(value) and not _is_in_another_method(event):
                noun = NOUNS.get(value.kind, "a layer with state")
                text = f"{noun} is created anew {{when}}; create it in __init__"
                other = otherwise("create it in build, if it depends on the input's shape")
                yield Report(event, region, text, help=other)


def _is_in_another_method(event: Event) -> bool:
    """Whether it is in such as `compute_loss` below `train_step`, which gets the finding."""
    return any(
        call_site.function
        and call_site.function.owner
        and knowledge.method_means(call_site.function.name, Meaning.FORWARD)
        for call_site in event.call_site.path()[1:]
    )
