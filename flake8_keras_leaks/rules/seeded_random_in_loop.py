"""KLK501 seeded-random-in-loop: A random op runs eagerly in a long loop under a global seed.

## What it does

Finds a stateful `tf.random` or `tf.image.random_*` op with no `seed=` of its own that runs
eagerly in a long loop, after `tf.random.set_seed` or `keras.utils.set_random_seed`.

## Why it is bad

Under a global seed TensorFlow gives each call a new op seed, and caches one kernel for each seed.

## What to do

Draw from one `tf.random.Generator`, or on Keras 3 from `keras.random` with a `SeedGenerator`.

## What stays quiet

A program that sets no global seed, an op with its own `seed=`, an op in a `tf.function` or a
`Dataset.map`, a loop of fewer than a hundred passes, and a loop that seeds or clears on each pass.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Role, Timeline
from .common import Context, Report

CODE = "KLK501"
FEWEST_CALLS = 100


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for event in timeline.of(Effect.RANDOM):
        calls = 1
        for place in event.repeaters(Role.LOOP, Role.HANDLER):
            calls *= place.passes or FEWEST_CALLS
            if place.has(Effect.SEED) or place.is_released or context.is_graph_mode:
                break  # Seeding again empties the cache, as clearing does.
            if calls >= FEWEST_CALLS:
                advice = "draw from one tf.random.Generator"
                if context.has_keras_3:
                    advice += ", or from keras.random with a SeedGenerator"
                text = "a random op runs under a global seed {when}, and keeps memory each time"
                yield Report(event, place, f"{text}; {advice}")
                break
