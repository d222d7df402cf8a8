"""The pieces that one linted file leads to, with the hints that each adds up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from .accesses import Access, Node
from .links import Linker, Links
from .pieces import Piece


class Graph:
    """An access leads to the methods that it could mean, of the classes that are in use."""

    def __init__(self, linker: Linker, starts: list[Piece]) -> None:
        self.links: dict[Piece, Links] = {}
        self.methods: dict[Access, list[Piece]] = defaultdict(list)
        self.hints: dict[Node, int] = defaultdict(int)
        self._linker = linker
        # Of each class: those whose methods one of its objects may have.
        self._relatives: dict[Piece, set[Piece]] = defaultdict(set)
        self._explore(starts)

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        users: dict[Node, list[Node]] = defaultdict(list)
        live: set[Node] = {*self.links, *self.methods}
        for piece, links in self.links.items():
            for node in live.intersection(links.nodes):
                users[node].append(piece)
        for access, methods in self.methods.items():
            for method in methods:
                users[method].append(access)
        return users

    def add_hints(self, hints_of: Callable[[Piece], int], pieces: Iterable[Piece]) -> None:
        """To the pieces, and to all that leads to them."""
        found, users = self.hints, self.users
        pending: list[Node] = []
        for piece in pieces:
            if added := hints_of(piece) & ~found[piece]:
                found[piece] |= added
                pending.append(piece)
        while pending:
            node = pending.pop()
            own = found[node]
            for user in users.get(node, ()):
                if own & ~found[user]:
                    found[user] |= own
                    pending.append(user)

    def with_any(self, hints: int) -> list[Piece]:
        return [piece for piece in self.links if self.hints[piece] & hints]

    def hints_behind(self, nodes: Iterable[Node]) -> int:
        found = 0
        for node in nodes:
            found |= self.hints.get(node, 0)
        return found

    def _explore(self, starts: list[Piece]) -> None:
        accesses: dict[str, list[Access]] = defaultdict(list)
        methods: dict[str, list[Piece]] = defaultdict(list)
        namesakes: list[tuple[Access, Piece]] = []
        seen: set[Node] = set()
        reached: set[Node] = {*starts}
        while reached:
            seen |= reached
            named: set[Node] = set()
            for node in reached:
                if isinstance(node, Access):
                    accesses[node.name].append(node)
                    if node.name in methods:
                        namesakes += [(node, method) for method in methods[node.name]]
                    continue
                links = self.links[node] = self._linker.links(node)
                named.update(links.nodes)
                if node.is_class:
                    self._relate(node)
                for method in node.methods:
                    methods[method.name].append(method)
                    if method.name in accesses:
                        namesakes += [(access, method) for access in accesses[method.name]]
            namesakes = self._connect(namesakes, named)
            reached = named - seen

    def _relate(self, cls: Piece) -> None:
        lineage = self._linker.lineage(cls)
        for base in lineage:
            self._relatives[base].update(lineage)

    def _connect(
        self, namesakes: list[tuple[Access, Piece]], reached: set[Node]
    ) -> list[tuple[Access, Piece]]:
        """Returns the pairs that a class which is found later may yet relate."""
        unrelated = []
        for access, method in namesakes:
            if access.receiver and method.owner not in self._relatives[access.receiver]:
                unrelated.append((access, method))
            elif access.use & self._linker.possible_uses(method):
                self.methods[access].append(method)
                reached.add(method)
        return unrelated
