"""The Python loops that put ops into a traced graph on each pass. Two rules share this."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..analysis.nodes import names_in
from ..analysis.timeline import Effect, Event, Place, Role, Timeline
from ..analysis.values import Kind
from .common import Context, Report

LENGTH_NAME = re.compile(
    r"(n_|num_)?(time_?steps?|(seq|sequence|sentence|input)_?len(gth)?|batch_size)"
    r"|(n|num)_(steps|frames|tokens|words)|maxlen|max_\w+",  # Inputs are padded to a maximum.
    re.IGNORECASE,
)


class Unrolled(NamedTuple):
    loop: Place
    trace: Place
    op: Event

    @property
    def is_in_mask(self) -> bool:
        return self.trace.title == "compute_mask"

    def report(self, context: Context, text: str) -> Report:
        """A loop in another file is reported here only if this file's code is what is traced."""
        traced = self.op.link.path()[self.trace.caller.depth if self.trace.caller else 0 :]
        is_here = any(link.module.path == context.path for link in traced)
        return Report(self.op, self.loop, text, "unrolled", on_header=True, needs_caller=is_here)

    @property
    def axis(self) -> int | None:
        """The axis of a tensor that the loop runs along. It is negative if it is not known."""
        iterable = self.loop.iterable
        if iterable is None:
            return None
        if iterable.axis is not None:
            return iterable.axis if self._is_of_the_input() else None
        if iterable.kind is Kind.RANGE and self._indexes_the_input():
            is_length = any(map(LENGTH_NAME.fullmatch, names_in(self.loop.header)))
            return 1 if is_length else None
        return None

    def _is_of_the_input(self) -> bool:
        """As against the shape of a weight, or of something else that is fixed."""
        iterable = self.loop.iterable
        return bool(iterable and iterable.varies & self.trace.bit) or self._indexes_the_input()

    def _indexes_the_input(self) -> bool:
        return any(
            event.value.counts & self.loop.bit and tensor.varies & self.trace.bit
            for event in self.loop.events(Effect.INDEX)
            for tensor in event.arguments
        )


def unrolled_loops(timeline: Timeline) -> Iterator[Unrolled]:
    """Outer loops come first."""
    for loop in timeline.places:
        if loop.role is Role.LOOP and loop.is_long() and loop.iterable:
            trace = loop.parent
            while trace and trace.role is Role.LOOP:
                trace = trace.parent
            ops = loop.repeated(Effect.OP)
            if ops and trace and trace.role in (Role.FORWARD, Role.TRACED):
                yield Unrolled(loop, trace, ops[0])


def outermost(loops: list[Unrolled]) -> Iterator[Unrolled]:
    """A nest of loops is one defect."""
    end = 0
    for index, unrolled in enumerate(loops):
        if not index or unrolled.loop.start > end:
            end = unrolled.loop.end
            yield unrolled
