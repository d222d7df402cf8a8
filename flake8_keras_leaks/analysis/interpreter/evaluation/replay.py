"""Does again what a finished call did: its events and its stores happen to the new objects."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import reduce
from operator import or_
from typing import Any

from flake8_keras_leaks.analysis.interpreter.evaluation.inputs import Inputs
from flake8_keras_leaks.analysis.interpreter.footprints import MOST_KEPT, Footprint, sort_of
from flake8_keras_leaks.analysis.interpreter.libraries import unknown
from flake8_keras_leaks.analysis.interpreter.operations.conditions import Side, Test
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import CallSite, Effect, Event, Guard, Region
from flake8_keras_leaks.analysis.interpreter.values import (
    DERIVED,
    Arguments,
    Choice,
    Class,
    Container,
    Function,
    Instance,
    Kind,
    Partial,
    Scope,
    Value,
    is_data,
)

MOST_COPIES = 200  # Of the values that one call made. Any further ones are unknown.
MOST_OBJECTS = 16  # A call that gives back more has no complete summary, and only these are copied.
DEEPEST_COPIED_STACK = 8  # Of a longer chain of calls or guards, a replay copies the innermost.
SEEN_THROUGH = (*DERIVED, Kind.DIMENSION, Kind.CONTAINER)
HARMLESS_IN_A_LOOP = (Effect.OP, Effect.WRONG_CLEAN_UP)


class CallSummary:
    """A call that has just ended, with the state of the walk around it."""

    def __init__(
        self, walk: Walk, arguments: list[Value], result: Value, footprint: Footprint
    ) -> None:
        self.arguments, self.result, self.footprint = arguments, result, footprint
        self.start, self.end = footprint.start, walk.now
        self.region, self.call_site, self.guard = walk.region, walk.call_site, walk.guard
        self.open_regions, self.at_most_once_in, self.skippable_in = (
            walk.open_regions,
            walk.at_most_once_in,
            walk.skippable_in,
        )
        self.reads = {slot: old and Inputs(walk, [old]) for slot, old in footprint.reads.items()}
        self.writes = {(owner, key): owner.assigned(key) for owner, key in footprint.writes}
        # The caller goes on to change the objects that the call made.
        self.as_returned = _snapshots([result, *filter(None, self.writes.values())], self.start)
        self.is_complete = len(self.as_returned) < MOST_OBJECTS
        self.held: dict[Value, list[Value]] = {}


def _snapshots(roots: list[Value], start: int) -> dict[Value, Value]:
    found: dict[Value, Value] = {}
    for value in roots:
        is_wanted = value.born >= start and value not in found and len(found) < MOST_OBJECTS
        if is_wanted and isinstance(value, Choice):
            roots += value.options
        elif is_wanted and value.kind not in DERIVED:
            copy = found[value] = _copy_of(value)
            copy.slots, copy.holds = dict(value.slots), list(value.holds)
            if isinstance(copy, Container):
                copy.items, copy.keys = list(copy.items), copy.keys and list(copy.keys)
            roots += copy.holds if isinstance(copy, (Container, Partial)) else copy.slots.values()
            roots += [copy.scope] if isinstance(copy, Function) else ()
    return found


def _copy_of(value: Value) -> Value:
    copy = object.__new__(type(value))  # copy.copy is several times slower.
    vars(copy).update(vars(value))
    return copy


def _is_in_an_inner_loop(event: Event, around: Region | None) -> bool:
    """Whether a loop within the call may take the blame for it. A replay opens no such loop."""
    is_a_part = event.effect in HARMLESS_IN_A_LOOP or event.value.kind is Kind.LAYER
    return event.region is not around and not is_a_part


class Replay:
    def __init__(self, walk: Walk, summary: CallSummary, given: dict[Value, Value]) -> None:
        """`given` has the value that stands in the place of each of the summary's inputs."""
        self.walk, self.summary, self.given = walk, summary, given
        self.copies = dict(given)
        self.masks = {summary.open_regions: walk.open_regions}
        for old, new in given.items():
            for was, now in (old.variant_in, new.variant_in), (old.induction_in, new.induction_in):
                if was := was & summary.open_regions:
                    self.masks[was] = self.masks.get(was, 0) | now & walk.open_regions
        self.events: dict[Event, Event] = {}
        self.born = walk.tick()
        self.objects = 0
        self.is_partial = False
        start = summary.region.start if summary.region else None
        self.has_lost_a_change = start is not None and any(
            each.born < start for each in summary.footprint.mutated
        )

    def result(self) -> Value:
        walk, summary, footprint = self.walk, self.summary, self.summary.footprint
        for owner, key in summary.reads:
            walk.read(self.given.get(owner, owner), key)
        for each in self.given.keys() & footprint.names_read:
            walk.read_name(self.given[each])
        result = self.value(summary.result)
        for event in footprint.history if summary.is_complete else footprint.events.values():
            self.event(event)
        for (old, key), value in summary.writes.items():
            owner = self.given.get(old, old)
            # A store marks what it replaces, even in a branch whose work is then merged or undone.
            walk.attempt(walk.store, owner, key, walk.new())
            if value:
                walk.store(owner, key, self.value(value))
        for each in footprint.mutated:
            walk.will_change(self.given.get(each, each))
        kept = self.values(footprint.keeps)
        unknown.hand_over(walk, Arguments(kept))
        # A change that is not replayed may keep a model, and so may an object that is not copied.
        if self.has_lost_a_change or len(kept) > MOST_KEPT or self.is_partial:
            with walk.shortcut():
                unknown.hand_over(walk, Arguments(list(self.copies.values())))
        walk.footprint.is_complete &= summary.is_complete
        return result

    def event(self, old: Event) -> Event | None:
        value = self.value(old.value)  # Copying it replays its creation, which may be this event.
        is_unknown = value is not old.value and old.value not in self.copies
        if old not in self.events and not (is_unknown and old.value.creation):
            walk, summary = self.walk, self.summary
            arguments, (guard, is_cut_short) = self.arguments(old.arguments), self.guard(old.guard)
            outer = (
                walk.call_site,
                walk.at_most_once_in,
                walk.skippable_in,
                walk.guard,
                walk.is_traced,
            )
            walk.at_most_once_in |= self.mask(old.at_most_once_in, summary.at_most_once_in)
            surely_once_in = walk.at_most_once_in
            # A test inside the call may be one that only lets the first pass through.
            is_guarded = old.guard is not summary.guard and self.has_lost_a_change
            if is_guarded or is_cut_short or _is_in_an_inner_loop(old, summary.region):
                walk.at_most_once_in |= walk.open_regions
            walk.skippable_in |= self.mask(old.skippable_in, summary.skippable_in)
            walk.call_site, walk.guard = self.call_site(old.call_site), guard
            walk.is_traced = old.is_traced
            new = self.events[old] = walk.record(old.effect, value, arguments, old.api, old.case)
            if new.at_most_once_in != surely_once_in:
                walk.timeline.doubts.append((new, "at_most_once_in", surely_once_in))
            walk.call_site, walk.at_most_once_in, walk.skippable_in, walk.guard, walk.is_traced = (
                outer
            )
            walk.is_seeded |= old.effect is Effect.SEED and not walk.is_dead
        return self.events.get(old)

    def mask(self, old: int, already: int = 0) -> int:
        """Return the open regions that stand for these.

        Only an input can have told some from the rest.
        """
        if not old & self.summary.open_regions & ~already:
            return 0
        return reduce(or_, (new for was, new in self.masks.items() if not was & ~old), 0) or (
            old & self.walk.open_regions
        )

    def call_site(self, old: CallSite | None) -> CallSite | None:
        """Return the calls within the summarised one, put on top of the present stack."""
        stack: list[CallSite] = []
        while old and old is not self.summary.call_site and len(stack) < DEEPEST_COPIED_STACK:
            stack.append(old)
            old = old.parent
        new = self.walk.call_site
        for each in reversed(stack):
            depth = new.depth + 1 if new else 1
            new = CallSite(
                each.name, each.site, each.module, each.function, new, depth, each.is_injected
            )
        return new

    def guard(self, old: Guard | None) -> tuple[Guard | None, bool]:
        """Return the call's guards within the present ones, and whether any is left out."""
        new = self.walk.guard
        for _ in range(DEEPEST_COPIED_STACK):
            if old and old is not self.summary.guard:
                new = Guard(
                    self.values(old.subjects), self.walk.open_regions, new, self.mask(old.keyed_in)
                )
                old = old.outer
        return new, old is not None and old is not self.summary.guard

    def arguments(self, old: Arguments) -> Arguments:
        named = {name: self.value(each) for name, each in old.named.items()}
        return Arguments(self.values(old.positional), named, self.linked(old.unpacked))

    def test(self, old: Test) -> Test:
        def side(each: Side) -> Side:
            once, until_made, keyed_in, picked = map(self.mask, each[1:5])
            guarded_by = tuple(self.values(each.guarded_by))
            return Side(guarded_by, once, until_made, keyed_in, picked, each.names)

        subjects = tuple(self.values(old.subjects))
        return Test(old.truth, side(old.if_true), side(old.if_false), subjects)

    def values(self, olds: Iterable[Value]) -> list[Value]:
        return list(map(self.value, olds))

    def value(self, old: Value) -> Value:
        if old in self.copies:
            return self.copies[old]
        is_new = old.born >= self.summary.start
        if isinstance(old, Class) or not (is_new or self.is_part_of_an_input(old)):
            return old
        is_an_object = not is_data(old) or bool(old.holds and self.held_objects(old))
        self.objects += is_an_object
        is_one_too_many = (
            is_an_object and self.objects > MOST_OBJECTS and not self.summary.is_complete
        )
        if is_one_too_many or len(self.copies) - len(self.given) > MOST_COPIES:
            self.is_partial |= is_an_object
            return self.walk.new()
        state = self.summary.as_returned.get(old, old)
        new = self.copies[old] = _copy_of(state)
        whole = old.receiver or old.collection
        new.born = self.born if is_new or not whole else self.value(whole).born
        is_a_group = isinstance(old, (Container, Choice, Partial))
        new.holds = self.values(state.holds if is_a_group else self.held_objects(old))
        self.relink(new)
        return new

    def relink(self, new: Value) -> None:
        """Point a copy at the open regions, and at the copies of all that it refers to."""
        layout, own = new.layout, vars(new)
        if not own.keys() <= layout.fields.keys():
            raise TypeError(f"{type(new).__name__} does not declare {own.keys() - layout.fields}")
        for name in own.keys() & layout.masks.keys():
            if own[name]:
                own[name] = self.mask(own[name]) if layout.masks[name] else 0
        parts = new.slots.items() if isinstance(new, (Instance, Container, Scope)) else ()
        new.slots = {key: self.value(part) for key, part in parts}
        links = [name for name in filter(own.__contains__, layout.links) if own[name] is not None]
        # An event is replayed as it is copied, and the value has to be whole by then.
        for name in sorted(links, key=lambda each: isinstance(own[each], Event)):
            own[name] = self.linked(own[name])

    def linked(self, old: Any) -> Any:
        """Return the copy of whatever a link holds."""
        match old:
            case None:
                return None
            case Value():
                return self.value(old)
            case Event():
                return self.event(old)
            case Arguments():
                return self.arguments(old)
            case Test():
                return self.test(old)
        return type(old)(map(self.linked, old))

    def is_part_of_an_input(self, value: Value) -> bool:
        """Whether a value is an attribute or an item of an input, and so goes with that input."""
        part: Value | None = value
        while part and self.given.get(part, part) is part:
            part = part.receiver or part.collection
        return part is not None

    def held_objects(self, value: Value) -> list[Value]:
        """Return the objects that a value keeps alive, or one of each sort, without the tensors."""
        if value in self.summary.held:
            return self.summary.held[value]
        found: dict[Hashable, Value] = {}
        seen, pending = {value}, list(self.summary.as_returned.get(value, value).holds)
        while pending:
            part = pending.pop()
            # What the caller has added since is no part of the call.
            if part not in seen and part.born <= self.summary.end:
                seen.add(part)
                if part.born < self.summary.start:
                    found[part] = part
                elif part.kind in SEEN_THROUGH:
                    pending += self.summary.as_returned.get(part, part).holds
                else:
                    is_own_sort = self.summary.is_complete or part.kind is Kind.OBJECT
                    found.setdefault(part if is_own_sort else sort_of(part), part)
        held = [part for part in found.values() if not part.label or part in self.given]
        return self.summary.held.setdefault(value, held)
