"""What the analysis saw happen, and the questions that rules ask about it.

The body of a loop or a callback is walked once. That one pass stands for them all.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar, cast

from . import nodes as n
from .values import FEATURELESS, Arguments, Choice, Function, Kind, Module, Value, reachable

T = TypeVar("T")

FEWEST_PASSES = 4
SMALLEST_GRID = 12


class Effect(Enum):
    """The comments say what an event's `value` is."""

    __hash__ = object.__hash__  # Enum's own is slow.

    BUILD = auto()  # A model.
    LOAD = auto()  # A model: loaded with its training state, or an application.
    LIGHT_LOAD = auto()  # A model, in a form that keeps no memory.
    CREATE = auto()  # A layer, variable, metric, optimizer, source or traced function.
    COMPILE = auto()  # The model.
    RUN = auto()  # The model: fit, evaluate, predict and the like.
    CALL = auto()  # The model or layer, called on real data.
    LOAD_WEIGHTS = auto()  # The model.
    SAVE = auto()  # The model.
    APPLY = auto()  # The optimizer.
    CALL_TRACED = auto()  # The tf.function.
    PY_FUNCTION = auto()
    OP = auto()  # The result.
    RANDOM = auto()  # The result of an eager random op that draws on the global seed.
    SEED = auto()
    EXTEND = auto()  # The longer dataset.
    CONSUME = auto()  # The dataset.
    INDEX = auto()  # An index into a tensor.
    PICK = auto()  # An index into a Python collection, in a trace.
    SESSION_RUN = auto()
    TAPE = auto()
    CLEAR = auto()  # clear_session() itself.
    RELEASE = auto()  # Anything else that releases models, or may.
    WRONG_CLEAN_UP = auto()  # Its argument is what is deleted, and its detail the mistake.
    KEEP = auto()  # What keeps the event's arguments.
    RENDER = auto()  # Streamlit draws part of a page.


class Role(Enum):
    """Why a place repeats."""

    LOOP = auto()
    TRIAL = auto()
    HANDLER = auto()
    SCRIPT = auto()  # Rerun as a whole.
    FORWARD = auto()  # `call` and the like.
    TRACED = auto()


@dataclass(slots=True, eq=False)
class Link:
    """A call that is in progress."""

    name: str
    site: n.Site
    module: Module
    function: Function | None  # The one whose body the call is in.
    parent: Link | None
    depth: int
    is_injected: bool = False  # The linted file handed the callee to another file.

    def path(self) -> list[Link]:
        """The calls that lead to this one, and this one."""
        links: list[Link] = []
        link: Link | None = self
        while link:
            links.append(link)
            link = link.parent
        return links[::-1]


@dataclass(slots=True, eq=False)
class Latch:
    """A branch that is not taken again once one of its subjects has changed."""

    subjects: list[Value]
    places: int
    outer: Latch | None


@dataclass(slots=True, eq=False)
class Event:
    effect: Effect
    time: int
    value: Value
    arguments: Arguments
    link: Link
    place: Place | None
    closed: int  # Mask: the places where it happens once at most.
    conditional: int  # Mask: the places where a pass may skip it.
    latch: Latch | None
    is_traced: bool
    detail: str = ""  # Which method or class, where an effect has several.

    def places(self) -> Iterator[Place]:
        """From the innermost outwards."""
        place = self.place
        while place:
            yield place
            place = place.parent

    def repeats_in(self, place: Place) -> bool:
        if self.closed & place.bit or not place.start <= self.time <= place.end:
            return False
        latch = self.latch
        while latch and latch.places & place.bit:
            for subject in latch.subjects:
                if subject.born < place.start and subject.changed & place.bit:
                    return False
            latch = latch.outer
        return True

    def repeaters(self, *roles: Role, passes: int = FEWEST_PASSES) -> Iterator[Place]:
        """The places, innermost first, that make it happen many times as Python runs."""
        if not self.is_traced:
            for place in self.places():
                if place.role in roles and place.is_long(passes) and self.repeats_in(place):
                    yield place


