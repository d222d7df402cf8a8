"""Decides whose growth is whose.

A *scope* is a flagged loop or callback, a *run* is one execution of the loop or one call of the
callback, and a *site* is a finding in a scope. What is kept between two readings is charged to
the innermost open run. With none open it goes to the scope that ran last, because a model that
a callback returns is trained, and freed, by its caller.
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

from . import meter

PATIENCE = 4  # A noisy scope is watched for up to this many times the passes that were asked for.
STATEMENT_READINGS = 24  # In one pass. More would slow a statement in a hot inner loop too much.


class Cost(NamedTuple):
    kept: int = 0  # Bytes.
    ops: int = 0
    traces: int = 0
    constant_bytes: int = 0

    def plus(self, other: Cost, sign: int = 1) -> Cost:
        return Cost(*(mine + sign * theirs for mine, theirs in zip(self, other)))


class Scope:
    def __init__(self, index: int, plan: dict[str, Any]) -> None:
        self.index = index
        self.is_loop: bool = plan["kind"] == "loop"
        self.wanted: int = plan["passes"]
        self.threshold: int = plan["threshold"]
        self.traced_only: bool = plan["traced_only"]
        self.shared: bool = len(plan["sites"]) > 1
        self.always_hit: list[int] = plan["always_hit"]
        self.levels = array("q")  # Not a list, whose numbers would show as growth.
        self.finished = False
        self.begin_pass()

    def begin_pass(self) -> None:
        self.cost = Cost()
        self.hit = set(self.always_hit)
        self.by_site: dict[int, Cost] = {}
        self.statement_readings = 0
        self.nested: dict[int, int] = {}  # The bytes that each scope inside this pass kept.
        self.mixed: set[int] = set()  # Scopes whose growth may be in `cost`, or the reverse.


class Run:
    def __init__(self, scope: Scope, outer: Scope | None) -> None:
        self.scope = scope
        self.outer = outer
        self.thread = threading.get_ident()
        self.passes = 0
        self.first = Cost()
        self.site: int | None = None  # Whose statement is running.


class Ledger:
    def __init__(
        self, read: Callable[[int | None], Cost], report: Callable[[dict[str, Any]], None]
    ) -> None:
        """`read(None)` measures everything. `read(kept)` is cheap: it takes the memory as given."""
        self._read = read
        self._report = report
        self._reading = Cost()
        self._open: list[Run] = []
        self._ran_last: Scope | None = None

    def begin_run(self, scope: Scope) -> Run:
        self._hand_over(self._owner(), scope)
        outer = self._open[-1].scope if self._open else None
        run = Run(scope, None if outer is scope else outer)
        self._open.append(run)
        return run

    def end_run(self, run: Run, settled: bool = False) -> None:
        """`settled`: the memory was read just now, at the end of a pass."""
        scope = run.scope
        if run.outer and not settled:
            self._hand_over(scope, run.outer)
        if run.outer and scope.is_loop and run.passes == 1:
            # With no second pass, what the loop keeps and what is merely still alive look alike.
            self._move(run.first.kept, scope, run.outer)
            run.outer.mixed.add(scope.index)
        self._note_overlaps(run)
        self._open.remove(run)
        self._ran_last = scope

    def end_pass(self, run: Run) -> None:
        scope, outer = run.scope, run.outer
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
        if not scope.finished:
            self._record(scope)
        scope.begin_pass()

    def switch_site(self, run: Run, site: int | None) -> int | None:
        """Charge `site` too from now on, and return the site that was charged until now."""
        scope, previous = run.scope, run.site
        if site != previous and not scope.finished:
            scope.statement_readings += 1
            warm = len(scope.levels) >= meter.WARM_UP
            self._settle(scope.shared and warm and scope.statement_readings <= STATEMENT_READINGS)
        run.site = site
        return previous

    def innermost_run(self, scope: Scope) -> Run | None:
        thread = threading.get_ident()
        runs = [run for run in self._open if run.scope is scope]
        return next((run for run in runs[::-1] if run.thread == thread), runs[-1] if runs else None)

    def _owner(self) -> Scope | None:
        return self._open[-1].scope if self._open else self._ran_last

    def _hand_over(self, old: Scope | None, new: Scope) -> None:
        if old is not new and not (new.finished and (old is None or old.finished)):
            self._settle()

    def _settle(self, memory: bool = True) -> None:
        reading = self._read(None if memory else self._reading.kept)
        change, self._reading = reading.plus(self._reading, -1), reading
        owner = self._owner()
        if owner:
            owner.cost = owner.cost.plus(change)
        if self._open:
            run = self._open[-1]
            if run.site is not None:
                by_site = run.scope.by_site
                by_site[run.site] = by_site.get(run.site, Cost()).plus(change)
            if run.outer:
                nested = run.outer.nested
                nested[run.scope.index] = nested.get(run.scope.index, 0) + change.kept

    def _move(self, kept: int, inner: Scope, outer: Scope) -> None:
        outer.cost = outer.cost.plus(Cost(kept))
        outer.nested[inner.index] = outer.nested.get(inner.index, 0) - kept

    def _note_overlaps(self, run: Run) -> None:
        """Threads, coroutines and generators let runs take turns where they would nest."""
        position = self._open.index(run)
        for index, other in enumerate(self._open):
            if other.scope is not run.scope and (index > position or other.thread != run.thread):
                run.scope.mixed.add(other.scope.index)
                other.scope.mixed.add(run.scope.index)

    def _record(self, scope: Scope) -> None:
        cost, freed = scope.cost, []
        for inner, kept in scope.nested.items():
            if kept >= scope.threshold and cost.kept < -kept / 2:
                freed.append(inner)
                cost = cost.plus(Cost(kept))
        split = scope.statement_readings <= STATEMENT_READINGS
        scope.levels.append(cost.kept + (scope.levels[-1] if scope.levels else 0))
        passes = len(scope.levels)
        scope.finished = passes >= scope.wanted and (
            passes >= PATIENCE * scope.wanted
            or meter.growth(scope.levels, scope.threshold).reason != meter.TOO_NOISY
        )
        self._report(
            {
                "event": "pass",
                "scope": scope.index,
                "cost": cost,
                "sites": [[site, scope.by_site.get(site, Cost())] for site in sorted(scope.hit)],
                "split": split,
                "freed": freed,
                "mixed": sorted(scope.mixed),
                "finished": scope.finished,
            }
        )
