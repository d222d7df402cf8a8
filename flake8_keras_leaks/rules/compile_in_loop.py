"""KLK104 compile-in-loop: The same model is compiled and run again on every pass.

## What it does

Finds a loop that calls `compile` on one surviving model and then trains, evaluates or predicts
with it. The usual reasons are a new learning rate, or a GAN that toggles `trainable`.

## Why it is bad

`compile` throws the traced functions away, so each pass traces new ones, with a new optimizer.
TensorFlow keeps memory for each. The optimizer's state is lost as well.

## What to do

Compile once. To change the learning rate, assign to `model.optimizer.learning_rate`.

## What stays quiet

A loop over different models, a loop that adds layers to the model, and a few stages of
fine-tuning. So does a loop that clears the session, on TensorFlow 2.16 or later and without
`jit_compile=True`, though clearing cures it only from 2.22.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Timeline
from .common import EVERY_PASS, Context, Report

CODE = "KLK104"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.COMPILE):
        model = event.value
        for place in event.repeaters(*EVERY_PASS):
            is_unchanged = place.reuses(model) and not model.changed & place.bit
            if is_unchanged and place.events_on(model, Effect.RUN):
                clearing_helps = not model.uses_xla and (
                    context.has_keras_3 or context.is_graph_mode
                )
                if not (place.is_released and clearing_helps):
                    text = (
                        "the same model is compiled and run again {when}, which keeps memory each "
                        "time; compile it once, and assign to model.optimizer.learning_rate to "
                        "change the rate"
                    )
                    yield Report(event, place, text)
                break
