"""Walks one call only a few times, so that a tangle of calls does not take exponential time."""

from __future__ import annotations

from . import unknown
from .state import Run
from .timeline import Effect
from .values import Arguments, Function, Instance, constant

MOST_WALKS_HERE = 4  # Into a function of the linted file.
MOST_WALKS_ELSEWHERE = 2


class Walks:
    """Those of one call, within one loop of the linted file."""

    def __init__(self, most: int) -> None:
        self.left = most
        self.may_keep = False

    @property
    def are_enough(self) -> bool:
        return self.left <= 0

    def note(self, run: Run, start: int) -> None:
        self.left -= 1
        for event in reversed(run.timeline.events[Effect.KEEP]):
            if self.may_keep or event.time < start:
                break
            is_for_good = run.place and run.place.outlives(event.value)
            self.may_keep = bool(is_for_good and unknown.keepable(event.arguments))

    def repeat(self, run: Run, arguments: Arguments) -> None:
        """Assumes that the call does with its arguments what it did before."""
        if self.may_keep:
            unknown.hand_over(run, arguments)
        elif isinstance(receiver := arguments.get(0), Instance):
            receiver.holds += [each for each in arguments if each is not receiver]


def earlier_walks(run: Run, function: Function, arguments: Arguments) -> Walks:
    line = (run.link.site, run.link.module) if run.link else object()
    callables = (each.node for each in arguments if isinstance(each, Function))
    choices = (text for text in map(constant, arguments) if isinstance(text, str))  # A factory's.
    key = line, function.node, run.own_place, run.is_dead, *callables, *choices
    if key not in run.walks:
        is_own = function.module is run.program.module
        run.walks[key] = Walks(MOST_WALKS_HERE if is_own else MOST_WALKS_ELSEWHERE)
    return run.walks[key]
