"""What the analysis saw happen, and the questions that rules ask about it.

The body of a loop or a callback is walked once. That one pass stands for them all.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast

from flake8_keras_leaks.analysis.interpreter.values import (
    FEATURELESS,
    Arguments,
    Choice,
    Container,
    Function,
    Kind,
    Module,
    Value,
    reachable,
)
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.findings import START, Span
from flake8_keras_leaks.knowledge.schema import Row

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
    USE = auto()  # The model: called on data that may be real, or by a method that is not known.
    LOAD_WEIGHTS = auto()  # The model.
    SAVE = auto()  # The model.
    APPLY = auto()  # The optimizer.
    CALL_TRACED = auto()  # The tf.function.
    PY_FUNCTION = auto()
    OP = auto()  # The result.
    RANDOM = auto()  # An op whose kernel is new because its seed is.
    SEED = auto()
    EXTEND = auto()  # The longer dataset.
    CONSUME = auto()  # The dataset.
    INDEX = auto()  # An index into a tensor.
    PICK = auto()  # An index into a Python collection, in a trace.
    SESSION_RUN = auto()
    TAPE = auto()
    CLEAR = auto()  # clear_session() itself.
    RELEASE = auto()  # Anything else that releases models, or may.
    WRONG_CLEAN_UP = auto()  # Its argument is what is deleted.
    KEEP = auto()  # What keeps the event's arguments.
    STORE_RESULT = auto()  # A search stores the named arguments.
    CONSTRUCT = auto()  # An object of one of the project's classes, with no Keras base.
    RENDER = auto()  # Streamlit draws part of a page.
    LAUNCH = auto()  # A function is handed to a pool.


MAKING_A_MODEL = (Effect.BUILD, Effect.LOAD, Effect.LIGHT_LOAD)


class Case(Enum):
    """Which of several forms of an effect an event is."""

    __hash__ = object.__hash__

    CLONE = auto()  # LIGHT_LOAD: of a model that is in memory.
    LAYER_CALL = auto()  # OP: a layer makes it.
    NEW_SEED = auto()  # RANDOM: the op is given a new seed, and does not draw on the global one.
    FIRST_AXIS = auto()  # INDEX
    NEW_GRAPH = auto()  # RELEASE: it counts only if each pass does it.
    ASSUMED = auto()  # KEEP, RELEASE: only the name of code that cannot be followed says so.
    TRIAL_RESULT = auto()  # STORE_RESULT
    USER_ATTRIBUTE = auto()  # STORE_RESULT
    DELETION = auto()  # WRONG_CLEAN_UP, as are the rest.
    COLLECTION = auto()
    NOT_CALLED = auto()
    ONLY_ON_ERROR = auto()


class Role(Enum):
    """Why a region repeats."""

    LOOP = auto()
    TRIAL = auto()
    HANDLER = auto()
    SCRIPT = auto()  # Rerun as a whole.
    FORWARD = auto()  # `call` and the like.
    TRACED = auto()


EVERY_PASS = (Role.LOOP, Role.TRIAL, Role.HANDLER)


@dataclass(slots=True, eq=False)
class CallSite:
    """A call that is in progress, as one entry of the call stack."""

    name: str
    site: n.Site | None  # None if no call is in progress.
    module: Module
    function: Function | None  # The one whose body the call is in.
    parent: CallSite | None
    depth: int
    is_injected: bool = False  # The linted file handed the callee to another file.

    @property
    def span(self) -> Span:
        return self.site.span if self.site else START

    def path(self) -> list[CallSite]:
        """Return the call stack: the calls that lead to this one, and this one."""
        calls: list[CallSite] = []
        call_site: CallSite | None = self
        while call_site:
            calls.append(call_site)
            call_site = call_site.parent
        return calls[::-1]


@dataclass(slots=True, eq=False)
class Guard:
    """A branch that is not taken again once one of its subjects has changed."""

    subjects: list[Value]
    regions: int
    outer: Guard | None
    keyed_in: int = 0  # Mask: it is a lookup in a table, by a key that differs on each pass.
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.outer.depth + 1 if self.outer else 1


class Condition(NamedTuple):
    """A branch, as the time that it took and the outcome of the test that led into it."""

    times: range
    subject: Value
    question: Hashable  # What was asked of the subject.
    answer: bool


@dataclass(slots=True, eq=False)
class Event:
    effect: Effect
    time: int
    value: Value
    arguments: Arguments
    call_site: CallSite
    region: Region | None
    at_most_once_in: int  # Mask: the regions where it happens once at most.
    skippable_in: int  # Mask: the regions where a pass may skip it.
    guard: Guard | None
    is_traced: bool
    api: str = ""  # The library's function, class or method, such as "fit".
    case: Case | None = None

    def regions(self) -> Iterator[Region]:
        """Yield the regions around the event, from the innermost outwards."""
        region = self.region
        while region:
            yield region
            region = region.parent

    def repeats_in(self, region: Region) -> bool:
        if self.at_most_once_in & region.bit or not region.start <= self.time <= region.end:
            return False
        guard = self.guard
        while guard and guard.regions & region.bit:
            for subject in guard.subjects:
                is_changed = subject.born < region.start and subject.changed_in & region.bit
                if is_changed and self._is_stopped_by(subject, guard, region):
                    return False
            guard = guard.outer
        return True

    def _is_stopped_by(self, subject: Value, guard: Guard, region: Region) -> bool:
        if guard.keyed_in & region.bit and _is_a_table_of_results(subject):
            return False
        # A busy flag lets the next call through. A cache that can be emptied is still a cache.
        is_reset = region.role is Role.HANDLER and subject.reset_in & region.bit
        return not is_reset or region.stores(self.value)

    def repeating_regions(
        self, *roles: Role, passes: int = FEWEST_PASSES, even_assumed: bool = False
    ) -> Iterator[Region]:
        """Yield the regions, innermost first, that make it happen many times as Python runs."""
        for region in () if self.is_traced else self.regions():
            is_wanted = region.role in roles and (even_assumed or not region.is_assumed)
            if is_wanted and region.is_long(passes, self) and self.repeats_in(region):
                yield region


def _is_a_table_of_results(table: Value) -> bool:
    """Whether a table holds only results, so that a lookup does not guard a creation."""
    results = [item for each in table.options for item in getattr(each, "items", [each])]
    return table.kind is Kind.CONTAINER and not any(
        value.creation or value.kind in (Kind.TENSOR, Kind.OBJECT) or value.is_wrapper
        for value in reachable(results, table.born + 1)
    )


@dataclass(eq=False)
class Region:
    """Code that repeats: a loop, or a function that a framework calls."""

    role: Role
    timeline: Timeline
    parent: Region | None
    bit: int
    start: int
    caller: CallSite | None  # The call in progress when it began.
    module: Module
    site: n.Site | None = None  # A loop's.
    row: Row | None = None  # What is known of the framework that repeats it.
    function_name: str = ""  # That of a method like `call`, or of a function that is traced.
    # For a task: the event that hands it out, and the regions that may do so again and again.
    launch: tuple[Event, list[Region]] | None = None
    end: int = 0
    passes: int | None = None
    iterable: Value | None = None
    target: n.Expr | None = None
    header: n.Expr | None = None
    is_structure: bool = False
    tape_in: Module | None = None
    # The variables and attributes that outlive a pass and that it assigns, with their first values.
    overwritten: dict[tuple[Value, object], Value | None] = field(default_factory=dict)
    carried: list[tuple[Value | None, Value]] = field(default_factory=list)  # Before and after.
    # For each branch that is taken for some of the loop's names: its start, its end, and those.
    branches: list[tuple[int, int, tuple[object, ...]]] = field(default_factory=list)

    @property
    def is_assumed(self) -> bool:
        """Whether only the shape of the code says that it repeats."""
        if self.launch:
            return all(each.is_assumed for each in self.launch[1])
        return bool(self.row and self.row.is_assumed)

    def is_long(self, passes: int = FEWEST_PASSES, event: Event | None = None) -> bool:
        """Whether it has many passes, in a run that comes to the event."""
        if self.launch:
            launch, regions = self.launch
            return any(each.is_long(passes) and launch.repeats_in(each) for each in regions)
        own = self.passes
        if event and isinstance(self.iterable, Choice):
            options = self.iterable.options
            lengths = [e.length or 0 for e in options if not self.excludes(e.born, event.time)]
            own = max(lengths) if lengths and all(lengths) else own
        if self.is_structure or own is None:
            return not self.is_structure
        return own >= passes or self._points_of_grid(own) >= max(passes, SMALLEST_GRID)

    def excludes(self, time: int, other: int) -> bool:
        """Whether two moments are on opposite sides of a test that no pass can change."""
        taken = {(e.subject, e.question, e.answer) for e in self._forks if time in e.times}
        return any(
            (e.subject, e.question, not e.answer) in taken for e in self._forks if other in e.times
        )

    @cached_property
    def _forks(self) -> list[Condition]:
        """The branches of those tests, where there is one for each answer."""
        every = self.timeline.conditions
        seen = {(e.subject, e.question, e.answer) for e in every}
        both = (e for e in every if (e.subject, e.question, not e.answer) in seen)
        return [each for each in both if self.reuses(each.subject)]

    def _points_of_grid(self, passes: int) -> int:
        """Return the passes of this loop, times those of the short loops just around it."""
        points, region = passes or 1, self.parent
        while points > 1 and region and region.passes and region.passes < FEWEST_PASSES:
            points, region = points * region.passes, region.parent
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
        by_value = self._by_value.get(effects)
        if by_value is None:
            by_value = self._by_value[effects] = defaultdict(list)
            for event in self.repeated(*effects):
                for option in event.value.options:
                    by_value[option].append(event)
        return [e for each in value.options if not each.is_none for e in by_value.get(each, ())]

    @cached_property
    def _by_value(self) -> dict[tuple[Effect, ...], dict[Value, list[Event]]]:
        return {}

    @cached_property
    def runs_by_part(self) -> dict[Value, list[Event]]:
        """For each model, and each new part of one, the repeated calls that run it."""
        by_model: dict[Value, list[Event]] = defaultdict(list)
        for event in self.repeated(Effect.RUN):
            by_model[event.value].append(event)
        found: dict[Value, list[Event]] = defaultdict(list)
        for model, events in by_model.items():
            for part in reachable([model], self.start):
                found[part] += events
        return found

    @cached_property
    def has_only_dropped_inputs(self) -> bool:
        """Whether each pass makes a Keras Input, and keeps none."""
        inputs = [e.value for e in self.repeated(Effect.CREATE) if e.value.kind is Kind.INPUT]
        return bool(inputs) and not any(map(self.keeps, inputs))

    @cached_property
    def shares_layers(self) -> bool:
        """Whether a new model has old layers, whose automatic names new ones could then repeat."""
        models = [event.value for event in self.events(Effect.BUILD)]
        return any(
            part.born < self.start
            and (part.kind in (Kind.LAYER, Kind.MODEL) or part.is_symbolic or part.is_structure)
            for part in reachable(models, since=0)
        )

    @cached_property
    def is_released(self) -> bool:
        """Whether this region, or one around it, releases models or may."""
        # A graph that only the first pass makes is no graph for each pass, and a `cleanup()` on the
        # way out is about something else.
        releases = self.events(Effect.CLEAR, Effect.RELEASE)
        is_own = any(each.case is None or each.repeats_in(self) for each in releases)
        return is_own or bool(self.parent and self.parent.is_released)

    def releases_elsewhere(self, event: Event) -> bool:
        """Whether all that it releases is in runs that never come to the event."""
        own = self.events(Effect.CLEAR, Effect.RELEASE)
        return all(self.excludes(each.time, event.time) for each in own) and (
            not self.parent or self.parent.releases_elsewhere(event)
        )

    def stores(self, value: Value) -> bool:
        """Whether a pass leaves the value in a variable or an attribute that outlives it."""
        return not self._stored.isdisjoint(value.options)

    @cached_property
    def _stored(self) -> set[Value]:
        return reachable((after for _, after in self.carried), self.start)

    def keeps(self, value: Value) -> bool:
        """Whether each pass adds its own such value to something that outlives the pass."""
        return not self._kept.isdisjoint(value.options)

    def renews(self, value: Value) -> bool:
        """Whether each pass creates the value anew."""
        return value.creation is not None and value.creation.repeats_in(self)

    def reuses(self, value: Value) -> bool:
        """Whether every pass sees the same object."""
        return not value.variant_in & self.bit and all(
            option.is_none
            or (option.born < self.start and not option.changed_in & self.bit)
            or (option.creation is not None and not self.renews(option))
            for option in value.options
        )

    @cached_property
    def _kept(self) -> set[Value]:
        roots = [
            kept
            for event in self.events(Effect.KEEP)
            if self.outlives(event.value) and not self.empties(event.value)
            for kept in event.arguments
        ]
        for before, after in self.carried:  # Such as `x = layer(x)`.
            earlier = (
                [before, *(o for o in before.options if o.kind not in FEATURELESS)]
                if before
                else []
            )
            for option in after.options:
                is_new = before and before.kind is not Kind.SCALAR and option not in before.options
                if is_new and not self._held_whole(option).isdisjoint(earlier):
                    roots.append(option)
        return reachable(roots, self.start)

    def empties(self, owner: Value) -> bool:
        return all(isinstance(e, Container) and e.emptied_in & self.bit for e in owner.options)

    def _held_whole(self, value: Value) -> set[Value]:
        """Return all that a value holds.

        The survivors of a population do not hold the rest of it.
        """
        found = set() if _is_selection(value) else {*value.parts(), *value.joined}
        pending = list(found)
        while pending:
            part = pending.pop()
            if part.born >= self.start and not _is_selection(part):
                pending += set(part.parts()) - found
                found.update(part.parts())
        return found

    def outlives(self, owner: Value) -> bool:
        if isinstance(owner, Choice):
            return any(map(self.outlives, owner.options))
        return owner.born < self.start or owner.kind is Kind.UNKNOWN or owner.is_yielded


def _is_selection(value: Value) -> bool:
    return isinstance(value, Container) and value.is_selection


class Timeline:
    def __init__(self) -> None:
        self.events: dict[Effect, list[Event]] = defaultdict(list)
        self.regions: list[Region] = []
        self.conditions: list[Condition] = []  # Those of the linted file.
        # What shortcuts assumed: an event, one of its fields, and what that may really be.
        self.doubts: list[tuple[Event, str, object]] = []
        self.skipped: list[Event] = []  # What skipped calls may have done.
        self._answers: dict[object, Any] = {}

    @contextmanager
    def at_worst(self) -> Iterator[None]:
        """Do without all that shortcuts assumed. Ask nothing of the timeline afterwards."""
        assumed = [(event, name, getattr(event, name)) for event, name, _ in self.doubts]
        for doubt in self.doubts:
            setattr(*doubt)
        for event in self.skipped:
            insort(self.events[event.effect], event, key=attrgetter("time"))
        self._answers.clear()
        cached = [name for name, each in vars(Region).items() if isinstance(each, cached_property)]
        for region, name in product(self.regions, cached):
            vars(region).pop(name, None)
        yield
        for assumption in reversed(assumed):  # Later walks reach these events through summaries.
            setattr(*assumption)

    def clear(self) -> None:
        """Let go of all that happened. One summary would keep it alive, by way of its region."""
        vars(self).update(vars(Timeline()))

    def answer(self, question: Callable[[Timeline], T]) -> T:
        """Return the answer to a question about the timeline, worked out once for all the rules."""
        if question not in self._answers:
            self._answers[question] = question(self)
        return cast(T, self._answers[question])

    def since(self, time: int, *effects: Effect) -> list[Event]:
        lists = (self.events[effect] for effect in effects)
        key = attrgetter("time")
        return [event for each in lists for event in each[bisect_right(each, time, key=key) :]]

    def of(self, *effects: Effect) -> list[Event]:
        events = [event for effect in effects for event in self.events[effect]]
        return sorted(events, key=attrgetter("time"))
