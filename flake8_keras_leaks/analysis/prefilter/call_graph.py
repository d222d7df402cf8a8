"""The code that one linted file may lead to, and which of it may call which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import or_
from typing import Any

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.parsing.outline import Block, BlockKind, Outline
from flake8_keras_leaks.analysis.prefilter.edges import (
    REFLECTION,
    Access,
    EdgeFinder,
    Escaped,
    Node,
)
from flake8_keras_leaks.analysis.prefilter.resolving import ModulePath, Variable
from flake8_keras_leaks.knowledge.schema import CALLS_A_FUNCTION, NOTHING, Meaning

STARTING = ("start", "tryStart")  # The methods of a thread, or of a pool that is given one.
Graph = Mapping[Any, Iterable[Node]]


class CallGraph:
    """An attribute may be the method of that name in any class that is in use, as in rapid type
    analysis. A variable may hold any function or class that is passed around as a value."""

    def __init__(self, finder: EdgeFinder, outline: Outline) -> None:
        self.blocks: list[Block] = []
        self.meanings: dict[Node, int] = defaultdict(int)  # Of what a node itself calls.
        self.all_meanings = 0
        self.runs: dict[Node, list[Node]] = defaultdict(list)
        self.escapes: dict[Node, list[Node]] = {}
        self.needs: dict[Node, list[Node]] = {}
        self.library_values: set[str] = set()  # Such as a module that is given another name.
        self._finder = finder
        self._seen: set[Node] = set()
        self._escaped: set[Node] = set()
        self._libraries: set[tuple[str, bool]] = set()
        self._modules: set[ModulePath] = set()
        self._accesses: dict[str, list[Access]] = defaultdict(list)
        self._methods: dict[str, list[Block]] = defaultdict(list)
        self._heirs: dict[Block, int] = defaultdict(int)  # A bit for the class, and each subclass.
        self._class_count = 0
        self._open: set[Block] = set()  # The classes that may derive from any other.
        self._namesakes: list[tuple[Access, Block]] = []
        self._tried: dict[ModulePath, set[Access]] = defaultdict(set)
        pending: set[Node] = {*outline.blocks()}
        while pending:
            self._explore(pending)
            pending = self._connect() - self._seen
        self._add_what_variables_hold()

    def _explore(self, pending: set[Node]) -> None:
        while pending:
            self._seen |= pending
            found: set[Node] = set()
            for node in pending:
                if isinstance(node, Access):
                    self._accesses[node.name].append(node)
                    self._namesakes += [(node, each) for each in self._methods.get(node.name, ())]
                elif not isinstance(node, type):
                    edges = self._finder.edges(node)
                    self.meanings[node], self.runs[node] = edges.meanings, edges.runs
                    self.escapes[node], self.needs[node] = edges.escapes, edges.needs
                    found.update(edges.runs, edges.escapes, edges.needs)
                    self._escaped.update(edges.escapes)
                    self._libraries.update(edges.libraries)
                    self._modules.update(edges.modules)
                    if isinstance(node, Block):
                        self._add_block(node)
            pending = found - self._seen

    def _add_block(self, block: Block) -> None:
        self.blocks.append(block)
        if block.kind is BlockKind.CLASS:
            classes, libraries, unknown = self._finder.lineage(block)
            if unknown:
                self._open.add(block)
            bit = 1 << self._class_count
            self._class_count += 1
            for base in classes:
                self._heirs[base] |= bit
            members = self._finder.members(block)
            if knowledge.thread_base(libraries):
                run = members.get("run", [])
                members = members | {name: members.get(name, []) + run for name in STARTING}
            for name, methods in members.items():
                self._methods[name] += methods
                self._namesakes += [(a, m) for a in self._accesses.get(name, ()) for m in methods]

    def _connect(self) -> set[Node]:
        """Lead each access to the methods that it may mean, and return those methods."""
        reached: set[Node] = set()
        if any((f"builtins.{name}", False) in self._libraries for name in REFLECTION):
            # The interpreter follows `getattr` only to a name that is written out somewhere.
            strings = {text for block in self.blocks for text in block.strings}
            names = strings if self._modules else strings.intersection(self._methods)
            reached.update(Access(name, None, False) for name in names)
        reached.update(Access(name, None, False) for name in self._taken_by_libraries())
        self._escaped |= reached
        namesakes, self._namesakes = self._namesakes, []
        for access, method in namesakes:
            if access.receiver and not self._are_related(access.receiver, method):
                self._namesakes.append((access, method))  # A class found later may relate them.
            else:
                reached.update(self._lead(access, method))
        accesses = (
            [access for each in self._accesses.values() for access in each] if self._modules else []
        )
        for module in self._modules:
            tried = self._tried[module]
            for access in (each for each in accesses if each not in tried):
                for target, rest in self._finder.member(module, access.name):
                    if isinstance(target, Block | Variable) and not rest:
                        reached.update(self._lead(access, target))
            tried.update(accesses)
        return reached

    def _taken_by_libraries(self) -> list[str]:
        """Return the methods that a library takes from an object, as a tuner does `build`."""
        names = [name for name, _ in self._libraries]
        has_a_search = any(knowledge.meaning(name) is Meaning.SEARCH for name in names)
        return ["build"] * any(map(_has_a_tuner, names)) + ["fit"] * has_a_search

    def _are_related(self, receiver: Block, method: Block) -> bool:
        owner = method.parent.scope if method.parent else method
        share_an_heir = bool(self._heirs[owner] & self._heirs[receiver])
        return share_an_heir or owner in self._open or receiver in self._open

    def _lead(self, access: Access, target: Node) -> list[Node]:
        decorators = target.decorators if isinstance(target, Block) else None
        may_be_a_property = decorators and not {"staticmethod", "classmethod"} & {*decorators.calls}
        if access.is_call or may_be_a_property:
            self.runs[access].append(target)
        if decorators and "property" in decorators.calls:
            self.runs[access] += [Escaped] if access.is_call else []
        elif not access.is_call:
            self.escapes.setdefault(access, []).append(target)
        return [target]

    def _add_what_variables_hold(self) -> None:
        finder, escaped = self._finder, self.runs[Escaped]
        for node in self._escaped:
            escaped += self.escapes.get(node, ()) if isinstance(node, Access) else [node]
        self.library_values = {name for name, is_value in self._libraries if is_value}
        for name in self.library_values:
            self.meanings[Escaped] |= finder.meanings(name)
        stored = {name for block in self.blocks for name in block.attributes_set}
        stored.update(n for b in self.blocks if b.kind is BlockKind.CLASS for n in b.variables)
        stored.update(self._taken_by_libraries())
        for name in stored.intersection(self._accesses):
            for access in self._accesses[name]:
                self.runs[access] += [Escaped] if access.is_call else []
        self._add_calls_through_variables()
        self._add_callbacks()

    def _add_calls_through_variables(self) -> None:
        """Add the meanings of calls on variables, which may hold a library's module or result."""
        packages = frozenset(name.partition(".")[0] for name, _ in self._libraries)
        modules = frozenset(filter(knowledge.has_members, self.library_values))
        for block in self.blocks:
            for dotted in self._finder.edges(block).methods:
                self.meanings[block] |= self._finder.through_a_variable(dotted, packages, modules)

    def _add_callbacks(self) -> None:
        """Lead each call of a library that may call a function to the functions that escape."""
        self.all_meanings = reduce(or_, self.meanings.values(), 0)
        # Under a global seed, an eager call of a layer is followed for its random ops.
        if "call" in self._methods and self.all_meanings & Meaning.SEED.value:
            for block in self.blocks:
                self.meanings[block] |= self.all_meanings & Meaning.RANDOM_OP.value
        self.meanings[Escaped] |= self.all_meanings & Meaning.FUNCTION.value
        has_datasets = self.all_meanings & (Meaning.DATASET | Meaning.GENERATOR_DATASET).value
        has_estimators = self.all_meanings & Meaning.ESTIMATOR.value
        if has_estimators:  # Some need no function of the project's to build their model.
            self.meanings[Escaped] |= Meaning.BUILD.value
            self.all_meanings |= Meaning.BUILD.value
        callers = CALLS_A_FUNCTION | Meaning.TIMER | Meaning.TRACES
        callers |= Meaning.TRAIN if has_estimators else NOTHING
        for block in self.blocks:
            meanings = self.meanings[block]
            if meanings & Meaning.SEARCH.value:
                meanings |= Meaning.TRIAL.value
            if has_datasets and meanings & Meaning.MAPS.value:
                meanings |= Meaning.TRACES.value
            if meanings & callers.value:
                self.meanings[block], self.runs[block] = meanings, [*self.runs[block], Escaped]

    def calls_on_unknown_objects(self) -> list[Access]:
        accesses = (access for each in self._accesses.values() for access in each)
        return [access for access in accesses if access.is_call and not access.receiver]

    def library_bases(self, cls: Block) -> list[str]:
        _, libraries, unknown = self._finder.lineage(cls)
        ends = [dotted[len(dotted.partition(".")[0]) :] for dotted in unknown]
        return libraries + [name + end for end in ends for name in self.library_values]


@cache
def _has_a_tuner(library_name: str) -> bool:
    package = knowledge.package(knowledge.canonical(library_name))
    return package is not None and any(row.meaning is Meaning.TUNER for row in package.calls)


def callers(graph: Graph) -> Graph:
    """Return the graph with its edges reversed."""
    users: dict[Node, list[Node]] = defaultdict(list)
    for user, nodes in graph.items():
        for node in nodes:
            users[node].append(user)
    return users


def propagate(direct: Mapping[Node, int], *reversed_graphs: Graph) -> dict[Node, int]:
    """Give each node the bits of all that it leads to."""
    found: dict[Node, int] = defaultdict(int, direct)
    pending = [node for node, bits in direct.items() if bits]
    while pending:
        node = pending.pop()
        bits = found[node]
        for users in reversed_graphs:
            for user in users.get(node, ()):
                if bits & ~found[user]:
                    found[user] |= bits
                    pending.append(user)
    return found
