"""KLK102 missing-clear-session: `clear_session()` is not reached between two models.

## What it does

Finds a search trial that builds or loads a model and never clears: the objective of Optuna,
hyperopt, scikit-optimize, bayes_opt or a W&B sweep, or a SciKeras or `KerasClassifier` build
function under a search or a cross-validation.

It also finds a loop that builds a model and cleans up in a way that does not work: `del model`,
`gc.collect()`, or a `clear_session()` that is outside the loop, only in `except`, or named and
not called.

## Why it is bad

What leaks is held by TensorFlow's own caches, not by your variables, so neither `del` nor the
garbage collector can free it. A search runs hundreds of trials in one process.

## What to do

Call `keras.backend.clear_session()` first in each trial or pass. Clearing does not free a trained
model before TensorFlow 2.22, or with `jit_compile=True`: there, run each in its own process.
On a CPU, oneDNN also keeps memory for each new layer width, which clearing does not free.

## What stays quiet

A trial that clears, itself, through a callee or in a callback of the study. KerasTuner, which
clears by itself. A wrapper that is fitted once. All that KLK101 leaves alone.

## Fix safety

Inserting `clear_session()` is unsafe, because it resets global state such as layer names.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Role, Timeline
from ..analysis.values import reachable
from .common import Context, Report
from .discarded import Discarded, discarded_models

CODE = "KLK102"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline):
        place = model.place
        if place.is_released or place.role not in (Role.LOOP, Role.TRIAL):
            continue
        what = f"a model is {model.verb} {{when}}"
        if any(around.role is Role.TRIAL for around in model.event.places()):
            yield model.report(context, f"{what} and never released; {model.advice(context)}")
        elif not model.is_loaded and (mistake := _wrong_clean_up(model, timeline)):
            advice = model.advice(
                context, model.build_once if model.why_clearing_fails(context) else ""
            )
            yield model.report(context, f"{what}, and {mistake}; {advice}")


def _wrong_clean_up(model: Discarded, timeline: Timeline) -> str | None:
    place = model.place
    for event in place.events(Effect.WRONG_CLEAN_UP):
        deleted = event.arguments.get(0)
        if deleted is None or model.event.value in reachable([deleted], place.start):
            return event.detail
    for event in timeline.of(Effect.CLEAR):
        is_in_same_function = place.caller is None or place.caller in event.link.path()
        if is_in_same_function and event.place is place.parent:
            return "the session is cleared only outside the loop"
    return None
