"""`clear_session()` is not reached between two models.

## The problem

The rule finds a search trial that builds or loads a model and never clears: the objective of
Optuna, hyperopt, scikit-optimize, bayes_opt or a W&B sweep, or a SciKeras or `KerasClassifier`
build function under a search or a cross-validation, and
[other searches](../limits.md#what-it-knows).

It also finds a loop that builds a model and cleans up in a way that does not work: `del model`,
`gc.collect()`, `reset_default_graph()` in eager mode, or a `clear_session()` that is outside the
loop, only in `except`, or named and not called.

What leaks is held by TensorFlow's own caches, not by your variables, so neither `del` nor the
garbage collector can free it. A search runs hundreds of trials in one process.

## The cure

Call [`release()`](../runtime.md) first in each trial or pass. It works from 2.10 on, and in
trials that run in threads. `keras.backend.clear_session()` does not free a trained model on
TensorFlow 2.14 to 2.21, and it breaks trials in other threads. On a CPU, oneDNN also keeps memory
for each new layer width, which neither call frees.

On a GPU, Keras 3 [compiles with XLA](../runtime.md#on-a-gpu), which no call frees. There, pass
`jit_compile=False` to `compile`, or use `@isolated`.

`--fix --unsafe-fixes` [inserts the call](../fixes.md#free-the-model) that suits your version.

## What stays quiet

A trial that clears, itself, through a callee or in a callback of the study. KerasTuner, which
clears by itself unless you replace its `run_trial`. A wrapper that is fitted once. All that KLK101
leaves alone.

W&B's agent gives each run a new thread, which does as much as `clear_session()`. So a sweep is not
reported if the project declares a TensorFlow on which that is enough. What is installed does not
count here, since agents often run on other machines.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Case, Effect, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import reachable
from flake8_keras_leaks.knowledge.costs import Cure, Pattern, sure_cures
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.rules.helpers import cures, model_costs
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.discarded import MODEL_SUSPECTS, Discarded, discarded_models
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK102"
SUSPECTS = MODEL_SUSPECTS
IS_SPECIAL_CASE = True
MISTAKES: dict[Case | None, str] = {
    Case.DELETION: "del does not release it",
    Case.COLLECTION: "gc.collect() does not release it",
    Case.NOT_CALLED: "clear_session lacks its ()",
    Case.ONLY_ON_ERROR: "cleared only after an error",
}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline, context):
        region = model.region
        if region.role not in (Role.LOOP, Role.TRIAL) or model.is_released(context):
            continue
        pattern = model_costs.pattern_of(model, context)
        if model.is_loaded and context.target.backend is Backend.TENSORFLOW:
            pattern = pattern or Pattern.BUILT  # Where it keeps little, the trial may yet train it.
        if not pattern or _is_freed_by_its_thread(model, pattern, context):
            continue
        what = f"{model_costs.subject(pattern)} is {model.making.value} {{when}}"
        if any(around.role is Role.TRIAL for around in model.event.regions()):
            yield model_costs.report(model, pattern, context, f"{what} and never released")
        elif not model.is_loaded and (mistake := _wrong_clean_up(model, timeline)):
            yield model_costs.report(model, pattern, context, f"{what}, and {mistake}")


def _is_freed_by_its_thread(model: Discarded, pattern: Pattern, context: Context) -> bool:
    """Whether a new thread for each trial is enough, since automatic names start again there."""
    target = context.target
    return (
        cures.has_a_thread_for_each_pass(model.region)
        and pattern is not Pattern.GRAPH
        and target.version is not None
        and not target.origin.is_installed
        and Cure.CLEAR_SESSION in sure_cures(pattern, target)
    )


def _wrong_clean_up(model: Discarded, timeline: Timeline) -> str | None:
    region = model.region
    if Cure.RESET_GRAPH in cures.attempts(region):
        return "resetting the graph does not free it"
    for event in region.events(Effect.WRONG_CLEAN_UP):
        deleted = event.arguments.get(0)
        if deleted is None or model.event.value in reachable([deleted], region.start):
            return MISTAKES[event.case]
    for event in timeline.of(Effect.CLEAR):
        is_in_same_function = region.caller is None or region.caller in event.call_site.path()
        if is_in_same_function and event.region is region.parent:
            return "cleared only outside it"
    return None
