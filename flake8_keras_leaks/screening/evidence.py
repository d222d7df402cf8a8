"""The hints that one linted file leads to, and which sets of them are alarming."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from operator import or_

from ..keras_api import GRAPH_MODE
from ..settings import Settings
from . import hints
from .accesses import CALLED, Access, Node
from .graph import Graph
from .links import Linker
from .outline import Outline
from .pieces import Piece

KERAS_FIT = re.compile(r"fit_generator|\.fit\([^)]*\b(epochs|steps_per_epoch|validation_data)\b")


class Evidence:
    def __init__(
        self, linker: Linker, outline: Outline, settings: Settings, counts_time: bool
    ) -> None:
        """`counts_time` is for the KLK9 rules."""
        self.linker = linker
        self.outline = outline
        self.configured = [
            (name.rpartition(".")[2], hint)
            for names, hint in (
                (settings.builders, hints.MODEL),
                (settings.releasers, hints.RELEASE),
                (settings.repeated, hints.FRAMEWORK),
            )
            for name in names
        ]
        self.own = [each for piece in outline.pieces for each in (piece, *piece.methods)]
        self.graph = Graph(linker, self.own)
        self.anywhere = reduce(or_, map(self._named_hints, self.graph.links), 0)
        self.in_this_file = reduce(or_, map(self._named_hints, self.own), 0)
        self.alarms = self._choose_alarms(counts_time)
        self.stored_leaks: set[str] = set()  # Attributes that are set to an alarming function.

    def spread(self) -> None:
        """Gives each piece the hints of all that it leads to."""
        self.graph.add_hints(self.direct_hints, self.graph.links)

    def is_alarming(self, found: int) -> bool:
        return any(found & alarm == alarm for alarm in self.alarms)

    def direct_hints(self, piece: Piece) -> int:
        found, called = self._named_hints(piece), self.linker.links(piece).called
        if not self._stored.isdisjoint(called):
            found |= hints.OPAQUE
            if not self.stored_leaks.isdisjoint(called):
                found |= hints.STORED_LEAK
        return found

    def hints_of_part(self, part: Piece) -> int:
        links = self.linker.links(part)
        return self.direct_hints(part) | self.graph.hints_behind(links.nodes)

    def hints_of_decorators(self, piece: Piece) -> int:
        return self.hints_of_part(piece.decorators) if piece.decorators else 0

    def callees(self, piece: Piece) -> Iterator[Piece]:
        nodes = self.linker.links(piece).nodes
        return self.pieces_of(
            each for each in nodes if isinstance(each, Piece) or each.use & CALLED
        )

    def pieces_of(self, nodes: Iterable[Node]) -> Iterator[Piece]:
        """An access stands for the methods that it could mean."""
        for node in nodes:
            yield from [node] if isinstance(node, Piece) else self.graph.methods.get(node, ())

    def with_callers(self, pieces: Iterable[Piece]) -> set[Piece]:
        """Those in the linted file."""
        queue: list[Node] = list(pieces)
        found = set(queue)
        for node in queue:
            for user in self.graph.users.get(node, ()):
                if user not in found and (isinstance(user, Access) or user.outline is self.outline):
                    found.add(user)
                    queue.append(user)
        return {each for each in queue if isinstance(each, Piece)}

    @cached_property
    def _stored(self) -> set[str]:
        return set().union(*(piece.stored_names for piece in self.graph.links))

    def _named_hints(self, piece: Piece) -> int:
        found = self.linker.links(piece).hints
        for word, hint in self.configured:
            found |= hint if word in piece.code else 0
        return found

    def _choose_alarms(self, counts_time: bool) -> list[int]:
        """The sets of hints that make code a suspect, if it is repeated."""
        has_keras_fit = self.anywhere & hints.FIT and (
            self.anywhere & hints.MODEL or KERAS_FIT.search(self.outline.code)
        )
        is_seeded = self.anywhere & hints.SEED and self.anywhere & hints.RANDOM
        conditional = {
            hints.GENERATOR | hints.FIT: has_keras_fit,
            hints.RANDOM: is_seeded and not self.linker.gate.mentions(self.outline, GRAPH_MODE),
            hints.DATASET_STEP: self.anywhere & hints.DATASET,
            hints.PREDICT_OR_SAVE: counts_time,
        }
        alarms = [
            *(hints.MODEL, hints.FUNCTION),
            hints.LAYER | hints.INPUT,
            hints.COMPILE | hints.RUN,
            hints.OPTIMIZER | hints.APPLY,
            hints.SOURCE | hints.FIT,
            hints.SESSION_RUN | hints.OP,
            *(alarm for alarm, applies in conditional.items() if applies),
        ]
        return [alarm for alarm in alarms if self.anywhere & alarm == alarm]
