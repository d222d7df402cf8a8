"""Where the walk through a program stands: its calls, branches, regions and clock."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.footprints import Footprint, sort_of
from flake8_keras_leaks.analysis.interpreter.program import IMPORT_TIME, Program, Slot
from flake8_keras_leaks.analysis.interpreter.timeline import (
    CallSite,
    Case,
    Effect,
    Event,
    Guard,
    Region,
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
    any_variant_in,
    collections_around,
    constant,
    is_definition,
)
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.knowledge.schema import Row

EXACT_CALLS = 200  # A walk takes no shortcut that may lose something before so many calls.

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
        self.region: Region | None = None
        self.own_region: Region | None = None  # The innermost that is in the linted file.
        self.guard: Guard | None = None
        self.open_regions = 0  # Mask: the regions that are open.
        self.at_most_once_in = 0  # These two are as on an Event.
        self.skippable_in = 0
        self.is_traced = False
        self.is_dead = False
        self.tape_in: Module | None = None  # The file that opened the GradientTape, if one is open.
        self.is_handling_error = False
        self.is_seeded = program.is_seeded
        self.calls = 0
        self.recent_calls: dict[Hashable, list[Any]] = defaultdict(list)  # See summaries.py.
        self.similar_walks: dict[Hashable, Any] = {}  # For these three, see widening.py.
        self.recursive: set[Value] = set()
        self.is_tangled = False
        self.footprint = Footprint(IMPORT_TIME)  # Of the innermost call.
        self.in_progress: dict[Hashable, list[int]] = defaultdict(list)  # When each call began.
        self._undo: dict[Slot, Value | None] | None = None
        self._branch_start = 0

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments) -> Value: ...

    @abstractmethod
    def run_generator(self, generator: Generator) -> Container:
        """Run a generator's body, and return what it yields."""

    @abstractmethod
    def run_on_import(self, module: Module, statement: n.Stmt) -> None:
        """Run a top-level statement of another file, as if before the linted file began."""

    def tick(self) -> int:
        self.now += 1
        if not self.is_import:
            self.program.clock = self.now
        return self.now

    def new(self, kind: Kind = Kind.UNKNOWN, holds: Iterable[Value] = ()) -> Value:
        """Return the result of some work, which may differ on each pass."""
        return Value(self.now, kind, holds, self.open_regions)

    def anything(self) -> Arguments:
        return Arguments(unpacked=self.new())

    def text_of(self, parts: Sequence[Value]) -> Value:
        """Return a string or a number that is made of these."""
        result = Value(self.now, Kind.SCALAR, (), any_variant_in(parts))
        for part in parts:
            result.induction_in |= part.induction_in
        return result

    def join(self, values: Sequence[Value], variant_in: int = 0) -> Value:
        if not values:
            return self.new()
        first = values[0]
        if not variant_in & ~first.variant_in and values.count(first) == len(values):
            return first
        return Choice(self.now, values, variant_in)

    def part_of(self, choice: Choice, parts: Sequence[Value]) -> Value:
        """Join the same item or attribute of each of a choice's options."""
        result = self.join(parts, choice.variant_in)
        is_new = isinstance(result, Choice) and result not in parts
        if is_new and isinstance(result, Choice) and len(result.options) == len(choice.options):
            result.enumerated_in = choice.enumerated_in
        return result

    def enter(self, name: str, site: n.Site) -> CallSite | None:
        """Start a call, and return the call site to go back to."""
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
        api: str = "",
        case: Case | None = None,
    ) -> Event:
        value = value or self.new()
        event = self._event(effect, value, arguments or Arguments(), api, case)
        self.timeline.events[effect].append(event)
        if effect is Effect.KEEP:
            # Adding to a collection that is known is a change of it, and is noted as one.
            if any(option.kind is Kind.UNKNOWN or option.is_yielded for option in value.options):
                self.footprint.keep(e for e in event.arguments if e.kind not in FEATURELESS)
        elif effect is not Effect.CONSTRUCT and effect is not Effect.LAUNCH:
            has_a_name = "name" in event.arguments.named
            form = has_a_name if effect is Effect.CREATE else effect is Effect.OP or (api, case)
            self.footprint.add((effect, form, sort_of(value)), event)
        return event

    def _event(
        self, effect: Effect, value: Value, arguments: Arguments, api: str, case: Case | None
    ) -> Event:
        call_site = self.call_site or CallSite("", None, self.frame.module, None, None, 0)
        return Event(
            *(effect, self.tick(), value, arguments, call_site, self.region),
            *(self.at_most_once_in, self.skippable_in, self.guard, self.is_traced, api, case),
        )

    def create(
        self,
        effect: Effect,
        value: Value,
        arguments: Arguments,
        api: str = "",
        case: Case | None = None,
    ) -> Value:
        value.creation = self.record(effect, value, arguments, api, case)
        return value

    @contextmanager
    def repeating(self, role: Role, row: Row | None = None) -> Iterator[Region]:
        bit = 1 << self.program.region_count
        self.program.region_count += 1
        region = Region(
            role, self.timeline, self.region, bit, self.tick(), self.call_site, self.frame.module
        )
        region.row, region.tape_in = row, self.tape_in
        self.timeline.regions.append(region)
        outer = self.guard, self.at_most_once_in, self.own_region
        self.region = region
        if region.module is self.program.module:
            self.own_region = region
        self.open_regions |= bit
        yield region
        self.open_regions ^= bit
        self.region = region.parent
        self.guard, self.at_most_once_in, self.own_region = outer
        for (owner, key), before in region.overwritten.items():
            if after := owner.slots.get(key):
                region.carried.append((before, after))
        region.end = self.tick()

    def regions_outlived_by(self, value: Value) -> int:
        """Return the mask of the open regions that began after a value was made."""
        mask, region = 0, self.region
        while region and value.born < region.start:
            mask |= region.bit
            region = region.parent
        return mask

    @contextmanager
    def once(self, regions: int) -> Iterator[None]:
        """Mark the code within as running at most once in these regions."""
        outer = self.at_most_once_in
        self.at_most_once_in |= regions
        yield
        self.at_most_once_in = outer

    # Shortcuts

    @property
    def may_take_shortcuts(self) -> bool:
        return self.calls >= EXACT_CALLS

    @contextmanager
    def shortcut(self) -> Iterator[None]:
        """Mark whatever is kept within as only assumed to be, for want of a walk."""
        keeps = self.timeline.events[Effect.KEEP]
        first = len(keeps)
        yield
        self.timeline.doubts += [(event, "arguments", Arguments()) for event in keeps[first:]]

    def skip(self, effect: Effect, value: Value) -> None:
        """Note a creation that a skipped call may have had. It counts only in the worst case."""
        value.creation = self._event(effect, value, Arguments(), "", None)
        self.timeline.skipped.append(value.creation)

    # Writing

    def store(self, owner: Value, key: Hashable, value: Value, variant_in: int = 0) -> None:
        """Assign to a slot. `variant_in` has the regions in which each pass has its own owner."""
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
        region, outlived = self.region, 0
        while region and owner.born < region.start:
            region.overwritten.setdefault((owner, key), before)
            outlived |= region.bit
            region = region.parent
        if outlived := outlived & ~variant_in:
            if self._is_made_lazily(owner, before, outlived):
                self._note_change(owner)
                _backdate(value, owner.born)
            replaced = {before, *before.options} - set(value.options) if before else set()
            self.mark_changed(replaced, outlived)
            if before and self._is_undone(key, before, value):
                for each in replaced:
                    each.reset_in |= outlived
            if isinstance(owner, (Container, Module)) or owner.kind is Kind.UNKNOWN:
                self.mark_changed([owner], outlived)

    def _is_undone(self, key: Hashable, before: Value, value: Value) -> bool:
        """Whether a store sets a flag that the program resets, or keeps a thread, which ends."""
        bases = value.of.library_bases if isinstance(value, Instance) else [value]
        if knowledge.thread_base(each.label.removesuffix("()") for each in bases):
            return True
        first = before.options[0]
        resets = {(key, constant(first)), (key, first.name)}
        outlines = self.program.outlines_of(self.frame.module)
        return any(not resets.isdisjoint(each.resets) for each in outlines)

    def _is_made_lazily(self, owner: Value, before: Value | None, regions: int) -> bool:
        """Whether the store is behind a test that it ends, as in `if cache is None`."""
        guard, subjects = self.guard, {owner, *(before.options if before else ())}
        while guard and subjects.isdisjoint(guard.subjects):
            guard = guard.outer
        return guard is not None and not guard.keyed_in & regions

    def will_change(self, value: Value) -> None:
        """Note a coming change to a value. Call it before changing anything but a slot."""
        self._note_change(value)
        self._save(value)

    def _note_change(self, value: Value) -> None:
        if value.born < self.footprint.start:
            self.footprint.mutated.add(value)

    def _save(self, value: Value) -> None:
        if self.program.journal and not self.is_import:
            self.program.journal.save(value)

    def read(self, owner: Value, key: Hashable) -> None:
        """Note that the current call depends on a global, or on an attribute."""
        if owner.born < self.footprint.start and (owner, key) not in self.footprint.reads:
            self.footprint.reads[owner, key] = owner.assigned(key)

    def read_name(self, value: Value) -> None:
        """Note that the current call depends on a value's name, or on whose method it is."""
        if value.born < self.footprint.start:
            self.footprint.names_read.add(value)

    def write(self, owner: Value, key: Hashable, value: Value) -> None:
        """Set a slot without the marks that a store by the program leaves."""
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
        """Add to a collection."""
        values = list(values)
        for option in owner.options:
            self.will_change(option)
            option.holds += values
            if isinstance(option, Container):
                option.items += values
                option.is_exact, option.length = False, None
        if self.region:
            self.record(Effect.KEEP, owner, Arguments(values))
            self.mark_changed(
                [owner, *owner.options, *collections_around(owner)], self.open_regions
            )

    def mark_changed(self, values: Iterable[Value], regions: int) -> None:
        now = self.tick()
        for value in values:
            value.changed_in |= regions
            value.changed_at = now

    # Branching

    def attempt(self, branch: Callable[..., T], *arguments: object) -> tuple[T, Writes]:
        """Run a branch, and take back what it wrote. Return its result and those writes."""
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
            if len(values) < len(branches) and slot[0].kind is Kind.UNKNOWN:
                values.append(Value(slot[0].born))  # Other code may have set it, as an earlier run.
            self.write(*slot, self.join(values))

    def unreached(self, branch: Callable[[], object]) -> None:
        """Walk code that these arguments skip, since what it releases counts all the same."""
        if self.frame.module is not self.program.module and not self.region:
            return  # No loop is open for it to release in.
        outer = self.is_dead, self.guard, len(self.frame.results)
        self.is_dead = True
        with self.once(self.open_regions):
            self.attempt(branch)
        self.is_dead, self.guard = outer[:2]
        del self.frame.results[outer[2] :]


def _backdate(value: Value, born: int) -> None:
    """Make a table that the first pass creates as old as its owner, as the later passes see it."""
    pending = [value]
    for each in pending:
        if each.born > born and each.kind in (Kind.CONTAINER, Kind.OBJECT):
            each.born = born
            pending += each.holds
