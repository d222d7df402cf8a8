"""Finds a summary's sites in the `ast` tree, whose positions cost nothing to compute."""

from __future__ import annotations

import ast

from ..findings import Span

SITES = (
    *(ast.Call, ast.Attribute, ast.BinOp, ast.AugAssign, ast.For, ast.AsyncFor, ast.While),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
)
UNREAD_FIELDS = {"annotation", "returns", "type_params", "pattern", "ctx"}


def site_nodes(tree: ast.Module) -> list[ast.expr | ast.stmt]:
    """The node for each site, in the order in which `lowering.py` numbers them."""
    sites: list[ast.expr | ast.stmt] = []
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, is_decorator = pending.pop()
        if is_decorator and isinstance(node, ast.expr):
            sites.append(node)
        if isinstance(node, SITES):
            sites.append(node)
        if type(node).__name__ == "TypeAlias":
            continue
        for name in reversed(node._fields):
            if name not in UNREAD_FIELDS:
                value = getattr(node, name, None)
                for child in reversed(value) if isinstance(value, list) else (value,):
                    if isinstance(child, ast.AST):
                        pending.append((child, name == "decorator_list"))
    return sites


def span_of(node: ast.expr | ast.stmt, lines: list[str]) -> Span:
    def characters(line: int, utf8_offset: int) -> int:
        return len(lines[line - 1].encode()[:utf8_offset].decode(errors="ignore"))

    end_line = node.end_lineno or node.lineno
    end_column = characters(end_line, node.end_col_offset or 0)
    return Span(node.lineno, characters(node.lineno, node.col_offset), end_line, end_column)
