"""The pieces that one linted file leads to by name, with the hints that each adds up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from .links import Linker, Links
from .outline import Piece

Node = Piece | str  # A string stands for all the methods of that name, of the classes in use.


class Graph:
    def __init__(self, linker: Linker, starts: list[Piece]) -> None:
        self.links: dict[Piece, Links] = {}
        self.users: dict[Node, list[Node]] = defaultdict(list)
        self.methods: dict[str, list[Piece]] = defaultdict(list)
        self._explore(linker, list(starts))
        self.hints: dict[Node, int] = dict.fromkeys([*self.links, *self.methods], 0)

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

    def _explore(self, linker: Linker, queue: list[Piece]) -> None:
        users, methods = self.users, self.methods
        seen = set(queue)
        attributes: set[str] = set()
        for piece in queue:
            links = self.links[piece] = linker.links(piece)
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
                if other not in seen:
                    seen.add(other)
                    queue.append(other)
        names = attributes.intersection(methods)
        for piece, links in self.links.items():
            for name in links.attributes & names:
                users[name].append(piece)
        for name in names:
            for method in methods[name]:
                users[method].append(name)
