"""What the sampler has reported. See child/sampler.py and child/counters.py for the terms."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.instrument_all import ITEMS, LOOP, RegionKey
from flake8_keras_leaks.measure.events import EventLog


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
    model_calls: int
    inspected: Inspected | None


@dataclass(eq=False)
class Series:
    """Holds the samples of one region in one process."""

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


class Samples(EventLog):
    def __init__(self) -> None:
        super().__init__()
        self.processes: defaultdict[int, Process] = defaultdict(Process)
        self.loaded: set[str] = set()  # The keys of the regions in every file that was loaded.
        self.helpers: set[str] = set()  # Functions that only the project's own code has called.
        self.faults: list[str] = []

    def note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "file":
                self.loaded.update(event["keys"])
            case "helper":
                self.helpers.add(event["key"])
            case "fault":
                self.faults.append(event["traceback"])
            case "sample" | "passes":
                process = self.processes[event.get("pid", 0)]
                process.model_calls = event["model_calls"]
                if key := event.get("key"):
                    new = Series(key, event["path"], event["function"])
                    process.series.setdefault(key, new).samples.append(_sample(event))
                for key in event["passes"].keys() & process.series.keys():
                    process.series[key].passes = event["passes"][key]
            case _:
                super().note(event)

    def by_region(self) -> dict[str, dict[int, Series]]:
        """Return the series of each region, by the region's key and then by process id."""
        found: dict[str, dict[int, Series]] = {}
        for pid, process in self.processes.items():
            for key, series in process.series.items():
                found.setdefault(key, {})[pid] = series
        return found


def _sample(event: dict[str, Any]) -> Sample:
    counter_changes = [
        CounterChange(kind, _stack(stack), *rest) for kind, stack, *rest in event["counter_changes"]
    ]
    inspected = event["inspected"] and _inspected(**event["inspected"])
    return Sample(
        event["passes"],
        event["level"],
        _stack(event["stack"]),
        counter_changes,
        event["taping"],
        event["model_calls"],
        inspected,
    )


def _inspected(passes: int, kept: int, containers: Any, lines: Any) -> Inspected:
    filled = [FilledContainer(**{**each, "stack": _stack(each["stack"])}) for each in containers]
    return Inspected(passes, kept, filled, {_stack(at): size for at, size in lines})


def _stack(frames: Any) -> Stack:
    return tuple((path, line) for path, line in frames)
