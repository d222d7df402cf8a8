"""A new optimizer is applied to the same model on every pass.

## The problem

The rule finds a loop that creates an optimizer and applies it to variables that outlive the pass.

Each optimizer starts without momentum, so training suffers. On Keras 3 its variables get new
names each time, and TensorFlow keeps memory for each name.

## The cure

Create the optimizer once, before the loop.

## What stays quiet

A new optimizer for a new model or new variables, optimizers that are kept, and a loop that clears
the session.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import (
    EVERY_PASS,
    Effect,
    Event,
    Region,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import Container, Value
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.costs import Pattern
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK107"
SUSPECTS = [Suspect(repeated=[Meaning.OPTIMIZER, Meaning.APPLY])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.APPLY):
        variables = _variables(event)
        for optimizer in event.value.options:
            if not (creation := optimizer.creation) or not variables:
                continue
            for region in creation.repeating_regions(*EVERY_PASS):
                if event.repeats_in(region) and _survive(variables, region):
                    if not region.keeps(optimizer) and not cures.is_released(region, context):
                        keeps = context.keeps(Pattern.NEW_OPTIMIZER)
                        cost = "keeps memory and loses" if keeps else "loses"
                        text = (
                            "a new optimizer is applied to the same variables {when}, "
                            f"which {cost} its state each time; create it once"
                        )
                        yield Report(creation, region, text)
                    break


def _variables(event: Event) -> Value | None:
    if event.api != "apply_gradients":
        return event.arguments.get(1, "var_list", "trainable_variables")
    pairs = event.arguments.get(0, "grads_and_vars")
    if isinstance(pairs, Container) and pairs.items and isinstance(pairs.items[0], Container):
        return pairs.items[0].items[-1] if pairs.items[0].items else None
    return pairs.zipped[-1] if pairs and pairs.zipped else None


def _survive(variables: Value, region: Region) -> bool:
    if isinstance(variables, Container) and variables.born >= region.start:
        return bool(variables.holds) and all(_survive(each, region) for each in variables.holds)
    return region.reuses(variables)
