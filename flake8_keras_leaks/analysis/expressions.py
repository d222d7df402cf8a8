"""Works out the value of an expression."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from . import calls, conditions, definitions, items, loops, names, objects, statements
from . import nodes as n
from .state import Run
from .timeline import Effect
from .values import Arguments, Choice, Const, Container, Kind, Value, constant, varying

FOLDED: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Subtract": operator.sub,
    "Multiply": operator.mul,
    "FloorDivide": operator.floordiv,
}
LARGEST_FOLDED = 10**12
NUMBERS = (Kind.SCALAR, Kind.DIMENSION)
TENSORS = (Kind.TENSOR, Kind.VARIABLE, Kind.INPUT)


def evaluate(run: Run, node: n.Expr) -> Value:
    if type(node) is n.Name:  # As half of them are.
        return names.look_up(run, node.id)
    return EVALUATORS[type(node)](run, node)


def _attribute(run: Run, node: n.Attribute) -> Value:
    return objects.get_attribute(run, evaluate(run, node.owner), node.name, node.site)


def _subscript(run: Run, node: n.Subscript) -> Value:
    owner = evaluate(run, node.owner)
    return items.get_item(run, owner, [evaluate(run, index) for index in node.indices])


def _slice(run: Run, node: n.Slice) -> Value:
    lower, upper, step = (
        evaluate(run, part) if part else None for part in (node.lower, node.upper, node.step)
    )
    value = items.Slice(run.now, lower, upper, step)
    match node.upper:
        case n.Arithmetic(_, "Add", start, n.Literal(1)) if node.lower:
            value.is_one_sample = list(n.names_in(start)) == list(n.names_in(node.lower))
    return value


def _call(run: Run, node: n.Call) -> Value:
    callee = evaluate(run, node.callee)
    arguments = Arguments()
    for argument in node.positional:
        value = evaluate(run, argument)
        if not isinstance(argument, n.Starred) and not arguments.unpacked:
            arguments.positional.append(value)
        elif isinstance(value, Container) and value.is_exact and not arguments.unpacked:
            arguments.positional += value.items
        else:
            arguments.unpacked = run.new(holds=filter(None, [value, arguments.unpacked]))
    for name, argument in node.named:
        value = evaluate(run, argument)
        if name:
            arguments.named[name] = value
            continue
        arguments.named |= items.keywords(value)
        if not (isinstance(value, Container) and value.is_exact):
            arguments.unpacked = run.new(holds=filter(None, [value, arguments.unpacked]))
    name = spelling(node.callee) or callee.name or _table_name(node.callee)
    outer = run.enter(name, node.site)  # `calling` is too slow for every call.
    result = calls.call(run, callee, arguments)
    run.link = outer
    return result


def _table_name(node: n.Expr) -> str:
    return f"{spelling(node.owner)}[...]" if isinstance(node, n.Subscript) else ""


def spelling(node: n.Expr) -> str:
    """The last part of a dotted name."""
    return (
        node.id if isinstance(node, n.Name) else node.name if isinstance(node, n.Attribute) else ""
    )


def _display(run: Run, node: n.Display) -> Value:
    members: list[Value] = []
    is_exact = True
    for item in node.items:
        value = evaluate(run, item)
        if isinstance(item, n.Starred) and isinstance(value, Container):
            members += value.items if value.is_exact else [*value.items, run.new(holds=[value])]
            is_exact &= value.is_exact
        else:
            members.append(value)
            is_exact &= not isinstance(item, n.Starred)
    return Container(run.now, members, is_exact)


def _dict(run: Run, node: n.DictDisplay) -> Value:
    keys = [evaluate(run, key) if key else run.new() for key in node.keys]
    return items.new_dict(run, keys, [evaluate(run, value) for value in node.values])


def _arithmetic(run: Run, node: n.Arithmetic) -> Value:
    left, right = operands = evaluate(run, node.left), evaluate(run, node.right)
    a, b = constant(left), constant(right)
    if isinstance(a, int) and isinstance(b, int) and b and node.operator in FOLDED:
        folded = FOLDED[node.operator](a, b)
        if abs(folded) < LARGEST_FOLDED:
            return Const(run.now, folded)
    if left.kind is Kind.CONTAINER or right.kind is Kind.CONTAINER:
        return items.combine(run, left, right, is_sum=node.operator == "Add")
    result = Value(run.now, Kind.UNKNOWN, operands, varying(operands))
    if isinstance(a, str) or (left.kind in NUMBERS and right.kind in NUMBERS):
        result.kind, result.holds = Kind.SCALAR, []
        # A remainder takes only a few values, and a quotient changes seldom.
        if isinstance(a, str) or node.operator not in ("Modulo", "FloorDivide", "BitAnd"):
            result.counts = left.counts | right.counts
        if left.kind is Kind.DIMENSION and node.operator in ("Add", "Subtract"):
            result.kind, result.axis = Kind.DIMENSION, left.axis
    elif left.kind in TENSORS or right.kind in TENSORS or (run.is_traced and _is_data(run, result)):
        result.kind, result.is_symbolic = Kind.TENSOR, left.is_symbolic or right.is_symbolic
        with run.calling("an operator", node.site):
            run.record(Effect.OP, result, Arguments([left, right]))
    elif Kind.ARRAY in (left.kind, right.kind):
        result.kind, result.origin = Kind.ARRAY, left if left.kind is Kind.ARRAY else right
        result.is_large = result.origin.is_large and node.operator != "MatrixMultiply"
        result.is_one_sample = result.origin.is_one_sample
    result.is_structure = left.is_structure or right.is_structure
    return result


def _is_data(run: Run, value: Value) -> bool:
    """In a trace, what derives from the arguments."""
    return any(part.varies & run.active and part.kind is Kind.UNKNOWN for part in value.holds)


def _unary(run: Run, node: n.Unary) -> Value:
    operand = evaluate(run, node.operand)
    if node.operator == "Not":
        return conditions.outcome(run, conditions.test_of(run, operand).negated(), operand.varies)
    number = constant(operand)
    if node.operator == "Minus" and isinstance(number, int | float):
        return Const(run.now, -number)
    result = Value(run.now, operand.kind, [operand], operand.varies)
    result.counts = operand.counts
    return result


def _comparison(run: Run, node: n.Comparison) -> Value:
    return conditions.compare(run, node.operator, [evaluate(run, each) for each in node.operands])


def _logical(run: Run, node: n.Logical) -> Value:
    left = evaluate(run, node.left)
    goes_on = conditions.test_of(run, left)
    goes_on = goes_on if node.is_and else goes_on.negated()
    values = conditions.either(run, goes_on, lambda: evaluate(run, node.right), lambda: left)
    second = conditions.test_of(run, values[0])
    test = goes_on.both(second if node.is_and else second.negated())
    if len(values) == 1 and not values[0].test and values[0].kind is not Kind.PLAIN:
        return values[0]
    result = Choice(run.now, values)
    result.test = test if node.is_and else test.negated()
    return result


def _formatted(run: Run, node: n.Formatted) -> Value:
    return text_of(run, [evaluate(run, part) for part in node.parts])


def text_of(run: Run, parts: list[Value]) -> Value:
    result = Value(run.now, Kind.SCALAR, (), varying(parts))
    for part in parts:
        result.counts |= part.counts
    return result


def _conditional(run: Run, node: n.Conditional) -> Value:
    test = conditions.test_of(run, evaluate(run, node.test))
    values = conditions.either(
        run, test, lambda: evaluate(run, node.then), lambda: evaluate(run, node.otherwise)
    )
    return run.join(values)


def _walrus(run: Run, node: n.Walrus) -> Value:
    value = evaluate(run, node.value)
    statements.assign(run, node.target, value)
    return value


def _yield(run: Run, node: n.Yield) -> Value:
    value = evaluate(run, node.value)
    if run.frame.yielded:
        run.keep(run.frame.yielded, [run.new(holds=[value]) if node.delegates else value])
    return run.new()


EVALUATORS: dict[type[n.Expr], Callable[[Run, Any], Value]] = {
    n.Literal: lambda run, node: Const(run.now, node.value),
    n.Starred: lambda run, node: evaluate(run, node.value),
    n.Attribute: _attribute,
    n.Subscript: _subscript,
    n.Slice: _slice,
    n.Call: _call,
    n.Display: _display,
    n.DictDisplay: _dict,
    n.Arithmetic: _arithmetic,
    n.Unary: _unary,
    n.Comparison: _comparison,
    n.Logical: _logical,
    n.Formatted: _formatted,
    n.Conditional: _conditional,
    n.Walrus: _walrus,
    n.Yield: _yield,
    # These modules and this one import each other.
    n.Comprehension: lambda run, node: loops.comprehend(run, node),
    n.Function: lambda run, node: definitions.new_function(run, node),
}
