"""The depth guard. libcst's parser crashes the process on code that nests too deeply."""

from __future__ import annotations

import ast

from flake8_keras_leaks.analysis.parsing.nodes import MOST_ITEMS
from flake8_keras_leaks.documents import syntax

DEEPEST_NESTING = 2_000
MOST_NODES = 100_000  # In one piece.
MOST_NODES_IN_A_FILE = 500_000  # Several times the largest generated file of TensorFlow.


class PastLimit(Exception):
    """Code is too large to analyse. The message names the limit."""


def is_fit_to_parse(source: str, most_nodes: int) -> bool:
    """Whether libcst should get the text as it is, which is too slow if it has a long table.

    Raises PastLimit.
    """
    if len(source) <= DEEPEST_NESTING:  # Each level takes at least one character.
        return True
    has_a_long_table = False
    pending: list[tuple[ast.AST, int]] = [(syntax.parse(source), 0)]
    for _ in range(most_nodes):
        if not pending:
            return not has_a_long_table
        node, depth = pending.pop()
        if isinstance(node, ast.BoolOp):
            depth += len(node.values)  # It is flat here, and nested in libcst.
        if depth > DEEPEST_NESTING:
            raise PastLimit(f"its code nests deeper than the limit of {DEEPEST_NESTING:,} levels")
        if long_table(node):
            has_a_long_table = True
        elif not isinstance(node, ast.Name | ast.Constant):
            pending += [(each, depth + 1) for each in ast.iter_child_nodes(node) if each._fields]
    raise PastLimit(f"one function or statement is past the limit of {most_nodes:,} syntax nodes")


def long_table(node: ast.AST) -> list[ast.expr] | None:
    """Return the items of a display that has more constants than the interpreter counts."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set) and len(node.elts) > MOST_ITEMS:
        return node.elts if all(isinstance(each, ast.Constant) for each in node.elts) else None
    return None
