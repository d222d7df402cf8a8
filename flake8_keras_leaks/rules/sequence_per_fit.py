"""One model is run again and again on a new `Sequence` or generator.

## The problem

The rule finds a loop that makes a `Sequence`, a `PyDataset`, a generator, an `ImageDataGenerator`
flow or a `Dataset.from_generator`, and passes it to `fit`, `predict` or `evaluate` of a model that
outlives the pass.

Before TensorFlow 2.22 each source stays alive for good, with all the data that it holds. Later
versions free it only at a full garbage collection, so many sources pile up at a time. There, a
`gc.collect()` after each `fit` is enough, though the loop is still reported.

## The cure

Call `fit` once, on one source that renews its data in `on_epoch_end`. Or feed the batches to
`train_on_batch`. Or call [`release()`](../runtime.md) on each pass: the model survives it. On
Keras 3 `keras.backend.clear_session()` does as well; on Keras 2 it needs a `gc.collect()` after it.
To predict or evaluate, give the batches to `predict_on_batch` or `test_on_batch`.

`--fix --unsafe-fixes` [inserts the call](../fixes.md#free-the-model) that suits your version.

## What stays quiet

`fit` on arrays or on a `tf.data` pipeline over arrays, a source that is made once, a new source
for a new model, a loop that clears the session, and Keras on JAX or PyTorch. `predict` and
`evaluate` are reported only for a `Sequence` or a flow, and not from TensorFlow 2.22 on.
"""

from collections.abc import Iterator

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.timeline import (
    EVERY_PASS,
    Effect,
    Event,
    Region,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import Kind, Value, lineage
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.costs import Pattern
from flake8_keras_leaks.knowledge.schema import MAKES_A_MODEL, Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise, sentences

CODE = "KLK301"
SUSPECTS = [
    Suspect(repeated=[Meaning.SOURCE | Meaning.GENERATOR_DATASET, Meaning.RUN]),
    Suspect(
        repeated=[Meaning.GENERATOR, Meaning.TRAIN], anywhere=[MAKES_A_MODEL | Meaning.ONLY_KERAS]
    ),
]
HARM = Harm.UNCOLLECTED
FIRST_TO_COLLECT_THEM = (2, 22)
SOURCES = (Kind.SOURCE, Kind.GENERATOR, Kind.DATASET)
ONE_FIT, BY_BATCH = "fit once on one source", "use train_on_batch"
FOR_ONE_BATCH = {"predict": "predict_on_batch", "evaluate": "test_on_batch"}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for run in timeline.of(Effect.RUN) if context.keeps(Pattern.NEW_SOURCE) else ():
        data = run.arguments.get(0, "x", "generator")
        if not data or run.api.endswith("_on_batch"):
            continue
        is_fit = run.api.startswith("fit")
        kinds = SOURCES if is_fit else (Kind.SOURCE,) * _may_be_before_2_22(context)
        for source in lineage(data):
            creation = source.creation
            if not creation or source.kind not in kinds or not _is_keras_fit(run, source):
                continue
            for region in creation.repeating_regions(*EVERY_PASS):
                if run.repeats_in(region) and region.reuses(run.value):
                    if not cures.is_released(region, context) and not region.keeps(source):
                        yield _report(creation, run, region, context)
                    break


def _is_keras_fit(run: Event, source: Value) -> bool:
    return (
        any(option.kind is Kind.MODEL for option in run.value.options)
        or source.kind is not Kind.GENERATOR
        or knowledge.is_only_in_keras(run.api, run.arguments.named)
    )


def _may_be_before_2_22(context: Context) -> bool:
    return (context.target.version or context.target.oldest) < FIRST_TO_COLLECT_THEM


def _report(creation: Event, run: Event, region: Region, context: Context) -> Report:
    version = context.target.version
    is_never_freed = version is not None and version < FIRST_TO_COLLECT_THEM
    if method := FOR_ONE_BATCH.get(verb := run.api.partition("_")[0]):
        cost = "none is freed" + " before TensorFlow 2.22" * (not is_never_freed)
        text = f"{verb} is given a new data source {{when}}, and {cost}; use {method}"
        return Report(creation, region, text)
    cost = "none is freed" if is_never_freed else "old ones pile up"
    text = f"fit is given a new data source {{when}}, and {cost}"
    # In graph mode, clearing would take the model's graph away.
    cure = cures.prescribe(region, Pattern.NEW_SOURCE, context, run.value.maker)
    if context.is_graph_mode or not cure.remedies:
        return Report(creation, region, f"{text}; {ONE_FIT}", help=otherwise(BY_BATCH))
    more = sentences(otherwise(ONE_FIT, BY_BATCH), cure.help)
    return Report(creation, region, f"{text}; {cure.advice}", remedies=cure.remedies, help=more)
