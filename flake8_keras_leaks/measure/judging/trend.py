"""The one judge: does a series of memory levels go on rising?

The growth for each pass is the Theil-Sen slope, with Sen's confidence interval. Both ignore a
minority of wild readings. Neither knows that a cache levels off, or that a leak may come in steps,
so `trend_of` first chooses the passes that say how the program will go on.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from itertools import accumulate, combinations, pairwise
from operator import itemgetter
from typing import NamedTuple

from flake8_keras_leaks.measure.child.meter import PASSES, THRESHOLD, WARM_UP

Points = Sequence[tuple[int, int]]  # The level after each pass that was sampled.

VERDICTS = GROWS, FLAT, INCONCLUSIVE = "grows", "flat", "inconclusive"  # The most telling first.
TOO_FEW, TOO_NOISY, UNROLLED = "too few passes", "too noisy", "unrolled"

MIN_PASSES = 3  # After the warm-up. With fewer there is no verdict.
SHORTEST_WARM_UP = 2  # Five-fold cross-validation has no third pass to spare.
FEWEST_PASSES = SHORTEST_WARM_UP + MIN_PASSES
SHORT_RUN = 24  # Passes. In a longer run, less growth for each pass adds up.
COARSE_THRESHOLD, ARENAS = 128 * 1024, 2 * 1024 * 1024  # Resident memory moves in such steps.
# `grows` rests on an interval's low end, and `flat`, the worse mistake, on its high end.
RISK_LOW, RISK_HIGH = 0.01, 0.001
MOST_POINTS = 100  # In one estimate, which takes the slope of every pair.
BLOCKS = 6  # Of passes, each with its lowest point.
PACE = 1.5  # The factor between two slopes that makes them differ.


class Budget(NamedTuple):
    """Says how many bytes a pass may keep. By default, four times the passes get half as many."""

    least: float = 0
    most: float = math.inf
    is_coarse: bool = False  # Whether the gauge counts pages, and not bytes.
    # The factor by which an interval may reach past the budget. The default budget is no sharp
    # line, and without slack most short runs would be in doubt.
    slack: int = 2

    @classmethod
    def of_exactly(cls, size: int) -> Budget:
        return cls(size, size, slack=1)

    def for_each_of(self, passes: int) -> float:
        size = THRESHOLD * math.sqrt(SHORT_RUN / max(passes, SHORT_RUN))
        if self.is_coarse:
            size = min(size + ARENAS / max(passes, 1), COARSE_THRESHOLD)
        return min(max(size, self.least), self.most)


class Slope(NamedTuple):
    """Holds the bytes for each pass, and the ends of their interval."""

    low: int
    value: int
    high: int


class Trend(NamedTuple):
    verdict: str
    slope: Slope | None = None  # None when there is nothing to go by.
    reason: str | None = None
    first: int = 0  # The index of the first point that the verdict rests on.

    @property
    def bytes_per_pass(self) -> int:
        return self.slope.value if self.slope else 0


def after_warm_up(points: Points) -> int:
    """Return the index of the first point that counts."""
    if len(points) < FEWEST_PASSES:
        return 0
    return min(WARM_UP, len(points) - MIN_PASSES) - 1


def trend_of(points: Points, budget: Budget) -> Trend:
    if len(points) < FEWEST_PASSES:
        return Trend(INCONCLUSIVE, slope_of(points) if len(points) > 1 else None, TOO_FEW)
    limit, start = budget.for_each_of(points[-1][0]), after_warm_up(points)
    # Caches can take many passes to fill, so the verdict is about the last two thirds at most.
    first = max(start, min(_index_at(points, 1 / 3), len(points) - 1 - PASSES))
    steps_end = _end_of_steps(points[start:], limit)
    if steps_end and start + steps_end > first:
        # In a noisy leak few steps last, so the passes after them must show that it has slowed.
        quiet = slope_of(points[start + steps_end :])
        if quiet.high <= max(limit * budget.slack, slope_of(points[first:]).value):
            first = start + steps_end
    if pace := _change_of_pace(points[first:]):
        first += len(points[first:]) // 2
    slope = slope_of(points[first:])

    if slope.value > limit and slope.low > limit / budget.slack:
        keeps_fading = pace < 0 and _change_of_pace(points[first:]) < 0
        if not keeps_fading and _floor_has_risen(points[start:], limit):
            return Trend(GROWS, slope, first=first)
    for each in () if steps_end is None else (slope, _slope_of_floor(points[start:])):
        if each and each.value <= limit and each.high <= limit * budget.slack:
            return Trend(FLAT, each, first=first)
    return Trend(INCONCLUSIVE, slope, TOO_NOISY, first)


def slope_of(points: Points) -> Slope:
    """Return the Theil-Sen slope, with Sen's interval."""
    points = points[:: -math.ceil(len(points) / MOST_POINTS)][::-1]
    slopes = sorted(map(_slope, combinations(points, 2)))
    count = len(points)
    deviation = math.sqrt(count * (count - 1) * (2 * count + 5) / 18)  # Of Kendall's statistic.
    ranks = statistics.NormalDist(len(slopes) / 2, deviation / 2)
    below, above = (max(int(ranks.inv_cdf(risk)) - 1, 0) for risk in (RISK_LOW, RISK_HIGH))
    low, value, high = slopes[below], statistics.median(slopes), slopes[-1 - above]
    # Too few points fall into order by chance too often, but seldom into a straight line as well.
    by_chance = 1 / math.factorial(count)
    high += (high - low) / count if by_chance > RISK_HIGH else 0
    low -= (value - low) / count if by_chance > RISK_LOW else 0
    return Slope(math.floor(low), round(value), math.ceil(high))


