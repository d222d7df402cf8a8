"""One `tf.function` gets a new model or object on every pass.

## The problem

The rule finds a `tf.function` that outlives the pass, and is given a model, or an object of one of
the project's classes, that the pass has made.

An object is told apart by its identity, so each new one makes a new trace. The function keeps them
all, and a trace of a model keeps that model's weights, in spite of `clear_session()`.

## The cure

Pass tensors. For models, make one `tf.function` for each, so that it goes when the model does.

## What stays quiet

Models that are kept on purpose, a traced method of the new object itself, and an object whose class
says when two are equal, such as a dataclass or a named tuple.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import EVERY_PASS, FEWEST_PASSES, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Instance, Kind, Value
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report
from flake8_keras_leaks.rules.helpers.retracing import FEWEST_TRACES, passed_to_traced

CODE = "KLK205"
SUSPECTS = [Suspect(repeated=[Meaning.FUNCTION])]
HARM = Harm.RETRACING
COMPARISONS = {"__eq__", "__hash__", "__tf_tracing_type__", "__tf_flatten__"}


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for passed in passed_to_traced(timeline, EVERY_PASS, FEWEST_PASSES):
        value, region = passed.value, passed.region
        is_new = all(map(region.renews, value.options)) and not region.keeps(value)
        if passed.is_self or not is_new:
            continue
        if value.kind is Kind.MODEL:
            noun, advice = "model", "make one tf.function for each model"
        elif _goes_by_identity(value) and region.is_long(FEWEST_TRACES):
            noun, advice = "Python object", "pass its tensors"
        else:
            continue
        text = f"{passed.description} a new {noun} {{when}}, and keeps a trace for each; {advice}"
        yield Report(passed.event, region, text, "trace")


def _goes_by_identity(value: Value) -> bool:
    if not isinstance(value, Instance) or value.of.is_decorated:
        return False
    has_a_base = any(base.label != "builtins.object" for base in value.of.library_bases)
    return not has_a_base and all(COMPARISONS.isdisjoint(each.slots) for each in value.of.lineage)
