"""What the names in one piece of code may refer to."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator

from ..keras_api import star_exports
from . import hints
from .gate import Gate
from .outline import DEFINITION, STORE, Outline, Piece

NAME = re.compile(r"\.?[^\W\d][\w.]*(?:\(|[ \t]*=(?!=))?")
SIGNATURE = re.compile(r"def(?<!\wdef)\s+\w+(.*):[ \t]*$", re.M)
NOT_USES = re.compile(
    r"(?:isinstance|issubclass|super)\([\w.\[\] ]+,[\w., ()|]*?\)(?![\w.]*,)"
    # Each word boundary is tested after its word, since a literal start is far quicker to find.
    r"|from(?<!\wfrom)[ \t]+[\w.]+[ \t]+import\b[^\n;]*|import(?<!\wimport)\b[^\n;]*"
    r"|def(?<!\wdef)\s+\w+|class(?<!\wclass)\s+\w+"
)
MENTIONS_KERAS = re.compile(r"keras|tensorflow|\btf\b")
FIELD = re.compile(r"\n[ \t]+(\w+)[ \t]*[:=]")
GENERATOR_EXPRESSION = re.compile(r"(?:=|return|fit|fit_generator)[ \t]*\([^\[\n]* for ")
BUILTINS = frozenset([*dir(builtins), *keyword.kwlist])
IMPLICIT_METHODS = re.compile(r"__\w+__|build")


class Links:
    def __init__(self) -> None:
        self.hints = 0
        self.pieces: set[Piece] = set()
        self.attributes: set[str] = set()  # Each may be a method of any class that is in use.
        self.called: set[str] = set()  # Those of the attributes that are called.
        self.stored: set[str] = set()  # Attributes that it sets.
        # What is named and not called, and so may be called from anywhere.
        self.passed: set[Piece | str] = set()
        self.passed_hints = 0


Meaning = tuple[int, tuple[Piece, ...], tuple[str, ...], tuple[Piece | str, ...]]


class Linker:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._links: dict[Piece, Links] = {}
        self._meanings: dict[Outline, dict[str, Meaning]] = {}

    def links(self, piece: Piece) -> Links:
        if piece not in self._links:
            self._links[piece] = self._read(piece)
        return self._links[piece]

    def _read(self, piece: Piece) -> Links:
        links, code = Links(), SIGNATURE.sub(_defaults, piece.code)
        meanings = self._meanings.setdefault(piece.outline, {})
        definition = DEFINITION.match(piece.code)
        bases = ""
        if definition and definition[1] == "class":
            links.stored.update(FIELD.findall(piece.code))
            bases = piece.bases.code
            links.pieces.update(m for m in piece.methods if IMPLICIT_METHODS.fullmatch(m.name))
        for use in set(NAME.findall(NOT_USES.sub("", code))):
            if use[-1] == "=":  # A keyword argument, or an assignment's target.
                continue
            name, is_called = use.removesuffix("("), use[-1] == "("
            if use not in meanings:
                meanings[use] = self._meaning(piece.outline, name, is_called)
            found, pieces, attributes, passed = meanings[use]
            if pieces and _is_local(name.partition(".")[0], piece):
                found, pieces, attributes, passed = self._meaning(None, name, is_called)
            links.hints |= found
            if pieces:
                links.pieces.update(pieces)
            if attributes:
                links.attributes.update(attributes)
                if is_called:
                    links.called.add(attributes[-1])
            if is_called:  # A new object that can be called is as good as a function.
                for each in pieces:
                    links.passed.update(m for m in each.methods if m.name == "__call__")
            elif name not in bases:
                links.passed.update(passed)
                links.passed_hints |= found
        links.passed.discard(piece.whole)
        links.stored.update(name for name, _ in STORE.findall(code))
        if "__init__" in links.attributes and piece.owner:
            links.pieces.add(piece.owner)
        links.attributes.discard("__init__")
        if "](" in code or "getattr(" in code or "globals(" in code:
            links.hints |= hints.OPAQUE
        if "yield" in code or (" for " in code and GENERATOR_EXPRESSION.search(code)):
            links.hints |= hints.GENERATOR
        if "for " in code or "while " in code or "map(" in code:
            links.hints |= hints.LOOP
        return links

    def _meaning(self, outline: Outline | None, name: str, is_called: bool) -> Meaning:
        """With no outline, the name is a local variable's."""
        first, *rest = name.split(".")
        targets = list(self._resolve(outline, first, rest, set())) if first and outline else []
        found, pieces = 0, []
        attributes = rest if not targets else []
        for target, unread in targets:
            if isinstance(target, str):
                found |= hints.of_library(".".join([target, *unread]))
                attributes = attributes or unread[1:]
            else:
                pieces.append(target)
                attributes = attributes or unread
                if unread and not target.name and MENTIONS_KERAS.search(target.code):
                    found |= hints.of_alias(".".join(unread))
        if not targets and not (first in BUILTINS and not rest):
            last = rest[-1] if rest else first
            if is_called:
                found |= hints.of_method(last) | (0 if rest else hints.OPAQUE)
                found |= hints.of_alias(last) & ~hints.OP if last[:1].isupper() else 0
                for index, part in enumerate((first, *rest)):
                    if part in ("tf", "K", "keras", "backend", "ops"):
                        found |= hints.of_alias(".".join(rest[index:]))
        elif attributes and pieces:
            found |= hints.of_method(attributes[-1])
        passed = attributes[-1:] or pieces
        return found, tuple(pieces), tuple(attributes), tuple(passed)

    def _resolve(
        self, outline: Outline, name: str, rest: list[str], seen: set[tuple[str, str]]
    ) -> Iterator[tuple[Piece | str, list[str]]]:
        """Pieces and libraries' names, each with the rest of the dotted name."""
        if (outline.path, name) in seen:
            return
        seen.add((outline.path, name))
        binders, imports = outline.binders.get(name, ()), outline.imports_by_name.get(name, ())
        yield from ((piece, rest) for piece in binders)
        for _, module, member in imports:
            path = [member, *rest] if member else rest
            yield from self._imported(outline, name if member == "" else module, path, seen)
        if not binders and not imports and not name.startswith("_"):
            for _, module, _ in outline.imports_by_name.get("*", ()):
                if source := self._gate.sources.find(module, outline.path):
                    yield from self._resolve(self._gate.outline(source), name, rest, seen)
                elif star_exports(module, name):
                    yield module, [name, *rest]

    def _imported(
        self, importer: Outline, name: str, path: list[str], seen: set[tuple[str, str]]
    ) -> Iterator[tuple[Piece | str, list[str]]]:
        sources = self._gate.sources
        module = sources.find(name, importer.path)
        if module is None:
            yield name, path
        for index, part in enumerate(path):
            if module is None:
                return
            yield from self._resolve(self._gate.outline(module), part, path[index + 1 :], seen)
            module = sources.submodule(module, part)
        if module:  # The module itself is passed on, or is read with getattr.
            yield from ((piece, []) for piece in self._gate.outline(module).pieces)


def _is_local(name: str, piece: Piece) -> bool:
    outline = piece.outline
    is_global = name in outline.binders and name not in outline.imports_by_name
    return is_global and piece.whole.has_local(name)


def _defaults(signature: re.Match[str]) -> str:
    """Annotations name classes without using them."""
    return " ".join(re.findall(r"=([^,:]*)", signature[1]))
