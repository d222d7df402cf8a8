"""A model is built or loaded on every call of a handler.

## The problem

The rule finds a model that is built or loaded each time a framework calls a function: a Flask,
FastAPI or Django handler, a Celery task, a Gradio event, a Flower client or a Keras callback hook.
It also finds one that a Streamlit script makes on every rerun, and in a thread that a handler
starts.

An unknown library is [assumed to repeat](../limits.md#what-it-knows) a function that it is
given, if that makes a model, runs it and drops it. The message then says so.

Each call pays for building the whole model, which takes far longer than a prediction. In a
long-lived thread each new model also leaves entries in TensorFlow's caches. Streamlit calls
`clear_session()` after each run, so there it costs time, and memory only where clearing is not
enough.

## The cure

Load the model once at start-up, or cache the loader with `functools.cache` or
`st.cache_resource`. If the program replaces the file, make its modification time a part of the
cache's key. If each call must train a new model, call [`release()`](../runtime.md) first.
Unlike `clear_session()`, it does not disturb the requests that other threads are serving.

On a GPU, Keras 3 [compiles with XLA](../runtime.md#on-a-gpu), which no call frees. There, pass
`jit_compile=False` to `compile`, or use `@isolated`.

`--fix --unsafe-fixes` [caches the loader](../fixes.md#cache-the-loader) of a handler that only runs
a model from a fixed path. One that trains gets a call of [`release()`](../fixes.md#free-the-model).

## What stays quiet

A cached or lazy loader, a start-up hook, a handler that only loads a new global model,
and a handler that clears the session. A handler that trains, on JAX or PyTorch. A Celery task whose
process is replaced after each task by `worker_max_tasks_per_child=1`; any such limit, if it trains.
A joblib task that trains in worker processes, which are replaced once they have grown by 300 MB
(if psutil is installed).
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.inspection import usage
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Role, Timeline
from flake8_keras_leaks.knowledge.costs import Cure, sure_cures
from flake8_keras_leaks.rules.helpers import caching, cures, model_costs
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.discarded import (
    HANDLERS,
    MODEL_SUSPECTS,
    Discarded,
    discarded_models,
)
from flake8_keras_leaks.rules.helpers.report import Report, otherwise, sentences

CODE = "KLK105"
SUSPECTS = MODEL_SUSPECTS


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline, context):
        region = model.region
        if region.role not in HANDLERS or model.is_released(context):
            continue
        text = f"a model is {model.making.value} {{when}}"
        pattern = model_costs.pattern_of(model, context) if model.is_trained else None
        if region.role is Role.SCRIPT:
            if region.has(Effect.RENDER):  # Else it is a module that a page imports, and runs once.
                cure = caching.prescribe(model, context)
                if pattern and Cure.CLEAR_SESSION not in sure_cures(pattern, context.target):
                    other = otherwise(cures.prescribe(region, pattern, context, "").advice)
                    cure = cure._replace(help=sentences(cure.help, other))
                yield model_costs.plain_report(model, text, cure)
        elif _is_only_stored(model) or _gets_a_new_process(model, context):
            continue
        elif pattern:
            yield model_costs.report(
                model, pattern, context, text, model_costs.build_once(model, context)
            )
        elif not model.is_trained:
            yield model_costs.plain_report(model, text, caching.prescribe(model, context))


def _gets_a_new_process(model: Discarded, context: Context) -> bool:
    """Whether a worker's process is replaced often enough.

    Any limit bounds the memory. Only with a limit of one would a cache save no time.
    """
    row = model.region.row
    if row and row.replaces_grown_workers:
        return model.is_trained and usage.has_only_worker_processes(context.project)
    if not (setting := row and row.task_limit):
        return False
    limits = usage.whole_number_settings(context.project, setting)
    return any(each == 1 or (each > 1 and model.is_trained) for each in limits)


def _is_only_stored(model: Discarded) -> bool:
    """Whether the model is only loaded into a global, as by an endpoint that reloads it."""
    region, value = model.region, model.event.value
    is_loaded = model.is_loaded or bool(region.events_on(value, Effect.LOAD_WEIGHTS))
    return is_loaded and not (model.is_used or model.is_trained) and region.stores(value)
