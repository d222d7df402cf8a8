"""Where the walk through a program stands: its calls, branches, places and clock."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from ..screening import hints
from . import nodes as n
from .timeline import Effect, Event, Latch, Link, Place, Role, Timeline
from .values import (
    Arguments,
    Choice,
    Class,
    Container,
    Function,
    Generator,
    Instance,
    Kind,
    Module,
    Partial,
    Scope,
    Value,
    Wrapped,
)

if TYPE_CHECKING:
    from .project import Project
    from .reading import Summary
    from .repeats import Walks

# Other files' globals are worked out late, but exist before anything in the linted file.
IMPORT_TIME = -(2**40)

HOLDERS = (Choice, Container, Function, Generator, Partial, Wrapped)

Slot = tuple[Value, Hashable]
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


class Callback(NamedTuple):
    callee: Value
    title: str
    registration: Link | None


class Program:
    """What lasts for the whole analysis of one linted file."""

    def __init__(self, project: Project, path: str, summary: Summary) -> None:
        self.project = project
        self.summary = summary
        settings = project.settings
        self.has_settings = bool(settings.builders or settings.releasers or settings.repeated)
        self.module = Module(0, path)
        self.modules = {path: self.module}
        self.libraries: dict[str, Value] = {}
        self.resolving: set[tuple[Module, str]] = set()
        self.clock = 1
        self.place_count = 0
        self.is_seeded = False
        # The linted file's functions and classes, and what is left to do about them.
        self.functions: dict[n.Function, Function] = {}
        self.classes: list[Class] = []
        self.traced: list[Value] = []
        self.handlers: list[Callback] = []
        self.visited: set[n.Function] = set()
        self.handed_over: set[Value] = set()  # The code that it has given to other files.

    def own_things_in(self, value: Value, depth: int = 3) -> int:
        """As hints. Not in an object's attributes, since those are followed by their names."""
        found = hints.OWN_CODE if value in self.handed_over else 0
        if isinstance(value, (Instance, Class)):
            cls = value.of if isinstance(value, Instance) else value
            return found | (hints.OWN_OBJECT if cls.module is self.module else 0)
        if depth and isinstance(value, HOLDERS):
            for part in value.options if isinstance(value, Choice) else value.parts():
                found |= self.own_things_in(part, depth - 1)
        return found


