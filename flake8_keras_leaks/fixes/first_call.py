"""Puts a call at the start of a loop's body, or of a trial or a handler."""

from __future__ import annotations

import ast

from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, IMPORTS, LOOPS
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion
from flake8_keras_leaks.findings import Finding

RegionNode = ast.For | ast.AsyncFor | ast.While | ast.FunctionDef | ast.AsyncFunctionDef


def title_for(function: str, region: RegionNode) -> str:
    when = "each pass" if isinstance(region, LOOPS) else f"{region.name}()"
    return f"Call {function}() at the start of {when}"


def first_places(code: Code, region: RegionNode, finding: Finding) -> list[ast.stmt]:
    """Return the statements that the call could go before, down to the finding's own."""
    body = region.body
    if isinstance(region, FUNCTIONS) and ast.get_docstring(region, clean=False) is not None:
        body = body[1:]
    last = finding.span.line, finding.span.column
    return [
        statement
        for statement in body
        if (statement.lineno, code.span(statement).column) <= last
        and not isinstance(statement, (*IMPORTS, ast.Global, ast.Nonlocal))
    ]


def has_call(region: RegionNode, name: str) -> bool:
    """Whether the body itself already calls a function of this name, with no argument."""
    for statement in region.body:
        match statement:
            case ast.Expr(ast.Call(ast.Name(called) | ast.Attribute(attr=called), [], [])):
                if called == name:
                    return True
    return False


def insert_before(code: Code, statement: ast.stmt, text: str) -> Edit:
    indentation = code.indentation(statement)
    if indentation is None:
        return insertion(statement.lineno, code.span(statement).column, f"{text}; ")
    # Above the statement's comments, which are about it and not about the new line.
    return insertion(code.gap_above(code.first_line(statement)), 0, f"{indentation}{text}\n")
