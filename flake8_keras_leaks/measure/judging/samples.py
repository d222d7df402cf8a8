"""What the sampler has reported. See child/sampler.py and child/counters.py for the terms."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child.counters import Stack, Totals
from flake8_keras_leaks.measure.child.instrument import ITEMS, LOOP, RegionKey
from flake8_keras_leaks.measure.child.readings import Level
from flake8_keras_leaks.measure.judging.trend import MIN_PASSES, Budget

MEMORIES = HOST, DEVICE = Level._fields


class CounterChange(NamedTuple):
    kind: str
    stack: Stack
    change: int  # Since the region's previous sample.
    example: str


class FilledContainer(NamedTuple):
    path: str  # An expression, such as `self.outputs`.
    added: int
    stack: Stack  # Where it was first seen to grow.
    bytes_per_item: int
    what: str
    model: str | None
    holds_more: bool
    is_bounded: bool


class Inspected(NamedTuple):
    passes: int
    kept: int
    containers: list[FilledContainer]
    lines: dict[Stack, int]  # The bytes that each statement has added or freed.


class Sample(NamedTuple):
    passes: dict[str, int]  # Of every region, by key.
    level: int
    stack: Stack
    counter_changes: list[CounterChange]
    taping: bool
    totals: Totals
    inspected: Inspected | None
    garbage: int = 0  # All that readings have collected so far.
    mapped: int = 0  # See child/mapped.py.


@dataclass(eq=False)
class Series:
    """Holds the samples of one region in one process, for one kind of memory."""

    key: str
    path: str
    function: str
    passes: int = 0
    samples: list[Sample] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.region = RegionKey.parse(self.key)

    @property
    def is_loop(self) -> bool:
        return self.region.kind in (LOOP, ITEMS)

    def is_of(self, region: RegionKey) -> bool:
        """Whether this is the region's series. Columns are left out, as IPython shifts them."""
        mine = self.region
        return (mine.kind, mine.line, mine.origin) == (region.kind, region.line, region.origin)

    def contains(self, path: str, line: int) -> bool:
        return path == self.path and self.region.line <= line <= self.region.end_line

    def points(self) -> list[tuple[int, int]]:
        """Return the number of each pass that was sampled, with the level after it."""
        return [(sample.passes[self.key], sample.level) for sample in self.samples]

    def inspections(self) -> list[Inspected]:
        return [sample.inspected for sample in self.samples if sample.inspected]


@dataclass
class Process:
    series: dict[str, Series] = field(default_factory=dict)
    model_calls: int = 0


class Samples:
    """Collects what the program's processes report: one JSON object to a line, as things happen."""

    def __init__(self, max_growth: int | None = None) -> None:
        self.budget = Budget() if max_growth is None else Budget.of_exactly(max_growth)
        self.coarse_gauge: str | None = None
        self.processes: dict[str, defaultdict[int, Process]] = {
            memory: defaultdict(Process) for memory in MEMORIES
        }
        self.main_processes: set[int] = set()
        self.running: set[int] = set()  # Those that have reported, until they are known to end.
        self.loaded: set[str] = set()  # The keys of the regions in every file that was loaded.
        self.helpers: set[str] = set()  # Functions that only the project's own code has called.
        # The flagged statements that have run, with the bytes of constants that a trace got there.
        self.reached: dict[tuple[str, int], int | None] = {}
        self.faults: list[str] = []
        self._unfinished_line = ""

    def feed(self, text: str) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for event in map(json.loads, lines):
            self.running.add(event["pid"])
            self.note(event)

    def note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "start":
                self.coarse_gauge = event["coarse_gauge"]
                self.budget = self.budget._replace(is_coarse=event["counts_pages"])
                self.main_processes.add(event["pid"])
            case "file":
                self.loaded.update(event["keys"])
            case "helper":
                self.helpers.add(event["key"])
            case "reached":
                place = event["place"][0], event["place"][1]
                self.reached[place] = event["constant_bytes"] or self.reached.get(place)
            case "fault":
                self.faults.append(event["traceback"])
            case "sample" | "passes":
                for index, memory in enumerate(MEMORIES):
                    _add(event, self.processes[memory][event["pid"]], index)

    def by_region(self) -> dict[str, dict[int, Series]]:
        """Return the host's series of each region, by the region's key and then by process id."""
        found: dict[str, dict[int, Series]] = {}
        for pid, process in self.processes[HOST].items():
            for key, series in process.series.items():
                found.setdefault(key, {})[pid] = series
        return found

    def one_pass_each(self, by_process: dict[int, Series]) -> int:
        """Return how many processes have ended, if a region gets one for each pass, or else 0."""
        ended = len(by_process.keys() - self.running)
        is_once = all(series.passes == 1 for series in by_process.values())
        return ended if ended >= MIN_PASSES and is_once else 0


def _add(event: dict[str, Any], process: Process, memory: int) -> None:
    process.model_calls = event["totals"]["model_calls"]
    if key := event.get("key"):
        new = Series(key, event["path"], event["function"])
        process.series.setdefault(key, new).samples.append(_sample(event, memory))
    for key in event["passes"].keys() & process.series.keys():
        process.series[key].passes = event["passes"][key]


def _sample(event: dict[str, Any], memory: int) -> Sample:
    """Return a sample for one kind of memory, which is given by its index in a level."""
    counter_changes = [
        CounterChange(kind, _stack(stack), *rest) for kind, stack, *rest in event["counter_changes"]
    ]
    return Sample(
        event["passes"],
        event["level"][memory],
        _stack(event["stack"]),
        counter_changes,
        event["taping"],
        Totals(**event["totals"]),
        event["inspected"] and _inspected(memory, **event["inspected"]),
        event["garbage"][memory],
        event["mapped"] if MEMORIES[memory] == HOST else 0,
    )


def _inspected(memory: int, passes: int, kept: Level, containers: Any, lines: Any) -> Inspected:
    filled = [
        FilledContainer(**each)._replace(
            stack=_stack(each["stack"]), bytes_per_item=each["bytes_per_item"][memory]
        )
        for each in containers
    ]
    return Inspected(passes, kept[memory], filled, {_stack(at): size[memory] for at, size in lines})


def _stack(frames: Any) -> Stack:
    return tuple((path, line) for path, line in frames)
