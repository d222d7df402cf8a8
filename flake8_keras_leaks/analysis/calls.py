"""Follows a call into the project's own functions and classes."""

from __future__ import annotations

from functools import partial

from ..keras_api import Api, meaning
from . import (
    expressions,
    frameworks,
    items,
    library,
    objects,
    repeats,
    shortcuts,
    statements,
    unknown,
)
from . import nodes as n
from .sites import PastLimit
from .state import Frame, Program, Run
from .timeline import Effect, Role
from .values import (
    Arguments,
    Choice,
    Class,
    Const,
    Container,
    Function,
    Generator,
    Instance,
    Kind,
    Partial,
    Scope,
    Value,
    Wrapped,
    varying,
)

# Past these, a call is unknown.
MOST_CALLS = 20_000
DEEPEST_CALL = 2_000
DEEPEST_RECURSION = 4

KIND_OF_SUBCLASS = {
    Api.MODEL: Kind.MODEL,
    Api.LAYER: Kind.LAYER,
    Api.STATELESS_LAYER: Kind.LAYER,
    Api.METRIC: Kind.METRIC,
    Api.OPTIMIZER: Kind.OPTIMIZER,
    Api.CALLBACK: Kind.CALLBACK,
    Api.SEQUENCE: Kind.SOURCE,
    Api.IMAGE_GENERATOR: Kind.IMAGE_GENERATOR,
}


def call(run: Run, callee: Value, arguments: Arguments) -> Value:
    if run.link and callee in run.program.handed_over:
        run.link.is_injected = True
    if run.program.has_settings and (own := frameworks.call_configured(run, callee, arguments)):
        return own
    if type(callee) is Value:  # As most are.
        return library.call(run, callee, arguments)
    match callee:
        case Function():
            return _call_function(run, callee, arguments)
        case Partial():
            return call(run, callee.callee, callee.arguments.then(arguments))
        case Class():
            return instantiate(run, callee, arguments)
        case Wrapped():
            return _call_wrapped(run, callee, arguments)
        case Choice():
            return _call_each(run, callee, arguments)
        case Instance() if own := call_method(run, callee, "__call__", arguments):
            return own
    return library.call(run, callee, arguments)


def call_method(
    run: Run, instance: Instance, name: str, arguments: Arguments | None = None
) -> Value | None:
    """None if the project does not define the method."""
    if objects.from_class(instance.of.lineage, name) is None:
        return None
    method = objects.get_attribute(run, instance, name)
    return call(run, method, arguments or anything(run))


def anything(run: Run) -> Arguments:
    return Arguments(unpacked=run.new())


def _call_each(run: Run, callee: Choice, arguments: Arguments) -> Value:
    results: list[Value] = []

    def call_one(option: Value) -> None:
        results.append(call(run, option, arguments))

    options = [option for option in callee.options if not isinstance(option, Const)]
    if len(options) == 1:
        call_one(options[0])
    else:
        run.merge([run.attempt(partial(call_one, option)) for option in options])
    return run.join(results)


def _call_wrapped(run: Run, callee: Wrapped, arguments: Arguments) -> Value:
    if callee.kind is Kind.TRACED:
        run.record(Effect.CALL_TRACED, callee, arguments)
        trace(run, callee.callee, arguments)
        return run.new(Kind.TENSOR)
    with run.once(run.active):
        result = call(run, callee.callee, arguments)
    return run.join([result], varying(arguments))


def trace(run: Run, function: Value, arguments: Arguments | None = None) -> None:
    """Walks a function as TensorFlow does when it makes a graph of it."""
    was_traced, run.is_traced = run.is_traced, True
    with run.once(run.active), run.repeating(Role.TRACED) as place:

        def traced(value: Value) -> Value:
            is_data = value.kind in (Kind.ARRAY, Kind.TENSOR)
            if is_data or value.kind is Kind.UNKNOWN:
                return run.new(Kind.TENSOR if is_data else Kind.UNKNOWN)
            return value

        given = arguments or anything(run)
        named = {name: traced(value) for name, value in given.named.items()}
        place.title = function.name if function.name.isidentifier() else "the function"
        call(run, function, Arguments([*map(traced, given.positional)], named, given.unpacked))
    run.is_traced = was_traced


def kind_of(cls: Class) -> Kind:
    kinds = (KIND_OF_SUBCLASS.get(meaning(base.label) or Api.OP) for base in cls.library_bases)
    return next(filter(None, kinds), Kind.OBJECT)


