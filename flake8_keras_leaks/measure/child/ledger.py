"""Decides whose growth is whose.

A *scope* is a flagged loop or callback, a *run* is one execution of the loop or one call of the
callback, and a *site* is a finding in a scope. What is kept between two readings is charged to
the innermost open run. With none open it goes to the scope that ran last, because a model that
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

# A scope is watched for up to this many times the passes that were asked for: if its growth is
# in doubt, and if one of its sites runs seldom or never.
PATIENCE, PATIENCE_FOR_A_SITE = 4, 25
READINGS = 24  # Of one kind, within one pass. More would slow a hot inner loop too much.
THRESHOLD = meter.threshold(meter.GAUGE.exact)


class Cost(NamedTuple):
    kept: int = 0  # Bytes.
    ops: int = 0
    traces: int = 0
    constant_bytes: int = 0
    live_datasets: int = 0
    garbage: int = 0  # Bytes that were freed only because a reading collects first.

    def plus(self, other: Cost, sign: int = 1) -> Cost:
        return Cost(*(mine + sign * theirs for mine, theirs in zip(self, other)))


class MeasuredScope:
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
        self.cost = Cost()
        self.hit: set[int] = set()
        self.by_owner: dict[int, Cost] = {}
        self.raised = False
        self.switches = 0
        self.nested_runs = 0
        self.nested: dict[int, int] = {}  # The bytes that each scope inside this pass kept.
        self.mixed: set[int] = set()  # Scopes whose growth may be in `cost`.

    def has_enough(self) -> bool:
        passes = len(self.levels)
        if max(self.missing.values()) > 0:
            return passes >= PATIENCE_FOR_A_SITE * self.wanted
        return self.traced_only or passes >= PATIENCE * self.wanted or _is_plain(self.levels)


def _is_plain(levels: Sequence[int]) -> bool:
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


class ScopeRun:
    def __init__(self, scope: MeasuredScope, outer: MeasuredScope | None) -> None:
        self.scope = scope
        self.outer = outer
        self.thread = threading.get_ident()
        self.passes = 0
        self.first = Cost()
        self.hit: set[int] = set()  # Not the scope's own, as threads can run it side by side.
        self.owner: int | None = None  # Whose statement is running.


class Ledger:
    def __init__(
        self, read: Callable[[int | None], Cost], report: Callable[[dict[str, Any]], None]
    ) -> None:
        """`read(None)` measures everything. `read(kept)` is cheap: it takes the memory as given."""
        self._read = read
        self._report = report
        self._reading = Cost()
        self._open: list[ScopeRun] = []
        self._ran_last: MeasuredScope | None = None

    def begin_run(self, scope: MeasuredScope) -> ScopeRun | None:
        """None if this run is to count as a part of the pass around it."""
        outer = self._open[-1].scope if self._open else None
        if outer and outer is not scope and scope.finished:
            outer.nested_runs += 1
            if outer.nested_runs > READINGS:
                outer.mixed.add(scope.index)
                return None
        self._hand_over(self._charged(), scope)
        if scope.finished:  # The later passes of its last run were charged, and never closed.
            scope.begin_pass()
        run = ScopeRun(scope, None if outer is scope else outer)
        self._open.append(run)
        return run

    def end_run(self, run: ScopeRun) -> None:
        scope = run.scope
        if run.outer and (scope.is_loop or not run.passes):  # Else its pass has just been read.
            self._hand_over(scope, run.outer)
        if run.outer and scope.is_loop and run.passes == 1:
            # With no second pass, what the loop keeps and what is merely still alive look alike.
            self._move(run.first.kept, scope, run.outer)
            run.outer.mixed.add(scope.index)
        self._note_overlaps(run)
        self._open.remove(run)
        self._ran_last = scope

    def end_pass(self, run: ScopeRun) -> None:
        scope, outer = run.scope, run.outer
        scope.hit, run.hit = {*scope.always_hit, *run.hit}, set()
        if not scope.hit:  # No flagged line ran, so this pass is part of the next one.
            return
        run.passes += 1
        outer_needs_it = outer and not outer.finished and run.passes <= 2
        if scope.finished and not outer_needs_it:
            return
        self._settle()
        self._note_overlaps(run)
        if outer and scope.is_loop and run.passes == 1:
            # The first pass also pays for objects that stay alive until the loop is left, and for
            # the first use of what the outer pass made. The second shows the loop's own share.
            run.first = scope.cost
            if scope.levels:
                scope.begin_pass()
                return
        elif outer and scope.is_loop and run.passes == 2:
            self._move(run.first.kept - scope.cost.kept, scope, outer)
        elif scope.is_loop and run.passes == 1 and scope.usual is not None:
            # The loop is entered again. What was freed meanwhile counts, and what was added not.
            scope.cost = scope.cost._replace(kept=min(scope.cost.kept, scope.usual))
        if run.passes > 1:
            scope.usual = scope.cost.kept
        if not scope.finished:
            self._record(scope)
        scope.begin_pass()

    def switch_owner(self, run: ScopeRun, owner: int | None) -> int | None:
        """Charge `owner` too from now on, and return the owner that was charged until now."""
        scope, previous = run.scope, run.owner
        if owner != previous and not scope.finished:
            scope.switches += 1
            self._settle(memory=scope.shared and scope.switches <= READINGS)
        run.owner = owner
        return previous

    def innermost_run(self, scope: MeasuredScope) -> ScopeRun | None:
        thread = threading.get_ident()
        runs = [run for run in self._open if run.scope is scope]
        return next((run for run in runs[::-1] if run.thread == thread), runs[-1] if runs else None)

    def _charged(self) -> MeasuredScope | None:
        return self._open[-1].scope if self._open else self._ran_last

    def _hand_over(self, old: MeasuredScope | None, new: MeasuredScope) -> None:
        if old is not new and not (new.finished and (old is None or old.finished)):
            self._settle()

    def _settle(self, memory: bool = True) -> None:
        reading = self._read(None if memory else self._reading.kept)
        change, self._reading = reading.plus(self._reading, -1), reading
        if scope := self._charged():
            scope.cost = scope.cost.plus(change)
        if self._open:
            run = self._open[-1]
            if run.owner is not None:
                by_owner = run.scope.by_owner
                by_owner[run.owner] = by_owner.get(run.owner, Cost()).plus(change)
            if run.outer:
                nested = run.outer.nested
                nested[run.scope.index] = nested.get(run.scope.index, 0) + change.kept

    def _move(self, kept: int, inner: MeasuredScope, outer: MeasuredScope) -> None:
        outer.cost = outer.cost.plus(Cost(kept))
        outer.nested[inner.index] = outer.nested.get(inner.index, 0) - kept

    def _note_overlaps(self, run: ScopeRun) -> None:
        """Threads, coroutines and generators let runs take turns where they would nest."""
        position = self._open.index(run)
        for index, other in enumerate(self._open):
            if other.scope is not run.scope and (index > position or other.thread != run.thread):
                run.scope.mixed.add(other.scope.index)
                other.scope.mixed.add(run.scope.index)

    def _record(self, scope: MeasuredScope) -> None:
        cost = scope.cost
        for kept in scope.nested.values():
            if kept >= THRESHOLD and cost.kept < -kept / 2:  # This pass freed it again.
                cost = cost.plus(Cost(kept))
        scope.levels.append(cost.kept + (scope.levels[-1] if scope.levels else 0))
        for site in scope.hit:
            scope.missing[site] -= 1
        scope.finished = scope.has_enough()
        self._report(
            {
                "event": "pass",
                "scope": scope.index,
                "cost": cost,
                "hit": sorted(scope.hit),
                "by_owner": list(scope.by_owner.items()),
                "split": scope.shared and scope.switches <= READINGS,
                "mixed": sorted(scope.mixed),
                "raised": scope.raised,
                "threads": len({run.thread for run in self._open if run.scope is scope}),
                "finished": scope.finished,
            }
        )
