"""Puts probes into a syntax tree. Every node keeps its position, so tracebacks do not change."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

# Probes are found on `sys`, and do nothing where they are missing, because functions get pickled
# and sent to worker processes.
BLOCK = "__import__('sys').__dict__.get('keras_leaks_{}', __import__('contextlib').nullcontext)({})"
EACH = "__import__('sys').__dict__.get('keras_leaks_each', lambda _, items: items)({})"
CALL = "__import__('sys').__dict__.get('keras_leaks_call', lambda _, body: body())({}, lambda: 0)"

LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def in_order(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each node of a tree, parents first.

    This does not recurse, as a long `elif` chain is a deep tree.
    """
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(list(ast.iter_child_nodes(node))))


def addresses(tree: ast.Module) -> dict[ast.AST, str]:
    """Return a name for the module and for each statement and expression in it.

    The names are the same on every Python version, which columns are not.
    """
    seen: Counter[str] = Counter()
    found: dict[ast.AST, str] = {tree: "Module"}
    for node in in_order(tree):
        if isinstance(node, (ast.stmt, ast.expr)):
            prefix = f"{type(node).__name__}:{node.lineno}"
            found[node] = f"{prefix}:{seen[prefix]}"
            seen[prefix] += 1
    return found


def instrumented(tree: ast.Module, marks: list[dict[str, Any]]) -> ast.Module:
    """Put a probe at each mark, in place, and return the tree.

    A mark has an `address`, and the index of a region or statement.
    """
    nodes = {address: node for node, address in addresses(tree).items()}
    around: defaultdict[ast.AST, list[str]] = defaultdict(list)
    for mark in marks:
        node = nodes.get(mark["address"])
        if node is None:  # The runner has rewritten that statement.
            continue
        if "statement" in mark:
            around[node].append(BLOCK.format("statement", mark["statement"]))
        elif isinstance(node, LOOPS):
            node.body = [_within(BLOCK.format("pass", mark["region"]), node.body)]
            around[node].insert(0, BLOCK.format("loop", mark["region"]))
        else:
            _probe_inside(node, mark["region"])
    for parent in list(in_order(tree)):
        for _, block in ast.iter_fields(parent):
            for index, statement in enumerate(block if isinstance(block, list) else ()):
                for probe in around.get(statement, ()):
                    block[index] = _within(probe, [block[index]])
    return tree


def probe_items(node: Any, region: int | str) -> None:
    """Make each item of a comprehension, or of `map(function, items)`, a pass."""
    if isinstance(node, COMPREHENSIONS):
        node.generators[-1].iter = _each(region, node.generators[-1].iter)
    else:
        node.args[-1] = _each(region, node.args[-1])


def _probe_inside(node: ast.AST, region: int) -> None:
    if isinstance(node, (*COMPREHENSIONS, ast.Call)):
        probe_items(node, region)
    elif isinstance(node, ast.Lambda):
        call = _expression(CALL.format(region), node.body)
        call.args[1].body, node.body = node.body, call
    elif isinstance(node, (*FUNCTIONS, ast.Module)):
        start = first_statement(node)
        node.body[start:] = [_within(BLOCK.format("function", region), node.body[start:])]


def first_statement(node: Any) -> int:
    """Return the index in a body where a probe may go: after the docstring and future imports."""
    start = int(ast.get_docstring(node) is not None)
    while start < len(node.body) and getattr(node.body[start], "module", None) == "__future__":
        start += 1
    return start


def _each(region: int | str, items: ast.expr) -> ast.expr:
    if isinstance(items, ast.Starred):  # map(function, *columns)
        return items
    call = _expression(EACH.format(repr(region)), items)
    call.args.append(items)
    return call  # type: ignore[no-any-return]


def _within(probe: str, body: list[ast.stmt]) -> ast.stmt:
    item = ast.withitem(_expression(probe, body[0]), None)
    return ast.copy_location(ast.With([item], body), body[0])


def _expression(text: str, anchor: ast.AST) -> Any:
    expression = ast.parse(text, mode="eval").body
    for node in ast.walk(expression):
        ast.copy_location(node, anchor)
    return expression
