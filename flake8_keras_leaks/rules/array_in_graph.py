"""A large array is baked into a traced graph as a constant.

## The problem

The rule finds an op in a `tf.function` or a layer's `call` that is given a plainly large NumPy
array from outside: one that is loaded from a file, or has a large literal shape.

The array is copied into the graph, and the graph is copied as it is optimised, so one trace holds
the array several times over. `tf.zeros`, `tf.ones`, `zeros_like` and `tile` have no such cost.

## The cure

Pass the array as an argument, or hold it in a `tf.Variable`.

## What stays quiet

An array of small or unknown size, an argument, a variable, and a tensor that is made outside.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge import words
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK404"
SUSPECTS = [Suspect(traced=[], anywhere=[Meaning.LOADED_ARRAY | Meaning.SHAPED_ARRAY])]
HARM = Harm.CONSTANT


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for region in timeline.regions:
        for event in region.events(Effect.OP) if region.role in (Role.TRACED, Role.FORWARD) else ():
            for array in event.arguments:
                # What people load from a file under some names is a few numbers.
                is_large = array.kind is Kind.ARRAY and array.is_large
                if is_large and not words.SMALL_ARRAY.matches(array.name):
                    name = f"the large array {array.name}" if array.name else "a large array"
                    text = (
                        f"{name} is baked into the graph as a constant {{when}}; "
                        "pass it as an argument"
                    )
                    yield Report(event, region, text, help=otherwise("hold it in a variable"))
