"""Keeps a History's figures in place of the History, which holds its whole model."""

from __future__ import annotations

import ast
import re
from collections import Counter

from libcst.metadata import ClassScope

from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, last_name
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.imports import import_edit
from flake8_keras_leaks.fixes.names import names_of

TITLE = "Keep only the History's figures"
BY_NAME = ("eval", "exec", "globals", "locals")


class _OtherUse(Exception):
    """Something but `.history` may be read of a History."""


def keep_history(code: Code, span: Span) -> Fix | None:
    node = code.node_at(span)
    statement = node and code.statement_of(node)
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as owner, "append"), [kept], [])):
            pass
        case ast.Assign([ast.Subscript(ast.Name() as owner)], kept):
            pass
        case _:
            return None
    if not isinstance(kept, ast.Name | ast.Call) or not _starts_empty(code, owner):
        return None
    try:
        reads = [
            read
            for use in names_of(code).reads(owner, code.tree)
            if use is not owner
            for read in _reads_through(code, use)
        ]
    except _OtherUse:
        return None
    readers = {each.value.id for each in reads if isinstance(each.value, ast.Name)}
    is_in_a_class = isinstance(names_of(code).owner(owner.id, owner), ClassScope)
    if is_in_a_class or _has_hidden_readers(code, {owner.id, *readers}):
        return None
    place = code.span(kept)
    if all(code.cell_index(read.lineno) == code.cell_index(place.line) for read in reads):
        removals = (Edit(_attribute_part(code, read), "") for read in reads)
        return Fix(TITLE, (insertion(place.end_line, place.end_column, ".history"), *removals))
    # A fix stays within its cell, so the later cells must still find a `.history`.
    if not (added := import_edit(code, "from types import SimpleNamespace", statement)):
        return None
    before = insertion(place.line, place.column, "SimpleNamespace(history=")
    after = insertion(place.end_line, place.end_column, ".history)")
    return Fix(TITLE, (added, before, after), adds_import=True)


def _starts_empty(code: Code, owner: ast.Name) -> bool:
    """Whether the variable only ever gets a new, empty list or dict."""
    found = names_of(code).binders(owner.id, owner)
    return bool(found) and all(
        isinstance(statement := code.parents[each], ast.Assign | ast.AnnAssign)
        and len(getattr(statement, "targets", ())) <= 1
        and ast.unparse(statement.value or each) in ("[]", "{}", "list()", "dict()")
        for each in found
    )


def _has_hidden_readers(code: Code, names: set[str]) -> bool:
    """Whether a shell line, a magic, or code that looks up variables by name may read these."""
    calls = [each for each in code.parents if isinstance(each, ast.Call)]
    by_name = any(last_name(each) in BY_NAME and isinstance(each.func, ast.Name) for each in calls)
    commands = [ast.unparse(each) for each in calls if "get_ipython" in ast.unparse(each.func)]
    # What a magic such as %time runs is in the tree, and is edited like any other code.
    hidden = [
        *commands,
        *(text for n, text in code.stand_ins.items() if not _is_python(code, n, text)),
    ]
    return by_name or any(names.intersection(re.findall(r"\w+", text)) for text in hidden)


def _is_python(code: Code, line: int, written: str) -> bool:
    return Counter(re.findall(r"\w+", written)[1:]) <= Counter(
        re.findall(r"\w+", code.lines[line - 1])
    )


def _reads_through(code: Code, collection: ast.expr) -> list[ast.Attribute]:
    """Return each `.history` that this use of the list or dict leads to. Raises _OtherUse."""
    parent = code.parents[collection]
    match parent:
        case ast.Subscript(value, index, ast.Load()) if value is collection:
            if not isinstance(index, ast.Slice):
                return [_history_of(code, parent)]
        case ast.Call(ast.Name("len")):
            return []
        case ast.Call(ast.Name("enumerate"), [first, *_]) if first is collection:
            return _reads_in_loop(code, parent, is_pair=True)
        case ast.Attribute(attr="values" | "items" as method):
            return _reads_in_loop(code, code.parents[parent], is_pair=method == "items")
        case ast.For() | ast.comprehension():
            return _reads_in_loop(code, collection, is_pair=False)
    raise _OtherUse


def _reads_in_loop(code: Code, items: ast.AST, is_pair: bool) -> list[ast.Attribute]:
    loop = code.parents[items]
    if not isinstance(loop, ast.For | ast.comprehension) or loop.iter is not items:
        raise _OtherUse
    target = loop.target
    if is_pair and isinstance(target, ast.Tuple) and len(target.elts) == 2:
        target = target.elts[1]
    if not isinstance(target, ast.Name) or (is_pair and target is loop.target):
        raise _OtherUse
    body = loop if isinstance(loop, ast.For) else code.parents[loop]
    inside = set(ast.walk(body))
    if any(
        each in inside and each is not target for each in names_of(code).binders(target.id, target)
    ):
        raise _OtherUse
    if isinstance(loop, ast.For) and any(
        _may_see_the_last_item(code, use, loop)
        for use in names_of(code).reads(target, code.tree)
        if use not in inside
    ):
        raise _OtherUse
    return [_history_of(code, use) for use in names_of(code).reads(target, body)]


def _may_see_the_last_item(code: Code, use: ast.Name, loop: ast.For) -> bool:
    """Whether a use may see a loop's variable after the loop, and before it is bound again."""
    around = list(code.ancestors(use))
    loops = [each for node in around for each in getattr(node, "generators", [node])]
    targets = [each.target for each in loops if isinstance(each, ast.For | ast.comprehension)]
    if any(getattr(name, "id", "") == use.id for each in targets for name in ast.walk(each)):
        return False
    outside = set(around).difference(code.ancestors(loop))
    return use.lineno > loop.lineno or any(isinstance(each, FUNCTIONS) for each in outside)


def _history_of(code: Code, history: ast.expr) -> ast.Attribute:
    match parent := code.parents[history]:
        case ast.Attribute(attr="history", ctx=ast.Load()):
            place = _attribute_part(code, parent)
            text = code.lines[place.line - 1][place.column : place.end_column]
            if place.line == place.end_line and text == ".history":
                return parent
    raise _OtherUse


def _attribute_part(code: Code, attribute: ast.Attribute) -> Span:
    owner, whole = code.span(attribute.value), code.span(attribute)
    return Span(owner.end_line, owner.end_column, whole.end_line, whole.end_column)
