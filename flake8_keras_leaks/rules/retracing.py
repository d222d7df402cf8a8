"""The arguments that one surviving `tf.function` is given in a loop. Two rules share this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..analysis.timeline import Effect, Event, Place, Role, Timeline
from ..analysis.values import Function, Value, Wrapped

FEWEST_TRACES = 10


class Passed(NamedTuple):
    event: Event
    place: Place
    function: Wrapped
    key: int | str  # A position, which counts `self`, or a keyword.
    value: Value

    @property
    def parameter(self) -> str | None:
        callee = self.function.callee
        if isinstance(self.key, str):
            return self.key
        names = callee.node.code.positional if isinstance(callee, Function) else []
        return names[self.key] if self.key < len(names) else None

    @property
    def description(self) -> str:
        name = self.function.name if self.function.name.isidentifier() else "a tf.function"
        return f"{name} is given" + (f", as {self.parameter}," if self.parameter else "")


def passed_to_traced(timeline: Timeline) -> Iterator[Passed]:
    for event in timeline.of(Effect.CALL_TRACED):
        function = event.value
        if isinstance(function, Wrapped) and not function.settings.may_have("input_signature", 1):
            arguments: list[tuple[int | str, Value]] = [*enumerate(event.arguments.positional)]
            arguments += event.arguments.named.items()
            for place in event.repeaters(Role.LOOP, Role.HANDLER, passes=FEWEST_TRACES):
                if place.reuses(function):
                    yield from (Passed(event, place, function, *each) for each in arguments)