class Run:
    """One walk, from one entry point."""

    def __init__(self, program: Program, module: Module, is_import: bool = False) -> None:
        self.program = program
        self.timeline = Timeline()
        self.is_import = is_import
        self.now = IMPORT_TIME if is_import else program.clock
        self.frame = Frame(module, module)
        self.link: Link | None = None
        self.statement: n.Site | None = None  # The last call whose result is not used.
        self.place: Place | None = None
        self.own_place: Place | None = None  # The innermost that is in the linted file.
        self.latch: Latch | None = None
        self.active = 0  # Mask: the places that are open.
        self.closed = 0  # These two are as on an Event.
        self.conditional = 0
        self.is_traced = False
        self.is_dead = False
        # Whether all that is looked for is another file's loop that calls the linted file's code.
        self.is_scouting = False
        self.tape_in: Module | None = None  # The file that opened the GradientTape, if one is open.
        self.is_handling_error = False
        self.is_seeded = program.is_seeded
        self.calls = 0
        self.walks: dict[Hashable, Walks] = {}
        self.in_progress: dict[Hashable, int] = defaultdict(int)
        self._undo: dict[Slot, Value | None] | None = None
        self._branch_start = 0

    def tick(self) -> int:
        self.now += 1
        if not self.is_import:
            self.program.clock = self.now
        return self.now

    def new(self, kind: Kind = Kind.UNKNOWN, holds: Iterable[Value] = ()) -> Value:
        """The result of some work, which may differ on each pass."""
        return Value(self.now, kind, holds, self.active)

    def join(self, values: Sequence[Value], varies: int = 0) -> Value:
        if not values:
            return self.new()
        first = values[0]
        if not varies & ~first.varies and values.count(first) == len(values):
            return first
        return Choice(self.now, values, varies)

    def enter(self, name: str, site: n.Site) -> Link | None:
        """Starts a call, and returns the link to go back to."""
        outer, frame = self.link, self.frame
        depth = outer.depth + 1 if outer else 1
        self.link = Link(name, site, frame.module, frame.function, outer, depth)
        return outer

    @contextmanager
    def calling(self, name: str, site: n.Site) -> Iterator[None]:
        outer = self.enter(name, site)
        yield
        self.link = outer

    def record(
        self, effect: Effect, value: Value | None = None, arguments: Arguments | None = None
    ) -> Event:
        link = self.link or Link("", (1, 0, 1, 0), self.frame.module, None, None, 0)
        event = Event(
            *(effect, self.tick(), value or self.new(), arguments or Arguments(), link, self.place),
            *(self.closed, self.conditional, self.latch, self.is_traced),
        )
        self.timeline.events[effect].append(event)
        return event

    def create(self, effect: Effect, value: Value, arguments: Arguments, detail: str = "") -> Value:
        value.creation = self.record(effect, value, arguments)
        value.creation.detail = detail
        return value

    @contextmanager
    def repeating(self, role: Role, title: str = "") -> Iterator[Place]:
        bit = 1 << self.program.place_count
        self.program.place_count += 1
        place = Place(
            role, self.timeline, self.place, bit, self.tick(), self.link, self.frame.module
        )
        place.title, place.tape_in = title, self.tape_in
        self.timeline.places.append(place)
        outer = self.latch, self.closed, self.own_place
        self.place = place
        if place.module is self.program.module:
            self.own_place = place
        self.active |= bit
        yield place
        self.active ^= bit
        self.place = place.parent
        self.latch, self.closed, self.own_place = outer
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
            return
        self.write(owner, key, value)
        if type(owner) is not Scope:
            if not isinstance(owner, Module):
                owner.holds.append(value)
            self.note_holder(key if isinstance(key, str) else owner.name, value)
        place, outlived = self.place, 0
        while place and owner.born < place.start:
            place.overwritten.setdefault((owner, key), before)
            outlived |= place.bit
            place = place.parent
        if outlived := outlived & ~varies:
            replaced = {before, *before.options} - set(value.options) if before else set()
            self._mark_changed(replaced, outlived)
            if isinstance(owner, Container | Module) or owner.kind is Kind.UNKNOWN:
                self._mark_changed([owner], outlived)

    def note_holder(self, name: str, value: Value) -> None:
        if name and (found := self.program.own_things_in(value)):
            self.program.project.prospects.follow(name, found)

    def write(self, owner: Value, key: Hashable, value: Value) -> None:
        """A store that is the analysis's own doing, and not the program's."""
        if self._undo is not None and owner.born < self._branch_start:
            self._undo.setdefault((owner, key), owner.slots.get(key))
        owner.slots[key] = value

    def keep(self, owner: Value, values: Iterable[Value]) -> None:
        """Adds to a collection."""
        values = list(values)
        for value in values:
            self.note_holder(owner.name, value)
        for option in owner.options:
            option.holds += values
            if isinstance(option, Container):
                option.items += values
                option.is_exact, option.length = False, None
        if self.place:
            self.record(Effect.KEEP, owner, Arguments(values))
            self._mark_changed([owner, *owner.options], self.active)

    def _mark_changed(self, values: Iterable[Value], places: int) -> None:
        now = self.tick()
        for value in values:
            value.changed |= places
            value.changed_at = now

    # Branching

    def attempt(self, branch: Callable[[], object]) -> Writes:
        """Runs a branch, takes back what it wrote, and returns that."""
        outer = self._undo, self._branch_start
        undo: dict[Slot, Value | None] = {}
        self._undo, self._branch_start = undo, self.tick()
        branch()
        self._undo, self._branch_start = outer
        writes = {}
        for (owner, key), before in undo.items():
            if after := owner.slots.pop(key, None):
                writes[owner, key] = after
            if before:
                owner.slots[key] = before
        return writes

    def merge(self, branches: Sequence[Writes]) -> None:
        for slot in dict.fromkeys(chain.from_iterable(branches)):
            before = slot[0].slots.get(slot[1])
            values = [value for writes in branches if (value := writes.get(slot, before))]
            self.write(*slot, self.join(values))

    def unreached(self, branch: Callable[[], object]) -> None:
        """Code that these arguments skip. What it releases counts all the same."""
        if self.frame.module is not self.program.module and (
            not self.place or self.place.is_foreign
        ):
            return  # No loop that matters is open for it to release in.
        outer = self.is_dead, self.latch, len(self.frame.results)
        self.is_dead = True
        with self.once(self.active):
            self.attempt(branch)
        self.is_dead, self.latch = outer[:2]
        del self.frame.results[outer[2] :]
