"""A model is built on every pass of a loop and never released.

## The problem

The rule finds a model, or its layers, built on every pass of a `for`, a `while`, a comprehension or
a `map`, and then dropped. The building may be in the loop, or behind any chain of functions,
methods and constructors in the project.

TensorFlow caches a kernel for each variable under the variable's name, and Keras gives each new
layer a new name. The cache outlives the model, so memory grows with each pass, and faster if the
model is trained. On JAX, what is compiled for each new layer size is kept.

## The cure

Call [`release()`](../runtime.md) at the start of each pass. It works on 2.10 and later.
`keras.backend.clear_session()` is enough for a model that is only built, but it does not free a
trained one on TensorFlow 2.14 to 2.21, and it starts seeded sequences again. A traced step of your
own that applies gradients is training too. On JAX, call `jax.clear_caches()`.

In graph mode, call `clear_session()` before each pass. Where an outer graph or session is in use,
give each pass its own instead, under `tf.Graph().as_default()`. A new graph has no seed. On
2.11 to 2.21, a model that is trained there needs `release()` as well.

If the architecture stays the same, you can build and compile once and reset the weights. Restoring
the first weights gives every run the same start, which defeats an experiment over seeds.

On a GPU, Keras 3 [compiles with XLA](../runtime.md#on-a-gpu), which no call frees. There, pass
`jit_compile=False` to `compile`, or use `@isolated`.

`--fix --unsafe-fixes` [inserts the call](../fixes.md#free-the-model) that suits your version.

## What stays quiet

- Models that are kept on purpose, as in an ensemble.
- A loop that stacks the layers of one model.
- A loop that clears on each pass, wherever it does so, or that starts a process for each.
- A model that is built once behind a guard or a cache, and a loop of three passes or fewer.
- A `Model` over layers that exist, and untrained layers with fixed names or with no state.
- Keras on PyTorch, and on JAX unless the size of a layer or of the input plainly changes.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Role, Timeline
from flake8_keras_leaks.rules.helpers import model_costs
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.discarded import MODEL_SUSPECTS, discarded_models
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK101"
SUSPECTS = MODEL_SUSPECTS


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline, context):
        region = model.region
        if region.role is not Role.LOOP or model.is_loaded or model.is_released(context):
            continue
        if pattern := model_costs.pattern_of(model, context):
            text = f"{model_costs.subject(pattern)} is built {{when}} and never released"
            yield model_costs.report(
                model, pattern, context, text, model_costs.build_once(model, context)
            )
