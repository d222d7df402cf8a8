"""KLK301 sequence-per-fit: Each `fit` of one model gets a new `Sequence` or generator.

## What it does

Finds a loop that makes a `Sequence`, a `PyDataset`, a generator, an `ImageDataGenerator` flow or
a `Dataset.from_generator`, and passes it to `fit` of a model that outlives the pass.

## Why it is bad

Before TensorFlow 2.22 each source stays alive for good, with all the data that it holds. Later
versions free it only at a full garbage collection, so many sources pile up at a time. There, a
`gc.collect()` after each `fit` is enough, though the loop is still reported.

## What to do

Call `fit` once, on one source that renews its data in `on_epoch_end`. Or feed the batches to
`train_on_batch`. Or call `keras.backend.clear_session()` after each `fit`: the model survives it.
On Keras 2, clearing only turns the old source into garbage, so call `gc.collect()` too.

## What stays quiet

`fit` on arrays or on a `tf.data` pipeline over arrays, a source that is made once, a new source
for a new model, and a loop that clears the session.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Event, Timeline
from ..analysis.values import Kind, Value, lineage
from ..target import FIRST_TO_FREE_TRAINING
from .common import EVERY_PASS, Context, Report

CODE = "KLK301"
SOURCES = (Kind.SOURCE, Kind.GENERATOR, Kind.DATASET)
KERAS_KEYWORDS = {"epochs", "steps_per_epoch", "validation_data", "initial_epoch"}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for fit in timeline.of(Effect.RUN):
        data = fit.arguments.get(0, "x", "generator")
        if not data or not fit.detail.startswith("fit"):
            continue
        for source in lineage(data):
            creation = source.creation
            if not creation or source.kind not in SOURCES or not _is_keras_fit(fit, source):
                continue
            for place in creation.repeaters(*EVERY_PASS):
                if fit.repeats_in(place) and place.reuses(fit.value):
                    if not place.is_released and not place.keeps(source):
                        yield Report(creation, place, _text(context))
                    break


def _is_keras_fit(fit: Event, source: Value) -> bool:
    return (
        any(option.kind is Kind.MODEL for option in fit.value.options)
        or source.kind is not Kind.GENERATOR
        or fit.detail == "fit_generator"
        or not KERAS_KEYWORDS.isdisjoint(fit.arguments.named)
    )


def _text(context: Context) -> str:
    is_collected = context.version >= FIRST_TO_FREE_TRAINING
    cost = "old ones pile up until a full collection" if is_collected else "none is freed"
    advice = "fit once on one source, or use train_on_batch"
    if context.can_insert_clear:
        collect = "" if context.has_keras_3 else " and gc.collect()"  # Keras 3 collects by itself.
        advice += f", or call keras.backend.clear_session(){collect} after each fit"
    return f"a new data source is made for the same model's fit {{when}}, and {cost}; {advice}"
