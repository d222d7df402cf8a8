"""Moves a load or a tf.function that is the same on every pass to just before its loop."""

from __future__ import annotations

import ast
import tokenize
from collections.abc import Iterator

from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, LOOPS, walk_scope
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion
from flake8_keras_leaks.findings import Remedy, Span
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.names import names_of

JUMPS = (ast.Continue, ast.Break, ast.Return, ast.Raise, ast.Assert)


def hoist(code: Code, remedy: Remedy, loop: ast.AST | None) -> Fix | None:
    node = code.node_at(remedy.span)
    if node is None or not isinstance(loop, LOOPS):
        return None
    statement = code.statement_of(node)
    match statement:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            if statement.value is not node:
                return None
        case ast.FunctionDef(name=name) if node in statement.decorator_list:
            pass
        case _:
            return None
    names = names_of(code)
    if not (
        _runs_on_every_pass(code, statement, loop)
        and _is_only_source_of(code, name, statement, loop)
        and not any(names.binders_within(loop, each) for each in names.free_in(statement) - {name})
        # A shell command can change any file, and a magic any variable.
        and code.stand_ins.keys().isdisjoint(range(loop.lineno, code.span(loop).end_line + 1))
    ):
        return None
    edits = _move(code, statement, loop)
    if edits is None:
        return None
    # After a loop of no passes the name is now bound, which matters if it had another value.
    is_bound_once = len(names.binders(name, statement)) == 1
    return Fix(f"Create {name} once, before the loop", edits, is_bound_once and remedy.is_safe)


def _earlier_in(code: Code, statement: ast.stmt, loop: ast.stmt) -> Iterator[ast.stmt]:
    return code.preceding(statement, among=list(ast.walk(loop))[1:])


def _runs_on_every_pass(code: Code, statement: ast.stmt, loop: ast.stmt) -> bool:
    """Whether no `if`, `try`, `with` or early exit lies between a loop and a statement."""
    inner = statement
    while inner is not loop:
        outer = code.parents[inner]
        if not isinstance(outer, LOOPS) or inner not in outer.body:
            return False
        inner = outer
    return not any(
        isinstance(node, JUMPS)
        for earlier in _earlier_in(code, statement, loop)
        if not isinstance(earlier, FUNCTIONS)
        for node in (earlier, *walk_scope(earlier))
    )


def _is_only_source_of(code: Code, name: str, statement: ast.stmt, loop: ast.stmt) -> bool:
    """Whether the loop never sees another value under this name than the statement's."""
    headers = [
        each.test if isinstance(each, ast.While) else each.iter
        for each in code.ancestors(statement)
        if isinstance(each, LOOPS) and (each is loop or loop in code.ancestors(each))
    ]
    earlier = (*headers, *_earlier_in(code, statement, loop))
    names = names_of(code)
    is_bound_once = len(names.binders_within(loop, name)) == 1
    return is_bound_once and not any(name in names.free_in(each) for each in earlier)


def _move(code: Code, statement: ast.stmt, loop: ast.stmt) -> tuple[Edit, Edit] | None:
    inner, outer = code.indentation(statement), code.indentation(loop)
    block = code.block_of(statement)
    shares_its_line = any(code.indentation(each) is None for each in block)
    if inner is None or outer is None or shares_its_line or len(block) == 1:
        return None
    first, after = code.start_with_comments(statement), code.line_after(statement)
    inside_strings = {
        line
        for token in code.tokens
        if token.type not in (tokenize.NL, tokenize.NEWLINE)
        for line in range(token.start[0] + 1, token.end[0] + 1)
    }
    moved = []
    for line in range(first, after):
        text = code.lines[line - 1]
        if line not in inside_strings and text.lstrip("\f").startswith(inner):
            text = text.replace(inner, outer, 1)
        moved.append(f"{text}\n")
    if isinstance(statement, FUNCTIONS):
        moved.append("\n")
    arrival = insertion(code.start_with_comments(loop), 0, "".join(moved))
    return arrival, Edit(Span(first, 0, after, 0), "")
