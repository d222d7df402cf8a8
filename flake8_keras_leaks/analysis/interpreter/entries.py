"""Walks the linted file from each of its entry points, so that each of its loops is seen.

The top level comes first. A function is walked from its callers if the file has any, since they
tell what it is given and what is cleared around it. Otherwise it is an entry point, with unknown
arguments. Each entry point starts from what the top level left behind, so leaving one out changes
nothing for the others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis import collector
from flake8_keras_leaks.analysis.interpreter import havoc
from flake8_keras_leaks.analysis.interpreter.evaluation import statements
from flake8_keras_leaks.analysis.interpreter.evaluation.interpreter import Interpreter
from flake8_keras_leaks.analysis.interpreter.libraries import frameworks, keras_calls
from flake8_keras_leaks.analysis.interpreter.operations import attributes
from flake8_keras_leaks.analysis.interpreter.program import Discoveries, Handler, Program
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Class,
    Function,
    Generator,
    Instance,
    Kind,
    Partial,
    Value,
)
from flake8_keras_leaks.analysis.parsing.nodes import names_in
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.parsing.reading import parsed
from flake8_keras_leaks.analysis.surroundings import Surroundings
from flake8_keras_leaks.knowledge import callbacks, words
from flake8_keras_leaks.knowledge.schema import Meaning, Row

Entry = Callable[[Walk], None]
ROLES = {Meaning.TRIAL: Role.TRIAL, Meaning.FORWARD: Role.FORWARD}  # Any other is a handler.


def timelines(program: Program, starts: Mapping[str, Sequence[int]] | None) -> Iterator[Timeline]:
    """Yield the timeline of each walk.

    `starts` has, by name, the lines of the functions that are worth starting at. None is all.
    """
    walk, body = Interpreter(program, program.module), parsed(program.outline).body
    if row := program.files.rerun_row(program.outline):
        with walk.repeating(Role.SCRIPT, row):
            statements.run_block(walk, body)
    else:
        statements.run_block(walk, body)
    frameworks.register_from_signatures(walk)
    program.is_seeded = walk.is_seeded
    havoc.before_later_calls(program, program.module)
    yield walk.timeline
    entries = _Entries(program)
    for entry in entries.discovered(starts):
        with program.rolled_back():
            # A walk can define more functions and classes, and register more handlers.
            pending, done = [entry], []
            for each in pending:
                walk = Interpreter(program, program.module)
                each(walk)
                yield walk.timeline
                done.append(walk.timeline)
                pending += entries.discovered(None)
        del walk  # It has the summaries that serve only within one walk.
        while done:
            done.pop().clear()
        collector.between_walks()


class _Entries:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.instances: dict[Class, tuple[Instance, bool]] = {}  # And whether it set the seed.
        self.done: set[object] = set()
        self.called_on_import = set(program.visited)

    def discovered(self, starts: Mapping[str, Sequence[int]] | None) -> list[Entry]:
        """Return the entry points that have come to light, those that surely repeat first."""
        found, self.program.discovered = self.program.discovered, Discoveries()

        def is_wanted(function: Function) -> bool:
            node = function.node
            if starts is None or node.name == "<lambda>":
                return True
            return any(line in node.lines for line in starts.get(node.name, ()))

        entries: list[Entry] = []
        # The first finding in a function stands, so what is known of it comes first.
        for handler in sorted(found.handlers, key=lambda each: each.row.is_assumed):
            registration, callee = handler.registration, handler.callee
            havoc.before_later_calls(self.program, callee)
            if handler.unless_called and isinstance(callee, Function):
                written = callee.decorates or callee
                is_known_better = handler.row.is_assumed and self._convention(written)
                if is_known_better or not is_wanted(written) or self._is_used(written):
                    continue
            if self._is_new((handler.row, registration and registration.site, callee.name)):
                entries.append(partial(self._handle, handler))
        for cls in found.classes:
            is_new_each_time = bool(_run_for_each_call(cls))  # Any method may then run the set-up.
            methods = cls.methods.values()
            for method in methods if is_new_each_time else filter(is_wanted, methods):
                row = _hook_row(cls, method) or self._row_by_shape(cls, method)
                if row and self._is_new((row, method.node)):
                    entries.append(partial(self._repeat, method, row))
        new = [function for node, function in found.functions.items() if self._is_new(node)]
        functions = list(filter(is_wanted, _callers_first(new)))
        for function in functions:
            if (
                row := frameworks.configured(self.program, function)
            ) and row.meaning is Meaning.HANDLER:
                entries.append(partial(self._repeat, function, row))
        entries += [partial(self._trace, function) for function in found.traced]
        return entries + [partial(self._unless_seen, function) for function in functions]

    def _is_new(self, key: object) -> bool:
        is_new = key not in self.done
        self.done.add(key)
        return is_new

    def _row_by_shape(self, cls: Class, method: Function) -> Row | None:
        """Return the row for a method that only a library's base class can be there to call."""
        if method.binding or keras_calls.kind_of(cls) is not Kind.OBJECT:
            return None
        rows = (callbacks.of_method(base.label, method.name) for base in cls.library_bases)
        row = next(filter(None, rows), None)
        return None if not row or self._is_used(method, not row.is_assumed) else row

    def _is_used(self, function: Function, only_on_self: bool = False) -> bool:
        """Whether the project calls a function, or its file passes a method on, by its name."""
        files, own, name = self.program.files, self.program.outline, function.name
        bases = function.owner.lineage[1:] if function.owner else []
        outlines = [own, *filter(None, (files.outline(each.module.path) for each in bases))]
        # In these files, a `predict` on some other object is most likely a model's.
        is_ambiguous = only_on_self or bool(
            function.owner and knowledge.method_means(name, Meaning.RUN)
        )
        if any(_spells(each, function, is_ambiguous, each is own) for each in outlines):
            return True
        importers = () if only_on_self else self._importers
        return function.node in self.called_on_import or any(
            _spells(each, function) for each in importers
        )

    @cached_property
    def _importers(self) -> list[Outline]:
        return list(Surroundings(self.program.files).importers(self.program.outline.path))

    def _handle(self, handler: Handler, walk: Walk) -> None:
        callee = handler.callee
        if isinstance(callee, Function) and callee.module is self.program.module:
            callee = self._bound(walk, callee)
        walk.call_site = handler.registration
        with walk.repeating(Role.HANDLER, handler.row):
            _call_to_the_end(walk, callee)

    def _trace(self, function: Value, walk: Walk) -> None:
        if isinstance(function, Function):
            function = function.decorates or function
            if function.module is self.program.module and function.node not in self.program.visited:
                keras_calls.trace(walk, self._bound(walk, function))

    def _convention(self, function: Function) -> Row | None:
        """Return the row that knows a function by its name or parameters, unless it is a test's."""
        node, packages = function.node, self.program.outline.packages
        if any(map(words.RUNS_ONCE.matches, names_in(node.decorators))):
            return None
        return knowledge.convention(function.called_as, node.code.positional, node.words, packages)

    def _unless_seen(self, function: Function, walk: Walk) -> None:
        if function.node in self.program.visited:
            return
        if row := self._convention(function):
            self._repeat(function, row, walk)
        elif function.owner and function.name == "__init__":
            _new_instance(walk, function.owner)
        else:
            _call_to_the_end(walk, self._bound(walk, function))

    def _repeat(self, function: Function, row: Row, walk: Walk) -> None:
        cls, role = function.owner, ROLES.get(row.meaning, Role.HANDLER)
        set_up = _run_for_each_call(cls) if cls else []
        callee = function if set_up else self._bound(walk, function)
        walk.is_traced = role is Role.FORWARD
        with walk.repeating(role, row) as region:
            region.function_name = function.name
            if cls and set_up:
                instance = Instance(walk.now, Kind.OBJECT, cls)
                for name in set_up:
                    attributes.call_method(walk, instance, name)
                callee = Partial(walk.now, function, Arguments([instance]))
            _call_to_the_end(walk, callee)

    def _bound(self, walk: Walk, function: Function) -> Value:
        if not function.owner or function.binding == "staticmethod":
            return function
        is_on_class = function.binding == "classmethod"
        receiver = function.owner if is_on_class else self._instance(walk, function.owner)
        return Partial(walk.now, function, Arguments([receiver]))

    def _instance(self, walk: Walk, cls: Class) -> Instance:
        """Return the one instance that serves all of a class's methods.

        It leaves no other trace.
        """
        program = self.program
        if cls not in self.instances:
            outer = program.discovered, program.visited
            program.discovered, program.visited = Discoveries(), set()
            with program.rolled_back():
                set_up = Interpreter(program, program.module)
                self.instances[cls] = _new_instance(set_up, cls), set_up.is_seeded
            program.discovered, program.visited = outer
        instance, is_seeded = self.instances[cls]
        walk.is_seeded |= is_seeded
        walk.now = program.clock = program.clock + 1
        if program.journal:  # So that what the method does to the instance is taken back too.
            program.journal.start = walk.now
        return instance


