"""Walks one pass of a loop, a comprehension or a `map`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from . import calls, conditions, expressions, names, shortcuts, statements
from . import nodes as n
from .state import Run
from .timeline import Effect, Place, Role
from .values import (
    Arguments,
    Choice,
    Const,
    Container,
    Generator,
    Kind,
    Scope,
    Value,
    constant,
    lineage,
)

STEPS = ("Add", "Subtract", "Multiply", "Divide")
PARTS_OF_A_MODEL = (Kind.LAYER, Kind.INPUT, Kind.VARIABLE)


def run_loop(run: Run, node: n.Loop) -> None:
    iterable = expressions.evaluate(run, node.header) if node.target else None
    with _loop(run, node.site, iterable, node.target, node.header) as place:
        run.frame.loops |= place.bit
        _forget_assigned(run, node, place)
        if iterable is None:
            place.passes = _passes_of_while(run, node)
            expressions.evaluate(run, node.header)
        if _is_retry(node):
            run.closed |= place.bit
        statements.run_block(run, node.body)
        run.frame.loops ^= place.bit
    statements.run_block(run, node.otherwise)


def comprehend(run: Run, node: n.Comprehension) -> Value:
    result = Container(run.now, [], False, [] if node.key else None)
    outer = run.frame.scope
    run.frame.scope = Scope(run.now, outer)

    def walk(clauses: list[n.Clause]) -> None:
        if not clauses:
            if node.key and result.keys is not None:
                result.keys.append(expressions.evaluate(run, node.key))
            run.keep(result, [expressions.evaluate(run, node.element)])
            return
        clause = clauses[0]
        iterable = expressions.evaluate(run, clause.iterable)
        with _loop(run, node.site, iterable, clause.target, clause.iterable) as place:
            for test in clause.tests:
                conditions.assume(run, conditions.test_of(run, expressions.evaluate(run, test)))
            walk(clauses[1:])
        result.is_structure = place.is_structure
        if len(node.clauses) == 1:
            result.length = place.passes

    walk(node.clauses)
    run.frame.scope = outer
    if node.is_lazy:
        result.kind = Kind.GENERATOR
        with run.calling("a generator", node.site):
            run.create(Effect.CREATE, result, Arguments())
    return result


def run_map(run: Run, function: Value, iterables: list[Value]) -> Value:
    result, link = Container(run.now, [], False), run.link
    if link and iterables:
        with _loop(run, link.site, iterables[0], None, None) as place:
            place.caller, link.name = link.parent, function.name or link.name
            elements = [element_of(run, iterable, place) for iterable in iterables]
            run.keep(result, [calls.call(run, function, Arguments(elements))])
    return result


@contextmanager
def _loop(
    run: Run, site: n.Site, iterable: Value | None, target: n.Expr | None, header: n.Expr | None
) -> Iterator[Place]:
    if iterable:
        for part in iterable.zipped or [iterable]:
            if part.kind is Kind.DATASET:
                run.record(Effect.CONSUME, part)
    conditional = run.conditional
    with run.repeating(Role.LOOP) as place:
        place.site, place.iterable, place.target, place.header = site, iterable, target, header
        place.is_foreign = shortcuts.is_foreign(run, place)
        if iterable:
            lengths = [option.length for option in iterable.options]
            # An empty list is one that is filled where the analysis did not see it.
            place.passes = max(filter(None, lengths)) if all(lengths) else None
            place.is_structure = is_structure(iterable)
            if target:
                statements.assign(run, target, element_of(run, iterable, place))
        yield place
    run.conditional = conditional
    _note_growth(place)


def is_structure(iterable: Value) -> bool:
    if iterable.is_structure or iterable.kind is Kind.SHAPE:
        return True
    if isinstance(iterable, Container) and iterable.items:
        return all(item.kind in PARTS_OF_A_MODEL or item.is_symbolic for item in iterable.items)
    return any(map(is_structure, iterable.zipped))


def element_of(run: Run, iterable: Value, place: Place) -> Value:
    bit = place.bit
    if iterable.zipped:
        return Container(run.now, [element_of(run, part, place) for part in iterable.zipped], True)
    if isinstance(iterable, Choice):
        elements = [element_of(run, option, place) for option in iterable.options]
        return run.join(elements, iterable.varies)
    if isinstance(iterable, Generator):
        with run.once(run.active):
            iterable = calls.run_generator(run, iterable)
    members = (iterable.keys or iterable.items) if isinstance(iterable, Container) else []
    if iterable.kind is Kind.RANGE:
        element = Value(run.now, Kind.SCALAR, (), bit | iterable.varies)
        element.counts = bit
    elif members:
        element = Choice(run.now, members, bit)
        if all(isinstance(member, Const) for member in members) and iterable.length:
            is_distinct = len({constant(member) for member in members}) == len(members)
            element.counts = bit if is_distinct and element.kind is Kind.SCALAR else 0
    else:
        is_data = iterable.kind in (Kind.ARRAY, Kind.TENSOR)
        kind = iterable.kind if is_data else Kind.UNKNOWN
        # It is as old as the collection, but is another object on each pass.
        element = Value(iterable.born, kind, [iterable], bit | iterable.varies)
        element.is_absent = isinstance(iterable, Container) and iterable.is_exact
    return element


def is_step(statement: n.Stmt) -> bool:
    """Whether it is like `step += 1` or `rate = rate * 0.9`."""
    match statement:
        case n.Assign([target], n.Arithmetic(_, operator, left, n.Literal(int() | float()))):
            return operator in STEPS and list(n.names_in(target)) == list(n.names_in(left))
    return False


def _stepped_names(node: n.Loop) -> dict[str, n.Expr]:
    return {
        target.id: statement.value
        for statement in node.body
        if isinstance(statement, n.Assign) and is_step(statement)
        for target in statement.targets
        if isinstance(target, n.Name) and node.assigned.count(target.id) == 1
    }


def _forget_assigned(run: Run, node: n.Loop, place: Place) -> None:
    """A variable that the body assigns has its first value on the first pass only."""
    stepped = _stepped_names(node)
    for name in dict.fromkeys(node.assigned):
        scope = names.scope_of(run, name)
        if (first := scope.slots.get(name)) and first.born < place.start:
            value = Choice(first.born, [first], place.bit)
            value.name = name
            if name in stepped and value.kind is Kind.SCALAR:
                value.counts = place.bit | first.counts
            run.write(scope, name, value)


def _passes_of_while(run: Run, node: n.Loop) -> int | None:
    """Of `while i < 3`, where `i` counts in ones."""
    match node.header:
        case n.Comparison("LessThan" | "LessThanEqual" as operator, [n.Name(name), limit]):
            step = _stepped_names(node).get(name)
            first = constant(names.look_up(run, name).options[0])
            last = constant(expressions.evaluate(run, limit))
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


def _note_growth(place: Place) -> None:
    """Marks the tensors and lists that each pass makes longer."""
    for before, after in place.carried:
        if before and any(before in lineage(part) for part in after.joined):
            before.grows |= place.bit
            after.grows |= place.bit
    for event in place.events(Effect.KEEP):
        owner = event.value
        is_list = isinstance(owner, Container) and owner.keys is None and not owner.can_shrink
        if is_list and owner.born < place.start and not event.conditional & place.bit:
            owner.grows |= place.bit
