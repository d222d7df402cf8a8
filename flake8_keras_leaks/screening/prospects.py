"""Which functions of a linted file could have a finding, going by the names that they lead to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from .. import callbacks
from ..keras_api import FORWARD_METHODS
from ..settings import Settings
from . import hints
from .links import Linker
from .outline import Outline, Piece

Node = Piece | str  # A string stands for all the methods of that name.

# A framework may call these, though nothing in the file says so.
CALLED_BY_NAME = re.compile("|".join([*(base.methods for base in callbacks.BASES), ".*bjective.*"]))
HARMLESS_DECORATOR = re.compile(
    r"@(property|staticmethod|classmethod|\w+\.setter|(abc\.)?abstractmethod|pytest\b|mock\b)"
)


class Prospects:
    def __init__(
        self, linker: Linker, outline: Outline, settings: Settings, counts_time: bool
    ) -> None:
        """`counts_time` is for the KLK9 rules."""
        self._linker = linker
        self._outline = outline
        self._builders = [name.rpartition(".")[2] for name in settings.builders]
        self._releasers = [name.rpartition(".")[2] for name in settings.releasers]
        self._repeated = [name.rpartition(".")[2] for name in settings.repeated]
        self._own = [each for piece in outline.pieces for each in (piece, *piece.methods)]
        self._hints: dict[Node, int] = {}
        self._users: dict[Node, list[Node]] = defaultdict(list)
        self._explore()
        self._spread(list(self._hints))
        self._anywhere = 0
        for piece in self._own:
            self._anywhere |= self._hints[piece]

        self._alarms = hints.MAKES | (hints.PREDICT_OR_SAVE if counts_time else 0)
        self._alarms |= hints.RANDOM if self._anywhere & hints.SEED else 0
        self._alarms |= hints.DATASET_STEP if self._anywhere & hints.DATASET else 0
        pieces = [node for node in self._hints if isinstance(node, Piece)]
        if self._anywhere & hints.TRACES or any(map(self._passes_on_a_leak, pieces)):
            self._alarms |= hints.OPAQUE
        self._note_calls_back()
        self._worthwhile = self._with_callers(filter(self._is_suspect, self._own))

    @property
    def is_empty(self) -> bool:
        return not self._worthwhile

    def is_worthwhile(self, piece: Piece | None) -> bool:
        return piece is None or piece in self._worthwhile

    def hints_of(self, piece: Piece | None) -> int:
        """Its own, and those of all that it leads to."""
        found = self._hints.get(piece, -1) if piece else -1
        return found if self._alarms & hints.OPAQUE or found < 0 else found & ~hints.OPAQUE

    def _explore(self) -> None:
        queue = list(self._own)
        found, users = self._hints, self._users
        found.update(dict.fromkeys(queue, 0))
        methods: dict[str, list[Piece]] = defaultdict(list)
        attributes: set[str] = set()
        for piece in queue:
            links = self._linker.links(piece)
            found[piece] = self._direct_hints(piece)
            reached = list(links.pieces)
            for other in reached:
                users[other].append(piece)
            for method in piece.methods:
                methods[method.name].append(method)
                if method.name in attributes:
                    reached.append(method)
            for name in links.attributes - attributes:
                reached += methods.get(name, ())
            attributes |= links.attributes
            for other in reached:
                if other not in found:
                    found[other] = 0
                    queue.append(other)
        names = attributes.intersection(methods)
        for piece in queue:
            for name in self._linker.links(piece).attributes & names:
                users[name].append(piece)
        for name in names:
            found[name] = 0
            for method in methods[name]:
                users[method].append(name)

    def _direct_hints(self, piece: Piece) -> int:
        found = self._linker.links(piece).hints
        for words, hint in ((self._builders, hints.MAKES), (self._releasers, hints.RELEASE)):
            if words and any(word in piece.code for word in words):
                found |= hint
        return found

    def _spread(self, pending: list[Node]) -> None:
        found = self._hints
        while pending:
            node = pending.pop()
            own = found[node]
            for user in self._users.get(node, ()):
                if own & ~found[user]:
                    found[user] |= own
                    pending.append(user)

    def _hints_of_part(self, part: Piece) -> int:
        links, found = self._linker.links(part), self._direct_hints(part)
        for node in links.pieces | links.attributes:
            found |= self._hints.get(node, 0)
        return found

    def _is_alarming(self, found: int) -> bool:
        """Whether code with these hints could be at fault if it is repeated."""
        return bool(
            found & self._alarms
            or (found & hints.SESSION_RUN and found & hints.OP)
            or (found & hints.FIT and found & hints.SOURCE)
        )

    def _passes_on_a_leak(self, piece: Piece) -> bool:
        if not self._is_alarming(self._hints[piece]):
            return False
        links = self._linker.links(piece)
        passed = [links.passed_hints, *(self._hints.get(node, 0) for node in links.passed)]
        passed += map(self._hints_of_part, piece.closures)
        return any(self._is_alarming(each & ~hints.OPAQUE) for each in passed)

    def _note_calls_back(self) -> None:
        callers = [
            caller
            for piece in self._own
            if piece.owner and self._is_alarming(self._hints[piece] & ~hints.OPAQUE)
            for caller in self._users.get(piece.name, ())
            if isinstance(caller, Piece) and caller.outline is not self._outline
        ]
        for caller in callers:
            self._hints[caller] |= hints.CALLS_BACK
        self._spread(list(callers))

    def _is_suspect(self, piece: Piece) -> bool:
        found = self._hints[piece]
        if piece.methods and not piece.loops and not piece.code.startswith("@"):
            return self._passes_on_a_leak(piece)
        is_forward = bool(piece.owner) and piece.name in FORWARD_METHODS
        is_traced = is_forward or self._direct_hints(piece) & (hints.RECORDS | hints.DATASET_STEP)
        if is_traced and (found & hints.LOOP or self._anywhere & hints.LARGE_ARRAY):
            return True
        if not self._is_alarming(found):
            return False
        return (
            is_forward
            or bool(found & hints.CALLS_BACK and found & hints.LOOP)
            or self._may_be_a_callback(piece)
            or self._passes_on_a_leak(piece)
            or any(self._is_alarming(self._hints_of_part(loop)) for loop in piece.loops)
        )

    def _may_be_a_callback(self, piece: Piece) -> bool:
        if not piece.name:
            return any(each.module.startswith("streamlit") for each in self._outline.imports)
        decorators = re.findall(r"^\s*(@.*)", piece.code, re.M)
        name = piece.owner.name if piece.owner and piece.name == "__call__" else piece.name
        return bool(
            (CALLED_BY_NAME.fullmatch(name) and (piece.owner or "bjective" in name))
            or piece.name in self._repeated
            or re.match(r"[^(]*\(\s*request\b", piece.code)
            or not all(map(HARMLESS_DECORATOR.match, decorators))
        )

    def _with_callers(self, suspects: Iterable[Piece]) -> set[Node]:
        queue: list[Node] = list(suspects)
        found = set(queue)
        for node in queue:
            for user in self._users.get(node, ()):
                is_own = isinstance(user, str) or user.outline is self._outline
                if is_own and user not in found:
                    found.add(user)
                    queue.append(user)
        return found
