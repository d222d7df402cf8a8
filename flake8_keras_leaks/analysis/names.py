"""What a name means: scopes, imports and other files' globals."""

from __future__ import annotations

import builtins

from ..keras_api import star_exports
from ..sources import is_file
from . import nodes as n
from . import statements
from .state import IMPORT_TIME, Program, Run
from .values import Choice, Imported, Module, Scope, Value

BUILTINS = frozenset(dir(builtins))


def look_up(run: Run, name: str) -> Value:
    scope: Scope | None = run.frame.scope
    while scope and not isinstance(scope, Module):
        if value := scope.slots.get(name):
            return resolved(run.program, value) if value.has_imports else value
        if scope.code and name in scope.code.locals:
            return run.new()
        scope = None if scope.code and name in scope.code.globals else scope.parent
    module = run.frame.module
    if value := global_of(run.program, module, name):
        return value
    if name in BUILTINS:
        return library(run.program, f"builtins.{name}")
    return _undefined(module, name)


def bind(run: Run, name: str, value: Value) -> None:
    run.store(scope_of(run, name), name, value)


def scope_of(run: Run, name: str) -> Scope:
    """The scope that an assignment to the name writes to."""
    scope = run.frame.scope
    if scope.code and name in scope.code.globals:
        look_up(run, name)  # So that its first value is there to be replaced.
        return run.frame.module
    if scope.code and name in scope.code.nonlocals:
        while scope.parent and name not in scope.slots:
            scope = scope.parent
    return scope


def library(program: Program, label: str) -> Value:
    """A module or a name from outside the project."""
    if label not in program.libraries:
        value = program.libraries[label] = Value(IMPORT_TIME)
        value.label = label
        value.is_structure = label == "sys.argv"  # A few options, each handled once.
    return program.libraries[label]


def run_import(run: Run, node: n.Import) -> None:
    program = run.program
    path = program.project.sources.find(node.module, run.frame.module.path)
    value: Value
    if path:
        value = _module(program, path)
    elif node.module.startswith("."):
        value = _unreadable()
    else:
        value = library(program, node.module)
    if node.member == "*":
        run.frame.module.star_imports.append(value)
        return
    if node.member and isinstance(value, Module):
        value = Imported(value, node.member)
    elif node.member and value.label:
        value = library(program, f"{value.label}.{node.member}")
    run.write(scope_of(run, node.name), node.name, value)


def resolved(program: Program, value: Value) -> Value:
    if not value.has_imports:
        return value
    if isinstance(value, Imported):
        return member_of(program, value.module, value.member)
    return Choice(value.born, [resolved(program, option) for option in value.options])


def member_of(program: Program, module: Module, name: str) -> Value:
    if value := global_of(program, module, name):
        return value
    if path := program.project.sources.submodule(module.path, name):
        return _module(program, path)
    if not is_file(module.path) or module.is_unreadable:
        return _unreadable()
    return _undefined(module, name)


def global_of(program: Program, module: Module, name: str) -> Value | None:
    _run_binders(program, module, name)
    value = module.slots.get(name)
    if value and not value.has_imports:
        return value
    if not value and not module.star_imports and ("*" in module.tried or module is program.module):
        return None
    if (module, name) in program.resolving:  # An import cycle.
        return None
    program.resolving.add((module, name))
    value = resolved(program, value) if value else _from_star(program, module, name)
    program.resolving.remove((module, name))
    return value


def _run_binders(program: Program, module: Module, name: str) -> None:
    """Runs just those top-level statements of another file that bind the name."""
    if module is program.module or name in module.tried or not is_file(module.path):
        return
    module.tried.add(name)
    binders = program.project.binders(module.path, name)
    module.is_unreadable |= binders is None
    for statement in binders or ():
        if statement not in module.tried:
            module.tried.add(statement)
            statements.run_block(Run(program, module, is_import=True), [statement])


def _from_star(program: Program, module: Module, name: str) -> Value | None:
    _run_binders(program, module, "*")
    for source in reversed(module.star_imports):
        if isinstance(source, Module):
            if not name.startswith("_") and (value := global_of(program, source, name)):
                return value
        elif star_exports(source.label, name):
            return library(program, f"{source.label}.{name}")
    return None


def _module(program: Program, path: str) -> Module:
    if path not in program.modules:
        program.modules[path] = Module(IMPORT_TIME, path)
    return program.modules[path]


def _undefined(module: Module, name: str) -> Value:
    """Remembered, since a function may yet define it behind a guard."""
    value = module.slots.setdefault(name, Value(IMPORT_TIME))
    value.name = name
    value.is_unreadable = any(source.is_unreadable for source in module.star_imports)
    return value


def _unreadable() -> Value:
    value = Value(IMPORT_TIME)
    value.is_unreadable = True
    return value
