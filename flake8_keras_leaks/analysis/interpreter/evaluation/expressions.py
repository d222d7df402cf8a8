"""Works out the value of an expression."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from flake8_keras_leaks.analysis.interpreter.evaluation import calls, definitions, loops, statements
from flake8_keras_leaks.analysis.interpreter.operations import (
    attributes,
    conditions,
    items,
    iteration,
    names,
)
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Effect
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Choice,
    Const,
    Container,
    Kind,
    Value,
    any_variant_in,
    constant,
)
from flake8_keras_leaks.analysis.parsing import nodes as n

FOLDED: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Subtract": operator.sub,
    "Multiply": operator.mul,
    "FloorDivide": operator.floordiv,
}
LARGEST_FOLDED = 10**12
NUMBERS = (Kind.SCALAR, Kind.DIMENSION)
TENSORS = (Kind.TENSOR, Kind.VARIABLE, Kind.INPUT)


def evaluate(walk: Walk, node: n.Expr) -> Value:
    if type(node) is n.Name:  # As half of them are.
        return names.look_up(walk, node.id)
    return EVALUATORS[type(node)](walk, node)


def _attribute(walk: Walk, node: n.Attribute) -> Value:
    return attributes.get_attribute(walk, evaluate(walk, node.owner), node.name, node.site)


def _subscript(walk: Walk, node: n.Subscript) -> Value:
    owner = evaluate(walk, node.owner)
    return items.get_item(walk, owner, [evaluate(walk, index) for index in node.indices])


def _slice(walk: Walk, node: n.Slice) -> Value:
    lower, upper, step = (
        evaluate(walk, part) if part else None for part in (node.lower, node.upper, node.step)
    )
    value = items.SliceValue(walk.now, lower, upper, step)
    match node.upper:
        case n.Arithmetic(_, "Add", start, n.Literal(1)) if node.lower:
            value.is_one_sample = list(n.names_in(start)) == list(n.names_in(node.lower))
    return value


def _call(walk: Walk, node: n.Call) -> Value:
    callee = evaluate(walk, node.callee)
    arguments = Arguments()
    for argument in node.positional:
        value = evaluate(walk, argument)
        if not isinstance(argument, n.Starred) and not arguments.unpacked:
            arguments.positional.append(value)
        elif isinstance(value, Container) and value.is_exact and not arguments.unpacked:
            arguments.positional += value.items
        else:
            arguments.unpacked = walk.new(holds=filter(None, [value, arguments.unpacked]))
    for name, argument in node.named:
        value = evaluate(walk, argument)
        if name:
            arguments.named[name] = value
            continue
        arguments.named |= items.keywords(value)
        if not (isinstance(value, Container) and value.is_exact):
            arguments.unpacked = walk.new(holds=filter(None, [value, arguments.unpacked]))
    name = spelling(node.callee) or callee.name or _table_name(node.callee)
    outer = walk.enter(name, node.site)  # `calling` is too slow for every call.
    result = calls.call(walk, callee, arguments)
    walk.call_site = outer
    return result


def _table_name(node: n.Expr) -> str:
    return f"{spelling(node.owner)}[...]" if isinstance(node, n.Subscript) else ""


def spelling(node: n.Expr) -> str:
    """Return the last part of a dotted name."""
    return (
        node.id if isinstance(node, n.Name) else node.name if isinstance(node, n.Attribute) else ""
    )


def _display(walk: Walk, node: n.Display) -> Value:
    members: list[Value] = []
    unpacked: list[Value] = []
    is_exact = True
    for item in node.items:
        value = evaluate(walk, item)
        unpacked += [value] if isinstance(item, n.Starred) else []
        if isinstance(item, n.Starred) and isinstance(value, Container):
            members += value.items if value.is_exact else [*value.items, walk.new(holds=[value])]
            is_exact &= value.is_exact
        else:
            members.append(value)
            is_exact &= not isinstance(item, n.Starred)
    result = Container(walk.now, members, is_exact)
    result.joined = unpacked
    return result


def _dict(walk: Walk, node: n.DictDisplay) -> Value:
    keys = [evaluate(walk, key) if key else walk.new() for key in node.keys]
    return items.new_dict(walk, keys, [evaluate(walk, value) for value in node.values])


def _arithmetic(walk: Walk, node: n.Arithmetic) -> Value:
    left, right = operands = evaluate(walk, node.left), evaluate(walk, node.right)
    a, b = constant(left), constant(right)
    if isinstance(a, int) and isinstance(b, int) and b and node.operator in FOLDED:
        folded = FOLDED[node.operator](a, b)
        if abs(folded) < LARGEST_FOLDED:
            return Const(walk.now, folded)
    if left.kind is Kind.CONTAINER or right.kind is Kind.CONTAINER:
        return items.combine(walk, left, right, is_sum=node.operator == "Add")
    result = Value(walk.now, Kind.UNKNOWN, operands, any_variant_in(operands))
    if isinstance(a, str) or (left.kind in NUMBERS and right.kind in NUMBERS):
        result.kind, result.holds = Kind.SCALAR, []
        # A remainder takes only a few values, and a quotient changes seldom.
        if isinstance(a, str) or node.operator not in ("Modulo", "FloorDivide", "BitAnd"):
            result.induction_in = left.induction_in | right.induction_in
        if left.kind is Kind.DIMENSION and node.operator in ("Add", "Subtract"):
            result.kind, result.axis = Kind.DIMENSION, left.axis
    elif (
        left.kind in TENSORS or right.kind in TENSORS or (walk.is_traced and _is_data(walk, result))
    ):
        result.kind, result.is_symbolic = Kind.TENSOR, left.is_symbolic or right.is_symbolic
        with walk.calling("an operator", node.site):
            walk.record(Effect.OP, result, Arguments([left, right]))
    elif Kind.ARRAY in (left.kind, right.kind):
        result.kind, result.origin = Kind.ARRAY, left if left.kind is Kind.ARRAY else right
        result.is_large = result.origin.is_large and node.operator != "MatrixMultiply"
        result.is_one_sample = result.origin.is_one_sample
    result.is_structure = left.is_structure or right.is_structure
    return result


def _is_data(walk: Walk, value: Value) -> bool:
    """Whether a value in a trace derives from the traced function's arguments."""
    return any(
        part.variant_in & walk.open_regions and part.kind is Kind.UNKNOWN for part in value.holds
    )


