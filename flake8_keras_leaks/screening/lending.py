"""Leaks that are not called by name: passed on as values, or called back from another file."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

from . import hints
from .accesses import Access
from .evidence import Evidence
from .pieces import Piece


class Lending:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._graph = evidence.graph
        self.passers: set[Piece] = set()

    def follow(self) -> None:
        """Finds the passers, and adds to the evidence what may come of their values."""
        evidence, graph = self._evidence, self._graph
        candidates = graph.with_any(reduce(or_, evidence.alarms, 0))
        self.passers = set(filter(self._passes_on_a_leak, candidates))
        evidence.stored_leaks = {
            name
            for piece in self.passers.union(*(graph.users[each] for each in self.passers))
            if isinstance(piece, Piece)
            for name, value in piece.stores
            if self._is_a_leaky_function(value)
        }
        if evidence.stored_leaks:
            evidence.alarms.append(hints.STORED_LEAK)
            evidence.spread()
        graph.add_hints(lambda _: hints.OWN_METHOD, filter(self._is_called_from_afar, evidence.own))
        graph.add_hints(self._calls_back_hint, graph.with_any(hints.OWN_METHOD))
        if not self.passers.isdisjoint(evidence.own):
            graph.add_hints(self._opaque_loop_hint, graph.links)
        if any(map(self._hands_out_a_leak, self._own_and_their_callees())):
            evidence.alarms.append(hints.OPAQUE)

    def lends_a_leak(self, piece: Piece) -> bool:
        """To a loop that may be in another file."""
        found = self._graph.hints[piece]
        if piece in self.passers and found & hints.OPAQUE_LOOP:
            return True
        return (
            bool(found & hints.CALLS_BACK)
            and not piece.methods
            and self._evidence.is_alarming(found)
        )

    def completes_an_alarm(self, loop: Piece) -> bool:
        """Whether it makes one half of a leak, and calls a variable that may hold the other."""
        evidence = self._evidence
        found = evidence.hints_of_part(loop)
        halves = [each & ~found for each in evidence.alarms if each & found & ~hints.USES]
        if not halves or not evidence.direct_hints(loop) & hints.OPAQUE:
            return False
        called = evidence.linker.links(loop).called
        sources = evidence.with_callers([loop.whole])
        sources.update(v for each in evidence.own for name, v in each.stores if name in called)
        sources.update([each for source in sources for each in evidence.callees(source)])
        lent = reduce(
            or_, (each for source in sources for each in self._hints_of_each_value(source))
        )
        return any(half & lent for half in halves)

    def _passes_on_a_leak(self, piece: Piece) -> bool:
        """Whether it makes a value of a function that should not be called in a loop."""
        if not self._evidence.is_alarming(self._graph.hints[piece]):
            return False
        decorators = piece.decorator_names if not piece.methods else None
        is_wrapped = decorators and any(each.name for each in self._evidence.callees(decorators))
        return bool(is_wrapped) or self._names_a_leak(piece)

    def _names_a_leak(self, piece: Piece) -> bool:
        return any(map(self._evidence.is_alarming, self._hints_of_each_value(piece)))

    def _hints_of_each_value(self, piece: Piece) -> set[int]:
        """Of the functions that it makes values of."""
        links = self._evidence.linker.links(piece)
        passed = {reduce(or_, links.passed_hints, links.hints & hints.FUNCTION)}
        passed.update(self._graph.hints.get(node, 0) for node in links.passed)
        passed.update(map(self._evidence.hints_of_part, piece.lent_closures))
        return passed

    def _is_a_leaky_function(self, value: Piece) -> bool:
        if f"def {value.code.strip()}(" in value.whole.code or self._names_a_leak(value):
            return True
        return any(map(self._hands_out_a_leak, self._evidence.callees(value)))

    def _hands_out_a_leak(self, piece: Piece) -> bool:
        if piece not in self.passers:
            return False
        return piece.outline is self._evidence.outline or "return " in piece.code or not piece.name

    def _own_and_their_callees(self) -> Iterable[Piece]:
        for piece in self._evidence.own:
            yield from (piece, *self._evidence.callees(piece))

    def _opaque_loop_hint(self, piece: Piece) -> int:
        is_possible = self._graph.links[piece].hints & hints.LOOP
        loops = piece.loops if is_possible and self._graph.hints[piece] & hints.OPAQUE else ()
        is_opaque = any(self._evidence.hints_of_part(loop) & hints.OPAQUE for loop in loops)
        return hints.OPAQUE_LOOP if is_opaque else 0

    def _is_called_from_afar(self, piece: Piece) -> bool:
        """Whether it is an alarming method that another file may call."""
        users = self._graph.users
        return self._evidence.is_alarming(self._graph.hints[piece]) and any(
            isinstance(user, Piece) and user.outline is not self._evidence.outline
            for access in users[piece]
            if isinstance(access, Access)
            for user in users[access]
        )

    def _calls_back_hint(self, piece: Piece) -> int:
        if piece.outline is self._evidence.outline:
            return 0
        calls_back = any(
            self._evidence.hints_of_part(loop) & hints.OWN_METHOD for loop in piece.loops
        )
        return hints.CALLS_BACK if calls_back else 0
