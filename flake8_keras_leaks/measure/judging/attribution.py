"""Decides which region each leak belongs to.

A level is that of the whole process, so a leak shows in every region that runs beside it. Each such
*observer* has its growth shared out among its candidate causes. A candidate's *owner* is the
innermost region around its statement, and a region that owns no candidate is flat.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from flake8_keras_leaks.measure.child import counters
from flake8_keras_leaks.measure.child.instrument import ITEMS, LOOP, TRACED
from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.measure.judging.budgets import budget_for
from flake8_keras_leaks.measure.judging.candidates import (
    CandidateCause,
    candidate_causes,
)
from flake8_keras_leaks.measure.judging.measurement import Growth, Measurement
from flake8_keras_leaks.measure.judging.nesting import Nesting, passes_in_one_of, repeats_within
from flake8_keras_leaks.measure.judging.samples import Process, Series
from flake8_keras_leaks.measure.judging.trend import (
    FEWEST_PASSES,
    FLAT,
    GROWS,
    INCONCLUSIVE,
    TOO_FEW,
    Budget,
    Slope,
    Trend,
    after_warm_up,
    early_rate,
    lasting_rise,
    rates,
    trend_of,
)

SMALL_ITEM = 2048  # Bytes for each pass. A list of losses stays below it, even as tensors.
LARGE_RISE = 8 * 1024 * 1024
# The sizes of candidate causes are estimates. So what is left over has to be this part of the
# growth to be another leak: with a cause, and without one.
LEFT_OVER, LEFT_OVER_UNEXPLAINED = 0.1, 0.4
AS_OFTEN = 0.9  # An owner with fewer passes for each of an observer's is the slower region.
LOADS_DATA, BOUNDED, UNATTRIBUTED = "loads data", "bounded buffer", "rises elsewhere"
OUTSIDE_MALLOC = "rises outside malloc"


class Share(NamedTuple):
    candidate: CandidateCause
    owner: Series | None
    size: int  # In each pass of the observer.


class Judge:
    """Attributes the growth of one process to its regions, and gives each region its results."""

    def __init__(self, process: Process, budget: Budget) -> None:
        self._process = process
        self._budget = budget
        self._has_own_budget = budget.least == budget.most
        regions = [each for each in process.series.values() if each.region.kind != TRACED]
        self._nesting = Nesting(regions)
        budgets = {each: budget_for(each, budget) for each in regions}
        self._limits = {each: budgets[each].for_each_of(each.passes) for each in regions}
        self._trends = {each: self._trend(each, budgets[each]) for each in regions}
        self._shared_out = {each: self._shares(each) for each in regions if self._grows(each)}

    def results(self) -> dict[Series, list[Measurement]]:
        """Return the leaks of each region, largest first, or else one result that has none."""
        attributed = [
            (each, leak) for each in self._shared_out for leak in self._leaks_seen_by(each)
        ]
        # A region's own samples say the most about it, and after them those of the slowest region.
        attributed.sort(key=lambda pair: (pair[0] is not pair[1].series, pair[0].passes))
        leaks: dict[Series, list[Measurement]] = {each: [] for each in self._trends}
        statements: set[object] = set()
        for observer, leak in attributed:
            assert leak.series
            known = [each.cause for each in leaks[leak.series] if observer is not leak.series]
            adds_nothing = known and leak.cause in (causes.UNKNOWN, *known)
            places = {(leak.cause, leak.stack), (leak.cause, leak.statement, leak.series)}
            if not adds_nothing and (not leak.stack or statements.isdisjoint(places)):
                statements |= places
                leaks[leak.series].append(leak)
        for series, found in leaks.items():
            named = [each.statement for each in found if each.cause is not causes.UNKNOWN]
            rest = 1 - self._part_explained(series, leaks) if found else 1
            for each in [each for each in found if each.cause is causes.UNKNOWN]:
                # A statement that keeps the memory is evidence too, so more has to be explained.
                least = LEFT_OVER if each.stack else LEFT_OVER_UNEXPLAINED
                if each.statement in named or rest < least:
                    found.remove(each)
        return {
            series: sorted(found, key=lambda each: each.rank) or [self._without_leak(series)]
            for series, found in leaks.items()
        }

    def _part_explained(self, series: Series, leaks: dict[Series, list[Measurement]]) -> float:
        """Return the part of a region's growth that the leaks of other regions explain.

        Its passes may each run another inner loop, so that no one candidate cause rises with them
        all. Or it may only wait, and see another thread's leak but miss the holder.
        """
        kept = 0.0
        for other in leaks.keys() - {series}:
            is_inner = series in self._nesting.around(other)
            ratio = other.passes / series.passes if is_inner else self._ratio(other, series)
            known = (each for each in leaks[other] if is_inner or each.cause is not causes.UNKNOWN)
            kept += sum(each.size for each in known) * ratio
        return kept / max(self._trends[series].bytes_per_pass, 1)

    def _trend(self, series: Series, budget: Budget) -> Trend:
        points, limit = series.points(), self._limits[series]
        trend, rate = trend_of(points, budget), early_rate(points)
        # What a tape holds is freed when it closes, and yet a long loop runs out of memory.
        is_taped = trend.reason != TOO_FEW and all(sample.taping for sample in series.samples)
        if is_taped and rate > limit and min(rates(points)) < -limit:
            return Trend(GROWS, Slope(rate, rate, rate), first=after_warm_up(points))
        return trend

    def _grows(self, series: Series) -> bool:
        return self._trends[series].verdict == GROWS

    def _without_leak(self, series: Series) -> Measurement:
        verdict, slope, reason, _ = self._trends[series]
        own = Measurement(verdict, reason, Growth.of(slope), series=series)
        if verdict == FLAT:
            return self._rise_outside_malloc(series) or own
        # The growth is another region's, or meant, or a pass around it frees it again.
        is_accounted_for = any(
            self._ratio(series, observer) > 0
            and any(self._answers(observer, s.owner) for s in shares)
            for observer, shares in self._shared_out.items()
            if verdict == GROWS or observer in self._nesting.around(series)
        )
        is_bounded = any(
            self._trends[each].verdict == FLAT for each in self._nesting.around(series)
        )
        if is_accounted_for or is_bounded:
            return own if reason == TOO_FEW else Measurement(FLAT, None, Growth(0), series=series)
        if verdict == GROWS:
            return own._replace(verdict=INCONCLUSIVE, reason=UNATTRIBUTED, is_unexplained=True)
        return own._replace(is_unexplained=self._has_large_rise(series))

    def _rise_outside_malloc(self, series: Series) -> Measurement | None:
        if series.samples[-1].mapped < LARGE_RISE:  # Most runs map nothing, and a trend is slow.
            return None
        samples = [each._replace(level=each.mapped) for each in series.samples]
        mapped = replace(series, samples=samples)
        points = mapped.points()
        verdict, slope, _, first = trend_of(points, self._budget._replace(is_coarse=True))
        is_large = points[-1][1] - points[first][1] >= LARGE_RISE
        if verdict != GROWS or not is_large or self._is_meant_to_keep(series):
            return None
        return Measurement(
            INCONCLUSIVE, OUTSIDE_MALLOC, Growth.of(slope), series=mapped, is_unexplained=True
        )

    def _answers(self, observer: Series, owner: Series | None) -> bool:
        """Whether an owner gets a verdict on its share, from the observer's samples or its own."""
        if owner is None or not (ratio := self._ratio(owner, observer)):
            return False
        return ratio >= AS_OFTEN or self._trends[owner].verdict != INCONCLUSIVE

    def _has_large_rise(self, series: Series) -> bool:
        """Whether a region without a verdict has risen too much to let it pass."""
        _, slope, reason, first = self._trends[series]
        points = series.points()
        # Anything may have run between two calls from different places.
        callers = {sample.stack[:-1] for sample in series.samples[first:]}
        if slope is None or len(callers) > 1 or self._is_meant_to_keep(series):
            return False
        if reason == TOO_FEW:
            rise = min(rates(points)) * (len(points) - 1)
            return rise >= LARGE_RISE and (series.is_loop or len(points) > 2)
        rise, limit = lasting_rise(points[first:]), self._limits[series]
        is_rising = slope.value > limit and rise > limit * (points[-1][0] - points[first][0])
        return is_rising or rise >= LARGE_RISE

    def _is_meant_to_keep(self, series: Series) -> bool:
        later = series.samples[1:]
        made = {each.kind for sample in later for each in sample.counter_changes if each.change > 0}
        stacks_layers = counters.LAYERS_BUILT in made and counters.MODELS_BUILT not in made
        return series.region.kind == ITEMS or stacks_layers or self._loads_data(series)

    def _leaks_seen_by(self, observer: Series) -> Iterator[Measurement]:
        slope = self._trends[observer].slope
        for candidate, owner, size in self._shared_out[observer]:
            # A slower region's passes fall unevenly between this one's samples. It has its own.
            if owner is None or (ratio := self._ratio(owner, observer)) < AS_OFTEN:
                continue
            rate = round(size / ratio)
            # A comprehension is meant to keep its results.
            is_meant = candidate.cause is None or (
                owner.region.kind == ITEMS and candidate.is_vague
            )
            charged = self._charged(candidate, owner, observer, rate)
            if charged and not is_meant and not self._is_freed(candidate, observer, size):
                reason = BOUNDED if candidate.cause is causes.BOUNDED else None
                if candidate.cause is causes.CONTAINER and self._loads_data(owner):
                    reason = LOADS_DATA
                growth = Growth.of(slope).scaled_to(rate if charged is owner else size)
                verdict = INCONCLUSIVE if reason else GROWS
                yield Measurement(verdict, reason, growth, series=charged, candidate=candidate)

    def _charged(
        self, candidate: CandidateCause, owner: Series, observer: Series, rate: int
    ) -> Series | None:
        """Return the region that a share counts against, or None if it is too slight to count.

        What is within an inner loop's budget can add up to more than that of the pass around it.
        """
        is_over = rate > self._limits[owner]
        if owner is observer or (is_over and self._trends[owner].verdict != FLAT):
            return owner
        if observer not in self._nesting.on_stack(candidate.stack):
            return owner if is_over or (rate >= SMALL_ITEM and not self._has_own_budget) else None
        is_a_list_of_losses = rate < SMALL_ITEM and observer.is_loop and not self._has_own_budget
        return None if is_a_list_of_losses else observer

    def _ratio(self, owner: Series, observer: Series) -> float:
        return passes_in_one_of(owner, observer, self._trends[observer].first)

    def _shares(self, observer: Series) -> list[Share]:
        total, first = self._trends[observer].bytes_per_pass, self._trends[observer].first
        limit = self._limits[observer]
        owned = [
            (candidate, self._owner(candidate, observer))
            for candidate in candidate_causes(observer, first, total)
        ]

        def is_further_in(candidate: CandidateCause, owner: Series | None) -> bool:
            return owner is not None and repeats_within(owner, observer) and not candidate.is_vague

        # What an inner region keeps is known from its own samples, so that is taken out first.
        owned.sort(key=lambda pair: not is_further_in(*pair))
        candidate_owners = {owner for candidate, owner in owned if owner and not candidate.is_vague}
        in_growing_region = any(map(self._grows, self._nesting.around(observer)))
        shares: list[Share] = []
        rest = total
        for candidate, owner in owned:
            least = total * (LEFT_OVER_UNEXPLAINED if candidate.is_vague else LEFT_OVER)
            if shares and rest < max(limit, least):
                continue
            size = candidate.size
            if size is None and candidate.cause and owner and self._trends[owner].reason is None:
                has_outer_candidate = any(
                    repeats_within(owner, other) for other in candidate_owners
                )
                if has_outer_candidate or (owner is observer and in_growing_region):
                    size = round(early_rate(owner.points()) * self._ratio(owner, observer))
            size = rest if size is None else min(size, rest)
            if size >= min(limit, total / 4):
                shares.append(Share(candidate, owner, size))
                rest -= size
        if len(shares) == 1 and rest < total * LEFT_OVER_UNEXPLAINED and not in_growing_region:
            return [shares[0]._replace(size=total)]  # The measurement is better than an estimate.
        return shares

    def _owner(self, candidate: CandidateCause, observer: Series) -> Series | None:
        is_outside = not observer.is_loop and not self._nesting.on_stack(candidate.stack)
        if candidate.stack and not is_outside:
            owner = self._nesting.innermost(candidate.stack)
            # A comprehension on the line that builds a model is the list of that model's layers.
            is_layers = owner and owner.region.kind == ITEMS and candidate.attributed_to_caller
            return (is_layers and self._nesting.innermost(candidate.stack[:-1])) or owner
        # No line is known, or a library keeps what it makes of a handler's result. Of the regions
        # that grow side by side, only the slowest is the owner then.
        others = (each for each in self._trends if each is not observer and self._grows(each))
        beside = [each for each in others if self._ratio(each, observer) > 0]
        order = (observer.passes, observer.is_loop, observer.key)
        is_slowest = all(order < (each.passes, each.is_loop, each.key) for each in beside)
        return observer if is_slowest else None

    def _is_freed(self, candidate: CandidateCause, inner: Series, rate: int) -> bool:
        """Whether each pass of an outer region starts afresh, as with one epoch's predictions."""
        for outer in self._nesting.around(inner) if candidate.cause is not causes.TAPE else ():
            steps = [
                (after, after.level - before.level, passes)
                for before, after in pairwise(outer.samples)
                if (passes := after.passes.get(inner.key, 0) - before.passes.get(inner.key, 0)) > 1
            ]
            if len(steps) + (outer.samples[0].passes.get(inner.key, 0) > 1) < 2:
                continue  # A loop that runs once may run out of memory before it ends.
            lasting = [kept / passes for _, kept, passes in steps[-3:]]
            if lasting and statistics.median(lasting) < rate / 4 and not self._grows(outer):
                return True
            seen = [sample.inspected for sample, _, _ in steps if sample.inspected]
            filled = [each for inspected in seen for each in inspected.containers]
            lasts = any(
                candidate.holder == each.path or candidate.stack == each.stack for each in filled
            )
            if candidate.cause is causes.CONTAINER and seen and not lasts:
                return True
        return False

    def _loads_data(self, series: Series) -> bool:
        """Whether a loop used no model, was in no loop that did, and a model was used after it."""
        first, last = series.samples[0], series.samples[-1]
        # On JAX a model runs as a compiled program, whose calls are not counted.
        may_be_hidden = first.totals.model_calls and any(
            each.kind == counters.JAX for each in first.counter_changes
        )
        outer = [each for each in self._nesting.around(series) if each.passes >= FEWEST_PASSES]
        return (
            series.region.kind == LOOP
            and first.totals.model_calls == last.totals.model_calls < self._process.model_calls
            and not may_be_hidden
            and all(map(self._loads_data, outer))
        )