def _unary(walk: Walk, node: n.Unary) -> Value:
    operand = evaluate(walk, node.operand)
    if node.operator == "Not":
        return conditions.outcome(
            walk, conditions.test_of(walk, operand).negated(), operand.variant_in
        )
    number = constant(operand)
    if node.operator == "Minus" and isinstance(number, int | float):
        return Const(walk.now, -number)
    result = Value(walk.now, operand.kind, [operand], operand.variant_in)
    result.induction_in = operand.induction_in
    return result


def _comparison(walk: Walk, node: n.Comparison) -> Value:
    return conditions.compare(walk, node.operator, [evaluate(walk, each) for each in node.operands])


def _logical(walk: Walk, node: n.Logical) -> Value:
    left = evaluate(walk, node.left)
    goes_on = conditions.test_of(walk, left)
    goes_on = goes_on if node.is_and else goes_on.negated()
    values = conditions.either(walk, goes_on, lambda: evaluate(walk, node.right), lambda: left)
    second = conditions.test_of(walk, values[0])
    test = goes_on.both(second if node.is_and else second.negated())
    if len(values) == 1 and not values[0].test and values[0].kind is not Kind.PLAIN:
        return values[0]
    result = Choice(walk.now, values)
    result.test = test if node.is_and else test.negated()
    return result


def _formatted(walk: Walk, node: n.Formatted) -> Value:
    return walk.text_of([evaluate(walk, part) for part in node.parts])


def _conditional(walk: Walk, node: n.Conditional) -> Value:
    test = conditions.test_of(walk, evaluate(walk, node.test))
    values = conditions.either(
        walk, test, lambda: evaluate(walk, node.then), lambda: evaluate(walk, node.otherwise)
    )
    return walk.join(values)


def _walrus(walk: Walk, node: n.Walrus) -> Value:
    value = evaluate(walk, node.value)
    statements.assign(walk, node.target, value)
    return value


def _starred(walk: Walk, node: n.Starred) -> Value:
    value = evaluate(walk, node.value)
    iteration.consume(walk, value)
    return value


def _yield(walk: Walk, node: n.Yield) -> Value:
    value = evaluate(walk, node.value)
    if node.delegates:
        iteration.consume(walk, value)
    if walk.frame.yielded:
        walk.keep(walk.frame.yielded, [walk.new(holds=[value]) if node.delegates else value])
    return walk.new()


EVALUATORS: dict[type[n.Expr], Callable[[Walk, Any], Value]] = {
    n.Literal: lambda walk, node: Const(walk.now, node.value),
    n.Starred: _starred,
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
    n.Comprehension: lambda walk, node: loops.comprehend(walk, node),
    n.FunctionDef: lambda walk, node: definitions.new_function(walk, node),
}
