"""Walks one pass of a loop or a comprehension."""

from __future__ import annotations

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.evaluation import expressions, statements
from flake8_keras_leaks.analysis.interpreter.operations import conditions, iteration, names
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Choice,
    Container,
    Kind,
    Scope,
    Value,
    constant,
)
from flake8_keras_leaks.analysis.parsing import nodes as n

STEPS = ("Add", "Subtract", "Multiply", "Divide")


def run_loop(walk: Walk, node: n.Loop) -> None:
    iterable = expressions.evaluate(walk, node.header) if node.target else None
    with iteration.loop(walk, node.site, iterable, node.target, node.header) as region:
        if iterable and node.target:
            statements.assign(walk, node.target, iteration.element_of(walk, iterable, region))
        walk.frame.loops |= region.bit
        forgotten = _forget_assigned(walk, node, region)
        if iterable is None:
            region.passes = _passes_of_while(walk, node)
            expressions.evaluate(walk, node.header)
        if _is_retry(node):
            walk.at_most_once_in |= region.bit
        statements.run_block(walk, node.body)
        walk.frame.loops ^= region.bit
        for name, value in forgotten.items():  # As after `model = train(model)`.
            after = names.scope_of(walk, name).slots.get(name)
            if (
                after
                and after.options == value.options
                and not value.holds[0].variant_in & region.bit
            ):
                value.variant_in &= ~region.bit
    statements.run_block(walk, node.otherwise)


def comprehend(walk: Walk, node: n.Comprehension) -> Value:
    result = Container(walk.now, [], False, [] if node.key else None)
    outer = walk.frame.scope
    walk.frame.scope = Scope(walk.now, outer)

    def run_clauses(clauses: list[n.Clause]) -> None:
        if not clauses:
            if node.key and result.keys is not None:
                result.keys.append(expressions.evaluate(walk, node.key))
            walk.keep(result, [expressions.evaluate(walk, node.element)])
            return
        clause = clauses[0]
        iterable = expressions.evaluate(walk, clause.iterable)
        with iteration.loop(walk, node.site, iterable, clause.target, clause.iterable) as region:
            statements.assign(walk, clause.target, iteration.element_of(walk, iterable, region))
            for test in clause.tests:
                conditions.assume(walk, conditions.test_of(walk, expressions.evaluate(walk, test)))
            run_clauses(clauses[1:])
        result.is_structure = region.is_structure
        if len(node.clauses) == 1:
            result.length = region.passes

    run_clauses(node.clauses)
    walk.frame.scope = outer
    if node.is_lazy:
        result.kind = Kind.GENERATOR
        with walk.calling("a generator", node.site):
            walk.create(Effect.CREATE, result, Arguments())
    return result


def is_step(statement: n.Stmt) -> bool:
    """Whether it is like `step += 1` or `rate = rate * 0.9`."""
    match statement:
        case n.Assign([target], n.Arithmetic(_, operator, left, n.Literal(int() | float()))):
            return operator in STEPS and list(n.names_in(target)) == list(n.names_in(left))
    return False


def _on_every_pass(block: n.Suite) -> Iterator[n.Stmt]:
    for statement in block:
        yield statement
        if isinstance(statement, n.With | n.Try):
            yield from _on_every_pass(statement.body)
        if isinstance(statement, n.Try):
            yield from _on_every_pass(statement.final)


def _stepped_names(node: n.Loop) -> dict[str, n.Expr]:
    return {
        target.id: statement.value
        for statement in _on_every_pass(node.body)
        if isinstance(statement, n.Assign) and is_step(statement)
        for target in statement.targets
        if isinstance(target, n.Name) and node.assigned.count(target.id) == 1
    }


def _forget_assigned(walk: Walk, node: n.Loop, region: Region) -> dict[str, Value]:
    """Make each variable that the body assigns vary, since only the first pass sees its value."""
    stepped = _stepped_names(node)
    forgotten: dict[str, Value] = {}
    for name in dict.fromkeys(node.assigned):
        scope = names.scope_of(walk, name)
        if (first := scope.slots.get(name)) and first.born < region.start:
            value = forgotten[name] = Choice(first.born, [first], region.bit)
            value.name = name
            if name in stepped and value.kind is Kind.SCALAR:
                value.induction_in = region.bit | first.induction_in
            walk.write(scope, name, value)
    return forgotten


def _passes_of_while(walk: Walk, node: n.Loop) -> int | None:
    """Return the passes of a loop such as `while i < 3`, where `i` counts in ones."""
    match node.header:
        case n.Comparison("LessThan" | "LessThanEqual" as operator, [n.Name(name), limit]):
            step = _stepped_names(node).get(name)
            first = constant(names.look_up(walk, name).options[0])
            last = constant(expressions.evaluate(walk, limit))
            if isinstance(first, int) and isinstance(last, int):
                match step:
                    case n.Arithmetic(_, "Add", _, n.Literal(1)):
                        return last - first + (operator == "LessThanEqual")
    return None


def _is_retry(node: n.Loop) -> bool:
    """Whether it is a `while` that a `try` in its body ends by succeeding."""
    tested = set() if node.target else set(n.names_in(node.header))
    return any(
        isinstance(statement, n.Assign)
        and not tested.isdisjoint(next(n.names_in(t), "") for t in statement.targets)
        and isinstance(statement.value, n.Literal | n.Call)
        and not isinstance(statement.targets[0], n.Display)
        for attempt in node.body
        if isinstance(attempt, n.Try)
        for statement in attempt.body + attempt.otherwise
    )
