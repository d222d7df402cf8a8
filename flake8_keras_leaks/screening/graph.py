"""The pieces that one linted file leads to, with the hints that each adds up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from .accesses import Access, possible_uses
from .links import Linker, Links, Node
from .outline import Piece


class Graph:
    """An access leads to the methods that it could mean, of the classes that are in use."""

    def __init__(self, linker: Linker, starts: list[Piece]) -> None:
        self.links: dict[Piece, Links] = {}
        self.users: dict[Node, list[Node]] = defaultdict(list)
        self.methods: dict[Access, list[Piece]] = defaultdict(list)
        self.hints: dict[Node, int] = defaultdict(int)
        self._linker = linker
        # Of each class: those whose methods one of its objects may have.
        self._relatives: dict[Piece, set[Piece]] = defaultdict(set)
        self._explore(starts)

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

    def hints_behind(self, nodes: Iterable[Node]) -> int:
        found = 0
        for node in nodes:
            found |= self.hints.get(node, 0)
        return found

    def _explore(self, starts: list[Piece]) -> None:
        accesses: dict[str, list[Access]] = defaultdict(list)
        methods: dict[str, list[Piece]] = defaultdict(list)
        namesakes: list[tuple[Access, Piece]] = []
        users, queue = self.users, list(starts)
        while queue:
            for piece in queue:
                if piece in self.links:
                    continue
                links = self.links[piece] = self._linker.links(piece)
                for node in links.nodes:
                    if node in users:
                        pass
                    elif isinstance(node, Piece):
                        queue.append(node)
                    else:
                        accesses[node.name].append(node)
                        if node.name in methods:
                            namesakes += [(node, method) for method in methods[node.name]]
                    users[node].append(piece)
                if piece.is_class:
                    self._relate(piece)
                for method in piece.methods:
                    methods[method.name].append(method)
                    if method.name in accesses:
                        namesakes += [(access, method) for access in accesses[method.name]]
            queue, namesakes = self._connect(namesakes)

    def _relate(self, cls: Piece) -> None:
        lineage = self._linker.lineage(cls)
        for base in lineage:
            self._relatives[base].update(lineage)

    def _connect(
        self, namesakes: list[tuple[Access, Piece]]
    ) -> tuple[list[Piece], list[tuple[Access, Piece]]]:
        """The methods that are reached, and the pairs that a class found later may yet relate."""
        reached, unrelated = [], []
        for access, method in namesakes:
            if access.receiver and method.owner not in self._relatives[access.receiver]:
                unrelated.append((access, method))
            elif access.use & possible_uses(method):
                self.methods[access].append(method)
                self.users[method].append(access)
                reached.append(method)
        return reached, unrelated
