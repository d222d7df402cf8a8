"""Chooses where to start walking the linted file, so that each of its loops is seen.

A function is walked from its callers if the file has any, since they tell what it is given and
what is cleared around it. Otherwise it is walked with unknown arguments.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from .. import callbacks
from ..keras_api import FORWARD_METHODS, canonical
from . import calls, frameworks, shortcuts, statements
from . import nodes as n
from .project import Project
from .reading import Summary
from .state import Callback, Program, Run
from .timeline import Role, Timeline
from .values import (
    Arguments,
    Class,
    Container,
    Function,
    Generator,
    Instance,
    Kind,
    Partial,
    Value,
)


def timelines(project: Project, path: str, summary: Summary) -> Iterator[Timeline]:
    return _Entries(Program(project, path, summary)).walk()


class _Entries:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.instances: dict[Class, tuple[Instance, bool]] = {}  # And whether it set the seed.
        self.done: set[object] = set()

    def walk(self) -> Iterator[Timeline]:
        program = self.program
        run = Run(program, program.module)
        run.is_scouting = shortcuts.is_only_scouting(program)
        if self._imports("streamlit"):
            with run.repeating(Role.SCRIPT, "rerun of this Streamlit script"):
                statements.run_block(run, program.summary.body)
        else:
            statements.run_block(run, program.summary.body)
        program.is_seeded = run.is_seeded
        _loosen(program.module)
        if self._imports("fastapi"):
            self._add_dependencies()
        yield run.timeline
        # A walk can define more functions and classes, and register more handlers.
        while entries := self._callbacks() or self._functions():
            for entry in entries:
                run = Run(program, program.module)
                entry(run)
                yield run.timeline

    def _imports(self, package: str) -> bool:
        return any(
            isinstance(statement, n.Import) and statement.module.partition(".")[0] == package
            for statement in self.program.summary.body
        )

    def _add_dependencies(self) -> None:
        program = self.program
        for name in dict.fromkeys(program.project.prospects.dependencies):
            if isinstance(function := program.module.slots.get(name), Function):
                program.handlers.append(Callback(function, callbacks.REQUEST, None))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self.done
        self.done.add(key)
        return is_new

    def _callbacks(self) -> list[Callable[[Run], None]]:
        program = self.program
        entries: list[Callable[[Run], None]] = []
        for handler in program.handlers:
            link = handler.registration
            if self._is_new((handler.title, link.site if link else handler.callee)):
                entries.append(partial(self._handle, handler))
        for cls in program.classes:
            is_layer = calls.kind_of(cls) in (Kind.MODEL, Kind.LAYER)
            bases = [callbacks.base_for(canonical(base.label)) for base in cls.library_bases]
            for name, method in cls.methods.items():
                if not shortcuts.is_worth_starting_at(program, method):
                    continue
                if is_layer and name in FORWARD_METHODS and self._is_new((name, method.node)):
                    entries.append(partial(self._repeat, method, Role.FORWARD, name))
                for base in filter(None, bases):
                    if re.fullmatch(base.methods, name) and self._is_new((name, method.node)):
                        entries.append(partial(self._repeat, method, Role.HANDLER, base.title))
        program.handlers, program.classes = [], []
        return entries

    def _functions(self) -> list[Callable[[Run], None]]:
        program = self.program
        new = [each for node, each in program.functions.items() if self._is_new(node)]
        functions = [each for each in new if shortcuts.is_worth_starting_at(program, each)]
        traced, program.traced = program.traced, []
        mentioned = {word for each in functions for word in each.node.words - {each.name}}
        functions.sort(key=lambda function: _called_as(function) in mentioned)
        repeated = program.project.settings.repeated
        entries: list[Callable[[Run], None]] = []
        for function in functions:
            if frameworks.is_configured(function, repeated):
                entries.append(partial(self._repeat, function, Role.HANDLER, frameworks.CONFIGURED))
        entries += [partial(self._trace, function) for function in traced]
        for function in functions:
            if frameworks.is_objective(function):
                entries.append(partial(self._unless_seen, function, Role.TRIAL, "Optuna trial"))
            elif self._is_django_view(function):
                entries.append(partial(self._unless_seen, function, Role.HANDLER, "request"))
            else:
                entries.append(partial(self._unless_seen, function, None, ""))
        return entries

    def _is_django_view(self, function: Function) -> bool:
        return (
            "request" in function.node.words
            and function.scope is self.program.module
            and not function.owner
            and self._imports("django")
            and function.node.code.positional[:1] == ["request"]
        )

    def _handle(self, handler: Callback, run: Run) -> None:
        run.link = handler.registration
        with run.repeating(Role.HANDLER, handler.title):
            _call_to_the_end(run, handler.callee, calls.anything(run))

    def _trace(self, function: Value, run: Run) -> None:
        if not isinstance(function, Function) or function.node in self.program.visited:
            return
        if shortcuts.is_worth_starting_at(self.program, function):
            calls.trace(run, self._bound(run, function))

    def _unless_seen(self, function: Function, role: Role | None, title: str, run: Run) -> None:
        if function.node not in self.program.visited:
            self._repeat(function, role, title, run)

    def _repeat(self, function: Function, role: Role | None, title: str, run: Run) -> None:
        if function.name == "__init__" and function.owner:
            self._instance(run, function.owner)
            return
        callee = self._bound(run, function)
        if role is None:
            if function.node not in self.program.visited:
                run.is_scouting = shortcuts.is_only_scouting(self.program, function)
                _call_to_the_end(run, callee, calls.anything(run))
            return
        run.is_traced = role is Role.FORWARD
        with run.repeating(role, title):
            _call_to_the_end(run, callee, calls.anything(run))

    def _bound(self, run: Run, function: Function) -> Value:
        if not function.owner or function.binding == "staticmethod":
            return function
        is_on_class = function.binding == "classmethod"
        receiver = function.owner if is_on_class else self._instance(run, function.owner)
        return Partial(run.now, function, Arguments([receiver]))

    def _instance(self, run: Run, cls: Class) -> Instance:
        """One instance serves all of a class's methods."""
        if cls not in self.instances:
            run.is_scouting = shortcuts.is_only_scouting(self.program)
            instance = Instance(run.now, calls.kind_of(cls), cls)
            calls.call_method(run, instance, "__init__")
            if instance.kind in (Kind.MODEL, Kind.LAYER):
                shape = Arguments([run.new(Kind.SHAPE)], unpacked=run.new())
                calls.call_method(run, instance, "build", shape)
                instance.slots.pop("built", None)
            _loosen(instance)
            self.instances[cls] = instance, run.is_seeded
        instance, is_seeded = self.instances[cls]
        run.is_seeded |= is_seeded
        return instance


def _call_to_the_end(run: Run, callee: Value, arguments: Arguments) -> None:
    result = calls.call(run, callee, arguments)
    if isinstance(result, Generator):
        calls.run_generator(run, result)


def _loosen(owner: Value) -> None:
    """By the time a function is called, others may have set what starts as None or empty."""
    for name, value in owner.slots.items():
        if value.is_none:
            owner.slots[name] = Value(value.born)
            owner.slots[name].name = value.name
        elif isinstance(value, Container) and not value.items:
            value.is_exact, value.length = False, None


def _called_as(function: Function) -> str:
    is_special = function.name in ("__init__", "__call__")
    return function.owner.name if function.owner and is_special else function.name
