"""What one block of code may call and pass on. That is the same for every linted file."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import COMPUTED, INLINE, Block, BlockKind, Outline
from flake8_keras_leaks.analysis.prefilter.resolving import (
    ModulePath,
    Resolution,
    Resolver,
    Variable,
    definitions_in,
)
from flake8_keras_leaks.knowledge import Knowledge, callbacks, method_rows
from flake8_keras_leaks.knowledge.schema import MAKES_A_MODEL, Meaning

BUILTINS = frozenset(dir(builtins))
REFLECTION = ("getattr", "setattr", "globals", "vars")
LAYERS = (MAKES_A_MODEL | Meaning.LAYER | Meaning.STATELESS_LAYER).value
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class Access(NamedTuple):
    """A use of an attribute, which may be a method or a property of any class that is in use."""

    name: str
    receiver: Block | None  # The object's class or one of its bases, if that is known.
    is_call: bool


class Escaped:
    """Stands for all the code that is passed around as a value. A call of a variable runs it."""


Node = Block | Variable | Access | type[Escaped]


class Edges:
    __slots__ = ("escapes", "libraries", "meanings", "methods", "modules", "needs", "runs")

    def __init__(self) -> None:
        self.meanings = 0  # Of the libraries' names that it calls.
        self.runs: list[Node] = []
        self.escapes: list[Node] = []  # What it makes a value of.
        self.needs: list[Node] = []  # What has run before it, such as the assignment of a global.
        self.modules: list[ModulePath] = []  # Those that it makes a value of.
        self.libraries: list[tuple[str, bool]] = []  # Each name, and whether it is a value.
        self.methods: list[str] = []  # The ends of its calls on objects of unknown type.


class Lineage(NamedTuple):
    classes: list[Block]  # A class and its bases in the project.
    libraries: list[str]  # Its bases elsewhere.
    unknown: list[str]  # How its bases are spelled that are not known, such as a parameter.


class EdgeFinder:
    def __init__(self, modules: Modules, rows: Knowledge) -> None:
        self.modules = modules
        self.knowledge = rows
        self.resolver = Resolver(modules)
        reads = modules.sources.reads
        self.edges = reads.cache(self._edges)
        self.lineage = reads.cache(self._lineage)
        self._bases = reads.cache(self._find_bases)
        self.members = cache(_by_name)
        self.member = reads.cache(self.resolver.member)
        self.through_a_variable = cache(self._through_a_variable)
        self._global = reads.cache(self._resolve_global)

    def meanings(self, library_name: str) -> int:
        row = self.knowledge.call(library_name)
        return row.meaning.value if row else 0

    def _through_a_variable(
        self, dotted: str, packages: frozenset[str], modules: frozenset[str]
    ) -> int:
        """Return what `variable.dotted()` may mean, if the variable is from one of these."""
        found, last = 0, dotted.rpartition(".")[2]
        for name in packages:
            found |= knowledge.on_a_result(name, last).value
        for row in self.knowledge.own_rows:
            found |= row.meaning.value if last.removesuffix("()") in row.names else 0
        parts = dotted.split(".")
        for module in modules:
            for start in range(len(parts)):
                found |= self.meanings(".".join([module, *parts[start:]]))
        return found

    def is_layer(self, cls: Block) -> bool:
        _, libraries, unknown = self.lineage(cls)
        return bool(unknown) or any(self.meanings(name) & LAYERS for name in libraries)

    def _edges(self, block: Block | Variable) -> Edges:
        edges = Edges()
        if isinstance(block, Variable):
            edges.needs += self.resolver.globals(block.outline).assignments[block.name]
            return edges
        for dotted in block.calls:
            self._add_use(edges, block, dotted, is_call=True)
        for dotted in block.values:
            self._add_use(edges, block, dotted, is_call=False)
        for dotted in block.annotations:
            for target, rest in self._targets(block.parent or block, dotted):
                if isinstance(target, Block) and not rest:
                    # A bare `Depends()` among the defaults calls the class.
                    is_called = edges.meanings & Meaning.HANDLER.value
                    (edges.runs if is_called else edges.needs).append(target)
        for dotted in edges.methods:
            edges.meanings |= _meanings_of_method(dotted.rpartition(".")[2], block.keywords)
        for child in block.children:
            if child.kind in INLINE or child.kind is BlockKind.DECORATORS:
                edges.runs.append(child)
                edges.meanings |= Meaning.LOOP.value if child.kind is BlockKind.LOOP else 0
            elif not child.name or self._is_given_to_a_decorator(child):
                edges.escapes.append(child)
            elif child.decorators and block.scope.kind is BlockKind.FUNCTION:
                edges.runs += [child] if self.may_be_registered(child) else []
        if block.decorators:
            edges.runs.append(block.decorators)
            edges.runs += [Escaped] if self._is_given_to_a_decorator(block) else []
        if block.kind is BlockKind.CLASS:
            self._add_construction(edges, block)
        edges.meanings |= block.meanings
        for row in self.knowledge.own_rows if block.name else ():
            edges.meanings |= row.meaning.value if block.name in row.names else 0
        return edges

    def may_be_registered(self, block: Block) -> bool:
        """Whether a decorator may give a function to a library that repeats it."""
        if not block.decorators:
            return False
        decorators = block.decorators
        edges = self.edges(decorators)
        # A name such as `pytest.mark.parametrize` is among the methods too, but its row is known.
        is_on_a_variable = edges.methods and any(
            not isinstance(target, str)
            for dotted in decorators.calls
            for target, _ in self._targets(decorators, dotted.removesuffix("()"))
        )
        return bool(edges.meanings & Meaning.HANDLER.value or is_on_a_variable) or any(
            callbacks.of_call(name, name.rpartition(".")[2], is_decorator=True)
            for name, _ in edges.libraries
        )

    def _is_given_to_a_decorator(self, block: Block) -> bool:
        """Whether a decorator of the project's gets a function, and may pass it on."""
        runs = self.edges(block.decorators).runs if block.decorators else ()
        return any(not isinstance(node, Access) for node in runs)

    def _add_construction(self, edges: Edges, cls: Block) -> None:
        _, libraries, unknown = self.lineage(cls)
        names = (*CONSTRUCTORS, "build") if self.is_layer(cls) else CONSTRUCTORS
        edges.runs += [method for name in names for method in self.members(cls).get(name, ())]
        edges.runs += self._bases(cls).classes
        edges.escapes += self.members(cls).get("__call__", ())
        edges.needs += self.members(cls).get("call", ())
        for name in libraries:
            edges.meanings |= self.meanings(name)
        for dotted in unknown:
            self._add_use(edges, cls.parent or cls, dotted, is_call=True)

    def _add_use(self, edges: Edges, block: Block, dotted: str, is_call: bool) -> None:
        name = dotted.removesuffix("()")
        again = dotted[len(name) :]  # In `f(x)(y)`, what `f` gives is called.
        for target, rest in self._targets(block, name):
            if isinstance(target, str):
                self._add_library(
                    edges,
                    ".".join([target, *rest]),
                    again,
                    is_call,
                    block.kind is BlockKind.DECORATORS,
                )
            elif isinstance(target, ModulePath):
                edges.modules.append(target)
            elif rest or target is None or isinstance(target, Variable):
                self._add_attributes(edges, target, rest, again, is_call)
            else:
                (edges.runs if is_call else edges.escapes).append(target)
                if again:
                    is_class = target.kind is BlockKind.CLASS
                    edges.runs.append(Access("__call__", target, True) if is_class else Escaped)
        if name in ("cls", "type", "self.__class__") and is_call and (again or name != "type"):
            edges.runs.append(Access("__init__", _class_of(block), True))
        if name.endswith("import_module"):
            paths = self.modules.sources.imported_by_name(block.outline.path)
            edges.modules += map(ModulePath, paths)
        if name == "globals":
            edges.modules.append(ModulePath(block.outline.path))

    def _add_library(
        self, edges: Edges, name: str, again: str, is_call: bool, is_decorator: bool
    ) -> None:
        edges.libraries.append((name, not is_call))
        edges.meanings |= self.meanings(name + again) if is_call else 0
        if again and not self.meanings(name) & LAYERS and not is_decorator:
            edges.runs.append(Escaped)  # As in `partial(f)()`.
        parts = name.split(".")
        if len(parts) > 2 and not self.meanings(name) and not knowledge.is_keras(name):
            # The project's objects may be kept there, as in `streamlit.session_state.trainer.fit`.
            self._add_attributes(edges, None, parts[2:], "", is_call)

    def _add_attributes(
        self,
        edges: Edges,
        start: Block | Variable | None,
        names: list[str],
        again: str,
        is_call: bool,
    ) -> None:
        receiver = start if isinstance(start, Block) and start.kind is BlockKind.CLASS else None
        if start:
            edges.needs.append(start)
        if is_call and (again or not names):
            edges.runs.append(Escaped)
        for index, name in enumerate(names, 1):
            is_last = index == len(names)
            access = Access(name, receiver if index == 1 else None, is_last and is_call)
            if name == "__init__":  # A class leads to its own, and to those of its bases.
                edges.runs += filter(None, [receiver])
            else:
                edges.runs.append(access)
                edges.escapes += [access] if is_last and not is_call else []
        classes = self.lineage(receiver).classes if receiver and len(names) == 1 else ()
        if is_call and names and not any(names[0] in self.members(each) for each in classes):
            edges.methods.append(".".join(names) + again)

    def _targets(self, block: Block, dotted: str) -> Sequence[Resolution]:
        name, *rest = dotted.split(".")
        if rest and name in ("self", "cls") and (cls := _class_of(block)):
            return [(cls, rest)]
        for scope in _visible_scopes(block):
            found: list[Resolution] = []
            found += [(each, rest) for each in self.members(scope).get(name, ())]
            if name in scope.variables:
                found += [(None, rest), *self.resolver.imported_name(block.outline, name, rest)]
            if found:
                return found
        return self._global(block.outline, dotted)

    def _resolve_global(self, outline: Outline, dotted: str) -> Sequence[Resolution]:
        name, *rest = dotted.split(".")
        found = self.resolver.global_name(outline, name, rest) if name != COMPUTED else []
        return found or [("builtins", [name, *rest]) if name in BUILTINS else (None, rest)]

    def _lineage(self, cls: Block) -> Lineage:
        lineage, seen = Lineage([cls], [], []), {cls}
        for each in lineage.classes:
            classes, libraries, unknown = self._bases(each)
            lineage.libraries.extend(libraries)
            lineage.unknown.extend(unknown)
            for base in classes:
                if base not in seen:
                    seen.add(base)
                    lineage.classes.append(base)
        return lineage

    def _find_bases(self, cls: Block) -> Lineage:
        """Return the bases that a class names itself."""
        bases = Lineage([], [], [])
        for base in cls.bases:
            for target, rest in self._targets(cls.parent or cls, base):
                if isinstance(target, str):
                    bases.libraries.append(".".join([target, *rest]))
                elif isinstance(target, Block) and target.kind is BlockKind.CLASS and not rest:
                    bases.classes.append(target)
                else:
                    bases.unknown.append(base)
        return bases


