"""What one call did, in brief. A summary is made of it, to stand for later calls of that kind."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable

from flake8_keras_leaks.analysis.interpreter.program import Slot
from flake8_keras_leaks.analysis.interpreter.timeline import Event
from flake8_keras_leaks.analysis.interpreter.values import Kind, Value

MOST_EVENTS = 20
FEW_EVENTS = 6
MOST_KEPT = 8
# Rules follow each of these through its events. Of other objects, one stands for all of its sort.
TOLD_APART = (Kind.MODEL, Kind.OPTIMIZER, Kind.TRACED, Kind.SOURCE, Kind.DATASET, Kind.GENERATOR)


class Footprint:
    def __init__(self, start: int) -> None:
        self.start = start
        self.events: dict[Hashable, Event] = {}  # One of each sort.
        self.history: list[Event] = []  # All of them, for as long as it is complete.
        # These four have only what is older than the call.
        self.reads: dict[Slot, Value | None] = {}  # Each slot that it used, as it found it.
        self.writes: dict[Slot, None] = {}
        self.mutated: set[Value] = set()  # In any other way than by a write to a slot.
        self.names_read: set[Value] = set()  # Unknown values that it judged by their names.
        self.keeps: list[Value] = []  # The first few objects that it gave to something unknown.
        self.is_complete = True  # False if its history cannot stand for all that it did.
        self.reentered = sys.maxsize  # When the outermost call began that was met again within it.

    def add(self, sort: Hashable, event: Event) -> None:
        self._extend_history([event])
        self._add_sort(sort, event)

    def _extend_history(self, events: list[Event]) -> None:
        self.is_complete &= len(self.history) + len(events) <= MOST_EVENTS
        self.history += events if self.is_complete else ()

    def _add_sort(self, sort: Hashable, event: Event) -> None:
        if other := self.events.get(sort):
            self.events[sort] = min(other, event, key=_guard_depth)
        elif len(self.events) < MOST_EVENTS or event.value.kind not in TOLD_APART:
            self.events[sort] = event

    def keep(self, values: Iterable[Value]) -> None:
        if len(self.keeps) <= MOST_KEPT:
            self.keeps += [each for each in values if each not in self.keeps]

    def thin_out(self) -> None:
        """Keep one of each group of objects to which the same things happened."""
        histories: dict[Value, dict[Hashable, Event]] = defaultdict(dict)
        for sort, event in self.events.items() if len(self.events) > FEW_EVENTS else ():
            if event.value.kind in TOLD_APART and event.value.creation:
                histories[event.value][sort] = event
        seen = set()
        for history in sorted(
            histories.values(), key=lambda each: min(map(_guard_depth, each.values()))
        ):
            effects = frozenset((event.effect, event.api, event.case) for event in history.values())
            if effects in seen:
                for sort in history:
                    del self.events[sort]
            seen.add(effects)

    def include(self, inner: Footprint) -> None:
        for sort, event in inner.events.items():
            self._add_sort(sort, event)
        self._extend_history(inner.history)
        for slot, value in inner.reads.items():
            if slot[0].born < self.start:
                self.reads.setdefault(slot, value)
        self.writes.update((slot, None) for slot in inner.writes if slot[0].born < self.start)
        self.mutated.update(each for each in inner.mutated if each.born < self.start)
        self.names_read.update(each for each in inner.names_read if each.born < self.start)
        self.reentered = min(self.reentered, inner.reentered)
        self.keep(inner.keeps)
        self.is_complete &= inner.is_complete


def sort_of(value: Value) -> Hashable:
    if value.kind in TOLD_APART:
        return value
    has_a_name = value.creation is not None and "name" in value.creation.arguments.named
    return value.kind, value.is_stateful, has_a_name


def _guard_depth(event: Event) -> tuple[int, int]:
    """Return how well an event is guarded. Of two, the less guarded is likelier to repeat."""
    return event.at_most_once_in.bit_count(), event.guard.depth if event.guard else 0
