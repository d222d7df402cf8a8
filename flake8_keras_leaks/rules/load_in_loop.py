"""KLK103 load-in-loop: A model is loaded on every pass of a loop and never released.

## What it does

Finds `load_model`, `clone_model` or a `keras.applications` model on every pass of a loop. It finds
the loads that keep no memory (`compile=False`, `model_from_json`, `tf.saved_model.load`) only when
every pass loads the same thing, or trains it.

## Why it is bad

A load builds a whole model, so it is slow, and it leaves entries in TensorFlow's caches as any
new model does. An application such as InceptionV3 has hundreds of layers to leave them for. A clone
that is never trained costs only time.

## What to do

If every pass loads the same thing, load it once. To train from the same start each time, reset
its weights with `set_weights`. For different files, call `keras.backend.clear_session()` at the
start of each pass, or, before TensorFlow 2.16, `load_weights` into one model. On Keras 3,
`load_weights` into a compiled model keeps as much as `load_model` does. Before TensorFlow 2.22,
clearing does not free a model that was trained: there, run each pass in its own process.

## What stays quiet

Models that are kept, a cached or lazy loader, a retry loop, and a loop that clears on each pass.

## Fix safety

Both fixes are unsafe. Moving the load out of the loop reads the file once, even if it changes,
and `clear_session()` resets global state such as layer names.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Role, Timeline
from ..findings import Action
from .common import Context, Report
from .discarded import discarded_models

CODE = "KLK103"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline):
        if model.place.role is not Role.LOOP or not model.is_loaded or model.place.is_released:
            continue
        is_same, is_trained = model.is_always_the_same, model.is_trained
        is_application = model.event.link.name[:1].isupper()
        leaks = is_trained or (
            model.event.effect is Effect.LOAD and (context.has_keras_3 or is_application)
        )
        once = model.build_once
        if model.verb == "cloned" and not is_trained:
            once = "clone it once and set its weights"
        elif model.verb == "loaded" and not is_same:
            once = "" if context.has_keras_3 else "load_weights into one model"
        cost = " and never released" if leaks else ", which is slow"
        advice = model.advice(context, once) if leaks else once
        hoist = [Action.HOIST] if is_same and not is_trained else []
        text = f"a model is {model.verb} {{when}}{cost}; {advice}"
        yield model.report(context, text, *hoist, clear=leaks)
