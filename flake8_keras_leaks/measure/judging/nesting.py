"""How the regions of one process lie within each other, as far as their samples show."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.sampler import DENSE_PASSES
from flake8_keras_leaks.measure.judging.samples import Series
from flake8_keras_leaks.measure.judging.trend import FEWEST_PASSES


class Nesting:
    def __init__(self, regions: Iterable[Series]) -> None:
        self._regions = sorted(regions, key=lambda each: (each.region.line, each.region.column))

    def on_stack(self, stack: Stack) -> list[Series]:
        """Return the regions that a statement ran in, outermost first."""
        return [series for frame in stack for series in self._regions if series.contains(*frame)]

    def around(self, series: Series) -> list[Series]:
        """Return the outer regions that have several passes of `series` in each of theirs."""
        outer = self.on_stack(series.samples[-1].stack)
        return [each for each in outer if repeats_within(series, each)]

    def innermost(self, stack: Stack) -> Series | None:
        """Return the innermost region on a stack that really repeats, or None.

        A loop with one pass in each outer pass does not.
        """
        found = None
        for series in self.on_stack(stack):
            repeats = found is None or not series.is_loop or repeats_within(series, found)
            if repeats and series.passes >= FEWEST_PASSES:
                found = series
        return found


def repeats_within(inner: Series, outer: Series) -> bool:
    """Whether `inner` has several passes within a pass of `outer`.

    An inner region may run in only some of the outer passes, and then have no more passes in all.
    """
    outer_passes = [sample.passes.get(outer.key, 0) for sample in inner.samples[:DENSE_PASSES]]
    within_one = [before == after for before, after in pairwise(outer_passes)]
    return inner.passes >= 1.5 * outer.passes or sum(within_one) > len(within_one) / 2


def passes_in_one_of(series: Series, other: Series, first: int) -> float:
    """Return how many passes `series` had in each of `other`'s, from its sample `first` on."""
    before, after = other.samples[first].passes, other.samples[-1].passes
    passes = [after.get(each.key, 0) - before.get(each.key, 0) for each in (series, other)]
    return passes[0] / max(passes[1], 1)
