"""An eager random op gets a new seed on every pass of a long loop.

## The problem

The rule finds a stateful `tf.random` or `tf.image.random_*` op with no `seed=` of its own that runs
eagerly in a long loop, after `tf.random.set_seed` or `keras.utils.set_random_seed`. It also finds
one whose `seed=` changes on every pass. TensorFlow Probability's `sample` counts as such an op.

TensorFlow caches one kernel for each seed, and under a global seed it gives each call a new one.

## The cure

Draw from one `tf.random.Generator`, or on Keras 3 from `keras.random` with a `SeedGenerator`. If
each pass needs a seed of its own, use a stateless op with `seed=[0, step]`. Either draws other
numbers than before. To keep the numbers, run each batch of passes under
[`@isolated`](../runtime.md#isolated). `release()` does not help: it leaves the kernels of random
ops alone, because a seed that comes again has to find its kernel.

## What stays quiet

A program that sets no seed, an op with a fixed `seed=`, an op in a `tf.function` or a
`Dataset.map`, a loop of fewer than a hundred passes, and a loop that seeds or clears on each pass.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Case, Effect, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge.costs import Cure
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise, sentences

CODE = "KLK501"
SUSPECTS = [Suspect(repeated=[Meaning.RANDOM_OP])]
FEWEST_CALLS = 100
GENERATOR = "draw from one tf.random.Generator"
OTHER_NUMBERS = "The numbers will differ from those before."


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.RANDOM):
        calls = 1
        for region in event.repeating_regions(Role.LOOP, Role.HANDLER):
            calls *= region.passes or FEWEST_CALLS
            if region.iterable and region.iterable.kind is Kind.TENSOR and region.iterable.origin:
                break  # A range over a tensor is written for AutoGraph.
            is_cleared = region.is_released and cures.attempts(region) - {Cure.RELEASE}
            if region.has(Effect.SEED) or is_cleared or context.is_graph_mode:
                break  # Seeding again empties the cache, as clearing does. release() does not.
            if event.case is Case.NEW_SEED and not event.value.induction_in & region.bit:
                calls = 1  # These passes share a seed.
            elif calls >= FEWEST_CALLS:
                if event.case is Case.NEW_SEED:
                    what, cure, other = "is given a new seed", "use a stateless op", GENERATOR
                else:
                    what, cure = "runs under a global seed", GENERATOR
                    other = "use keras.random with a SeedGenerator" * context.has_keras_3
                text = f"a random op {what} {{when}}, and keeps memory each time; {cure}"
                yield Report(event, region, text, help=sentences(otherwise(other), OTHER_NUMBERS))
                break
