"""Series of memory levels whose true growth is known, sampled as the sampler would."""

import math
import random
from typing import NamedTuple

from flake8_keras_leaks.measure.child.sampler import gap_after
from flake8_keras_leaks.measure.judging.trend import Budget

LENGTHS = (5, 6, 8, 11, 19, 30, 60, 100, 300, 1000, 20_000)


class Synthetic(NamedTuple):
    shape: str
    points: list
    growth: float  # The bytes for each pass in the long run.
    budget: float


def between(chance, low, high):
    return math.exp(chance.uniform(math.log(low), math.log(high)))


def noise(chance, passes, budget):
    size = between(chance, budget / 30, budget * 1000)
    return chance.choice(
        [
            lambda _: chance.uniform(0, size),
            lambda _: chance.gauss(0, size),
            lambda _: size * (chance.random() < 0.1),
        ]
    )


def sawtooth(chance, passes, budget):
    """A shorter run than three periods cannot show that the pattern repeats."""
    period, rise = chance.randint(2, max(passes // 3, 2)), between(chance, budget, budget * 1000)
    phase = chance.randrange(period)
    return lambda n: (n + phase) % period * rise


def one_step(chance, passes, budget):
    at, size = chance.randint(1, passes), between(chance, budget, budget * 10_000)
    return lambda n: size * (n >= at)


def cache_that_fills(chance, passes, budget):
    full, rise = chance.uniform(0.05, 0.6) * passes, between(chance, budget, budget * 1000)
    return lambda n: min(n, full) * rise


def cache_of_random_keys(chance, passes, budget):
    keys, size = max(passes // chance.randint(6, 20), 1), between(chance, budget, budget * 300)
    firsts = {chance.randrange(keys): n for n in range(passes, 0, -1)}
    return lambda n: size * sum(first <= n for first in firsts.values())


def nothing(chance, passes, budget):
    return lambda _: 0


BOUNDED = (nothing, noise, sawtooth, one_step, cache_that_fills, cache_of_random_keys)


def series(seed, leaks):
    """Return a bounded shape with a little noise, and if it `leaks`, a slope or stairs too."""
    chance = random.Random(seed)
    passes = chance.choice(LENGTHS)
    budget, shape = Budget().for_each_of(passes), chance.choice(BOUNDED)
    bounded, jitter = shape(chance, passes, budget), between(chance, budget / 1000, budget / 3)
    growth = between(chance, 2 * budget, 1000 * budget) if leaks else chance.uniform(0, budget / 4)
    period = chance.choice([1, chance.randint(1, max(passes // 4, 1))]) if leaks else 1
    phase, is_dense = chance.randrange(period), chance.random() < 0.7
    points, n = [], 1
    while n <= passes:
        kept = (n + phase) // period * period * growth
        points.append((n, round(kept + bounded(n) + chance.gauss(0, jitter))))
        n += gap_after(n, is_dense)
    return Synthetic(shape.__name__ + " and stairs" * (period > 1), points, growth, budget)
