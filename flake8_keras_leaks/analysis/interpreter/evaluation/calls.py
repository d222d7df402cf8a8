"""Follows a call into the project's own functions and classes."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.evaluation import (
    expressions,
    statements,
    summaries,
    widening,
)
from flake8_keras_leaks.analysis.interpreter.footprints import Footprint
from flake8_keras_leaks.analysis.interpreter.libraries import (
    dispatch,
    frameworks,
    keras_calls,
    unknown,
)
from flake8_keras_leaks.analysis.interpreter.operations import attributes, injection, items
from flake8_keras_leaks.analysis.interpreter.state import Frame, Walk
from flake8_keras_leaks.analysis.interpreter.timeline import (
    FEWEST_PASSES,
    MAKING_A_MODEL,
    Effect,
    Event,
)
from flake8_keras_leaks.analysis.interpreter.values import (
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
    any_variant_in,
)
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.limits import PastLimit
from flake8_keras_leaks.knowledge.schema import Meaning

# Past these, a call is unknown, and KLK001 says so.
MOST_CALLS = 50_000
DEEPEST_CALL = 5_000
DEEPEST_RECURSION = 4  # Of closures that share their code, as the wrappers of one decorator do.


def call(walk: Walk, callee: Value, arguments: Arguments) -> Value:
    if walk.call_site and walk.program.handed_over and injection.is_injected(walk, callee):
        walk.call_site.is_injected = True
    if type(callee) is Value:  # As most are.
        return dispatch.call(walk, callee, arguments)
    row = frameworks.configured(walk.program, callee)
    if row and (result := dispatch.call_by_row(walk, row, callee, arguments)):
        return result
    match callee:
        case Function():
            return _call_function(walk, callee, arguments)
        case Partial():
            return call(walk, callee.callee, callee.arguments.then(arguments))
        case Class():
            return _summarised(
                walk, callee, arguments, partial(_instantiate, walk, callee, arguments)
            )
        case Wrapped():
            return _call_wrapped(walk, callee, arguments)
        case Choice():
            return _call_each(walk, callee, arguments)
        case Instance() if own := attributes.call_method(walk, callee, "__call__", arguments):
            return own
    return dispatch.call(walk, callee, arguments)


def _call_each(walk: Walk, callee: Choice, arguments: Arguments) -> Value:
    results: list[Value] = []
    models: list[list[Event]] = []  # Those that each option makes.

    def call_one(option: Value) -> None:
        start = walk.now
        results.append(call(walk, option, arguments))
        made = (
            walk.timeline.since(start, *MAKING_A_MODEL, Effect.CREATE)
            if callee.enumerated_in
            else []
        )
        if any(each.value.kind in (Kind.MODEL, Kind.LAYER) for each in made):
            models.append(made)

    options = [option for option in callee.options if not isinstance(option, Const)]
    if len(options) == 1:
        call_one(options[0])
    else:
        walk.merge([walk.attempt(call_one, option)[1] for option in options])
    for made in models if len(models) < FEWEST_PASSES else ():  # As in a list of tests or steps.
        for event in made:
            event.at_most_once_in |= callee.enumerated_in
    return walk.join(results)


def _call_wrapped(walk: Walk, callee: Wrapped, arguments: Arguments) -> Value:
    if callee.kind is Kind.TRACED:
        walk.record(Effect.CALL_TRACED, callee, arguments)
        keras_calls.trace(walk, callee.callee, arguments)
        return walk.new(Kind.TENSOR)
    with walk.once(walk.open_regions):
        result = call(walk, callee.callee, arguments)
    return walk.join([result], any_variant_in(arguments))


def _instantiate(walk: Walk, cls: Class, arguments: Arguments) -> Value:
    instance = Instance(walk.now, keras_calls.kind_of(cls), cls)
    if any("__new__" in each.methods for each in cls.lineage):  # A singleton, most likely.
        with walk.once(walk.open_regions):
            attributes.call_method(walk, instance, "__init__", arguments)
        return instance
    if instance.kind is not Kind.OBJECT:
        keras_calls.create_subclass(walk, instance, arguments)
    elif walk.region:
        walk.create(Effect.CONSTRUCT, instance, Arguments())
    instance.builder = frameworks.builder_of_subclass(cls, arguments)
    if not attributes.call_method(walk, instance, "__init__", arguments):
        instance.holds += arguments
        if cls.module is not walk.program.module:
            injection.note_handed_over(walk, arguments)
        for name, value in arguments.named.items():  # As a dataclass does.
            instance.slots[name] = value
        attributes.call_method(walk, instance, "__post_init__")
    return instance


def _call_function(walk: Walk, function: Function, arguments: Arguments) -> Value:
    program, call_site = walk.program, walk.call_site
    if call_site and function.module is not program.module:
        is_a_method = function.owner is not None and function.binding != "staticmethod"
        injection.note_handed_over(walk, list(arguments)[is_a_method:])
    try:
        code = function.node.code
    except PastLimit as limit:
        if function.module is program.module:
            raise
        program.limits_passed.append(f"in {os.path.basename(function.module.path)}, {limit}")
        return unknown.call_unseen(walk, arguments)
    if code.is_generator:
        return walk.create(Effect.CREATE, Generator(walk.now, function, arguments), arguments)
    return _run_function(walk, function, arguments)


def run_generator(walk: Walk, generator: Generator) -> Container:
    yielded = _run_function(walk, generator.function, generator.arguments)
    return yielded if isinstance(yielded, Container) else Container(walk.now, [], False)


def _run_function(walk: Walk, function: Function, arguments: Arguments) -> Value:
    """Run a function, and return its result or all that it yields."""
    node = function.node
    # A function that calls itself from a loop of the linted file is followed one level down.
    starts, loop = walk.in_progress[function], walk.own_region
    levels = int(bool(starts and loop and loop.start > starts[0]))
    if len(starts) > levels or len(walk.in_progress[node]) >= DEEPEST_RECURSION:
        began = (starts or walk.in_progress[node])[0]
        walk.footprint.reentered = min(walk.footprint.reentered, began)
        return _not_followed(walk, arguments)
    run = partial(_run_body, walk, function, arguments)
    # The object is new, so only the summary of its class's call can stand for this one.
    is_a_constructor = function.name == "__init__"
    if is_a_constructor or not node.code.has_calls:  # With no calls, a walk is the quicker.
        return run()
    return _summarised(walk, function, arguments, run)


def _summarised(
    walk: Walk, callee: Function | Class, arguments: Arguments, run: Callable[[], Value]
) -> Value:
    this_call = summaries.PendingCall(walk, callee, arguments)
    if result := this_call.replayed():
        return result
    earlier = widening.similar_walks(this_call)
    if result := widening.widened(this_call, earlier):
        return result
    outer = walk.footprint
    footprint = walk.footprint = Footprint(walk.tick())
    result = run()
    footprint.thin_out()
    outer.include(footprint)
    walk.footprint = outer
    this_call.remember(result, footprint)
    widening.note_walk(this_call, earlier, footprint)
    return result


def _not_followed(walk: Walk, arguments: Arguments) -> Value:
    walk.footprint.is_complete = False
    unknown.hand_over(walk, arguments)
    return unknown.result_of(walk, arguments)


def _run_body(walk: Walk, function: Function, arguments: Arguments) -> Value:
    node = function.node
    if limit := _limit_passed(walk):
        walk.footprint.is_complete = False
        walk.program.limits_passed.append(limit)
        return unknown.call_unseen(walk, arguments)
    outer, began = (walk.frame, walk.guard, walk.at_most_once_in, walk.skippable_in), walk.now
    frame = walk.frame = Frame(
        Scope(walk.tick(), function.scope, node.code), function.module, function
    )
    if function.module is walk.program.module and not walk.is_import:
        walk.program.visited.add(node)
        walk.footprint.is_complete = False  # Findings can be in it, so each call of it counts.
    if node.code.is_generator:
        frame.yielded = Container(walk.now, [], False)
        frame.yielded.kind, frame.yielded.is_yielded = Kind.GENERATOR, True
    walk.in_progress[function].append(began)
    walk.in_progress[node].append(began)
    _bind_parameters(walk, node.code, arguments)
    if not statements.run_block(walk, node.code.body):
        frame.results.append(Const(walk.now, None))
    walk.in_progress[function].pop()
    walk.in_progress[node].pop()
    walk.frame, walk.guard, walk.at_most_once_in, walk.skippable_in = outer
    return frame.yielded or walk.join(frame.results)


def _limit_passed(walk: Walk) -> str | None:
    walk.calls += 1
    if walk.calls > MOST_CALLS:
        return f"one function leads to more than the limit of {MOST_CALLS:,} calls"
    if walk.call_site and walk.call_site.depth > DEEPEST_CALL:
        return f"a chain of calls is longer than the limit of {DEEPEST_CALL:,}"
    return None


def _bind_parameters(walk: Walk, code: n.FunctionCode, arguments: Arguments) -> None:
    scope, unpacked = walk.frame.scope, arguments.unpacked
    given = dict(zip(code.positional, arguments.positional, strict=False))
    named = dict(arguments.named)
    for name in (*code.positional, *code.keyword_only):
        value = named.pop(name, None)
        value = given.get(name, value)
        if value is None and name in code.defaults:
            with walk.once(walk.open_regions):  # A default is worked out once, at the `def`.
                default = _in_signature(walk, code.defaults[name])
            if default.kind is Kind.CONTAINER:  # It outlives the call, and may be a cache.
                default.born = walk.frame.module.born
            value = None if unpacked else default
        if value is None and name in code.annotations:
            value = _of_annotated_class(walk, code, name)
        if value is None:
            value = Value(scope.born - 1, Kind.UNKNOWN, filter(None, [unpacked]))
            value.variant_in = unpacked.variant_in if unpacked else 0
        value.name = value.name or name
        scope.slots[name] = value
    surplus = [] if code.star else arguments.positional[len(code.positional) :]
    if surplus := surplus + ([] if code.double_star else list(named.values())):
        unknown.hand_over(walk, Arguments(surplus))  # The call may be meant for another function.
    if code.star:
        rest = arguments.positional[len(code.positional) :]
        scope.slots[code.star] = Container(walk.now, rest, True)
        if unpacked and not rest:
            scope.slots[code.star] = walk.new(holds=[unpacked])
    if code.double_star:
        keys: list[Value] = [Const(walk.now, name) for name in named]
        mapping = scope.slots[code.double_star] = items.new_dict(walk, keys, list(named.values()))
        mapping.is_exact = not unpacked


def _of_annotated_class(walk: Walk, code: n.FunctionCode, name: str) -> Value | None:
    """Return an object for a parameter that no caller gives, if its class is the project's."""
    cls = _in_signature(walk, code.annotations[name])
    if not isinstance(cls, Class) or keras_calls.kind_of(cls) is not Kind.OBJECT:
        return None
    match code.defaults.get(name):
        case n.Call(site, callee, [], []):  # FastAPI's bare `Depends()` calls the class.
            if knowledge.meaning(_in_signature(walk, callee).label) is Meaning.HANDLER:
                with walk.calling(cls.name, site):
                    return call(walk, cls, walk.anything())
    return Instance(walk.frame.module.born, Kind.OBJECT, cls)


def _in_signature(walk: Walk, node: n.Expr) -> Value:
    """Evaluate a default or an annotation, which sees the scope around its function."""
    scope = walk.frame.scope
    walk.frame.scope = scope.parent or scope
    value = expressions.evaluate(walk, node)
    walk.frame.scope = scope
    return value
