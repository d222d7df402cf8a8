"""Decides which scope each leak belongs to.

A level is that of the whole process, so a leak shows in every scope that runs beside it. Each such
*witness* has its growth shared out among its leads. A lead's *owner* is the innermost scope around
its statement, and a scope that owns no lead is flat.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from flake8_keras_leaks.measure.child import evidence
from flake8_keras_leaks.measure.child.evidence import Stack
from flake8_keras_leaks.measure.child.instrument_all import ITEMS, LOOP
from flake8_keras_leaks.measure.child.meter import FLAT, GROWS, INCONCLUSIVE, VERDICTS
from flake8_keras_leaks.measure.child.sampler import SMALLEST_LEAK
from flake8_keras_leaks.measure.watch import causes
from flake8_keras_leaks.measure.watch.causes import Cause
from flake8_keras_leaks.measure.watch.leads import Lead, leads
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
# The sizes of leads are estimates. So what is left over has to be this part of the growth to be
# another leak: with a cause, and without one.
LEFT_OVER, LEFT_OVER_UNEXPLAINED = 0.1, 0.4
LOADS_DATA, BOUNDED = "loads data", "bounded buffer"


@dataclass(frozen=True)
class Result:
    """A leak, or a scope that has none."""

    series: Series
    verdict: str
    bytes_per_pass: int | None = None
    reason: str | None = None
    lead: Lead | None = None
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
        return self.lead.cause if self.lead else None

    @property
    def stack(self) -> Stack:
        return self.lead.stack if self.lead else ()

    @property
    def chain(self) -> Stack:
        """From the scope's own statement down to the one that keeps the memory."""
        inside = [index for index, frame in enumerate(self.stack) if self.series.contains(*frame)]
        return self.stack[inside[0] :] if inside else self.stack[-1:]

    @property
    def statement(self) -> tuple[str, int] | None:
        return (
            self.chain[0 if self.lead.blames_the_caller else -1]
            if self.lead and self.chain
            else None
        )


class Share(NamedTuple):
    lead: Lead
    owner: Series | None
    size: int  # In each pass of the witness.


