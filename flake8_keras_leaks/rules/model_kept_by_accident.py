"""Each pass's model is held by something kept for another purpose.

## The problem

The rule finds a loop or a search that makes a new model on every pass, and keeps the `History` that
`fit` returned, a callback that the model was trained with, a hyperopt result that has the model in
it, or an Optuna user attribute that does.

A `History` and a callback refer to their model, so every model stays alive, with its weights, its
optimizer and its traces. Neither `clear_session()` nor `release()` can free a model that is in use.

## The cure

Keep `history.history`, or the figures themselves. In a search, save the best model to a file and
keep its path.

`--fix --unsafe-fixes` [keeps only `.history`](../fixes.md#keep-only-the-figures) where every reader
is known, and reads nothing else.

## What stays quiet

Models that are also kept on purpose, or that are used later through what holds them, as in
`histories[best].model`. The histories of one model, and a callback that all the models share.
"""

from collections.abc import Iterator
from pathlib import Path

from flake8_keras_leaks.analysis.inspection import usage
from flake8_keras_leaks.analysis.interpreter.timeline import (
    EVERY_PASS,
    Case,
    Effect,
    Event,
    Region,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import Kind, Value, contents
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Action, Remedy
from flake8_keras_leaks.knowledge import method_means
from flake8_keras_leaks.knowledge.schema import MAKES_A_MODEL, Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK109"
SUSPECTS = [Suspect(repeated=[MAKES_A_MODEL])]
STORES: dict[Case | None, str] = {
    Case.TRIAL_RESULT: "the result that the trial returns",
    Case.USER_ATTRIBUTE: "the trial's user attribute",
}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for keep in timeline.of(Effect.KEEP) if timeline.events[Effect.RUN] else ():
        is_sure = keep.case is not Case.ASSUMED and keep.value.kind is not Kind.GENERATOR
        for region in keep.repeating_regions(*EVERY_PASS) if is_sure else ():
            if region.outlives(keep.value) and not region.empties(keep.value):
                yield from _holders(keep, region, context)
    for event in timeline.of(Effect.STORE_RESULT):
        models = [each for each in contents(event.arguments) if each.kind is Kind.MODEL]
        for region in event.repeating_regions(*EVERY_PASS):
            if not models:
                yield from _holders(event, region, context)
            is_dropped = any(_is_new_and_dropped(model, region) for model in models)
            if is_dropped and not _is_read_later(event, context):
                text = (
                    f"a model is made {{when}}, and {STORES[event.case]} holds it; "
                    "save the model to a file, and keep its path"
                )
                made = next(model.creation for model in models if model.creation)
                is_a_call = event.call_site is not region.caller
                yield Report(event if is_a_call else made, region, text, "kept")


def _holders(keep: Event, region: Region, context: Context) -> Iterator[Report]:
    for holder in contents(keep.arguments):
        run = holder.training
        if not run or holder.born < region.start or not _is_new_and_dropped(run.value, region):
            continue
        # A list of callbacks that is given to each `fit` turns them all to the newest model.
        is_shared = not set(keep.value.options).isdisjoint(contents(run.arguments))
        if is_shared or "model" in holder.slots:
            continue
        # The walk of one function cannot see what another does with a global list of histories.
        if usage.reads_the_model_of_a_history(context.project, context.path):
            continue
        is_history = holder.kind is Kind.PLAIN
        what = "History" if is_history else "callback"
        advice = "keep its .history instead" if is_history else "keep only the figures you need"
        text = f"a model is made {{when}}, and its {what} is kept, which holds it; {advice}"
        is_stored = keep.effect is Effect.STORE_RESULT  # Its readers are out of the fix's sight.
        is_a_call = keep.call_site is not region.caller and (
            is_stored or method_means(keep.call_site.name, Meaning.ADDS)
        )
        is_bare = is_history and any(each.options == (holder,) for each in keep.arguments)
        has_a_fix = is_bare and not is_stored and not _is_shared(keep.value.name, context)
        remedies = (Remedy(Action.KEEP_HISTORY),) if has_a_fix else ()
        yield Report(keep if is_a_call else run, region, text, "kept", remedies)


def _is_shared(name: str, context: Context) -> bool:
    """Whether another file may read a global of this name."""
    others = [each for each in context.files_in_same_process if each.path != context.path]
    stem = Path(context.path).stem
    importers = [
        o for o in others if any(stem in (*i.module.split("."), i.member) for i in o.imports)
    ]
    return any(
        any(name in each.block.words for each in other.statements)
        or any(name == each.member for each in other.imports)
        for other in importers
    )


def _is_new_and_dropped(model: Value, region: Region) -> bool:
    return any(map(region.renews, model.options)) and not region.keeps(model)


def _is_read_later(event: Event, context: Context) -> bool:
    """Whether the key that the model is stored under is looked up anywhere."""
    return any(
        usage.looks_up(context.with_imports, key)
        for key, value in event.arguments.named.items()
        if any(each.kind is Kind.MODEL for each in contents([value]))
    )
