"""`def`, `class` and decorators."""

from __future__ import annotations

import re

from ..keras_api import Api, canonical, meaning
from . import calls, expressions, frameworks, names, statements
from . import nodes as n
from .state import Frame, Run
from .values import Arguments, Class, Function, Kind, Partial, Scope, Value, Wrapped

BINDINGS = {
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
    "builtins.property": "property",
    "functools.cached_property": "property",
}
# Library decorators that call their function each time, in the same process.
TRANSPARENT = re.compile(
    r"(builtins|abc|typing|typing_extensions|contextlib|dataclasses|click|typer|hydra|gin|pytest"
    r"|unittest|absl|tf|keras|keras_tuner|torch|memory_profiler|line_profiler|wandb|mlflow|tenacity"
    r"|django|rest_framework|flask\w*|fastapi|skopt|overrides|typeguard|beartype)\b"
    r"(?!.*(cache|memoize))|functools\.wraps"
)


def new_function(run: Run, node: n.Function) -> Function:
    function = Function(run.now, node, run.frame.scope, run.frame.module)
    if run.frame.module is run.program.module:
        run.program.functions.setdefault(node, function)
    return function


def define_function(run: Run, node: n.Function) -> None:
    function = new_function(run, node)
    if owner := run.frame.defining:
        function.owner, function.scope = owner, run.frame.scope.parent or run.frame.module
        if any(expressions.spelling(d.value) in ("setter", "deleter") for d in node.decorators):
            return
        owner.methods[node.name] = function
    names.bind(run, node.name, _decorated(run, function, node.decorators))


def define_class(run: Run, node: n.Class) -> None:
    outer = run.frame
    bases = [expressions.evaluate(run, base) for base in node.bases]
    cls = Class(run.now, node.name, bases, outer.module)
    run.frame = Frame(Scope(run.now, outer.scope), outer.module, outer.function, defining=cls)
    run.frame.scope.slots = cls.slots
    statements.run_block(run, node.body)
    run.frame = outer
    if outer.module is run.program.module:
        run.program.classes.append(cls)
    names.bind(run, node.name, _decorated(run, cls, node.decorators))


def _decorated(run: Run, value: Value, decorators: list[n.Decorator]) -> Value:
    name = value.name
    for node in reversed(decorators):
        decorator = maker = expressions.evaluate(run, node.value)
        if isinstance(node.value, n.Call) and run.program.project.settings.repeated:
            maker = expressions.evaluate(run, node.value.callee)
        with run.calling(expressions.spelling(node.value) or name, node.site):
            if not frameworks.register_decorated(run, decorator, maker, value):
                value = _decorate(run, decorator, value)
        value.name = name
    return value


def _decorate(run: Run, decorator: Value, value: Value) -> Value:
    label = canonical(decorator.label)
    if label in BINDINGS:
        if label.startswith("functools"):
            value = Wrapped(run.now, Kind.CODE, value, Arguments())
        value.binding = BINDINGS[label]
        return value
    is_known = decorator.kind is not Kind.UNKNOWN or meaning(decorator.label) is Api.FUNCTION
    if is_known or isinstance(decorator, Partial):
        result = calls.call(run, decorator, Arguments([value]))
        if result.kind is not Kind.UNKNOWN:
            return result
    elif TRANSPARENT.match(label):
        return value
    return value if isinstance(value, Class) else Wrapped(run.now, Kind.CODE, value, Arguments())
