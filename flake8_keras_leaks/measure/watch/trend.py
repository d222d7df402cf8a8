"""Judges the levels of one region, which were sampled ever more seldom."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.meter import FLAT, GROWS, INCONCLUSIVE, THRESHOLD
from flake8_keras_leaks.measure.child.sampler import SMALLEST_LEAK

Points = Sequence[tuple[int, int]]  # The level after each pass that was sampled.
FEWEST_PASSES = meter.SHORTEST_WARM_UP + meter.MIN_PASSES


class Trend(NamedTuple):
    """Holds the verdict on one region's levels, before any growth is attributed.

    A trend `grows` from `SMALLEST_LEAK` on. Whether so little matters depends on the cause.
    """

    verdict: str
    bytes_per_pass: int | None = None
    reason: str | None = None
    first: int = 0  # The index of the first sample that the verdict rests on.
    swings: bool = False  # Whether much of what it adds is freed again.


def after_warm_up(points: Points) -> int:
    """Return the index of the first point that counts."""
    return meter.warm_up(len(points)) - 1


def trend_of(points: Points, threshold: int = THRESHOLD) -> Trend:
    start = after_warm_up(points)
    measured = points[start:]
    if len(measured) <= meter.MIN_PASSES:
        return Trend(INCONCLUSIVE, None, meter.TOO_FEW)
    steps = [after - before for (_, before), (_, after) in pairwise(measured)]
    falls = [index for index, step in enumerate(steps) if step <= -threshold]
    if -sum(steps[index] for index in falls) > sum(step for step in steps if step > 0) / 4:
        rest = measured[falls[-1] + 1 :]
        if len(falls) > 1 or len(rest) <= meter.PASSES or rest[0][0] > rest[-1][0] / 3:
            return _trend_of_floor(measured, threshold)._replace(first=start, swings=True)
        start += falls[-1] + 1  # The program freed something else, once and early.
    # Caches can take many passes to fill, so the verdict is about the last two thirds.
    late = next(index for index, (passes, _) in enumerate(points) if passes >= points[-1][0] / 3)
    first = max(start, min(late, len(points) - 1 - 2 * meter.MIN_PASSES))
    trend = _steady_trend(points[first:], points[start : first + 1], threshold)
    rate = _rate_once_settled(points[first:], threshold)
    if trend.verdict == GROWS and rate is not None:
        trend = Trend(GROWS if rate >= SMALLEST_LEAK else FLAT, rate)
    return trend._replace(first=first)


def _rate_once_settled(points: Points, threshold: int) -> int | None:
    """Return what a pass still keeps if a cache grew and has been full for a while, or None."""
    middle = len(points) // 2
    early, late = points[: middle + 1], points[middle:]
    is_long = late[-1][0] - late[0][0] >= meter.PASSES and len(late) > meter.MIN_PASSES
    has_faded = _slope(late) < min(threshold, _slope(early) / 3) and _slope(points) >= threshold
    return _slope(late) if is_long and has_faded else None


def rates(points: Points) -> list[int]:
    return [_slope(pair) for pair in pairwise(points)]


def early_rate(points: Points) -> int:
    """Return what a pass keeps when no outer pass ends in between.

    This uses the early passes, which are all sampled.
    """
    return round(statistics.median(rates(points[after_warm_up(points) :][:9]) or [0]))


def _slope(points: Points) -> int:
    (first_pass, first_level), (last_pass, last_level) = points[0], points[-1]
    return (last_level - first_level) // max(last_pass - first_pass, 1)


def _steady_trend(points: Points, earlier: Points, threshold: int) -> Trend:
    per_pass = rates(points)
    as_if_dense = [0, *accumulate(per_pass)]
    verdict, figure, reason = meter.growth(as_if_dense, threshold, warm_up=1)
    typical = round(statistics.median(per_pass))
    if verdict == FLAT and typical >= SMALLEST_LEAK:
        verdict, figure = GROWS, typical
    if figure is None or verdict == FLAT:
        return Trend(verdict, figure, reason)
    if _has_levelled_off(points, figure):
        return Trend(FLAT, per_pass[-1])
    if typical < threshold <= figure and _slope(points) < _slope(earlier) / 2:
        return Trend(INCONCLUSIVE, figure, meter.TOO_NOISY)  # Ever fewer passes add anything.
    # Threads that take turns make the steps uneven, and then their mean is the better figure.
    middle = len(points) // 2
    halves = _slope(points[: middle + 1]), _slope(points[middle:])
    is_even = verdict == GROWS and min(halves) > max(halves) * 2 / 3
    is_skewed = abs(_slope(points) - figure) > figure / 5
    return Trend(verdict, _slope(points) if is_even and is_skewed else figure, reason)


def _has_levelled_off(points: Points, figure: int) -> bool:
    """Whether memory has been steady for much longer at the end than between any earlier rises."""
    quiet = [0]
    for pair in pairwise(points):
        if _slope(pair) < max(figure, 0) / 8:
            quiet[-1] += pair[1][0] - pair[0][0]
        else:
            quiet.append(0)
    return quiet[-1] >= max(2, 2 * max(quiet[:-1], default=0))


def _trend_of_floor(points: Points, threshold: int) -> Trend:
    """Return the trend of memory that goes up and down.

    Such memory grows if its late lows are above its early highs.
    """
    first, span = points[0][0], points[-1][0] - points[0][0] + 1
    thirds = [[each for each in points if (each[0] - first) * 3 // span == n] for n in range(3)]
    if len(points) < 6 or not all(thirds):
        typical = round(statistics.median(rates(points)))
        is_flat = max(_slope(points), typical) < threshold
        return Trend(FLAT, typical) if is_flat else Trend(INCONCLUSIVE, None, meter.TOO_NOISY)
    floors = [min(third, key=lambda point: point[1]) for third in thirds]
    slope = round((floors[2][1] - floors[0][1]) / (span * 2 / 3))
    is_rising = min(rates(floors)) >= max(threshold, slope / 3)
    if is_rising and floors[2][1] > max(level for _, level in thirds[0]):
        return Trend(GROWS, _slope(floors))
    if floors[2][1] - floors[0][1] < threshold * span * 2 / 3 or floors[2][1] <= floors[1][1]:
        return Trend(FLAT, min(slope, threshold - 1))
    return Trend(INCONCLUSIVE, slope, meter.TOO_NOISY)