def rates(points: Points) -> list[float]:
    return list(map(_slope, pairwise(points)))


def typical_rate(points: Points) -> int:
    """Return what a pass after the warm-up mostly adds to a running total."""
    return round(statistics.median_low(rates(points[after_warm_up(points) :]) or [0]))


def early_rate(points: Points) -> int:
    """Return what a pass keeps when no outer pass ends in between.

    This uses the early passes, which are all sampled.
    """
    return typical_rate(points[: WARM_UP + PASSES])


def lasting_rise(points: Points) -> int:
    """Return how far the lowest of the late levels is above the highest of the early ones."""
    levels, quarter = [level for _, level in points], max(len(points) // 4, 1)
    return min(levels[-quarter:]) - max(levels[:quarter])


def _slope(pair: tuple[tuple[int, int], tuple[int, int]]) -> float:
    (first_pass, first_level), (last_pass, last_level) = pair
    return (last_level - first_level) / (last_pass - first_pass)


def _index_at(points: Points, part: float) -> int:
    return next(index for index, (passes, _) in enumerate(points) if passes >= points[-1][0] * part)


def _end_of_steps(points: Points, limit: float) -> int | None:
    """Return the index from which memory has taken no lasting step up, or None if it may go on.

    A step lasts if every later level is above every earlier one. Steps have ended once the quiet
    after them is twice as long as any pause between them, as a leak may skip many passes.
    """
    passes, levels = zip(*points, strict=True)
    peaks, floors = accumulate(levels, max), list(accumulate(levels[::-1], min))[::-1]
    steps = [0, *(max(floor - peak, 0) for peak, floor in zip(peaks, floors[1:], strict=False))]
    if sum(steps) <= limit * (passes[-1] - passes[0]):
        return 0
    end = next(
        n for n in range(len(steps)) if sum(steps[n + 1 :]) <= limit * (passes[-1] - passes[n])
    )
    large = [n for n in range(1, end + 1) if steps[n] >= steps[end] / 4]
    pauses = [passes[after] - passes[before] for before, after in pairwise(large)]
    needed = 2 * max(pauses) if pauses else (passes[end] - passes[0]) / 3
    return end if passes[-1] - passes[end] >= needed and len(steps) - end > MIN_PASSES else None


def _change_of_pace(points: Points) -> int:
    """Return -1 if the second half clearly rises more slowly than the first, 1 if faster, or 0."""
    middle = len(points) // 2
    if middle <= MIN_PASSES:
        return 0
    early, late = slope_of(points[: middle + 1]), slope_of(points[middle:])
    if early.low > 0 and late.high < early.value and late.value < early.value / PACE:
        return -1
    return int(late.low > max(early.high * PACE, 0) and middle >= PASSES)


def _floor_has_risen(points: Points, limit: float) -> bool:
    """Whether the last third stays above an earlier low, which the ramp of a sawtooth does not."""
    late = min(_index_at(points, 2 / 3), len(points) - 2)
    lows = [min(part, key=itemgetter(1)) for part in (points[: late or 1], points[late:])]
    return lows[1][1] - lows[0][1] > limit * (lows[1][0] - lows[0][0]) / 4


def _slope_of_floor(points: Points) -> Slope | None:
    """Return the slope of the lowest points, which is far surer if memory is freed in batches."""
    size = len(points) // BLOCKS
    if size < 2:
        return None
    blocks = (points[len(points) - n * size :][:size] for n in range(BLOCKS, 0, -1))
    return slope_of([min(block, key=itemgetter(1)) for block in blocks])
