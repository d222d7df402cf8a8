"""Which functions of a linted file could have a finding, going by the names that they lead to."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import or_

from .. import callbacks
from ..keras_api import FORWARD_METHODS, GRAPH_MODE
from ..settings import Settings
from . import hints
from .accesses import CALLED, Access, Node
from .graph import Graph
from .links import Linker
from .outline import Outline, Piece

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
ONLY_FOR_TYPES = re.compile(r"if (\w+\.)?TYPE_CHECKING:(\n[ \t].*)*")
KERAS_FIT = re.compile(r"fit_generator|\.fit\([^)]*\b(epochs|steps_per_epoch|validation_data)\b")


class Prospects:
    def __init__(
        self, linker: Linker, outline: Outline, settings: Settings, counts_time: bool
    ) -> None:
        """`counts_time` is for the KLK9 rules."""
        self._linker = linker
        self._outline = outline
        self._configured = [
            (name.rpartition(".")[2], hint)
            for names, hint in (
                (settings.builders, hints.MODEL),
                (settings.releasers, hints.RELEASE),
                (settings.repeated, hints.FRAMEWORK),
            )
            for name in names
        ]
        self._own = [each for piece in outline.pieces for each in (piece, *piece.methods)]
        self._graph = graph = Graph(linker, self._own)
        self._anywhere = reduce(or_, map(self._named_hints, graph.links), 0)
        self._in_this_file = reduce(or_, map(self._named_hints, self._own), 0)
        self._alarms = self._choose_alarms(counts_time)
        self._passers: set[Piece] = set()
        self._repeaters: set[Node] = set()
        self._worthwhile: set[Node] = set()
        self._followed: set[tuple[str, int]] = set()
        self._stored_leaks: set[str] = set()
        if self._alarms or self._anywhere & WITHOUT_AN_ALARM:
            self._find_suspects()

    def _find_suspects(self) -> None:
        graph = self._graph
        graph.add_hints(self._direct_hints, graph.links)
        self._follow_what_is_passed_on()
        self._repeaters = self._with_callers(filter(self._is_suspect, self._own))
        self._worthwhile = self._with_callers(filter(self._lends_a_leak, self._own))
        self._worthwhile |= self._repeaters
        if self._worthwhile:
            graph.add_hints(self._methods_hint, graph.links)

    @property
    def is_empty(self) -> bool:
        return not self._worthwhile

    def is_worthwhile(self, piece: Piece | None) -> bool:
        return piece is None or piece in self._worthwhile

    def may_repeat_a_leak(self, piece: Piece | None) -> bool:
        """In the linted file's own loop or callback. With no piece, whether any of them may."""
        return piece in self._repeaters if piece else bool(self._repeaters)

    def passes_on_a_leak(self, piece: Piece) -> bool:
        return piece in self._passers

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
        return reduce(or_, self._alarms, ALWAYS_IN_LOOPS | self._large_arrays) & ~hints.OPAQUE

    @cached_property
    def hints_before_loops(self) -> int:
        return SET_UP | self._large_arrays

    @cached_property
    def _large_arrays(self) -> int:
        has_graphs = self._in_this_file & self._tracing or any(map(self._is_forward, self._own))
        return hints.LARGE_ARRAY if has_graphs else 0

    def _direct_hints(self, piece: Piece) -> int:
        found, called = self._named_hints(piece), self._linker.links(piece).called
        if not self._stored.isdisjoint(called):
            found |= hints.OPAQUE
            if not self._stored_leaks.isdisjoint(called):
                found |= hints.STORED_LEAK
        return found

    @cached_property
    def _stored(self) -> set[str]:
        return set().union(*(piece.stored_names for piece in self._graph.links))

    def _named_hints(self, piece: Piece) -> int:
        found = self._linker.links(piece).hints
        for word, hint in self._configured:
            found |= hint if word in piece.code else 0
        return found

    def _hints_of_part(self, part: Piece) -> int:
        links = self._linker.links(part)
        return self._direct_hints(part) | self._graph.hints_behind(links.nodes)

    def _hints_of_decorators(self, piece: Piece) -> int:
        return self._hints_of_part(piece.decorators) if piece.decorators else 0

    def _choose_alarms(self, counts_time: bool) -> list[int]:
        """The sets of hints that make code a suspect, if it is repeated."""
        has_keras_fit = self._anywhere & hints.FIT and (
            self._anywhere & hints.MODEL or KERAS_FIT.search(self._outline.code)
        )
        is_seeded = self._anywhere & hints.SEED and self._anywhere & hints.RANDOM
        conditional = {
            hints.GENERATOR | hints.FIT: has_keras_fit,
            hints.RANDOM: is_seeded and not self._linker.gate.mentions(self._outline, GRAPH_MODE),
            hints.DATASET_STEP: self._anywhere & hints.DATASET,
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
        return [alarm for alarm in alarms if self._anywhere & alarm == alarm]

    def _is_alarming(self, found: int) -> bool:
        return any(found & alarm == alarm for alarm in self._alarms)

    def _follow_what_is_passed_on(self) -> None:
        graph = self._graph
        self._passers = set(
            filter(self._passes_on_a_leak, graph.with_any(reduce(or_, self._alarms, 0)))
        )
        self._stored_leaks = {
            name
            for piece in self._passers.union(*(graph.users[each] for each in self._passers))
            if isinstance(piece, Piece)
            for name, value in piece.stores
            if self._is_a_leaky_function(value)
        }
        if self._stored_leaks:
            self._alarms.append(hints.STORED_LEAK)
            graph.add_hints(self._direct_hints, graph.links)
        graph.add_hints(lambda _: hints.OWN_METHOD, filter(self._is_called_from_afar, self._own))
        graph.add_hints(self._calls_back_hint, graph.with_any(hints.OWN_METHOD))
        if not self._passers.isdisjoint(self._own):
            graph.add_hints(self._opaque_loop_hint, graph.links)
        if any(map(self._hands_out_a_leak, self._own_and_their_callees())):
            self._alarms.append(hints.OPAQUE)

    def _passes_on_a_leak(self, piece: Piece) -> bool:
        """Whether it makes a value of a function that should not be called in a loop."""
        if not self._is_alarming(self._graph.hints[piece]) or ONLY_FOR_TYPES.fullmatch(piece.code):
            return False
        decorators = piece.decorator_names if not piece.methods else None
        is_wrapped = decorators and any(each.name for each in self._callees(decorators))
        return bool(is_wrapped) or self._names_a_leak(piece)

    def _names_a_leak(self, piece: Piece) -> bool:
        links = self._linker.links(piece)
        passed = {reduce(or_, links.passed_hints, links.hints & hints.FUNCTION)}
        passed.update(self._graph.hints.get(node, 0) for node in links.passed)
        closures = (each for each in piece.closures if each not in piece.helpers.values())
        return any(map(self._is_alarming, [*passed, *map(self._hints_of_part, closures)]))

    def _is_a_leaky_function(self, value: Piece) -> bool:
        if f"def {value.code.strip()}(" in value.whole.code or self._names_a_leak(value):
            return True
        return any(map(self._hands_out_a_leak, self._callees(value)))

    def _hands_out_a_leak(self, piece: Piece) -> bool:
        if piece not in self._passers:
            return False
        return piece.outline is self._outline or "return " in piece.code or not piece.name

    def _own_and_their_callees(self) -> Iterable[Piece]:
        for piece in self._own:
            yield from (piece, *self._callees(piece))

    def _callees(self, piece: Piece) -> Iterable[Piece]:
        for node in self._linker.links(piece).nodes:
            if isinstance(node, Piece):
                yield node
            elif node.use & CALLED:
                yield from self._graph.methods.get(node, ())

    def _opaque_loop_hint(self, piece: Piece) -> int:
        is_possible = self._graph.links[piece].hints & hints.LOOP
        loops = piece.loops if is_possible and self._graph.hints[piece] & hints.OPAQUE else ()
        is_opaque = any(self._hints_of_part(loop) & hints.OPAQUE for loop in loops)
        return hints.OPAQUE_LOOP if is_opaque else 0

    def _is_called_from_afar(self, piece: Piece) -> bool:
        """Whether it is an alarming method that another file may call."""
        users = self._graph.users
        return self._is_alarming(self._graph.hints[piece]) and any(
            isinstance(user, Piece) and user.outline is not self._outline
            for access in users[piece]
            if isinstance(access, Access)
            for user in users[access]
        )

    def _calls_back_hint(self, piece: Piece) -> int:
        if piece.outline is self._outline:
            return 0
        calls_back = any(self._hints_of_part(loop) & hints.OWN_METHOD for loop in piece.loops)
        return hints.CALLS_BACK if calls_back else 0

    def _methods_hint(self, piece: Piece) -> int:
        found = self._graph.hints_behind(piece.methods)
        return hints.HAS_METHODS if found & hints.RELEASE or self._is_alarming(found) else 0

    def _lends_a_leak(self, piece: Piece) -> bool:
        """To a loop that may be in another file."""
        found = self._graph.hints[piece]
        if piece in self._passers and found & hints.OPAQUE_LOOP:
            return True
        return bool(found & hints.CALLS_BACK) and not piece.methods and self._is_alarming(found)

    def _is_suspect(self, piece: Piece) -> bool:
        found = self._graph.hints[piece]
        if piece in self._passers and found & hints.FRAMEWORK:
            return True
        if piece.methods and not piece.loops:
            return False
        direct, is_forward = self._direct_hints(piece), self._is_forward(piece)
        if is_forward and found & (hints.LAYER | hints.VARIABLE | hints.MODEL):
            return True
        if (is_forward or direct & self._tracing) and (
            found & hints.LOOP or self._anywhere & hints.LARGE_ARRAY
        ):
            return True
        if direct & hints.TAPE and any(
            self._hints_of_part(block) & hints.LOOP for block in piece.with_blocks
        ):
            return True
        return self._repeats_a_leak(piece) or self._may_use_lone_layers(piece)

    @cached_property
    def _tracing(self) -> int:
        return hints.TRACES | (hints.TRACING_STEP if self._anywhere & hints.DATASET else 0)

    def _is_forward(self, piece: Piece) -> bool:
        owner = piece.owner if piece.name in FORWARD_METHODS else None
        return owner is not None and self._linker.is_layer(owner)

    def _may_use_lone_layers(self, piece: Piece) -> bool:
        """On real data, as against stacking them into a model."""
        return bool(
            self._graph.hints[piece] & (hints.LAYER | hints.INPUT) == hints.LAYER
            and self._in_this_file & (hints.ARRAY | hints.OP)
            and piece.name not in ("__init__", "build")
            and any(self._hints_of_part(loop) & hints.LAYER for loop in piece.loops)
        )

    def _repeats_a_leak(self, piece: Piece) -> bool:
        return self._is_alarming(self._graph.hints[piece]) and (
            self._may_be_a_callback(piece)
            or any(self._is_alarming(self._hints_of_part(loop)) for loop in piece.loops)
        )

    def _may_be_a_callback(self, piece: Piece) -> bool:
        if not piece.name:
            return any(each.module.startswith("streamlit") for each in self._outline.imports)
        owner, found = piece.owner, self._graph.hints
        if owner and CALLED_BY_NAME.fullmatch(piece.name) and found[owner] & hints.FRAMEWORK:
            return True
        return bool(
            self._hints_of_decorators(piece) & hints.FRAMEWORK
            or (piece.decorators and ROUTE.search(piece.decorators.code))
            or "suggest_" in piece.code
            or piece.name in self.dependencies
            or re.match(r"[^(]*\(\s*request\b", piece.code)
            or (piece.name, hints.FRAMEWORK) in self._configured
        )

    @cached_property
    def dependencies(self) -> list[str]:
        """The names that the linted file gives to FastAPI's `Depends`."""
        code = self._outline.code
        return callbacks.DEPENDENCY.findall(code) if "Depends" in code else []

    def _with_callers(self, suspects: Iterable[Piece]) -> set[Node]:
        queue: list[Node] = list(suspects)
        found = set(queue)
        for node in queue:
            for user in self._graph.users.get(node, ()):
                is_own = isinstance(user, Access) or user.outline is self._outline
                if is_own and user not in found:
                    found.add(user)
                    queue.append(user)
        return found
