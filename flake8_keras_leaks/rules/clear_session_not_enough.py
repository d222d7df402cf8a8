"""Clearing the session does not free this model.

## The problem

The rule finds a loop, trial or handler that makes a model, trains it and calls `clear_session()` on
every pass, where clearing is measured not to free it:

- on TensorFlow 2.14 to 2.21, where a KerasTuner search is reported too, since it only clears;
- on any version, if the model has a `swish` or `silu` activation, as EfficientNet does;
- with `jit_compile=True`, where `release()` does not help either;
- on JAX, if the size of a layer or of the input changes;
- with eager mode turned off, on TensorFlow 2.11 to 2.21. There a pass needs both calls, and
  `release()` alone is reported on any version.

The code looks cured and is not. From TensorFlow 2.14 to 2.21, training registers a gradient
function for good, and that holds the whole training graph. `swish` registers one on every version.
XLA keeps each program that it has compiled.

## The cure

Call [`release()`](../runtime.md) at the start of each pass; the `clear_session()` can stay. On JAX,
`jax.clear_caches()` does as well. With XLA on TensorFlow, run each pass under `@isolated`.

If the architecture stays the same, you can build and compile once, and reset the weights and the
optimizer's variables. Restoring the first weights gives every run the same start, which defeats an
experiment over seeds.

**On a GPU, Keras 3 compiles with XLA by default**, unless there is a distribution strategy. The
code does not show that, so this rule cannot report it. If memory grows there in spite of
`release()`, pass `jit_compile=False` to `compile`, or use `@isolated`.

`--fix --unsafe-fixes` [inserts the call](../fixes.md#free-the-model) that suits your version.

## What stays quiet

A model that is never trained. Where the [version](../settings.md#the-target) is
unknown, only what fails on every version is reported.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Role, Timeline
from flake8_keras_leaks.knowledge.costs import IN_A_GRAPH, Cure, Pattern
from flake8_keras_leaks.rules.helpers import cures, model_costs
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.discarded import MODEL_SUSPECTS, discarded_models
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK108"
SUSPECTS = MODEL_SUSPECTS
IS_SPECIAL_CASE = True
CONDITIONS = {
    Pattern.XLA: "with jit_compile",
    Pattern.SWISH: "with swish",
    Pattern.NEW_WIDTH: "on JAX",
    **dict.fromkeys(IN_A_GRAPH, "in graph mode"),
}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline, context):
        region = model.region
        if region.role is Role.SCRIPT or not model.is_released(context):
            continue
        pattern = model_costs.pattern_of(model, context)
        if pattern and not cures.is_cured(region, pattern, context):
            call = "release" if Cure.RELEASE in cures.attempts(region) else "clear_session"
            version = ".".join(map(str, context.target.version or ()))
            condition = CONDITIONS.get(pattern, f"on TensorFlow {version}")
            verb = "trained" if model.is_trained else model.making.value
            text = f"{condition}, {call}() does not free the model {verb} {{when}}"
            yield model_costs.report(
                model, pattern, context, text, model_costs.build_once(model, context)
            )
