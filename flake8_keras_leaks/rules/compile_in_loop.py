"""The same model is compiled and run again on every pass.

## The problem

The rule finds a loop that calls `compile` on one surviving model and then trains, evaluates or
predicts with it. The usual reasons are a new learning rate, or a GAN that toggles `trainable`.

`compile` throws the traced functions away, so each pass traces new ones, with a new optimizer.
TensorFlow keeps memory for each. The optimizer's state is lost as well.

## The cure

Compile once. To change the learning rate, assign to `model.optimizer.learning_rate`. If you must
compile again, call [`release()`](../runtime.md) on each pass.

## What stays quiet

A loop over different models, a loop that adds layers to the model, and a few stages of
fine-tuning. Keras on JAX or PyTorch. A loop that calls `release()`, or `clear_session()` unless the
version is known to be before 2.22 or the code uses `tf_keras`, where that does not help. Neither
helps with `jit_compile=True`.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import EVERY_PASS, Effect, Timeline
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.costs import Pattern
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK104"
SUSPECTS = [Suspect(repeated=[Meaning.COMPILE, Meaning.RUN])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.COMPILE):
        model = event.value
        for region in event.repeating_regions(*EVERY_PASS):
            is_unchanged = region.reuses(model) and not model.changed_in & region.bit
            if is_unchanged and region.events_on(model, Effect.RUN):
                pattern = Pattern.XLA if model.uses_xla else Pattern.RECOMPILED
                if context.keeps(pattern) and not cures.is_cured(region, pattern, context):
                    text = (
                        "the same model is compiled and run again {when}, which keeps memory each "
                        "time; compile it once"
                    )
                    rate = "To change the rate, assign to model.optimizer.learning_rate."
                    yield Report(event, region, text, help=rate)
                break
