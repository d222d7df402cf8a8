"""Where a module's calls, loops and functions are. libcst's positions cost more than its parser.

The same walk over the `ast` tree enforces the limits that keep libcst's parser from crashing.
"""

from __future__ import annotations

import ast
from functools import cache
from typing import Any, NamedTuple

from flake8_keras_leaks.analysis.parsing.nodes import MOST_ITEMS, Site

DEEPEST_NESTING = 2_000
MOST_NODES = 100_000

SITES = {
    *(ast.Call, ast.Attribute, ast.BinOp, ast.AugAssign, ast.For, ast.AsyncFor, ast.While),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
}
DISPLAYS = {ast.List, ast.Tuple, ast.Set}
LEAVES = {"Name", "Constant", "TypeAlias", "alias"}
UNREAD_FIELDS = {"type_params", "pattern", "ctx", "op", "ops", "attr", "arg", "type_comment"}
# Types, and what is only worked out to describe an error.
SPARE_FIELDS = {"annotation", "returns", "exc", "cause", "msg"}
NOTHING = " 0 "  # The spaces keep it from running into a keyword.


class PastLimit(Exception):
    """The message names the limit."""


class Survey(NamedTuple):
    sites: list[Site]  # In the order in which `lowering.py` meets them.
    spare: dict[Site, str]  # What it does not read, each with the least that can stand for it.


def survey(tree: ast.AST) -> Survey:
    sites: list[Site] = []
    spare: dict[Site, str] = {}
    pending: list[tuple[Any, int, bool]] = [(tree, 0, False)]
    for _ in range(MOST_NODES):
        if not pending:
            return Survey(sites, spare)
        node, depth, is_decorator = pending.pop()
        kind: Any = type(node)
        fields = fields_of(kind)
        if is_decorator:
            sites.append(site_of(node))
        if kind in SITES:
            sites.append(site_of(node))
        elif kind is ast.Expr and isinstance(node.value, ast.Constant):  # A docstring.
            spare[site_of(node)] = "0"
        elif kind in DISPLAYS and _is_a_long_table(node.elts):
            spare[site_of(node)], fields = ast.unparse(ast.List(node.elts[: MOST_ITEMS + 1])), ()
        elif kind is ast.arg and node.annotation and node.arg.isascii():  # `ast` respells others.
            spare[site_of(node)], fields = node.arg, ()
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
            elif name in SPARE_FIELDS and value:
                spare[site_of(value)] = NOTHING
            elif isinstance(value, ast.AST):
                pending.append((value, depth + 1, False))
    raise PastLimit(f"one function or statement is past the limit of {MOST_NODES:,} syntax nodes")


def _is_a_long_table(items: list[ast.expr]) -> bool:
    """Too long for the walk to keep count of its items, so its first ones can stand for it."""
    return len(items) > MOST_ITEMS and all(isinstance(item, ast.Constant) for item in items)


def site_of(node: ast.expr | ast.stmt | ast.arg) -> Site:
    last_line = node.end_lineno or node.lineno
    return node.lineno, node.col_offset, last_line, node.end_col_offset or 0


@cache
def fields_of(kind: type) -> tuple[str, ...]:
    """The fields of a kind of node that can hold code. They come backwards, for a stack."""
    fields = () if kind.__name__ in LEAVES else getattr(kind, "_fields", ())
    return tuple(name for name in reversed(fields) if name not in UNREAD_FIELDS)
