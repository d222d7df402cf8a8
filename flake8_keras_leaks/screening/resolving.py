"""What a dotted name leads to, through a module's definitions and imports."""

from __future__ import annotations

from collections.abc import Iterator

from ..keras_api import star_exports
from .gate import Gate
from .outline import Outline
from .pieces import Piece

# A piece or a library's name, with what is left of the dotted name.
Target = tuple[Piece | str, list[str]]
Seen = set[tuple[str, str]]


def resolve(gate: Gate, outline: Outline, name: str, rest: list[str]) -> list[Target]:
    return list(_resolve(gate, outline, name, rest, set()))


def _resolve(
    gate: Gate, outline: Outline, name: str, rest: list[str], seen: Seen
) -> Iterator[Target]:
    if (outline.path, name) in seen:
        return
    seen.add((outline.path, name))
    binders, imports = outline.binders.get(name, ()), outline.imports_by_name.get(name, ())
    for piece in binders:
        yield piece, rest
    for _, module, member in imports:
        path = [member, *rest] if member else rest
        yield from _imported(gate, outline, name if member == "" else module, path, seen)
    if not binders and not imports and not name.startswith("_"):
        for _, module, _ in outline.imports_by_name.get("*", ()):
            if source := gate.sources.find(module, outline.path):
                yield from _resolve(gate, gate.outline(source), name, rest, seen)
            elif star_exports(module, name):
                yield module, [name, *rest]


def _imported(
    gate: Gate, importer: Outline, name: str, path: list[str], seen: Seen
) -> Iterator[Target]:
    module = gate.sources.find(name, importer.path)
    if module is None:
        yield name, path
    for index, part in enumerate(path):
        if module is None:
            return
        yield from _resolve(gate, gate.outline(module), part, path[index + 1 :], seen)
        module = gate.sources.submodule(module, part)
    if module:  # The module itself is passed on, or is read with getattr.
        yield from ((piece, []) for piece in gate.outline(module).pieces)
