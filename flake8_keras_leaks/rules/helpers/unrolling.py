"""The Python loops that put ops into a traced graph on each pass. Two rules share this."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from flake8_keras_leaks.analysis.interpreter.timeline import (
    Case,
    Effect,
    Event,
    Region,
    Role,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import Kind, Value, reachable
from flake8_keras_leaks.analysis.parsing.nodes import names_in
from flake8_keras_leaks.knowledge import words
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report

FEWEST_ROWS = 8


class Unrolled(NamedTuple):
    loop: Region
    trace: Region
    op: Event

    @property
    def is_in_mask(self) -> bool:
        return self.trace.function_name == "compute_mask"

    def report(self, context: Context, text: str) -> Report:
        """Return the report. A loop in another file counts only if this file's code is traced."""
        traced = self.op.call_site.path()[self.trace.caller.depth if self.trace.caller else 0 :]
        is_here = any(call_site.module.path == context.path for call_site in traced)
        return Report(self.op, self.loop, text, "unrolled", on_header=True, needs_caller=is_here)

    @property
    def iterable(self) -> Value | None:
        """The thing that the loop runs over, without any `enumerate` around it."""
        iterable = self.loop.iterable
        match iterable.zipped if iterable else ():
            case [counter, inner] if counter.kind is Kind.RANGE and not counter.origin:
                return iterable if counter.length else inner
        return iterable

    @property
    def axis(self) -> int | None:
        """The axis of a tensor that the loop runs along. It is negative if it is not known."""
        iterable = self.iterable
        if iterable is None:
            return None
        if iterable.axis is not None:
            return iterable.axis if self._is_of_the_input() else None
        if iterable.kind is Kind.RANGE and self._walks_the_rows():
            return 0
        if iterable.kind is Kind.RANGE and self._indexes_the_input():
            is_length = any(map(words.LENGTH.matches, names_in(self.loop.header)))
            return 1 if is_length else None
        return None

    def _is_of_the_input(self) -> bool:
        """Whether the axis is the input's, and not that of a weight or of something else fixed."""
        iterable = self.loop.iterable
        return bool(iterable and iterable.variant_in & self.trace.bit) or self._indexes_the_input()

    def _walks_the_rows(self) -> bool:
        """Whether it indexes the first axis of an argument, which is that of the batch."""
        return self.loop.is_long(FEWEST_ROWS) and any(
            event.case is Case.FIRST_AXIS
            and event.value.induction_in & self.loop.bit
            and self._is_an_argument(tensor)
            for event in self.loop.events(Effect.INDEX)
            for tensor in event.arguments
        )

    def _is_an_argument(self, tensor: Value) -> bool:
        is_derived = tensor.receiver or any(part.holds or part.label for part in tensor.holds)
        return bool(tensor.variant_in & self.trace.bit) and not is_derived and not tensor.label

    @property
    def is_recurrent(self) -> bool:
        """Whether one layer is given what it gave on the pass before, as an RNN's cell is."""
        loop = self.loop
        calls = {
            event.value: event
            for event in loop.repeated(Effect.OP)
            if event.case is Case.LAYER_CALL
        }
        return any(
            before is given or before in given.holds
            for before, after in loop.carried
            for result in reachable([after], loop.start) & calls.keys()
            for given in calls[result].arguments.positional[1:]
        )

    def _indexes_the_input(self) -> bool:
        return any(
            event.value.induction_in & self.loop.bit and tensor.variant_in & self.trace.bit
            for event in self.loop.events(Effect.INDEX)
            for tensor in event.arguments
        )


def unrolled_loops(timeline: Timeline) -> Iterator[Unrolled]:
    """Yield the loops that add ops to a trace, outer ones first."""
    for loop in timeline.regions:
        if loop.role is Role.LOOP and loop.is_long() and loop.iterable:
            trace = loop.parent
            while trace and trace.role is Role.LOOP:
                trace = trace.parent
            ops = loop.repeated(Effect.OP) or loop.repeated(Effect.INDEX)  # A slice is an op too.
            if ops and trace and trace.role in (Role.FORWARD, Role.TRACED):
                yield Unrolled(loop, trace, ops[0])


def outermost(loops: list[Unrolled]) -> Iterator[Unrolled]:
    """Yield the loops that lie in no other, since a nest of loops is one defect."""
    end = 0
    for index, unrolled in enumerate(loops):
        if not index or unrolled.loop.start > end:
            end = unrolled.loop.end
            yield unrolled