@dataclass(eq=False)
class Place:
    """Code that repeats: a loop, or a function that a framework calls."""

    role: Role
    timeline: Timeline
    parent: Place | None
    bit: int
    start: int
    caller: Link | None  # The call in progress when it began.
    module: Module
    site: n.Site | None = None  # A loop's.
    title: str = ""  # Such as "Optuna trial".
    end: int = 0
    passes: int | None = None
    iterable: Value | None = None
    target: n.Expr | None = None
    header: n.Expr | None = None
    is_structure: bool = False
    tape_in: Module | None = None
    is_foreign: bool = False  # It is another file's, and cannot run the linted file's code.
    # The variables and attributes that outlive a pass and that it assigns, with their first values.
    overwritten: dict[tuple[Value, object], Value | None] = field(default_factory=dict)
    carried: list[tuple[Value | None, Value]] = field(default_factory=list)  # Before and after.

    def is_long(self, passes: int = FEWEST_PASSES) -> bool:
        if self.is_structure or self.passes is None:
            return not self.is_structure
        return self.passes >= passes or self._points_of_grid() >= max(passes, SMALLEST_GRID)

    def _points_of_grid(self) -> int:
        """The passes of this loop, times those of the short loops just around it."""
        points, place = self.passes or 1, self.parent
        while points > 1 and place and place.passes and place.passes < FEWEST_PASSES:
            points, place = points * place.passes, place.parent
        return points

    def events(self, *effects: Effect) -> Iterator[Event]:
        for effect in effects:
            events, time = self.timeline.events[effect], attrgetter("time")
            first = bisect_left(events, self.start, key=time)
            yield from events[first : bisect_left(events, self.end, key=time)]

    def has(self, *effects: Effect) -> bool:
        return any(self.events(*effects))

    def repeated(self, *effects: Effect) -> list[Event]:
        return [event for event in self.events(*effects) if event.repeats_in(self)]

    def events_on(self, value: Value, *effects: Effect) -> list[Event]:
        options = {option for option in value.options if not option.is_none}
        return [e for e in self.repeated(*effects) if not options.isdisjoint(e.value.options)]

    def is_inside(self, *effects: Effect) -> bool:
        """Whether this place, or one around it, has such an event."""
        return self.has(*effects) or bool(self.parent and self.parent.is_inside(*effects))

    @cached_property
    def is_released(self) -> bool:
        return self.is_inside(Effect.CLEAR, Effect.RELEASE)

    def keeps(self, value: Value) -> bool:
        """Whether each pass adds its own such value to something that outlives the pass."""
        return not self._kept.isdisjoint(value.options)

    def renews(self, value: Value) -> bool:
        """Whether each pass creates the value anew."""
        return value.creation is not None and value.creation.repeats_in(self)

    def reuses(self, value: Value) -> bool:
        """Whether every pass sees the same object."""
        return not value.varies & self.bit and all(
            option.is_none
            or (option.born < self.start and not option.changed & self.bit)
            or (option.creation is not None and not self.renews(option))
            for option in value.options
        )

    @cached_property
    def _kept(self) -> set[Value]:
        roots = [
            kept
            for event in self.events(Effect.KEEP)
            if self.outlives(event.value)
            for kept in event.arguments
        ]
        for before, after in self.carried:  # Such as `x = layer(x)`.
            earlier = (
                [before, *(o for o in before.options if o.kind not in FEATURELESS)]
                if before
                else []
            )
            for option in after.options:
                if before and before.kind is not Kind.SCALAR and option not in before.options:
                    held = reachable(option.parts(), self.start)
                    if not held.isdisjoint(earlier):
                        roots.append(option)
        return reachable(roots, self.start)

    def outlives(self, owner: Value) -> bool:
        if isinstance(owner, Choice):
            return any(map(self.outlives, owner.options))
        return owner.born < self.start or owner.kind is Kind.UNKNOWN


class Timeline:
    def __init__(self) -> None:
        self.events: dict[Effect, list[Event]] = defaultdict(list)
        self.places: list[Place] = []
        self._answers: dict[object, Any] = {}

    def answer(self, question: Callable[[Timeline], T]) -> T:
        """Worked out once for all the rules that ask, and gone when the timeline is."""
        if question not in self._answers:
            self._answers[question] = question(self)
        return cast(T, self._answers[question])

    def of(self, *effects: Effect) -> list[Event]:
        events = [event for effect in effects for event in self.events[effect]]
        return sorted(events, key=attrgetter("time"))
