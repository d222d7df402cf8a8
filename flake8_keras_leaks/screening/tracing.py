"""Code that may be traced into a graph, and put a loop or a large array there."""

from __future__ import annotations

from ..keras_api import FORWARD_METHODS
from . import hints
from .evidence import Evidence
from .pieces import Piece


class Tracing:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._graph = evidence.graph

    @property
    def is_in_this_file(self) -> bool:
        return any(self.is_forward(each) or self._traces(each) for each in self._evidence.own)

    def is_forward(self, piece: Piece) -> bool:
        owner = piece.owner if piece.name in FORWARD_METHODS else None
        return owner is not None and self._evidence.linker.is_layer(owner)

    def is_suspect(self, piece: Piece) -> bool:
        found = self._graph.hints[piece]
        if self.is_forward(piece) or self._traces(piece):
            return bool(found & hints.LOOP) or self._may_be_given(piece, hints.LARGE_ARRAY)
        return bool(found & hints.TRACES) and self._hands_a_loop_to_a_tracer(piece)

    def _traces(self, piece: Piece) -> bool:
        direct = self._graph.links[piece].hints
        if direct & hints.TRACES:
            return True
        return bool(direct & hints.TRACING_STEP) and self._may_be_given(piece, hints.DATASET)

    def _hands_a_loop_to_a_tracer(self, piece: Piece) -> bool:
        """Such as a helper, or a decorator, that applies tf.function to what it is given."""
        evidence, found = self._evidence, self._graph.hints
        if not found[piece] & hints.LOOP or not any(map(self._traces, evidence.callees(piece))):
            return False
        passed = evidence.linker.links(piece).passed
        lent = [each for each in evidence.pieces_of(passed) if each.outline is evidence.outline]
        return bool(
            evidence.hints_of_decorators(piece) & hints.TRACES
            or any(found[each] & hints.LOOP for each in lent if not each.is_class)
            or any(evidence.hints_of_part(each) & hints.LOOP for each in piece.lent_closures)
        )

    def _may_be_given(self, piece: Piece, hint: int) -> bool:
        """By what it calls, or as a global, an argument or an attribute of `self`."""
        evidence, owner = self._evidence, piece.owner
        if not evidence.anywhere & hint:
            return False
        givers = evidence.with_callers([owner, *owner.methods] if owner else [piece])
        givers.update(each for each in evidence.own if not each.name)
        return bool(self._graph.hints_behind(givers) & hint)