def _spells(
    outline: Outline, function: Function, only_on_self: bool = False, is_its_file: bool = False
) -> bool:
    name, with_values = function.name, is_its_file and function.owner
    return any(
        each == f"self.{name}" if only_on_self else each.rpartition(".")[2] == name
        for block in outline.blocks()
        if not (
            is_its_file and block.scope.name == name and block.scope.line in function.node.lines
        )
        for each in (*block.calls, *(block.values if with_values else ()))
    )


def _hook_row(cls: Class, method: Function) -> Row | None:
    """Return the row that says why a method repeats, if a library's base class makes it."""
    is_layer = keras_calls.kind_of(cls) in (Kind.MODEL, Kind.LAYER)
    for row in knowledge.method_rows(method.name) if is_layer else ():
        if row.meaning is Meaning.FORWARD:
            return row
    rows = (knowledge.base(base.label) for base in cls.library_bases)
    return next((each for each in rows if each and method.name in each.methods), None)


def _run_for_each_call(cls: Class) -> list[str]:
    """Return the methods that set an object up, if a framework makes one for each call."""
    packages = filter(None, (knowledge.package(base.label) for base in cls.library_bases))
    return [name for package in packages for name in package.per_call]


def _new_instance(walk: Walk, cls: Class) -> Instance:
    instance = Instance(walk.now, keras_calls.kind_of(cls), cls)
    attributes.call_method(walk, instance, "__init__")
    if instance.kind in (Kind.MODEL, Kind.LAYER):
        shape = Arguments([walk.new(Kind.SHAPE)], unpacked=walk.new())
        attributes.call_method(walk, instance, "build", shape)
        instance.slots.pop("built", None)
    havoc.before_later_calls(walk.program, instance)
    return instance


def _call_to_the_end(walk: Walk, callee: Value) -> None:
    result = walk.call(callee, walk.anything())
    if isinstance(result, Generator):
        walk.run_generator(result)


def _callers_first(functions: list[Function]) -> list[Function]:
    """Return the functions in topological order, going by the names that each one mentions."""
    by_name: dict[str, list[Function]] = defaultdict(list)
    for function in functions:
        by_name[function.called_as].append(function)
    finished: list[Function] = []

    def visit(name: str) -> None:
        namesakes = by_name.pop(name, [])
        for function in namesakes:
            for word in sorted(function.node.words):
                if word in by_name:
                    visit(word)
        finished.extend(reversed(namesakes))

    for function in reversed(functions):
        visit(function.called_as)
    return finished[::-1]
