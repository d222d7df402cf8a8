"""What the probes call. It reads the memory at the end of some passes of every region.

A *region* is a loop, or a function that a library calls. Its passes are counted through all its
runs. The first few are all sampled, and then ever fewer, so that a million passes need about a
hundred samples. A sample is the level of the whole process: the judge works out whose growth it is.
"""

from __future__ import annotations

import builtins
import functools
import operator
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from types import FrameType
from typing import Any

from . import counters, holders, meter
from .holders import Variables
from .inspection import Clocks, Inspection
from .instrument import FUNCTION, SCRIPT, TRACED, RegionKey, source_file
from .mapped import MappedMemory
from .readings import Level, Reader, after_return
from .traced import as_it_is

SLIGHT = 1024  # Bytes. A reading that has risen by less needs no collection.
NOTICEABLE = 6 * 1024  # A rise that an inspection can explain.
DENSE_PASSES = meter.WARM_UP + meter.PASSES  # All of a region's first passes are sampled.
SHARE_OF_TIME = 0.05  # What measuring may take of a program's time, after a first second.
VISITS = 3  # Of each statement in one inspection. The rest of an inner loop counts as one lump.
SHARED_PASSES = 4  # The shortest inspection of a region that threads run side by side.
MOST_READINGS, FEWEST_READINGS, READING_SECONDS = 60, 12, 3  # In one inspection.
HEAVY_IMPORT = 300  # Modules. After that many more, it pays to hide them from the collector.
MANY_ITEMS = 10_000  # After these, a comprehension is too hot to pass through a generator.
_ALWAYS, _NEVER = repeat(True).__next__, repeat(False).__next__


