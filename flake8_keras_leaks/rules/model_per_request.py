"""KLK105 model-per-request: A model is built or loaded on every call of a handler.

## What it does

Finds a model that is built or loaded each time a framework calls a function: a Flask, FastAPI or
Django handler, a Celery task, a Gradio event, a Flower client or a Keras callback hook. It also
finds one that a Streamlit script makes on every rerun.

## Why it is bad

Each call pays for building the whole model, which takes far longer than a prediction. In a
long-lived thread each new model also leaves entries in TensorFlow's caches.

## What to do

Load the model once at start-up, or cache the loader with `functools.cache` or
`st.cache_resource`. If each call must train a new model, call `keras.backend.clear_session()`
first, or use a process for each where clearing does not help.

## What stays quiet

A cached or lazy loader, a start-up hook, a handler that only swaps a global model for a new one,
and a handler that clears the session.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Role, Timeline
from ..analysis.values import reachable
from .common import Context, Report
from .discarded import HANDLERS, Discarded, discarded_models

CODE = "KLK105"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline):
        place = model.place
        if place.role not in HANDLERS or place.is_released:
            continue
        if place.role is Role.SCRIPT:
            if not place.has(Effect.RENDER):  # A module that a page imports, and that runs once.
                continue
            advice = "make it in a function under @st.cache_resource"
            if model.is_trained:
                advice = model.advice(context, advice)
        elif _is_only_stored(model):
            continue
        elif model.is_trained:
            advice = model.advice(context, model.build_once)
        else:
            advice = f"{'load' if model.is_loaded else 'build'} it once at start-up, or cache it"
        yield model.report(context, f"a model is {model.verb} {{when}}; {advice}", clear=False)


def _is_only_stored(model: Discarded) -> bool:
    """As by an endpoint whose job is to reload the model, or to train the next one."""
    place, value = model.place, model.event.value
    is_used = place.events_on(value, Effect.CALL) or (model.runs and not model.is_trained)
    return not is_used and value in reachable((after for _, after in place.carried), place.start)
