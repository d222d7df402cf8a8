"""Attributes the growth that `confirm` measures to regions, and to the findings in them.

A *region* is a flagged loop or callback, a *run* is one execution of the loop or one call of the
callback, and a *site* is a finding in a region. What is kept between two readings is charged to
the innermost open run. With none open it goes to the region that ran last, because a model that
a callback returns is trained, and freed, by its caller. Within a pass, statements are also charged
to their *owner*: a site, or several that cannot be told apart.
"""

from __future__ import annotations

import statistics
import threading
from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import meter

# A region is watched for up to this many times the passes that were asked for: if its growth is
# in doubt, and if one of its sites runs seldom or never.
PATIENCE, PATIENCE_FOR_A_SITE = 4, 25
READINGS = 24  # Of one kind, within one pass. More would slow a hot inner loop too much.
THRESHOLD = meter.threshold(meter.GAUGE.exact)


class Usage(NamedTuple):
    kept: int = 0  # Bytes.
    ops: int = 0
    traces: int = 0
    constant_bytes: int = 0
    live_datasets: int = 0
    garbage: int = 0  # Bytes that were freed only because a reading collects first.

    def plus(self, other: Usage, sign: int = 1) -> Usage:
        return Usage(*(mine + sign * theirs for mine, theirs in zip(self, other)))


class MeasuredRegion:
    def __init__(self, index: int, plan: dict[str, Any]) -> None:
        self.index = index
        self.is_loop: bool = plan["kind"] == "loop"
        self.traced_only: bool = plan["traced_only"]
        self.shared: bool = plan["shared"]  # By more than one owner.
        self.always_hit: list[int] = plan["always_hit"]
        self.missing: dict[int, int] = dict(plan["wanted"])  # Passes, for each site.
        self.wanted = max(self.missing.values())
        self.levels = array("q")  # Not a list, whose numbers would show as growth.
        self.usual: int | None = None  # What the latest pass kept that was not a run's first.
        self.finished = False
        self.begin_pass()

    def begin_pass(self) -> None:
        self.usage = Usage()
        self.hit: set[int] = set()
        self.by_owner: dict[int, Usage] = {}
        self.raised = False
        self.switches = 0
        self.nested_runs = 0
        self.nested: dict[int, int] = {}  # The bytes that each region inside this pass kept.
        self.mixed: set[int] = set()  # Regions whose growth may be in `usage`.

    def has_enough(self) -> bool:
        passes = len(self.levels)
        if max(self.missing.values()) > 0:
            return passes >= PATIENCE_FOR_A_SITE * self.wanted
        return self.traced_only or passes >= PATIENCE * self.wanted or _is_conclusive(self.levels)


def _is_conclusive(levels: Sequence[int]) -> bool:
    """Whether more passes would hardly change the verdict or the figure."""
    steps = [levels[i] - levels[i - 1] for i in range(meter.WARM_UP, len(levels))]
    if len(steps) < meter.MIN_PASSES:
        return True
    low, typical, high = statistics.quantiles(steps, method="inclusive")
    if min(steps) < -max(THRESHOLD, abs(typical)):  # It may be released every so often.
        return False
    if typical < THRESHOLD:
        return high < THRESHOLD * 0.75 and meter.growth(levels, THRESHOLD).verdict == meter.FLAT
    # While caches fill, the steps are uneven. A large leak is let off with a looser fit.
    return high - low < (low / 2 if low > 8 * THRESHOLD else typical / 10)


class RegionRun:
    def __init__(self, region: MeasuredRegion, outer: MeasuredRegion | None) -> None:
        self.region = region
        self.outer = outer
        self.thread = threading.get_ident()
        self.passes = 0
        self.first = Usage()
        self.hit: set[int] = set()  # Not the region's own, as threads can run it side by side.
        self.owner: int | None = None  # Whose statement is running.