def gap_after(passes: int, is_noisy: bool) -> int:
    """Return the passes until the next sample. It takes more samples to see through noise."""
    return 1 if passes < DENSE_PASSES else max(1, passes // (64 if is_noisy else 8))


class SampledRegion:
    def __init__(self, key: str, path: str, function: str) -> None:
        self.key, self.path, self.function = key, path, function
        self.surprised_at = 0  # The latest pass whose level was far from where the pace led.
        self.pace = 0.0  # In bytes for each pass.
        self.level: Level | None = None  # This and the next three are as of the latest sample.
        self.sampled_at = 0
        self.time = time.monotonic()
        self.counts: dict[tuple[str, counters.Stack], int] = {}
        self.inspection: Inspection | None = None
        self.inspected_from = (0, Level(), 0)  # The pass, the level, and the rise to wait for.
        self.thread = threading.get_ident()  # That of the latest sample.
        self.is_shared = False  # Whether threads run it side by side.
        self._counted = 0
        self._skips: Iterator[bool] = iter(())

    @property
    def passes(self) -> int:
        return self._counted - operator.length_hint(self._skips)

    def count_pass(self) -> None:
        self._counted += 1

    def note_pace(self, passes: int, level: Level) -> None:
        rise, gap = sum(level.plus(self.level or level, -1)), passes - self.sampled_at
        expected, self.pace = self.pace * gap, rise / gap
        is_far = abs(rise - expected) > max(meter.THRESHOLD, expected / 2)
        if is_far and passes > meter.WARM_UP + 1:
            self.surprised_at = passes

    def note_thread(self) -> None:
        before, self.thread = self.thread, threading.get_ident()
        self.is_shared |= before != self.thread and before in sys._current_frames()

    def skip(self, passes: int) -> Callable[[], bool]:
        """Return the probe's test of whether a sample is due, which is false for `passes` calls.

        The test is all C, and counts the passes as it goes.
        """
        self._counted, self._skips = self.passes + passes, repeat(False, passes)
        return functools.partial(next, self._skips, True)


class Sampler:
    """Samples the memory after each of a region's first `dense` passes, then ever less often.

    `is_requested` says whether a function is a region whoever calls it.
    """

    def __init__(
        self,
        report: Callable[[dict[str, Any]], None],
        in_project: Callable[[FrameType], bool],
        dense: int,
        gauge: meter.Gauge,
        is_requested: Callable[[RegionKey], bool] = lambda _: False,
    ) -> None:
        self.counters = counters.Counters(in_project)
        self._report = report
        self._in_project = in_project
        self._dense = dense
        self._reader = Reader(gauge)
        self._mapped = MappedMemory(gauge)
        self._due: defaultdict[str, Callable[[], bool]] = defaultdict(lambda: _ALWAYS)
        self._inspections: list[Inspection] = []  # The probes test whether there are any.
        self._seen: set[int] = set()  # The statements that have had their visits.
        self._is_requested = is_requested
        self._modules_when_frozen = len(sys.modules)
        self.restart()

    def restart(self) -> None:
        """Count passes from the start, as a forked worker must: it has a heap of its own."""
        self._regions: dict[str, SampledRegion] = {}
        self._helper_calls: dict[str, int] = {}
        self._visits: dict[int, int] = {}
        self._due.clear()
        self._inspections.clear()
        self._lock, self._clocks = threading.RLock(), Clocks()
        self._active, self._busy = True, False
        self._started, self._spent, self._cost_of_sample = time.monotonic(), 0.0, 0.0

    def install(self) -> None:
        names = {"due": self._due, "sample": self.end_pass, "mark": self._mark}
        names.update(marking=self._inspections, seen=self._seen, traced=self._traced)
        vars(builtins).update({f"keras_leaks_{name}": value for name, value in names.items()})
        vars(sys).update(keras_leaks_each=self._each, keras_leaks_returned=self._returned)

    def note_imports(self) -> None:
        """Set aside what heavy imports have made."""
        if len(sys.modules) >= self._modules_when_frozen + HEAVY_IMPORT:
            self._modules_when_frozen = len(sys.modules)
            self._safely(self._freeze)
            self._safely(self._mapped.note_imports)

    def _freeze(self) -> None:
        """Hide all that exists from the collector, so that each reading is cheap.

        A frozen object is never collected, so this is done only while the program has none.
        """
        if not holders.has_own_objects(self._in_project):
            meter.freeze()

    def stop(self) -> None:
        """Report the final numbers of passes, and take no more samples.

        The probes stay, and cost next to nothing: functions that have them may live on.
        """
        if self._active:
            self._active = False
            self._report({"event": "passes", **self._totals()})
        self._due.default_factory = lambda: _NEVER
        self._due.clear()
        self._inspections.clear()
        self._regions.clear()

    def end_pass(self, key: str, frame: FrameType | None = None) -> None:
        frame = frame or sys._getframe(1)
        if not self._active:
            return
        if counters.is_tracing():
            if not key.startswith((FUNCTION, SCRIPT)):
                self._traced(key, frame)
            return
        if (
            key.startswith(FUNCTION)
            and key not in self._regions
            and not self._is_handler(key, frame)
        ):
            # It is a part of its caller's pass. A library may yet call it, so look again later.
            if key not in self._helper_calls:
                self._report({"event": "helper", "key": key})
            calls = self._helper_calls[key] = min(2 * self._helper_calls.get(key, 0) + 1, 4000)
            self._due[key] = functools.partial(next, repeat(False, calls // 4), True)
            return
        if key.startswith((FUNCTION, SCRIPT)):
            after_return(frame, self._counted(key, frame, holders.lasting_variables(frame)))
        else:
            self._counted(key, frame, ())()

    def end_call(self, key: str, frame: FrameType, roots: Variables, is_due: bool) -> None:
        """Count a call of a function that has no probes, and sample it if that is due anyway.

        `roots` are where to look for containers, besides the project's variables.
        """
        if self._due[key]():
            self._counted(key, frame, roots)()
        elif is_due:
            self._safely(self._sample, self._regions[key], self.counters.stack(frame), roots)

    @as_it_is
    def _traced(self, key: str, frame: FrameType | None = None) -> None:
        """Count a pass that adds to a graph, apart from those of the same loop that run eagerly."""
        key = str(RegionKey.parse(key)._replace(kind=TRACED))
        if self._due[key]():
            self._counted(key, frame or sys._getframe(1), ())()

    @as_it_is
    def _returned(self, key: str, value: Any) -> Any:
        if self._due[key]():
            self.end_pass(key, sys._getframe(1))
        return value

    def _counted(self, key: str, frame: FrameType, roots: Variables) -> Callable[[], None]:
        """Count a pass, and return the function that samples it."""
        if not (region := self._regions.get(key)):
            # What AutoGraph has compiled comes from a file of its own.
            is_own = self._in_project(frame)
            path = source_file(frame.f_code) if is_own else RegionKey.parse(key).origin
            region = self._regions.setdefault(key, SampledRegion(key, path, frame.f_code.co_name))
        region.count_pass()
        return functools.partial(
            self._safely, self._sample, region, self.counters.stack(frame), roots
        )

    def _is_handler(self, key: str, frame: FrameType) -> bool:
        caller = _caller_of(frame)
        is_called_by_a_library = caller is None or not self._in_project(caller)
        return is_called_by_a_library or self._is_requested(RegionKey.parse(key))

    @as_it_is
    def _each(self, key: str, items: Any) -> Any:
        def passes(iterator: Iterator[Any]) -> Iterator[Any]:
            for item in iterator:
                yield item
                if due[key]():
                    self.end_pass(key, sys._getframe(1))

        due, region = self._due, self._regions.get(key)
        if not self._active or (region and region.passes >= MANY_ITEMS):
            return items
        iterator = iter(items)
        if type(items) in (list, tuple, range) and items[MANY_ITEMS : MANY_ITEMS + 1]:
            return chain(passes(islice(iterator, MANY_ITEMS)), iterator)
        return passes(iterator)

    def _safely(self, action: Callable[..., None], *arguments: Any) -> None:
        """Run an action under the lock, and stop sampling if it meets a fault of ours.

        The fault is reported, as it must not become an exception in the middle of the program.
        """
        with self._lock:
            if self._busy or not self._active:  # A collection can close a generator with probes.
                return
            self._busy, started = True, time.monotonic()
            self._clocks.pause()
            try:
                action(*arguments)
            except (RecursionError, MemoryError):
                pass  # The program is about to meet the same, and will show it at its own line.
            except Exception:
                self._report({"event": "fault", "traceback": traceback.format_exc()})
                self.stop()
            finally:
                self._busy = False
                self._spent += time.monotonic() - started
                self._clocks.resume()

    def _sample(self, region: SampledRegion, stack: counters.Stack, roots: Variables) -> None:
        started, totals = time.monotonic(), self._totals()
        passes = totals["passes"][region.key]
        if passes == region.sampled_at:  # Another thread has just sampled it.
            return
        region.note_thread()
        for inspection in self._inspections:
            inspection.note_containers()
        level = self._reader.as_it_is()
        if region.level is None or level.rise_from(region.level) > SLIGHT:
            level = self._reader.collected(level)
            self._cost_of_sample = time.monotonic() - started
        region.note_pace(passes, level)
        inspected = self._end_inspection(region, passes, level, roots)
        if inspected:
            level = self._reader.collected()
        counts, examples = self.counters.counts.copy(), self.counters.examples
        changes = [
            [*counter, count - region.counts.get(counter, 0), examples.get(counter, "")]
            for counter, count in counts.items()
            if count != region.counts.get(counter, 0)
        ]
        self._report(
            {
                "event": "sample",
                "key": region.key,
                "path": region.path,
                "function": region.function,
                "level": level,
                "garbage": self._reader.garbage,
                "mapped": self._mapped.read(level.host),
                "stack": stack,
                "counter_changes": changes,
                **totals,
                "taping": counters.tape_is_recording(),
                "inspected": inspected,
            }
        )
        self._begin_inspection(region, passes, level, roots)
        self._due[region.key] = region.skip(self._gap(region, passes, started) - 1)
        region.level, region.sampled_at, region.counts = level, passes, counts
        region.time = time.monotonic()

    def _gap(self, region: SampledRegion, passes: int, now: float) -> int:
        """Return the passes until the next sample: more if they are quick, or time is short."""
        if passes < self._dense or (region.inspection and region.inspected_from[0] == passes):
            return 1
        seconds_per_pass = max((now - region.time) / (passes - region.sampled_at), 1e-9)
        affordable = int(self._cost_of_sample / SHARE_OF_TIME / seconds_per_pass)
        if self._has_time():
            return gap_after(passes, is_noisy=passes < 2 * region.surprised_at)
        return max(gap_after(passes, False), min(affordable, passes // 4))

    def _has_time(self) -> bool:
        return self._spent < 1 + SHARE_OF_TIME * (time.monotonic() - self._started)

    def _begin_inspection(
        self, region: SampledRegion, passes: int, level: Level, roots: Variables
    ) -> None:
        latest = region.inspected_from[0]
        if region.inspection or region.level is None or passes < max(2 * latest, 4 * latest - 4):
            return
        rise = level.rise_from(region.level)
        if rise >= NOTICEABLE and not region.key.startswith(TRACED):
            affordable = int(READING_SECONDS / max(self._cost_of_sample, 1e-3))
            readings = min(max(affordable, FEWEST_READINGS), MOST_READINGS)
            # Most regions grow while they warm up, so the first inspection is a cheap one.
            region.inspection = Inspection(
                self._variables(roots), readings * (passes > meter.WARM_UP)
            )
            rate = rise // (passes - region.sampled_at)
            region.inspected_from = passes, level, min(max(rate, NOTICEABLE), meter.THRESHOLD) // 2
            self._inspections.append(region.inspection)
            self._visits.clear()
            self._seen.clear()

    def _end_inspection(
        self, region: SampledRegion, passes: int, level: Level, roots: Variables
    ) -> Any:
        """End the region's inspection and return its results, or return None if none is due.

        An inspection goes on until memory has grown again, as a leak may skip some passes.
        """
        inspection, (first_pass, first_level, rise) = region.inspection, region.inspected_from
        is_quiet = level.rise_from(first_level) < rise
        if inspection is None or (is_quiet and meter.WARM_UP < first_pass > passes / 4):
            return None
        # Another thread is in the middle of its pass at both ends, which only more passes outweigh.
        if region.is_shared and passes - first_pass < SHARED_PASSES:
            return None
        inspection.reach((), level, self._clocks)
        self._inspections.remove(inspection)
        region.inspection = None
        return {
            **inspection.finish(self._variables(roots)),
            "passes": passes - first_pass,
            "kept": level.plus(first_level, -1),
        }

    def _variables(self, roots: Variables) -> Variables:
        return [*roots, *holders.variables(self._in_project)]  # A walk may not get to the last.

    def _mark(self, statement: int, in_caller: bool) -> None:
        self._visits[statement] = visits = self._visits.get(statement, 0) + 1
        if visits >= VISITS:
            self._seen.add(statement)
        frame = _caller_of(sys._getframe(1)) if in_caller else sys._getframe(1)
        self._safely(self._reach, self.counters.stack(frame))

    def _reach(self, stack: counters.Stack) -> None:
        for inspection in self._inspections:
            inspection.note_containers()
        wanted = any(each.readings_left > 0 for each in self._inspections)
        level = self._reader.collected() if wanted else None
        for inspection in self._inspections:
            inspection.reach(stack, level if inspection.readings_left > 0 else None, self._clocks)

    def _totals(self) -> dict[str, Any]:
        passes = {key: region.passes for key, region in self._regions.copy().items()}
        return {"passes": passes, "totals": vars(self.counters.totals).copy()}


def _caller_of(function: FrameType) -> FrameType | None:
    """Return the frame of a function's nearest caller that is not a lambda.

    A lambda has no probes, and most often only passes the call on.
    """
    caller = function.f_back
    while caller is not None and caller.f_code.co_name == "<lambda>":
        caller = caller.f_back
    return caller