def instantiate(run: Run, cls: Class, arguments: Arguments) -> Value:
    instance = Instance(run.now, kind_of(cls), cls)
    if any("__new__" in each.methods for each in cls.lineage):  # A singleton, most likely.
        with run.once(run.active):
            call_method(run, instance, "__init__", arguments)
        return instance
    if instance.kind is not Kind.OBJECT:
        library.create_subclass(run, instance, arguments)
    if not call_method(run, instance, "__init__", arguments):
        instance.holds += arguments
        if cls.module is not run.program.module:
            _note_handed_over(run, arguments)
        for name, value in arguments.named.items():  # As a dataclass does.
            instance.slots[name] = value
            run.note_holder(name, value)
        call_method(run, instance, "__post_init__")
    return instance


def _note_handed_over(run: Run, arguments: Arguments) -> None:
    program = run.program
    if run.frame.module is program.module:
        for given in arguments:
            for value in (given, *(given.items if isinstance(given, Container) else ())):
                program.handed_over.update(e for e in value.options if _is_code(program, e))


def _is_code(program: Program, value: Value) -> bool:
    if isinstance(value, Instance):
        return value.of.module is program.module and "__call__" in value.of.methods
    return value.kind is Kind.CODE


def _call_function(run: Run, function: Function, arguments: Arguments) -> Value:
    program, link = run.program, run.link
    if link and function.module is not program.module:
        _note_handed_over(run, arguments)
    if shortcuts.can_skip(run, function, arguments):
        return unknown.result_of(run, arguments)
    try:
        code = function.node.code
    except PastLimit:
        if function.module is program.module:
            raise
        return unknown.call_unseen(run, arguments)
    if code.is_generator:
        return run.create(Effect.CREATE, Generator(run.now, function, arguments), arguments)
    frame = _run_function(run, function, arguments)
    return run.join(frame.results) if frame else unknown.result_of(run, arguments)


def run_generator(run: Run, generator: Generator) -> Container:
    """What it yields."""
    frame = _run_function(run, generator.function, generator.arguments)
    return (frame and frame.yielded) or Container(run.now, [], False)


def _run_function(run: Run, function: Function, arguments: Arguments) -> Frame | None:
    node, link = function.node, run.link
    if run.in_progress[function] or run.in_progress[node] >= DEEPEST_RECURSION:
        unknown.hand_over(run, arguments)
        return None
    walks = repeats.earlier_walks(run, function, arguments)
    if walks.are_enough:
        walks.repeat(run, arguments)
        return None
    run.calls += 1
    if run.calls > MOST_CALLS or (link and link.depth > DEEPEST_CALL):
        unknown.call_unseen(run, arguments)
        return None
    if not run.is_import:
        run.program.visited.add(node)

    outer = run.frame, run.latch, run.closed, run.conditional
    scope = Scope(run.tick(), function.scope, node.code)
    frame = run.frame = Frame(scope, function.module, function)
    if node.code.is_generator:
        # Old, because whoever iterates may keep what is yielded.
        frame.yielded = Container(function.born, [], False)
    run.in_progress[function] += 1
    run.in_progress[node] += 1
    _bind_parameters(run, node.code, arguments)
    if not statements.run_block(run, node.code.body):
        frame.results.append(Const(run.now, None))
    run.in_progress[function] -= 1
    run.in_progress[node] -= 1
    walks.note(run, scope.born)
    run.frame, run.latch, run.closed, run.conditional = outer
    return frame


def _bind_parameters(run: Run, code: n.Code, arguments: Arguments) -> None:
    scope, unpacked = run.frame.scope, arguments.unpacked
    given = dict(zip(code.positional, arguments.positional, strict=False))
    named = dict(arguments.named)
    for name in (*code.positional, *code.keyword_only):
        value = given.get(name) or named.pop(name, None)
        if value is None and name in code.defaults:
            run.frame.scope = scope.parent or scope
            with run.once(run.active):  # A default is worked out once, at the `def`.
                default = expressions.evaluate(run, code.defaults[name])
            run.frame.scope = scope
            if default.kind is Kind.CONTAINER:  # It outlives the call, and may be a cache.
                default.born = run.frame.module.born
            value = None if unpacked else default
        if value is None:
            value = Value(scope.born - 1, Kind.UNKNOWN, filter(None, [unpacked]))
            value.varies = unpacked.varies if unpacked else 0
        value.name = value.name or name
        scope.slots[name] = value
    if code.star:
        rest = arguments.positional[len(code.positional) :]
        scope.slots[code.star] = Container(run.now, rest, True)
        if unpacked and not rest:
            scope.slots[code.star] = run.new(holds=[unpacked])
    if code.double_star:
        keys: list[Value] = [Const(run.now, name) for name in named]
        mapping = scope.slots[code.double_star] = items.new_dict(run, keys, list(named.values()))
        mapping.is_exact = not unpacked
