"""What one piece of code may run and pass on. That is the same for every linted file."""

from __future__ import annotations

import re
from functools import cache, cached_property

from . import hints
from .accesses import CALLED, Node, possible_uses
from .gate import Gate
from .meanings import SPELLING, Meaning, Meanings
from .outline import Outline
from .pieces import Piece

SIGNATURE = re.compile(r"def(?<!\wdef)\s+\w+(.*):[ \t]*$", re.M)
DEFAULT = re.compile(r"=([^,:]*)")
NOT_USES = re.compile(
    r"(?:isinstance|issubclass)\([\w.\[\] ]+,[\w., ()|]*?\)(?![\w.]*,)"
    # Each word boundary is tested after its word, since a literal start is far quicker to find.
    r"|from(?<!\wfrom)[ \t]+[\w.]+[ \t]+import\b[^\n;]*|import(?<!\wimport)\b[^\n;]*"
    r"|def(?<!\wdef)\s+\w+|class(?<!\wclass)\s+\w+"
)
SUPER = re.compile(r"super\([\w., ]*\)")
# Those that the analysis calls though the code does not name them.
IMPLICIT_METHODS = frozenset(
    f"__{name}__" for name in ("init", "post_init", "call", "enter", "exit", "getitem", "setitem")
)
LAYERS = hints.MODEL | hints.LAYER | hints.STATELESS_LAYER


class Links:
    def __init__(self, piece: Piece, meanings: list[Meaning], nodes: set[Node], found: int) -> None:
        self._piece = piece
        self._meanings = meanings
        self.nodes = tuple(nodes)  # What it may run.
        self.hints = found

    @cached_property
    def called(self) -> list[str]:
        """The attributes that it calls."""
        return [each.called for each in self._meanings if each.called]

    @cached_property
    def passed(self) -> list[Node]:
        """What is named and not called, and so may be called from anywhere."""
        nodes = (node for each in self._not_bases for node in each.passed)
        return [node for node in nodes if node is not self._piece.whole]

    @property
    def passed_hints(self) -> list[int]:
        """Of the libraries' names that it passes on."""
        return [each.hints for each in self._not_bases if each.hints and not each.is_call]

    @property
    def _not_bases(self) -> list[Meaning]:
        bases = self._piece.bases.code if self._piece.is_class else ""
        return [each for each in self._meanings if each.is_call or each.spelling not in bases]


class Linker:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.links = cache(self._read)
        self.possible_uses = cache(possible_uses)
        self._lineages: dict[Piece, list[Piece]] = {}
        self._meanings = Meanings(gate, self._members)
        self._known: dict[Outline | Piece, dict[str, Meaning | None]] = {}

    def lineage(self, cls: Piece) -> list[Piece]:
        """The class, its bases, and any code that chooses them."""
        if cls not in self._lineages:
            found = self._lineages[cls] = [cls]
            for each in found:
                nodes = self.links(each.bases if each.is_class else each).nodes
                found += [base for base in nodes if isinstance(base, Piece) and base not in found]
        return self._lineages[cls]

    def is_layer(self, cls: Piece) -> bool:
        bases = (each.bases if each.name else each for each in self.lineage(cls))
        return any(self.links(each).hints & LAYERS for each in bases)

    def _members(self, cls: Piece, name: str) -> list[Piece]:
        return [each for base in self.lineage(cls) for each in base.members.get(name, ())]

    def _read(self, piece: Piece) -> Links:
        code = SIGNATURE.sub(_defaults, piece.code)
        meanings: list[Meaning] = []
        nodes: set[Node] = set()
        found = 0
        for meaning in self._meanings_in(piece, NOT_USES.sub("0", SUPER.sub("self", code))):
            if meaning and meaning.is_global and piece.whole.has_local(meaning.first):
                meaning = self._meanings.of_local(meaning.spelling)
            if meaning and meaning.hints & hints.OPAQUE and (callee := _held_by(meaning, piece)):
                nodes.add(callee)
            elif meaning:
                meanings.append(meaning)
                nodes.update(meaning.nodes)
                found |= meaning.hints
        if piece.is_class:
            nodes.update(each for each in piece.methods if each.name in IMPLICIT_METHODS)
            if self.is_layer(piece):
                nodes.add(self._meanings.access("build", CALLED, piece))
        is_in_function = bool(piece.whole.name) and not piece.whole.is_class
        found = hints.in_context(
            found, code, is_in_function, "torch" in piece.outline.imports_by_name
        )
        return Links(piece, meanings, nodes, found)

    def _meanings_in(self, piece: Piece, code: str) -> list[Meaning | None]:
        # In a nested class, `self` is some other object.
        owner = None if "class " in piece.whole.code else piece.owner
        known = self._known.setdefault(owner or piece.outline, {})
        spellings = set(SPELLING.findall(code))
        for spelling in spellings.difference(known):
            known[spelling] = self._meanings.of(spelling, piece.outline, owner)
        found: list[Meaning | None] = list(filter(None, map(known.__getitem__, spellings)))
        for method in piece.whole.methods:
            if method.name in spellings:  # As in a class's `alias = method`.
                found.append(Meaning(method.name, "", False, nodes=(method,), passed=(method,)))
        return found


def _held_by(variable: Meaning, piece: Piece) -> Piece | None:
    """What a local variable holds, if it can hold nothing else."""
    whole = piece.whole
    if variable.first == "cls":
        return whole.owner if "@classmethod" in whole.code else None
    return whole.helpers.get(variable.first)


def _defaults(signature: re.Match[str]) -> str:
    """Annotations name classes without using them."""
    return " ".join(DEFAULT.findall(signature[1]))