def _by_name(scope: Block) -> dict[str, list[Block]]:
    found: dict[str, list[Block]] = {}
    for block in definitions_in(scope):
        found.setdefault(block.name, []).append(block)
    return found


def _visible_scopes(block: Block) -> Iterator[Block]:
    """Yield the scopes around a block, less the module. A function does not see its class."""
    scope, is_innermost = block.scope, True
    while scope.parent:
        if scope.kind is BlockKind.FUNCTION or (scope.kind is BlockKind.CLASS and is_innermost):
            yield scope
        is_innermost &= scope.kind is BlockKind.DECORATORS
        scope = scope.parent.scope


def _class_of(block: Block) -> Block | None:
    """Return the class that `self` is an object of."""
    for scope in _visible_scopes(block):
        if scope.parameters[:1] in (("self",), ("cls",)):
            owner = scope.parent and scope.parent.scope
            return owner if owner and owner.kind is BlockKind.CLASS else None
    return None


def _meanings_of_method(name: str, keywords: Collection[str]) -> int:
    found = 0
    for row in method_rows(name.removesuffix("()")):
        has_keyword = not row.with_keywords or any(each in keywords for each in row.with_keywords)
        if has_keyword and (name.endswith("()") or not row.with_path):  # A route is a decorator.
            found |= row.meaning.value
    return found