class Attributor:
    def __init__(
        self, read: Callable[[int | None], Usage], report: Callable[[dict[str, Any]], None]
    ) -> None:
        """Take readings with `read`, and send each recorded pass to `report`.

        `read(None)` measures everything. `read(kept)` is cheap: it takes the memory as given.
        """
        self._read = read
        self._report = report
        self._reading = Usage()
        self._open: list[RegionRun] = []
        self._ran_last: MeasuredRegion | None = None

    def begin_run(self, region: MeasuredRegion) -> RegionRun | None:
        """Open and return a run, or return None if it is to count as part of the pass around it."""
        outer = self._open[-1].region if self._open else None
        if outer and outer is not region and region.finished:
            outer.nested_runs += 1
            if outer.nested_runs > READINGS:
                outer.mixed.add(region.index)
                return None
        self._switch_region(self._current_region(), region)
        if region.finished:  # The later passes of its last run were charged, and never closed.
            region.begin_pass()
        run = RegionRun(region, None if outer is region else outer)
        self._open.append(run)
        return run

    def end_run(self, run: RegionRun) -> None:
        region = run.region
        if run.outer and (region.is_loop or not run.passes):  # Else its pass has just been read.
            self._switch_region(region, run.outer)
        if run.outer and region.is_loop and run.passes == 1:
            # With no second pass, what the loop keeps and what is merely still alive look alike.
            self._move(run.first.kept, region, run.outer)
            run.outer.mixed.add(region.index)
        self._note_overlaps(run)
        self._open.remove(run)
        self._ran_last = region

    def end_pass(self, run: RegionRun) -> None:
        region, outer = run.region, run.outer
        region.hit, run.hit = {*region.always_hit, *run.hit}, set()
        if not region.hit:  # No flagged line ran, so this pass is part of the next one.
            return
        run.passes += 1
        outer_needs_it = outer and not outer.finished and run.passes <= 2
        if region.finished and not outer_needs_it:
            return
        self._attribute_change()
        self._note_overlaps(run)
        if outer and region.is_loop and run.passes == 1:
            # The first pass also pays for objects that stay alive until the loop is left, and for
            # the first use of what the outer pass made. The second shows the loop's own share.
            run.first = region.usage
            if region.levels:
                region.begin_pass()
                return
        elif outer and region.is_loop and run.passes == 2:
            self._move(run.first.kept - region.usage.kept, region, outer)
        elif region.is_loop and run.passes == 1 and region.usual is not None:
            # The loop is entered again. What was freed meanwhile counts, and what was added not.
            region.usage = region.usage._replace(kept=min(region.usage.kept, region.usual))
        if run.passes > 1:
            region.usual = region.usage.kept
        if not region.finished:
            self._record(region)
        region.begin_pass()

    def switch_owner(self, run: RegionRun, owner: int | None) -> int | None:
        """Charge `owner` too from now on, and return the owner that was charged until now."""
        region, previous = run.region, run.owner
        if owner != previous and not region.finished:
            region.switches += 1
            self._attribute_change(memory=region.shared and region.switches <= READINGS)
        run.owner = owner
        return previous

    def innermost_run(self, region: MeasuredRegion) -> RegionRun | None:
        thread = threading.get_ident()
        runs = [run for run in self._open if run.region is region]
        return next((run for run in runs[::-1] if run.thread == thread), runs[-1] if runs else None)

    def _current_region(self) -> MeasuredRegion | None:
        return self._open[-1].region if self._open else self._ran_last

    def _switch_region(self, old: MeasuredRegion | None, new: MeasuredRegion) -> None:
        if old is not new and not (new.finished and (old is None or old.finished)):
            self._attribute_change()

    def _attribute_change(self, memory: bool = True) -> None:
        reading = self._read(None if memory else self._reading.kept)
        change, self._reading = reading.plus(self._reading, -1), reading
        if region := self._current_region():
            region.usage = region.usage.plus(change)
        if self._open:
            run = self._open[-1]
            if run.owner is not None:
                by_owner = run.region.by_owner
                by_owner[run.owner] = by_owner.get(run.owner, Usage()).plus(change)
            if run.outer:
                nested = run.outer.nested
                nested[run.region.index] = nested.get(run.region.index, 0) + change.kept

    def _move(self, kept: int, inner: MeasuredRegion, outer: MeasuredRegion) -> None:
        outer.usage = outer.usage.plus(Usage(kept))
        outer.nested[inner.index] = outer.nested.get(inner.index, 0) - kept

    def _note_overlaps(self, run: RegionRun) -> None:
        """Mark regions as mixed with each other where their open runs do not nest.

        Threads, coroutines and generators let runs take turns where they would nest.
        """
        position = self._open.index(run)
        for index, other in enumerate(self._open):
            if other.region is not run.region and (index > position or other.thread != run.thread):
                run.region.mixed.add(other.region.index)
                other.region.mixed.add(run.region.index)

    def _record(self, region: MeasuredRegion) -> None:
        usage = region.usage
        for kept in region.nested.values():
            if kept >= THRESHOLD and usage.kept < -kept / 2:  # This pass freed it again.
                usage = usage.plus(Usage(kept))
        region.levels.append(usage.kept + (region.levels[-1] if region.levels else 0))
        for site in region.hit:
            region.missing[site] -= 1
        region.finished = region.has_enough()
        self._report(
            {
                "event": "pass",
                "region": region.index,
                "usage": usage,
                "hit": sorted(region.hit),
                "by_owner": list(region.by_owner.items()),
                "split": region.shared and region.switches <= READINGS,
                "mixed": sorted(region.mixed),
                "raised": region.raised,
                "threads": len({run.thread for run in self._open if run.region is region}),
                "finished": region.finished,
            }
        )
