"""Decides which region each leak belongs to.

A level is that of the whole process, so a leak shows in every region that runs beside it. Each such
*observer* has its growth shared out among its candidate causes. A candidate's *owner* is the
innermost region around its statement, and a region that owns no candidate is flat.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from flake8_keras_leaks.measure.child import counters
from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.instrument_all import ITEMS, LOOP
from flake8_keras_leaks.measure.child.meter import FLAT, GROWS, INCONCLUSIVE, VERDICTS
from flake8_keras_leaks.measure.child.sampler import SMALLEST_LEAK
from flake8_keras_leaks.measure.watch import causes
from flake8_keras_leaks.measure.watch.candidates import CandidateCause, candidate_causes
from flake8_keras_leaks.measure.watch.causes import Cause
from flake8_keras_leaks.measure.watch.nesting import Nesting, passes_in_one_of, repeats_within
from flake8_keras_leaks.measure.watch.samples import Process, Series
from flake8_keras_leaks.measure.watch.trend import (
    FEWEST_PASSES,
    Trend,
    after_warm_up,
    early_rate,
    trend_of,
)

MIB = 1024 * 1024
# Below the threshold, a leak has to have added up to this much: with a cause, and without one.
ADDS_UP, ADDS_UP_UNEXPLAINED = 8 * MIB, 64 * MIB
# The sizes of candidate causes are estimates. So what is left over has to be this part of the
# growth to be another leak: with a cause, and without one.
LEFT_OVER, LEFT_OVER_UNEXPLAINED = 0.1, 0.4
LOADS_DATA, BOUNDED = "loads data", "bounded buffer"


@dataclass(frozen=True)
class Result:
    """Holds the verdict on one leak, or on a region that has none."""

    series: Series
    verdict: str
    bytes_per_pass: int | None = None
    reason: str | None = None
    candidate: CandidateCause | None = None
    shows_another_leak: bool = False  # Whether its levels rise, though it is flat itself.
    passes: int = 0  # In all processes together.
    processes: int = 1
    in_worker: bool = False

    @property
    def rank(self) -> tuple[int, int]:
        size = self.bytes_per_pass if self.verdict == GROWS else 0
        return VERDICTS.index(self.verdict), -(size or 0)

    @property
    def cause(self) -> Cause | None:
        return self.candidate.cause if self.candidate else None

    @property
    def stack(self) -> Stack:
        return self.candidate.stack if self.candidate else ()

    @property
    def chain(self) -> Stack:
        """Return the stack from the region's own statement down to the one that keeps memory."""
        inside = [index for index, frame in enumerate(self.stack) if self.series.contains(*frame)]
        return self.stack[inside[0] :] if inside else self.stack[-1:]

    @property
    def statement(self) -> tuple[str, int] | None:
        return (
            self.chain[0 if self.candidate.attributed_to_caller else -1]
            if self.candidate and self.chain
            else None
        )


class Share(NamedTuple):
    candidate: CandidateCause
    owner: Series | None
    size: int  # In each pass of the observer.


