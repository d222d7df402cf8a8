"""A model is loaded on every pass of a loop and never released.

## The problem

The rule finds `load_model`, `clone_model` or a `keras.applications` model on every pass of a loop.
It finds the loads that usually keep no memory (`compile=False`, `model_from_json`,
`tf.saved_model.load`, and any load on JAX or PyTorch) only when every pass loads the same thing. On
TensorFlow it also finds them when the model is trained, and in graph mode, where each load adds to
the graph.

A load builds a whole model, so it is slow, and it leaves entries in TensorFlow's caches as any
new model does. An application such as InceptionV3 has hundreds of layers to leave them for.
ResNet50 and MobileNetV2 name all their layers, so on Keras 3 they keep nothing unless they are
trained. A clone that is never trained costs only time. `tf.saved_model.load` keeps memory if the
model has lookup tables, which the code that loads it does not show.

## The cure

If every pass loads the same thing, load it once. If something replaces the file now and then, keep
the model until the file's modification time changes. To train from the same start each time, reset
its weights with `set_weights`. For different files, call [`release()`](../runtime.md) at the start
of each pass. `keras.backend.clear_session()` does as well, except for a model that is trained on
TensorFlow 2.14 to 2.21. Before 2.16 you can also `load_weights` into one model; on Keras 3 that
keeps as much as `load_model` does.

On a GPU, Keras 3 [compiles with XLA](../runtime.md#on-a-gpu), which no call frees. There, pass
`jit_compile=False` to `compile`, or use `@isolated`.

`--fix --unsafe-fixes` [moves the load out of the loop](../fixes.md#create-it-before-the-loop) where
the code changes neither the file nor the model. Elsewhere it [frees the
model](../fixes.md#free-the-model).

## What stays quiet

Models that are kept, a cached or lazy loader, a retry loop, and a loop that clears on each pass.
Different files that `tf_keras` loads on TensorFlow 2.16 or later, unless they are trained.
"""

import ast
from collections.abc import Iterator

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection import usage
from flake8_keras_leaks.analysis.inspection.invariance import Invariance
from flake8_keras_leaks.analysis.inspection.models import Use
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region, Role, Timeline
from flake8_keras_leaks.documents.ast_nodes import arguments_of, last_name
from flake8_keras_leaks.findings import Action, Remedy
from flake8_keras_leaks.knowledge.targets import FIRST_WITH_KERAS_3, Backend
from flake8_keras_leaks.rules.helpers import cures, model_costs
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.cures import Prescription
from flake8_keras_leaks.rules.helpers.discarded import (
    MODEL_SUSPECTS,
    Discarded,
    Making,
    discarded_models,
)
from flake8_keras_leaks.rules.helpers.reloading import UNTIL_IT_CHANGES, reuse_of
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK103"
SUSPECTS = MODEL_SUSPECTS


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline, context):
        region = model.region
        if region.role is not Role.LOOP or not model.is_loaded or model.is_released(context):
            continue
        is_heavy = model.event.effect is Effect.LOAD and not _keeps_nothing(model, context)
        may_keep = is_heavy or model.is_trained or context.has_no_eager_mode
        pattern = model_costs.pattern_of(model, context) if may_keep else None
        is_same = model.is_always_the_same and not _may_load_another(region, context)
        once, hoist = _once(model, is_same, context)
        text = f"a model is {model.making.value} {{when}}"
        is_slow = context.target.backend is Backend.TENSORFLOW or (is_same and not model.is_trained)
        if pattern and hoist:
            freeing = cures.prescribe(region, pattern, context, model.event.value.maker)
            cure = Prescription(once, (*hoist, *freeing.remedies), otherwise(freeing.advice))
            yield model_costs.plain_report(model, f"{text} and never released", cure)
        elif pattern:
            yield model_costs.report(model, pattern, context, f"{text} and never released", once)
        elif once and is_slow:
            cure = Prescription(once, tuple(hoist))
            yield model_costs.plain_report(model, f"{text}, which is slow", cure)


def _once(model: Discarded, is_same: bool, context: Context) -> tuple[str, list[Remedy]]:
    """Return the advice on how to do without a new model, if there is a way, and its edit."""
    if model.making is Making.CLONED and not model.is_trained:
        return "clone it once and set its weights", []
    if model.making is Making.LOADED and not is_same:
        version = context.target.version  # From 2.16 on, that is not shown to gain anything.
        is_early = version is not None and version < FIRST_WITH_KERAS_3 and not context.has_keras_3
        return "load_weights into one model" if is_early else "", []
    loop = context.loop_of(model.region)
    if model.making is not Making.LOADED or model.is_trained or not loop:
        return model_costs.build_once(model, context), []
    project, reuse = context.project, reuse_of(model, context)
    calls = [each for each in reuse.repeated if isinstance(each, ast.Call)]
    # A loop that waits may well be there to pick up what another program has written.
    waits = isinstance(loop, ast.While) or any(last_name(each) == "sleep" for each in calls)
    if reuse.file is not Use.READ or reuse.is_another_path or waits:
        return UNTIL_IT_CHANGES, []
    if not (once := model_costs.build_once(model, context)) or reuse.model is Use.CHANGED:
        return once and f"{once} and reset its weights", []
    load, invariance = context.call_at(model.event.call_site), Invariance(project, reuse.repeated)
    is_proved = (
        load
        and reuse.model is Use.READ
        and not context.is_seeded  # Each load draws seeds, and so moves what is drawn later.
        and not any(map(project.is_opaque, calls))
        and all(invariance.holds(each, with_objects=True) for each in arguments_of(load))
    )
    return once, [Remedy(Action.HOIST)] if is_proved else []


def _may_load_another(region: Region, context: Context) -> bool:
    """Whether the same path may be another file: a callback writes it, or the folder changes."""
    has_callbacks = any(run.arguments.may_have("callbacks") for run in region.events(Effect.RUN))
    return has_callbacks or usage.changes_folder(context.project)


def _keeps_nothing(model: Discarded, context: Context) -> bool:
    """Whether all the model's layers have fixed names, by which TensorFlow keys what it keeps."""
    row = knowledge.call(model.event.value.maker)
    return context.has_keras_3 and bool(row and row.fixed_names)
