"""Where a module's calls, loops and functions are. libcst's positions cost more than its parser.

The same walk over the `ast` tree enforces the limits that keep libcst's parser from crashing.
"""

from __future__ import annotations

import ast
from collections.abc import Container
from functools import cache
from typing import Any

from .nodes import Site

DEEPEST_NESTING = 2_000
MOST_NODES = 100_000

SITES = {
    *(ast.Call, ast.Attribute, ast.BinOp, ast.AugAssign, ast.For, ast.AsyncFor, ast.While),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
}
LEAVES = {"Name", "Constant", "TypeAlias", "alias", "arg"}
UNREAD_FIELDS = {"annotation", "returns", "type_params", "pattern", "ctx", "op", "ops"}
UNREAD_FIELDS |= {"attr", "arg", "type_comment"}


class PastLimit(Exception):
    """The message names the limit."""


def sites_in(tree: ast.AST, unread: Container[Site] = ()) -> list[Site]:
    """In the order in which `lowering.py` meets them. `unread` has functions to leave shut."""
    sites: list[Site] = []
    pending: list[tuple[Any, int, bool]] = [(tree, 0, False)]
    for _ in range(MOST_NODES):
        if not pending:
            return sites
        node, depth, is_decorator = pending.pop()
        kind: Any = type(node)
        fields = _fields_of(kind)
        if is_decorator:
            sites.append(site_of(node))
        if kind in SITES:
            sites.append(site_of(node))
            if sites[-1] in unread:
                fields = ("decorator_list",)
        elif kind is ast.BoolOp:
            depth += len(node.values)  # Flat here, nested in libcst.
        if depth > DEEPEST_NESTING:
            raise PastLimit(f"its code nests deeper than the limit of {DEEPEST_NESTING:,} levels")
        for name in fields:
            value = getattr(node, name, None)
            if isinstance(value, list):
                for child in reversed(value):
                    if isinstance(child, ast.AST):
                        pending.append((child, depth + 1, name == "decorator_list"))
            elif isinstance(value, ast.AST):
                pending.append((value, depth + 1, False))
    raise PastLimit(
        f"one function, or the code outside functions, is past the limit of {MOST_NODES:,} "
        "syntax nodes"
    )


def site_of(node: ast.expr | ast.stmt | ast.arg) -> Site:
    last_line = node.end_lineno or node.lineno
    return node.lineno, node.col_offset, last_line, node.end_col_offset or 0


@cache
def _fields_of(kind: type[ast.AST]) -> tuple[str, ...]:
    """Backwards, for a stack."""
    fields = () if kind.__name__ in LEAVES else kind._fields
    return tuple(name for name in reversed(fields) if name not in UNREAD_FIELDS)