class Judge:
    """Attributes the growth of one process to its regions, and gives each region its results."""

    def __init__(self, process: Process, threshold: int) -> None:
        self._process = process
        self._threshold = threshold
        self._nesting = Nesting(process.series.values())
        self._trends = {each: self._trend(each) for each in process.series.values()}

    def results(self) -> dict[Series, list[Result]]:
        attributed = [(each, leak) for each in self._trends for leak in self._leaks_seen_by(each)]
        # A region's own samples say the most about it, and after them those of the slowest region.
        attributed.sort(key=lambda pair: (pair[0] is not pair[1].series, pair[0].passes))
        leaks: dict[Series, list[Result]] = {each: [] for each in self._trends}
        statements = set()
        for observer, leak in attributed:
            known = [each.cause for each in leaks[leak.series] if observer is not leak.series]
            adds_nothing = known and leak.cause in (causes.UNKNOWN, *known)
            if not adds_nothing and (leak.cause, leak.statement) not in statements:
                statements.add((leak.cause, leak.statement))
                leaks[leak.series].append(leak)
        for series, found in leaks.items():
            if self._is_explained_further_in(series, leaks):
                found[:] = [each for each in found if each.cause is not causes.UNKNOWN]
            elif found and self._is_explained_beside(series, leaks):
                found[:] = [e for e in found if e.cause is not causes.UNKNOWN or e.stack]
        return {
            series: sorted(found, key=lambda each: each.rank) or [self._without_leak(series)]
            for series, found in leaks.items()
        }

    def _is_explained_further_in(self, series: Series, leaks: dict[Series, list[Result]]) -> bool:
        """Whether the leaks of inner regions explain most of a region's growth.

        Its passes may each run other code, so that no one candidate cause rises with them all.
        """
        inner = [each for each in leaks if series in self._nesting.around(each)]
        kept = sum(
            (leak.bytes_per_pass or 0) * each.passes for each in inner for leak in leaks[each]
        )
        total = (self._trends[series].bytes_per_pass or 0) * series.passes
        return kept > total * (1 - LEFT_OVER_UNEXPLAINED)

    def _is_explained_beside(self, series: Series, leaks: dict[Series, list[Result]]) -> bool:
        """Whether other regions' leaks with a known cause explain most of a region's growth.

        A region that only waits sees another thread's leak, and may miss the holder.
        """
        kept = sum(
            (leak.bytes_per_pass or 0) * self._ratio(each, series)
            for each in leaks
            if each is not series
            for leak in leaks[each]
            if leak.cause is not causes.UNKNOWN
        )
        return kept > (self._trends[series].bytes_per_pass or 0) * (1 - LEFT_OVER_UNEXPLAINED)

    def _trend(self, series: Series) -> Trend:
        points = series.points()
        trend = trend_of(points, self._threshold)
        # What a tape holds is freed when it closes, and yet a long loop runs out of memory.
        is_taped = trend.swings and all(sample.taping for sample in series.samples)
        if is_taped and early_rate(points) >= self._threshold:
            return Trend(GROWS, early_rate(points), first=after_warm_up(points))
        return trend

    def _grows(self, series: Series) -> bool:
        return self._trends[series].verdict == GROWS

    def _without_leak(self, series: Series) -> Result:
        verdict, figure, reason, _, swings = self._trends[series]
        if verdict != GROWS and not (swings and self._nesting.around(series)):
            return Result(series, verdict, figure, reason)
        # The growth is another region's, or too slight, or a pass around it frees it again.
        if figure is not None and figure < self._threshold:
            return Result(series, FLAT, figure)
        return Result(series, FLAT, 0, shows_another_leak=verdict == GROWS)

    def _leaks_seen_by(self, observer: Series) -> Iterator[Result]:
        for candidate, owner, size in self._shares(observer) if self._grows(observer) else ():
            # A slower region's passes fall unevenly between this one's samples. It has its own.
            if owner is None or (ratio := self._ratio(owner, observer)) < 0.9:
                continue
            rate = round(size / ratio)
            is_leak = self._is_leak(candidate, owner, rate, size)
            if is_leak and not self._is_freed(candidate, owner, rate):
                reason = BOUNDED if candidate.cause is causes.BOUNDED else None
                if candidate.cause is causes.CONTAINER and self._loads_data(owner):
                    reason = LOADS_DATA
                yield Result(owner, INCONCLUSIVE if reason else GROWS, rate, reason, candidate)

    def _ratio(self, owner: Series, observer: Series) -> float:
        return passes_in_one_of(owner, observer, self._trends[observer].first)

    def _shares(self, observer: Series) -> list[Share]:
        total, first = self._trends[observer].bytes_per_pass or 0, self._trends[observer].first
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
            if shares and rest < max(self._threshold, least):
                continue
            size = candidate.size
            if size is None and owner and self._trends[owner].reason is None:
                has_outer_candidate = any(
                    repeats_within(owner, other) for other in candidate_owners
                )
                if has_outer_candidate or (owner is observer and in_growing_region):
                    size = round(early_rate(owner.points()) * self._ratio(owner, observer))
            size = rest if size is None else min(size, rest)
            if size >= min(self._threshold, total / 4):
                shares.append(Share(candidate, owner, size))
                rest -= size
        if len(shares) == 1 and rest < total * LEFT_OVER_UNEXPLAINED and not in_growing_region:
            return [shares[0]._replace(size=total)]  # The measurement is better than an estimate.
        return shares

    def _owner(self, candidate: CandidateCause, observer: Series) -> Series | None:
        is_outside = not observer.is_loop and not self._nesting.on_stack(candidate.stack)
        if candidate.stack and not is_outside:
            return self._nesting.innermost(candidate.stack)
        # No line is known, or a library keeps what it makes of a handler's result. Of the regions
        # that grow side by side, only the slowest is the owner then.
        others = (each for each in self._trends if each is not observer and self._grows(each))
        beside = [each for each in others if self._ratio(each, observer) > 0]
        order = (observer.passes, observer.is_loop, observer.key)
        is_slowest = all(order < (each.passes, each.is_loop, each.key) for each in beside)
        return observer if is_slowest else None

    def _is_leak(self, candidate: CandidateCause, owner: Series, rate: int, observed: int) -> bool:
        if candidate.cause is None or (owner.region.kind == ITEMS and candidate.is_vague):
            return False  # A comprehension is meant to keep its results.
        if not SMALLEST_LEAK <= rate < self._threshold:
            return rate >= self._threshold
        if candidate.cause is causes.UNKNOWN:
            return rate * owner.passes >= ADDS_UP_UNEXPLAINED
        is_counted = candidate.cause in (causes.GRAPH_OPS, causes.DATASETS)
        return is_counted or observed >= self._threshold or rate * owner.passes >= ADDS_UP

    def _is_freed(self, candidate: CandidateCause, owner: Series, rate: int) -> bool:
        """Whether each pass of an outer region starts afresh, as with one epoch's predictions."""
        for outer in self._nesting.around(owner) if candidate.cause is not causes.TAPE else ():
            steps = [
                (after, after.level - before.level, passes)
                for before, after in pairwise(outer.samples)
                if (passes := after.passes.get(owner.key, 0) - before.passes.get(owner.key, 0)) > 1
            ]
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
        may_be_hidden = first.model_calls and any(
            each.kind == counters.JAX for each in first.counter_changes
        )
        outer = [each for each in self._nesting.around(series) if each.passes >= FEWEST_PASSES]
        return (
            series.region.kind == LOOP
            and first.model_calls == last.model_calls < self._process.model_calls
            and not may_be_hidden
            and all(map(self._loads_data, outer))
        )
