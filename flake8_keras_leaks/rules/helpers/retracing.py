"""The arguments that one surviving `tf.function` is given in a loop. Three rules share this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Event, Region, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Function, Value, Wrapped

FEWEST_TRACES = 10


class Passed(NamedTuple):
    event: Event
    region: Region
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
    def is_self(self) -> bool:
        """Whether it is a method's object, for each of which there is another tf.function."""
        callee = self.function.callee
        is_a_method = isinstance(callee, Function) and bool((callee.decorates or callee).owner)
        return is_a_method and self.key == 0 and self.function.binding != "staticmethod"

    @property
    def description(self) -> str:
        name = self.function.name if self.function.name.isidentifier() else "a tf.function"
        return f"{name} is given" + (f", as {self.parameter}," if self.parameter else "")


def passed_to_traced(
    timeline: Timeline,
    roles: Sequence[Role] = (Role.LOOP, Role.HANDLER),
    passes: int = FEWEST_TRACES,
) -> Iterator[Passed]:
    for event in timeline.of(Effect.CALL_TRACED):
        function = event.value
        if isinstance(function, Wrapped) and not function.settings.may_have("input_signature", 1):
            arguments: list[tuple[int | str, Value]] = [*enumerate(event.arguments.positional)]
            arguments += event.arguments.named.items()
            for region in event.repeating_regions(*roles, passes=passes):
                given = [Passed(event, region, function, *each) for each in arguments]
                has_a_new_self = any(
                    each.is_self and each.value.born >= region.start for each in given[:1]
                )
                may_be_another = has_a_new_self or _is_made_for_each_key(function, region)
                if region.reuses(function) and not may_be_another:
                    yield from given


def _is_made_for_each_key(function: Value, region: Region) -> bool:
    """Whether the function is from a table that may give each pass one of its own."""
    guard = function.creation.guard if function.creation else None
    while guard and not guard.keyed_in & region.bit:
        guard = guard.outer
    return guard is not None
