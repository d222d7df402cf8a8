"""What a name at the top level of a module may be, through definitions and imports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import INLINE, Block, Import, Outline


class Variable(NamedTuple):
    """A global that is assigned, and so may hold anything."""

    outline: Outline
    name: str


class ModulePath(NamedTuple):
    path: str


# What a dotted name leads to, with the attributes that are left of it. A string is a library's
# name. None is a local variable, or anything else that is not known.
Resolution = tuple[Block | Variable | ModulePath | str | None, list[str]]
Seen = set[tuple[Outline, str]]


class Globals:
    def __init__(self, outline: Outline) -> None:
        self.definitions: dict[str, list[Block]] = defaultdict(list)
        self.assignments: dict[str, list[Block]] = defaultdict(list)
        self.imports: dict[str, list[Import]] = defaultdict(list)
        for statement in outline.statements:
            for name in statement.block.variables:
                self.assignments[name].append(statement.block)
            for block in definitions_in(statement.block):
                self.definitions[block.name].append(block)
        for imported in dict.fromkeys(outline.imports):
            self.imports[imported.name].append(imported)


def definitions_in(scope: Block) -> Iterator[Block]:
    """Yield the functions and classes that a scope defines by name."""
    for child in scope.children:
        if child.kind in INLINE:
            yield from definitions_in(child)
        elif child.name:
            yield child


class Resolver:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self.globals = cache(Globals)

    def global_name(self, outline: Outline, name: str, rest: list[str]) -> list[Resolution]:
        return list(self._global(outline, name, rest, set()))

    def imported_name(self, outline: Outline, name: str, rest: list[str]) -> list[Resolution]:
        """Return what the imports of a name lead to, wherever in the file they stand."""
        return list(self._imports(outline, name, rest, set()))

    def member(self, module: ModulePath, name: str) -> list[Resolution]:
        return list(self._members(module.path, [name], set()))

    def _global(
        self, outline: Outline, name: str, rest: list[str], seen: Seen
    ) -> Iterator[Resolution]:
        if (outline, name) in seen:
            return
        seen.add((outline, name))
        found = self.globals(outline)
        yield from ((block, rest) for block in found.definitions.get(name, ()))
        if name in found.assignments:
            yield Variable(outline, name), rest
        yield from self._imports(outline, name, rest, seen)
        is_bound = name in found.definitions or name in found.imports
        for _, module, _ in found.imports.get("*", ()) if not is_bound else ():
            if path := self._modules.sources.find(module, outline.path):
                if source := self._modules.outline(path):
                    yield from self._global(source, name, rest, seen)
            elif knowledge.is_star_exported(module, name):
                yield module, [name, *rest]

    def _imports(
        self, outline: Outline, name: str, rest: list[str], seen: Seen
    ) -> Iterator[Resolution]:
        for _, module, member in self.globals(outline).imports.get(name, ()):
            module, names = name if member == "" else module, [member, *rest] if member else rest
            if path := self._modules.sources.find(module, outline.path):
                yield from self._members(path, names, seen)
            else:
                yield module, names

    def _members(self, path: str, names: list[str], seen: Seen) -> Iterator[Resolution]:
        for index, name in enumerate(names):
            if outline := self._modules.outline(path):
                yield from self._global(outline, name, names[index + 1 :], seen)
            submodule = self._modules.sources.submodule(path, name)
            if submodule is None:
                return
            path = submodule
        yield ModulePath(path), []
