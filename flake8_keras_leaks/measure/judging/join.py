"""Joins findings to the results of a run, so that each finding gets a verdict."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.instrument import TRACED, RegionKey
from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.measure.judging.candidates import rising_counters
from flake8_keras_leaks.measure.judging.measurement import Growth, Measurement
from flake8_keras_leaks.measure.judging.results import results_of
from flake8_keras_leaks.measure.judging.samples import Samples
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, INCONCLUSIVE, TOO_FEW

NOT_REACHED, NEVER_TRACED = "not reached", "never traced"
LARGE_CONSTANT = 1024 * 1024


class Lines(NamedTuple):
    path: str
    first: int
    last: int

    @classmethod
    def of(cls, region: RegionKey) -> Lines:
        return cls(region.origin, region.line, region.end_line)

    def are_on(self, stack: Stack) -> bool:
        return any(
            self.first <= line <= self.last and os.path.realpath(path) == self.path
            for path, line in stack
        )


class LeakSite(NamedTuple):
    """Holds a region, with the flagged statement in it if there is one."""

    region: RegionKey
    statement: Lines | None = None
    harm: Harm = Harm.MEMORY


class Join:
    """Gives each site the verdict of its region, less the leaks that are other sites' alone."""

    def __init__(self, sites: Sequence[LeakSite], run: Samples) -> None:
        self._sites = sites
        self._results = results_of(run)
        self._reached = run.reached
        self.leaks = cache(self._leaks)

    def measurement(self, site: LeakSite) -> Measurement:
        if site.statement and site.statement[:2] not in self._reached:
            return Measurement(INCONCLUSIVE, NOT_REACHED)
        if site.harm is Harm.CONSTANT and site.statement:
            if not (size := self._reached[site.statement[:2]]):
                return Measurement(INCONCLUSIVE, NEVER_TRACED)
            verdict = GROWS if size >= LARGE_CONSTANT else FLAT
            return Measurement(verdict, None, Growth(size, size, size), projects=False)
        found = self._memory(site)
        if site.harm is Harm.UNROLLING:
            found = next(iter(self._in(site.region._replace(kind=TRACED))), found)
            if found.reason != TOO_FEW:
                verdict, reason = (
                    (GROWS, None) if found.ops_per_pass else (INCONCLUSIVE, NEVER_TRACED)
                )
                return found._replace(verdict=verdict, reason=reason)
        is_retraced = site.harm is Harm.RETRACING and found.traces_per_pass
        if is_retraced and found.reason != TOO_FEW and found.verdict != GROWS:
            return found._replace(verdict=GROWS, reason=None, projects=False)
        return found

    def _leaks(self, site: LeakSite) -> list[Measurement]:
        """Return the leaks that a site has a part in, and those in its region that none has.

        Its region includes the unflagged ones that run inside it.
        """
        own = self._in(site.region)
        flagged = [each for other in self._sites for each in self._in(other.region)]

        def is_its(leak: Measurement) -> bool:
            if site.statement and site.statement.are_on(leak.stack):
                return True
            is_theirs = leak in flagged and not _is_around(leak, site.region)
            is_further_in = Lines.of(site.region).are_on(leak.stack) and not is_theirs
            parties = [each for each in self._sites if _takes_part(each, leak)]
            return (leak in own or is_further_in) and (site in parties or not parties)

        return [each for each in self._results if each.candidate and is_its(each)]

    def elsewhere(self) -> list[Measurement]:
        """Return the leaks and the unexplained rises that no site has a part in."""
        taken = [each for site in self._sites for each in self.leaks(site)]
        taken += [each for site in self._sites for each in self._in(site.region) if not each.cause]
        bad = (each for each in self._results if each.verdict == GROWS or each.is_unexplained)
        return [each for each in bad if each not in taken]

    def _in(self, region: RegionKey) -> list[Measurement]:
        return [each for each in self._results if each.series and each.series.is_of(region)]

    def _memory(self, site: LeakSite) -> Measurement:
        own = self._in(site.region)
        leaks = sorted(self.leaks(site), key=lambda each: each.rank)
        if not leaks:
            if own and own[0].candidate:  # All of the region's growth is another site's.
                return own[0]._replace(verdict=FLAT, reason=None, growth=Growth(0), candidate=None)
            return own[0] if own else Measurement(INCONCLUSIVE, TOO_FEW)
        worst, region = leaks[0], (own or leaks)[0]
        alike = [
            each for each in leaks if (each.verdict, each.memory) == (worst.verdict, worst.memory)
        ]
        size = sum(each.size * each.passes for each in alike) // region.passes
        return worst._replace(
            growth=worst.growth.scaled_to(size),
            series=region.series if region.memory == worst.memory else worst.series,
            passes=region.passes,
            ops_per_pass=region.ops_per_pass,
            traces_per_pass=region.traces_per_pass,
        )


def _is_around(leak: Measurement, region: RegionKey) -> bool:
    """Whether a leak's region is around another, which repeats too seldom to get the leak."""
    is_in_its_text = leak.series and leak.series.contains(region.origin, region.line)
    return bool(is_in_its_text) or Lines.of(region).are_on(leak.chain[1:])


def _takes_part(site: LeakSite, leak: Measurement) -> bool:
    """Whether a statement keeps a leak's memory, or makes more of what the leak's cause counts."""
    if site.statement is None or leak.series is None or leak.cause is causes.UNKNOWN:
        return False
    if site.statement.are_on(leak.stack):
        return True
    rises = rising_counters(leak.series, 0).values() if leak.cause is not causes.CONTAINER else ()
    return any(site.statement.are_on(rise.stack) for each in rises for rise in each)
