"""`predict` is called on one sample on every pass.

## The problem

The rule finds `model.predict` on a single sample in a loop. It is off unless you select `KLK901` or
`KLK9`.

`predict` sets up a whole data pipeline for each call, which takes many times longer than a small
model does. It is often blamed for leaks, but keeps next to nothing.

## The cure

Call `model(x)` or `model.predict_on_batch(x)`.

## What stays quiet

`predict` on a batch, or on data of unknown size.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK901"
SUSPECTS = [Suspect(looped=[Meaning.PREDICT])]
HARM = Harm.RETRACING


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.RUN):
        data = event.arguments.get(0, "x")
        if event.api == "predict" and event.value.kind is Kind.MODEL and data:
            region = next(event.repeating_regions(Role.LOOP), None)
            if region and any(option.is_one_sample for option in data.options):
                text = "predict is called on one sample {when}, which is slow; call model(x)"
                yield Report(event, region, text, help=otherwise("use predict_on_batch"))
