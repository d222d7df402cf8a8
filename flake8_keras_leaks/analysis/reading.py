"""Hands a module to libcst piece by piece: its outline at once, each function when it is needed.

The `ast` tree, which is far cheaper, says where the pieces and their sites are, and whether a
piece is within the limits that keep libcst's parser from crashing.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import partial

import libcst

from ..screening.outline import words_in
from . import nodes as n
from .editing import kept_between_edits
from .lowering import lower

DEEPEST_NESTING = 2_000
MOST_NODES = 100_000

SITES = (
    *(ast.Call, ast.Attribute, ast.BinOp, ast.AugAssign, ast.For, ast.AsyncFor, ast.While),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
)
BLANK_LINES = re.compile(r"(?<!\\)\n(?:[ \t]*\n)+")  # libcst makes nodes of them.
UNREAD_FIELDS = {"annotation", "returns", "type_params", "pattern", "ctx", "op", "ops"}


class PastLimit(Exception):
    """The message names the limit."""


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as those about escapes in the user's strings.
        return ast.parse(source)


def summarise(source: str, tree: ast.Module) -> n.Summary:
    lines = source.split("\n")
    outline: list[str] = []
    unread: dict[n.Site, n.Function] = {}
    done = 0
    for node in _definitions(tree.body):
        site = _site(node)
        own_lines = lines[site[0] - 1 : site[2]]
        text = "\n".join(own_lines)
        read_code = partial(_read_function, text, site)
        unread[site] = n.Function(site, node.name, read_code, partial(words_in, text))
        outline += lines[done : site[0] - 1]
        outline.append(f"{own_lines[0][: node.col_offset]}def f():0")
        done = site[2]
    sites = _sites(tree, unread)  # First, because it enforces the limits.
    text = BLANK_LINES.sub("\n", "\n".join(["", *outline, *lines[done:]]))
    return lower(_parse_with_libcst(text), sites, unread)


def _definitions(body: list[ast.stmt]) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node


@kept_between_edits
def _read_function(text: str, site: n.Site) -> n.Code:
    # A class makes a method's indentation legal, and so its columns stay as they are.
    is_indented = bool(text[: site[1]].rpartition("\f")[2])
    source = f"class C:\n{text}\n\n" if is_indented else f"\n{text}\n\n"
    sites, module = _parse_function(source)
    offset = site[0] - 2
    sites = [(line + offset, column, last + offset, end) for line, column, last, end in sites]
    statement = lower(module, sites, {}).body[0]
    function = statement.body[0] if isinstance(statement, n.Class) else statement
    assert isinstance(function, n.Function)
    return function.code


@kept_between_edits
def _parse_function(source: str) -> tuple[list[n.Site], libcst.Module]:
    return _sites(parse(source), {}), _parse_with_libcst(source)


@kept_between_edits
def _parse_with_libcst(source: str) -> libcst.Module:
    try:
        return libcst.parse_module(source)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError):
        # libcst rejects a few valid spellings. Python's own spelling has the same sites.
        tree = parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.AnnAssign):
                node.simple = 1  # Drops the parentheses of `(x): int`.
        return libcst.parse_module(ast.unparse(tree))


def _sites(tree: ast.Module, unread: Mapping[n.Site, n.Function]) -> list[n.Site]:
    """In the order in which `lowering.py` meets them."""
    sites: list[n.Site] = []
    pending: list[tuple[ast.AST, int, bool]] = [(tree, 0, False)]
    for _ in range(MOST_NODES):
        if not pending:
            return sites
        node, depth, is_decorator = pending.pop()
        fields = node._fields
        if is_decorator and isinstance(node, ast.expr):
            sites.append(_site(node))
        if isinstance(node, SITES):
            sites.append(_site(node))
            if sites[-1] in unread:
                fields = ("decorator_list",)
        elif isinstance(node, ast.BoolOp):
            depth += len(node.values)  # Flat here, nested in libcst.
        elif isinstance(node, ast.Name | ast.Constant) or type(node).__name__ == "TypeAlias":
            fields = ()
        if depth > DEEPEST_NESTING:
            raise PastLimit(f"its code nests deeper than the limit of {DEEPEST_NESTING:,} levels")
        for name in reversed(fields):
            if name not in UNREAD_FIELDS:
                value = getattr(node, name, None)
                for child in reversed(value) if isinstance(value, list) else (value,):
                    if isinstance(child, ast.AST):
                        pending.append((child, depth + 1, name == "decorator_list"))
    raise PastLimit(
        f"one function, or the code outside functions, is past the limit of {MOST_NODES:,} "
        "syntax nodes"
    )


def _site(node: ast.expr | ast.stmt) -> n.Site:
    last_line = node.end_lineno or node.lineno
    return node.lineno, node.col_offset, last_line, node.end_col_offset or 0
