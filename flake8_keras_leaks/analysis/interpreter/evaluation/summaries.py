"""Keeps a function from being walked again and again for the same kind of arguments.

A finished call leaves a summary. That is replayed for a later call only if the arguments, and all
the variables and attributes that the call read, are of the same kinds. A summary that holds all
that its call did serves anywhere. Any other serves only at its own call site, from the third call
on, and only in a long walk. That keeps a tangle of calls from taking exponential time.
"""

from __future__ import annotations

from collections.abc import Iterable

from flake8_keras_leaks.analysis.interpreter.evaluation.inputs import Inputs
from flake8_keras_leaks.analysis.interpreter.evaluation.replay import CallSummary, Replay
from flake8_keras_leaks.analysis.interpreter.footprints import MOST_KEPT, Footprint
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Region
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Choice,
    Class,
    Container,
    Function,
    Partial,
    Value,
    constant,
    is_data,
)

WALKS_AT_A_SITE = 2
MOST_SUMMARIES = 4  # The latest, for one kind of arguments. They differ in what they read.

Pairs = dict[Value, Value]  # For each input of a summary, the value that stands in its place.


class PendingCall:
    """One call of a function or a class, and what is known of earlier ones of its kind."""

    def __init__(self, walk: Walk, function: Function | Class, arguments: Arguments) -> None:
        self.walk, self.function, self.arguments = walk, function, arguments
        self.inputs = Inputs(walk, (function, *arguments))
        self.is_in_another_file = function.module is not walk.program.module
        site, region = walk.call_site, walk.own_region if self.is_in_another_file else walk.region
        around = region and (region.site or (id(region.row), region.function_name))
        self.where = site and (site.site, site.module), around
        self.state = (
            *(walk.is_traced, walk.tape_in, walk.is_seeded, walk.is_handling_error, walk.is_dead),
            *(bool(walk.open_regions), bool(walk.open_regions & ~walk.at_most_once_in)),
        )
        form = *arguments.named, not arguments.unpacked
        kind = self.inputs.signature, form, self.state, len(walk.program.redefined)
        self._anywhere: list[CallSummary] = walk.program.summaries[kind]
        # There is one entry for each walk here. The list's id saves hashing the kind again.
        self._here: list[CallSummary | None] = walk.recent_calls[id(self._anywhere), self.where]
        self._described: dict[Value, Inputs] = {}

    def replayed(self) -> Value | None:
        """Replay a summary that fits the call and return its result, or else return None."""
        is_familiar = len(self._here) >= WALKS_AT_A_SITE and self.walk.may_take_shortcuts
        summaries = self._anywhere + self._here[-MOST_SUMMARIES:]
        for summary in filter(None, reversed(summaries)):
            if not (summary.is_complete or self.walk.may_take_shortcuts):
                continue
            pairs = self._paired(summary)
            is_alike = pairs and (is_familiar or _has_the_same_numbers(pairs))
            if pairs and is_alike and self._can_stand_for(summary, pairs):
                return Replay(self.walk, summary, pairs).result()
        return None

    def _paired(self, summary: CallSummary) -> Pairs | None:
        """Pair a summary's inputs with this call's. Return None if one is of another kind now."""
        pairs: Pairs = {}
        if not _add_pairs(pairs, summary.arguments, self.inputs.parts):
            return None
        for (owner, key), old in summary.reads.items():
            value = pairs.get(owner, owner).assigned(key)
            if value and old:
                if value not in self._described:
                    self._described[value] = Inputs(self.walk, [value])
                new = self._described[value]
                if new.signature != old.signature or not _add_pairs(pairs, old.parts, new.parts):
                    return None
            elif value or old:
                return None
        return pairs

    def _can_stand_for(self, summary: CallSummary, pairs: Pairs) -> bool:
        walk, footprint = self.walk, summary.footprint
        if not all(_is_named_alike(old, pairs) for old in pairs.keys() & footprint.names_read):
            return False
        # A change that a replay cannot make is not missed if these very objects have had it.
        for old, new in pairs.items() if footprint.mutated and not walk.is_dead else ():
            is_as_good = summary.start <= new.born <= summary.end or _is_transient(old)
            if old is not new and (old in footprint.mutated or not is_as_good):
                return False
        # Whether a test lets only one pass through depends on the age of what it tests.
        return not (footprint.events and walk.region) or all(
            _age(old, summary.region) == _age(new, walk.region) and old.test is new.test
            for old, new in pairs.items()
        )

    def remember(self, result: Value, footprint: Footprint) -> None:
        walk = self.walk
        is_complete = (
            footprint.is_complete
            and not footprint.mutated
            and len(footprint.keeps) <= MOST_KEPT
            and all(event.region is walk.region for event in footprint.history)
            and not (walk.is_traced or walk.tape_in)  # Its loops are then the caller's concern.
        )
        # In code that these arguments skip, only what it releases counts.
        is_skipped = walk.is_dead and self.is_in_another_file
        is_familiar = len(self._here) + 1 >= WALKS_AT_A_SITE
        self._here.append(None)
        if is_complete or is_skipped or is_familiar:
            summary = CallSummary(walk, self.inputs.parts, result, footprint)
            summary.is_complete &= is_complete
            # Each import has a clock of its own, so its times tell nothing in another walk.
            if (summary.is_complete or is_skipped) and not walk.is_import:
                self._anywhere[:] = *self._anywhere[1 - MOST_SUMMARIES :], summary
            elif is_familiar:
                self._here[-1] = summary


def _add_pairs(pairs: Pairs, olds: Iterable[Value], news: Iterable[Value]) -> bool:
    """Pair the values off. Return False if one of the summary's would stand for two."""
    return all(pairs.setdefault(old, new) is new for old, new in zip(olds, news, strict=True))


def _has_the_same_numbers(pairs: Pairs) -> bool:
    """Whether paired constants are equal. A signature has only the size of a large number."""
    return all(
        constant(old) == constant(new) and old.length == new.length for old, new in pairs.items()
    )


def _is_named_alike(old: Value, pairs: Pairs) -> bool:
    new, receiver = pairs[old], old.receiver and pairs.get(old.receiver, old.receiver)
    return (old.name, old.attribute, receiver) == (new.name, new.attribute, new.receiver)


def _is_transient(value: Value) -> bool:
    """Whether it is data, or only a way to pass other values on."""
    return isinstance(value, (Choice, Container, Partial)) or is_data(value)


def _age(value: Value, region: Region | None) -> int:
    """Return the bit of the region that made a value: 0 for the innermost, and -1 for none."""
    if not region or value.born >= region.start:
        return 0
    while region and value.born < region.start:
        region = region.parent
    return region.bit if region else -1
