"""Where the walk through a program stands: its calls, branches, places and clock."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from flake8_keras_leaks.analysis.interpreter.footprints import Footprint, sort_of
from flake8_keras_leaks.analysis.interpreter.program import IMPORT_TIME, Program, Slot
from flake8_keras_leaks.analysis.interpreter.timeline import (
    CallSite,
    Effect,
    Event,
    Guard,
    Place,
    Role,
    Timeline,
)
from flake8_keras_leaks.analysis.interpreter.values import (
    FEATURELESS,
    Arguments,
    Choice,
    Class,
    Container,
    Function,
    Generator,
    Instance,
    Kind,
    Module,
    Scope,
    Value,
    collections_around,
    is_definition,
    varying,
)
from flake8_keras_leaks.analysis.parsing import nodes as n

T = TypeVar("T")
Writes = dict[Slot, Value]


@dataclass(slots=True)
class Frame:
    scope: Scope
    module: Module
    function: Function | None = None
    results: list[Value] = field(default_factory=list)
    yielded: Container | None = None
    defining: Class | None = None  # In the body of a class.
    loops: int = 0  # Mask: the loops that are open in this frame.


class Walk(ABC):
    """One walk, from one entry point."""

    def __init__(self, program: Program, module: Module, is_import: bool = False) -> None:
        self.program = program
        self.timeline = Timeline()
        self.is_import = is_import
        self.now = IMPORT_TIME if is_import else program.clock
        self.frame = Frame(module, module)
        self.call_site: CallSite | None = None
        self.statement: n.Site | None = None  # The last call whose result is not used.
        self.place: Place | None = None
        self.own_place: Place | None = None  # The innermost that is in the linted file.
        self.guard: Guard | None = None
        self.active = 0  # Mask: the places that are open.
        self.closed = 0  # These two are as on an Event.
        self.conditional = 0
        self.is_traced = False
        self.is_dead = False
        self.tape_in: Module | None = None  # The file that opened the GradientTape, if one is open.
        self.is_handling_error = False
        self.is_seeded = program.is_seeded
        self.calls = 0
        self.recent_calls: dict[Hashable, list[Any]] = defaultdict(list)  # See summaries.py.
        self.similar_walks: dict[Hashable, list[bool]] = {}  # For these two, see widening.py.
        self.recursive: set[Value] = set()
        self.footprint = Footprint(IMPORT_TIME)  # Of the innermost call.
        self.in_progress: dict[Hashable, list[int]] = defaultdict(list)  # When each call began.
        self._undo: dict[Slot, Value | None] | None = None
        self._branch_start = 0

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments) -> Value: ...

    @abstractmethod
    def run_generator(self, generator: Generator) -> Container:
        """Runs its body, and gives what it yields."""

    @abstractmethod
    def run_on_import(self, module: Module, statement: n.Stmt) -> None:
        """Runs a top-level statement of another file, as if before the linted file began."""

    def tick(self) -> int:
        self.now += 1
        if not self.is_import:
            self.program.clock = self.now
        return self.now

    def new(self, kind: Kind = Kind.UNKNOWN, holds: Iterable[Value] = ()) -> Value:
        """The result of some work, which may differ on each pass."""
        return Value(self.now, kind, holds, self.active)

    def anything(self) -> Arguments:
        return Arguments(unpacked=self.new())

    def text_of(self, parts: Sequence[Value]) -> Value:
        """A string or a number that is made of these."""
        result = Value(self.now, Kind.SCALAR, (), varying(parts))
        for part in parts:
            result.counts |= part.counts
        return result

    def join(self, values: Sequence[Value], varies: int = 0) -> Value:
        if not values:
            return self.new()
        first = values[0]
        if not varies & ~first.varies and values.count(first) == len(values):
            return first
        return Choice(self.now, values, varies)

    def part_of(self, choice: Choice, parts: Sequence[Value]) -> Value:
        """Joins the same item or attribute of each of a choice's options."""
        result = self.join(parts, choice.varies)
        is_new = isinstance(result, Choice) and result not in parts
        if is_new and isinstance(result, Choice) and len(result.options) == len(choice.options):
            result.in_turn = choice.in_turn
        return result

    def enter(self, name: str, site: n.Site) -> CallSite | None:
        """Starts a call, and returns the call_site to go back to."""
        outer, frame = self.call_site, self.frame
        depth = outer.depth + 1 if outer else 1
        self.call_site = CallSite(name, site, frame.module, frame.function, outer, depth)
        return outer

    @contextmanager
    def calling(self, name: str, site: n.Site) -> Iterator[None]:
        outer = self.enter(name, site)
        yield
        self.call_site = outer

    def record(
        self,
        effect: Effect,
        value: Value | None = None,
        arguments: Arguments | None = None,
        detail: str = "",
    ) -> Event:
        call_site = self.call_site or CallSite("", (1, 0, 1, 0), self.frame.module, None, None, 0)
        value = value or self.new()
        event = Event(
            *(effect, self.tick(), value, arguments or Arguments(), call_site, self.place),
            *(self.closed, self.conditional, self.guard, self.is_traced, detail),
        )
        self.timeline.events[effect].append(event)
        if effect is Effect.KEEP:
            # Adding to a collection that is known is a change of it, and is noted as one.
            if any(option.kind is Kind.UNKNOWN or option.is_yielded for option in value.options):
                self.footprint.keep(e for e in event.arguments if e.kind not in FEATURELESS)
        elif effect is not Effect.CONSTRUCT:
            has_a_name = "name" in event.arguments.named
            variant = has_a_name if effect is Effect.CREATE else effect is Effect.OP or detail
            self.footprint.add((effect, variant, sort_of(value)), event)
        return event

    def create(self, effect: Effect, value: Value, arguments: Arguments, detail: str = "") -> Value:
        value.creation = self.record(effect, value, arguments, detail)
        return value

    @contextmanager
    def repeating(self, role: Role, title: str = "") -> Iterator[Place]:
        bit = 1 << self.program.place_count
        self.program.place_count += 1
        place = Place(
            role, self.timeline, self.place, bit, self.tick(), self.call_site, self.frame.module
        )
        place.title, place.tape_in = title, self.tape_in
        self.timeline.places.append(place)
        outer = self.guard, self.closed, self.own_place
        self.place = place
        if place.module is self.program.module:
            self.own_place = place
        self.active |= bit
        yield place
        self.active ^= bit
        self.place = place.parent
        self.guard, self.closed, self.own_place = outer
        for (owner, key), before in place.overwritten.items():
            if after := owner.slots.get(key):
                place.carried.append((before, after))
        place.end = self.tick()

    @contextmanager
    def once(self, places: int) -> Iterator[None]:
        """For code that does not run on every pass of these places."""
        outer = self.closed
        self.closed |= places
        yield
        self.closed = outer

    # Writing

    def store(self, owner: Value, key: Hashable, value: Value, varies: int = 0) -> None:
        """`varies` has the places in which each pass has an owner of its own."""
        before = owner.slots.get(key)
        if before is value:
            self.read(owner, key)  # With other arguments, it may be a change.
            return
        self.write(owner, key, value)
        if not isinstance(owner, Scope):
            if not isinstance(owner, Instance):  # A replay stores to an object's attributes itself.
                self._note_change(owner)
            self._save(owner)
            owner.holds.append(value)
        place, outlived = self.place, 0
        while place and owner.born < place.start:
            place.overwritten.setdefault((owner, key), before)
            outlived |= place.bit
            place = place.parent
        if outlived := outlived & ~varies:
            if self._is_made_lazily(owner, before, outlived):
                self._note_change(owner)
                _age(value, owner.born)
            replaced = {before, *before.options} - set(value.options) if before else set()
            self._mark_changed(replaced, outlived)
            if isinstance(owner, (Container, Module)) or owner.kind is Kind.UNKNOWN:
                self._mark_changed([owner], outlived)

    def _is_made_lazily(self, owner: Value, before: Value | None, places: int) -> bool:
        """Whether the store is behind a test that it ends, as in `if cache is None`."""
        guard, subjects = self.guard, {owner, *(before.options if before else ())}
        while guard and subjects.isdisjoint(guard.subjects):
            guard = guard.outer
        return guard is not None and not guard.keyed & places

    def will_change(self, value: Value) -> None:
        """Call this before changing anything but a slot of a value that the program made."""
        self._note_change(value)
        self._save(value)

    def _note_change(self, value: Value) -> None:
        if value.born < self.footprint.start:
            self.footprint.changed.add(value)

    def _save(self, value: Value) -> None:
        if self.program.journal and not self.is_import:
            self.program.journal.save(value)

    def read(self, owner: Value, key: Hashable) -> None:
        """Notes that the current call depends on a global, or on an attribute."""
        if owner.born < self.footprint.start and (owner, key) not in self.footprint.reads:
            self.footprint.reads[owner, key] = owner.assigned(key)

    def read_name(self, value: Value) -> None:
        """Notes that the current call depends on a value's name, or on whose method it is."""
        if value.born < self.footprint.start:
            self.footprint.names_read.add(value)

    def write(self, owner: Value, key: Hashable, value: Value) -> None:
        """A store that is the analysis's own doing, and not the program's."""
        if type(owner) is Module and key in owner.slots and is_definition(owner.slots[key]):
            self.program.redefined.add((owner, key))
        if self._undo is not None and owner.born < self._branch_start:
            self._undo.setdefault((owner, key), owner.slots.get(key))
        if owner is not self.frame.scope:
            if owner.born < self.footprint.start:
                self.read(owner, key)  # A branch may leave it as it was.
                self.footprint.writes[owner, key] = None
            journal = self.program.journal
            if journal and owner.born < journal.start and not self.is_import:
                journal.slots.setdefault((owner, key), owner.slots.get(key))
        owner.slots[key] = value

    def keep(self, owner: Value, values: Iterable[Value]) -> None:
        """Adds to a collection."""
        values = list(values)
        for option in owner.options:
            self.will_change(option)
            option.holds += values
            if isinstance(option, Container):
                option.items += values
                option.is_exact, option.length = False, None
        if self.place:
            self.record(Effect.KEEP, owner, Arguments(values))
            self._mark_changed([owner, *owner.options, *collections_around(owner)], self.active)

    def _mark_changed(self, values: Iterable[Value], places: int) -> None:
        now = self.tick()
        for value in values:
            value.changed |= places
            value.changed_at = now

    # Branching

    def attempt(self, branch: Callable[..., T], *arguments: object) -> tuple[T, Writes]:
        """Runs a branch, and takes back what it wrote. Gives its result and those writes."""
        outer = self._undo, self._branch_start
        undo: dict[Slot, Value | None] = {}
        self._undo, self._branch_start = undo, self.tick()
        result = branch(*arguments)
        self._undo, self._branch_start = outer
        writes = {}
        for (owner, key), before in undo.items():
            if after := owner.slots.pop(key, None):
                writes[owner, key] = after
            if before:
                owner.slots[key] = before
        return result, writes

    def merge(self, branches: Sequence[Writes]) -> None:
        for slot in dict.fromkeys(chain.from_iterable(branches)) if any(branches) else ():
            before = slot[0].slots.get(slot[1])
            values = [value for writes in branches if (value := writes.get(slot, before))]
            self.write(*slot, self.join(values))

    def unreached(self, branch: Callable[[], object]) -> None:
        """Code that these arguments skip. What it releases counts all the same."""
        if self.frame.module is not self.program.module and not self.place:
            return  # No loop is open for it to release in.
        outer = self.is_dead, self.guard, len(self.frame.results)
        self.is_dead = True
        with self.once(self.active):
            self.attempt(branch)
        self.is_dead, self.guard = outer[:2]
        del self.frame.results[outer[2] :]


def _age(value: Value, born: int) -> None:
    """A table that the first pass makes is there before each of the others."""
    pending = [value]
    for each in pending:
        if each.born > born and each.kind in (Kind.CONTAINER, Kind.OBJECT):
            each.born = born
            pending += each.holds
