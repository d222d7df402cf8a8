"""Walks statements."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any

from ..keras_api import Api, meaning
from . import calls, conditions, definitions, expressions, items, loops, names, objects
from . import nodes as n
from .state import Run
from .timeline import Effect
from .values import Arguments, Generator, Instance, Kind, Scope, Value


class Exit(Enum):
    """How a block ends, when not by reaching its end."""

    FUNCTION = auto()
    PASS = auto()  # By `break` or `continue`.


def run_block(run: Run, block: n.Block) -> Exit | None:
    if not block:
        return None
    outer = run.closed
    left = places_left(run, block)
    run.closed |= left
    exit_: Exit | None = None
    for index, statement in enumerate(block):
        if exit_ := RUNNERS[type(statement)](run, statement):
            if rest := block[index + 1 :]:
                run.unreached(partial(run_block, run, rest))
            break
    if left:
        run.closed = outer
    return exit_


def places_left(run: Run, block: n.Block) -> int:
    """The places that end with this block, which so runs once in them."""
    match block[-1] if block and run.place else None:
        case n.Return():
            return run.frame.loops
        case n.Jump("break") if run.place:
            return run.place.bit
        case n.Jump("raise"):
            return run.frame.loops
        case n.With(_, body):
            return places_left(run, body)
    return 0


def assign(run: Run, target: n.Expr, value: Value) -> None:
    match target:
        case n.Name(name):
            value.name = value.name or name
            names.bind(run, name, value)
        case n.Attribute(_, owner, name):
            value.name = value.name or name
            objects.set_attribute(run, expressions.evaluate(run, owner), name, value)
        case n.Subscript(owner, indices):
            keys = [expressions.evaluate(run, index) for index in indices]
            items.set_item(run, expressions.evaluate(run, owner), keys, value)
        case n.Display(targets):
            is_starred = any(isinstance(each, n.Starred) for each in targets)
            for position, each in enumerate(targets):
                assign(run, each, items.unpack(run, value, None if is_starred else position))
        case n.Starred(inner):
            assign(run, inner, run.new(holds=[value]))


def _assign(run: Run, node: n.Assign) -> None:
    value = expressions.evaluate(run, node.value)
    for target in node.targets:
        if value.kind is Kind.SCALAR and isinstance(target, n.Attribute) and loops.is_step(node):
            value = _counter(run, target)
        assign(run, target, value)


def _counter(run: Run, target: n.Attribute) -> Value:
    """The result of `self.step += 1`."""
    value, born = run.new(Kind.SCALAR), expressions.evaluate(run, target).born
    place = run.place
    while place and born < place.start:
        value.counts |= place.bit & ~run.conditional
        place = place.parent
    return value


def _evaluate(run: Run, node: n.Evaluate) -> None:
    run.statement = node.value.site if isinstance(node.value, n.Call) else None
    value = expressions.evaluate(run, node.value)
    if any(meaning(option.label) is Api.CLEAR for option in value.options):
        run.record(Effect.WRONG_CLEAN_UP).detail = "clear_session is named but not called"


def _return(run: Run, node: n.Return) -> Exit:
    run.frame.results.append(expressions.evaluate(run, node.value))
    return Exit.FUNCTION


def _jump(run: Run, node: n.Jump) -> Exit:
    return Exit.FUNCTION if node.keyword == "raise" else Exit.PASS


def _delete(run: Run, node: n.Delete) -> None:
    if isinstance(node.target, n.Subscript):
        items.shrink(expressions.evaluate(run, node.target.owner))
    else:
        deleted = Arguments([expressions.evaluate(run, node.target)])
        run.record(Effect.WRONG_CLEAN_UP, None, deleted).detail = "del does not release it"


def _if(run: Run, node: n.If) -> Exit | None:
    test = conditions.test_of(run, expressions.evaluate(run, node.test))
    branches = []
    for side, block in ((test, node.then), (test.negated(), node.otherwise)):
        if side.truth is not False:
            branch = partial(conditions.under, run, side, partial(run_block, run, block))
            branches.append((side, branch if block else _nothing))
        elif block:
            run.unreached(partial(run_block, run, block))
    exits = _alternatives(run, [branch for _, branch in branches])
    going_on = [side for (side, _), exit_ in zip(branches, exits, strict=True) if not exit_]
    if len(going_on) == 1 and (any(exits) or _ends_early(node.then) or _ends_early(node.otherwise)):
        conditions.assume(run, going_on[0])
        if any(exits):
            run.conditional |= run.active
    return None if going_on else exits[0]


def _nothing() -> None:
    """The `else` that is not written."""


def _ends_early(block: n.Block) -> bool:
    return bool(block) and isinstance(block[-1], n.Return | n.Jump)


def _alternatives(run: Run, branches: list[Callable[[], Exit | None]]) -> list[Exit | None]:
    """Runs each branch from the same state, and merges what they leave behind."""
    if len(branches) == 1:
        return [branches[0]()]
    exits: list[Exit | None] = []

    def take(branch: Callable[[], Exit | None]) -> None:
        exits.append(branch())

    results = [run.attempt(partial(take, branch)) for branch in branches]
    going_on = [writes for writes, exit_ in zip(results, exits, strict=True) if not exit_]
    scope: Scope = run.frame.scope
    for writes, exit_ in zip(results, exits, strict=True):
        if exit_ is Exit.FUNCTION and going_on:  # Its locals end with it.
            for slot in [slot for each in results for slot in each if slot[0] is scope]:
                if survivor := going_on[0].get(slot, scope.slots.get(slot[1])):
                    writes[slot] = survivor
                else:
                    writes.pop(slot, None)
    run.merge(results)
    return exits


def _try(run: Run, node: n.Try) -> Exit | None:
    def succeed() -> Exit | None:
        left = places_left(run, node.otherwise)  # A retry loop.
        with run.once(left):
            exit_ = run_block(run, node.body)
        return exit_ or run_block(run, node.otherwise)

    def fail(handler: n.Block) -> Exit | None:
        outer, run.is_handling_error = run.is_handling_error, True
        with run.once(run.active):
            exit_ = run_block(run, handler)
        run.is_handling_error = outer
        return exit_

    exits = _alternatives(run, [succeed, *(partial(fail, each) for each in node.handlers)])
    if exits[0] is Exit.FUNCTION and not all(exits):  # What follows is a handler in all but name.
        run.closed |= run.active
    return run_block(run, node.final) or (exits[0] if all(exits) else None)


def _with(run: Run, node: n.With) -> Exit | None:
    outer_tape = run.tape_in
    managers = []
    for expression, target in node.items:
        manager = entered = expressions.evaluate(run, expression)
        if isinstance(manager, Generator):
            entered = run.join(calls.run_generator(run, manager).items)
        elif isinstance(manager, Instance):
            entered = calls.call_method(run, manager, "__enter__") or manager
            managers.append(manager)
        elif manager.kind is Kind.TAPE:
            run.tape_in = run.frame.module
        elif manager.attribute == "stop_recording":
            run.tape_in = None
        if target:
            assign(run, target, entered)
    exit_ = run_block(run, node.body)
    run.tape_in = outer_tape
    for instance in managers:
        calls.call_method(run, instance, "__exit__")
    return exit_


RUNNERS: dict[type[n.Stmt], Callable[[Run, Any], Exit | None]] = {
    n.Assign: _assign,
    n.Evaluate: _evaluate,
    n.Return: _return,
    n.Jump: _jump,
    n.Delete: _delete,
    n.If: _if,
    n.Try: _try,
    n.With: _with,
    # These modules and this one import each other.
    n.Import: lambda run, node: names.run_import(run, node),
    n.Loop: lambda run, node: loops.run_loop(run, node),
    n.Function: lambda run, node: definitions.define_function(run, node),
    n.Class: lambda run, node: definitions.define_class(run, node),
}
