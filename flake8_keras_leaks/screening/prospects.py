"""Which functions of a linted file could have a finding, going by the names that they lead to."""

from __future__ import annotations

import re
from functools import cached_property, reduce
from operator import or_

from .. import callbacks
from . import hints
from .evidence import Evidence
from .lending import Lending
from .pieces import Piece
from .tracing import Tracing

CALLED_BY_NAME = re.compile("|".join(base.methods for base in callbacks.BASES))
ROUTE = re.compile(rf"^\s*@.*(?<!mock)\.({'|'.join(callbacks.ROUTE_DECORATORS)})\(", re.M)
ALWAYS_IN_LOOPS = (
    hints.RELEASE | hints.SEED | hints.LAYER | hints.VARIABLE | hints.RUN | hints.DATASET
)
ALWAYS_IN_LOOPS |= (
    hints.HAS_METHODS | hints.PREDICT_OR_SAVE | hints.TAPE | hints.STORED_LEAK | hints.FRAMEWORK
)
SET_UP = hints.MODEL | hints.FUNCTION | hints.OPTIMIZER | hints.DATASET | hints.SOURCE | hints.SEED
SET_UP |= hints.HAS_METHODS | hints.FRAMEWORK | hints.CALLS_BACK
# What can make a suspect of code that is not repeated, or that leads to nothing alarming.
WITHOUT_AN_ALARM = hints.LAYER | hints.STATELESS_LAYER | hints.TRACES | hints.TAPE | hints.DATASET


class Prospects:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._graph = evidence.graph
        self._lending = Lending(evidence)
        self._tracing = Tracing(evidence)
        self._repeaters: set[Piece] = set()
        self._worthwhile: set[Piece] = set()
        self._followed: set[tuple[str, int]] = set()
        if evidence.alarms or evidence.anywhere & WITHOUT_AN_ALARM:
            evidence.spread()
            self._lending.follow()
            self._repeaters = evidence.with_callers(filter(self._is_suspect, evidence.own))
            lenders = evidence.with_callers(filter(self._lending.lends_a_leak, evidence.own))
            self._worthwhile = self._repeaters | lenders
        if self._worthwhile:
            self._graph.add_hints(self._methods_hint, self._graph.links)

    @property
    def is_empty(self) -> bool:
        return not self._worthwhile

    def is_worthwhile(self, piece: Piece | None) -> bool:
        return piece is None or piece in self._worthwhile

    def may_repeat_a_leak(self, piece: Piece | None) -> bool:
        """In the linted file's own loop or callback. With no piece, whether any of them may."""
        return piece in self._repeaters if piece else bool(self._repeaters)

    def passes_on_a_leak(self, piece: Piece) -> bool:
        return piece in self._lending.passers

    def follow(self, name: str, hint: int) -> None:
        """Gives the hint to the code that uses an attribute or a global."""
        if (name, hint) not in self._followed:
            self._followed.add((name, hint))
            word = re.compile(rf"\b{re.escape(name)}\b")
            users = (p for p in self._graph.links if name in p.code and word.search(p.code))
            self._graph.add_hints(lambda _: hint, users)

    def hints_of(self, piece: Piece) -> int:
        """Its own, and those of all that it leads to."""
        return self._graph.hints[piece] if piece in self._graph.links else -1

    @cached_property
    def hints_in_loops(self) -> int:
        """What a function must lead to, to matter in code that repeats."""
        return (
            reduce(or_, self._evidence.alarms, ALWAYS_IN_LOOPS | self._large_arrays) & ~hints.OPAQUE
        )

    @cached_property
    def hints_before_loops(self) -> int:
        return SET_UP | self._large_arrays

    @cached_property
    def _large_arrays(self) -> int:
        return hints.LARGE_ARRAY if self._tracing.is_in_this_file else 0

    def _methods_hint(self, piece: Piece) -> int:
        found = self._graph.hints_behind(piece.methods)
        return (
            hints.HAS_METHODS if found & hints.RELEASE or self._evidence.is_alarming(found) else 0
        )

    def _is_suspect(self, piece: Piece) -> bool:
        found = self._graph.hints[piece]
        if piece in self._lending.passers and found & hints.FRAMEWORK:
            return True
        if piece.methods and not piece.loops:
            return False
        if found & (hints.LAYER | hints.VARIABLE | hints.MODEL) and self._tracing.is_forward(piece):
            return True
        if self._tracing.is_suspect(piece):
            return True
        if self._evidence.direct_hints(piece) & hints.TAPE and any(
            self._evidence.hints_of_part(block) & hints.LOOP for block in piece.with_blocks
        ):
            return True
        if found & hints.OPAQUE and any(map(self._lending.completes_an_alarm, piece.loops)):
            return True
        return self._repeats_a_leak(piece) or self._may_use_lone_layers(piece)

    def _may_use_lone_layers(self, piece: Piece) -> bool:
        """On real data, as against stacking them into a model."""
        return bool(
            self._graph.hints[piece] & (hints.LAYER | hints.INPUT) == hints.LAYER
            and self._evidence.in_this_file & (hints.ARRAY | hints.OP)
            and piece.name not in ("__init__", "build")
            and any(self._evidence.hints_of_part(loop) & hints.LAYER for loop in piece.loops)
        )

    def _repeats_a_leak(self, piece: Piece) -> bool:
        return self._evidence.is_alarming(self._graph.hints[piece]) and (
            self._may_be_a_callback(piece)
            or any(
                self._evidence.is_alarming(self._evidence.hints_of_part(loop))
                for loop in piece.loops
            )
        )

    def _may_be_a_callback(self, piece: Piece) -> bool:
        if not piece.name:
            return any(
                each.module.startswith("streamlit") for each in self._evidence.outline.imports
            )
        owner, found = piece.owner, self._graph.hints
        if owner and CALLED_BY_NAME.fullmatch(piece.name) and found[owner] & hints.FRAMEWORK:
            return True
        return bool(
            self._evidence.hints_of_decorators(piece) & hints.FRAMEWORK
            or (piece.decorators and ROUTE.search(piece.decorators.code))
            or "suggest_" in piece.code
            or piece.name in self.dependencies
            or re.match(r"[^(]*\(\s*request\b", piece.code)
            or (piece.name, hints.FRAMEWORK) in self._evidence.configured
        )

    @cached_property
    def dependencies(self) -> list[str]:
        """The names that the linted file gives to FastAPI's `Depends`."""
        code = self._evidence.outline.code
        return callbacks.DEPENDENCY.findall(code) if "Depends" in code else []
