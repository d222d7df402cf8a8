"""KLK101 model-in-loop: A model is built on every pass of a loop and never released.

## What it does

Finds a model, or its layers, built on every pass of a `for`, a `while`, a comprehension or a
`map`, and then dropped. The building may be in the loop, or behind any chain of functions,
methods and constructors in the project.

## Why it is bad

TensorFlow caches a kernel for each variable under the variable's name, and Keras gives each new
layer a new name. The cache outlives the model, so memory grows with each pass, and faster if the
model is trained.

## What to do

Build and compile the model once, and reset its weights. If the architecture changes, call
`keras.backend.clear_session()` at the start of each pass. Clearing does not free a trained model
before TensorFlow 2.22, or with `jit_compile=True`: there, run each pass in its own process.

## What stays quiet

- Models that are kept on purpose, as in an ensemble.
- A loop that stacks the layers of one model.
- A loop that clears on each pass, wherever it does so, or that starts a process for each.
- A model that is built once behind a guard or a cache, and a loop of three passes or fewer.
- A `Model` over layers that exist, and untrained layers with fixed names or with no state.

## Fix safety

Inserting `clear_session()` is unsafe, because it resets global state such as layer names.
"""

from collections.abc import Iterator

from ..analysis.timeline import Role, Timeline
from .common import Context, Report
from .discarded import discarded_models

CODE = "KLK101"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline):
        if model.place.role is Role.LOOP and not model.is_loaded and not model.place.is_released:
            advice = model.advice(context, model.build_once)
            yield model.report(context, f"a model is built {{when}} and never released; {advice}")