class Judge:
    """For the scopes of one process."""

    def __init__(self, process: Process, threshold: int) -> None:
        self._process = process
        self._threshold = threshold
        self._nesting = Nesting(process.series.values())
        self._trends = {each: self._trend(each) for each in process.series.values()}

    def results(self) -> dict[Series, list[Result]]:
        claims = [(each, claim) for each in self._trends for claim in self._claims(each)]
        # A scope's own samples say the most about it, and after them those of the slowest scope.
        claims.sort(key=lambda pair: (pair[0] is not pair[1].series, pair[0].passes))
        leaks: dict[Series, list[Result]] = {each: [] for each in self._trends}
        statements = set()
        for witness, claim in claims:
            known = [each.cause for each in leaks[claim.series] if witness is not claim.series]
            adds_nothing = known and claim.cause in (causes.UNKNOWN, *known)
            if not adds_nothing and (claim.cause, claim.statement) not in statements:
                statements.add((claim.cause, claim.statement))
                leaks[claim.series].append(claim)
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
        """Its passes may each run other code, so that no one lead rises with them all."""
        inner = [each for each in leaks if series in self._nesting.around(each)]
        kept = sum(
            (leak.bytes_per_pass or 0) * each.passes for each in inner for leak in leaks[each]
        )
        total = (self._trends[series].bytes_per_pass or 0) * series.passes
        return kept > total * (1 - LEFT_OVER_UNEXPLAINED)

    def _is_explained_beside(self, series: Series, leaks: dict[Series, list[Result]]) -> bool:
        """A scope that only waits sees another thread's leak, and may miss the holder."""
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
        # The growth is another scope's, or too slight, or a pass around it frees it again.
        if figure is not None and figure < self._threshold:
            return Result(series, FLAT, figure)
        return Result(series, FLAT, 0, shows_another_leak=verdict == GROWS)

    def _claims(self, witness: Series) -> Iterator[Result]:
        for lead, owner, size in self._shares(witness) if self._grows(witness) else ():
            # A slower scope's passes fall unevenly between this one's samples. It has its own.
            if owner is None or (ratio := self._ratio(owner, witness)) < 0.9:
                continue
            rate = round(size / ratio)
            if self._is_leak(lead, owner, rate, size) and not self._is_freed(lead, owner, rate):
                reason = BOUNDED if lead.cause is causes.BOUNDED else None
                if lead.cause is causes.CONTAINER and self._loads_data(owner):
                    reason = LOADS_DATA
                yield Result(owner, INCONCLUSIVE if reason else GROWS, rate, reason, lead)

    def _ratio(self, owner: Series, witness: Series) -> float:
        return passes_in_one_of(owner, witness, self._trends[witness].first)

    def _shares(self, witness: Series) -> list[Share]:
        total, first = self._trends[witness].bytes_per_pass or 0, self._trends[witness].first
        owned = [(lead, self._owner(lead, witness)) for lead in leads(witness, first, total)]

        def is_further_in(lead: Lead, owner: Series | None) -> bool:
            return owner is not None and repeats_within(owner, witness) and not lead.is_vague

        # What an inner scope keeps is known from its own samples, so that is taken out first.
        owned.sort(key=lambda pair: not is_further_in(*pair))
        suspects = {owner for lead, owner in owned if owner and not lead.is_vague}
        in_growing_scope = any(map(self._grows, self._nesting.around(witness)))
        shares: list[Share] = []
        rest = total
        for lead, owner in owned:
            least = total * (LEFT_OVER_UNEXPLAINED if lead.is_vague else LEFT_OVER)
            if shares and rest < max(self._threshold, least):
                continue
            size = lead.size
            if size is None and owner and self._trends[owner].reason is None:
                has_rival = any(repeats_within(owner, other) for other in suspects)
                if has_rival or (owner is witness and in_growing_scope):
                    size = round(early_rate(owner.points()) * self._ratio(owner, witness))
            size = rest if size is None else min(size, rest)
            if size >= min(self._threshold, total / 4):
                shares.append(Share(lead, owner, size))
                rest -= size
        if len(shares) == 1 and rest < total * LEFT_OVER_UNEXPLAINED and not in_growing_scope:
            return [shares[0]._replace(size=total)]  # The measurement is better than an estimate.
        return shares

    def _owner(self, lead: Lead, witness: Series) -> Series | None:
        is_outside = not witness.is_loop and not self._nesting.on_stack(lead.stack)
        if lead.stack and not is_outside:
            return self._nesting.innermost(lead.stack)
        # No line is known, or a library keeps what it makes of a handler's result. Of the scopes
        # that grow side by side, only the slowest is blamed then.
        others = (each for each in self._trends if each is not witness and self._grows(each))
        beside = [each for each in others if self._ratio(each, witness) > 0]
        order = (witness.passes, witness.is_loop, witness.key)
        is_slowest = all(order < (each.passes, each.is_loop, each.key) for each in beside)
        return witness if is_slowest else None

    def _is_leak(self, lead: Lead, owner: Series, rate: int, witnessed: int) -> bool:
        if lead.cause is None or (owner.scope.kind == ITEMS and lead.is_vague):
            return False  # A comprehension is meant to keep its results.
        if not SMALLEST_LEAK <= rate < self._threshold:
            return rate >= self._threshold
        if lead.cause is causes.UNKNOWN:
            return rate * owner.passes >= ADDS_UP_UNEXPLAINED
        is_counted = lead.cause in (causes.GRAPH_OPS, causes.DATASETS)
        return is_counted or witnessed >= self._threshold or rate * owner.passes >= ADDS_UP

    def _is_freed(self, lead: Lead, owner: Series, rate: int) -> bool:
        """Whether each pass of a scope around it starts afresh, as with one epoch's predictions."""
        for outer in self._nesting.around(owner) if lead.cause is not causes.TAPE else ():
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
            lasts = any(lead.holder == each.path or lead.stack == each.stack for each in filled)
            if lead.cause is causes.CONTAINER and seen and not lasts:
                return True
        return False

    def _loads_data(self, series: Series) -> bool:
        """Whether a loop used no model, was in no loop that did, and a model was used after it."""
        first, last = series.samples[0], series.samples[-1]
        # On JAX a model runs as a compiled program, whose calls are not counted.
        may_be_hidden = first.model_calls and any(each.kind == evidence.JAX for each in first.clues)
        outer = [each for each in self._nesting.around(series) if each.passes >= FEWEST_PASSES]
        return (
            series.scope.kind == LOOP
            and first.model_calls == last.model_calls < self._process.model_calls
            and not may_be_hidden
            and all(map(self._loads_data, outer))
        )
