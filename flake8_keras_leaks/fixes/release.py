"""Calls release(), or another function that frees models, first in a loop or a trial."""

from __future__ import annotations

import ast
import os
from functools import partial

from flake8_keras_leaks.analysis.inspection.names import assignments, visible_scopes
from flake8_keras_leaks.documents.ast_nodes import DEFINITIONS, FUNCTIONS, LOOPS, imports_of
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import Finding, Remedy
from flake8_keras_leaks.fixes.first_call import RegionNode, first_places, insert_before, title_for
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.imports import import_edit, spell


def release(finding: Finding, code: Code, region: ast.AST | None, remedy: Remedy) -> Fix | None:
    if not isinstance(region, (*LOOPS, *FUNCTIONS)):
        return None  # A comprehension or a lambda has no room for a statement.
    if not (places := first_places(code, region, finding)):
        return None
    dotted, place = remedy.releaser, places[0]
    module, _, name = dotted.rpartition(".")
    creates = remedy.copy if remedy.copy and not os.path.exists(remedy.copy) else None
    title = title_for(name, region) + (f", and write it to {creates.name}" if creates else "")
    fix = partial(Fix, title, creates=creates, calls_release=name == "release")
    wanted = [dotted, dotted.lstrip(".")]
    written = spell(code, wanted, place) if module else _defined_here(code, name, place)
    if written:
        call = insert_before(code, place, f"{written}()")
        return None if _calls(region, written) else fix((call,))
    for alias in (name, f"{name}_memory") if module else ():
        statement = f"from {module} import {name}" + f" as {alias}" * (alias != name)
        if remedy.may_be_a_script:
            absolute = statement.replace("from .", "from ")
            statement = f"if __package__:\n\t{statement}\nelse:\n\t{absolute}"
            statement = statement.replace("\t", code.indentation_unit)
        if not _is_used(code, alias) and (added := import_edit(code, statement, region)):
            edits = added, insert_before(code, place, f"{alias}()")
            return fix(edits, adds_import=True)
    return None


def _defined_here(code: Code, name: str, place: ast.stmt) -> str | None:
    """Return the name if the file defines that function in time for a call at the place."""
    match assignments(code, name, place):
        case [ast.FunctionDef() as function] if function not in code.ancestors(place):
            if function.lineno < place.lineno or _runs_later(code, function, place):
                return name
    return None


def _runs_later(code: Code, function: ast.FunctionDef, place: ast.stmt) -> bool:
    """Whether the place is in a function, and nothing but definitions come between the two."""
    between = (each for each in code.tree.body if place.lineno < each.lineno < function.lineno)
    return isinstance(visible_scopes(code, place)[0], FUNCTIONS) and all(
        isinstance(each, DEFINITIONS) for each in between
    )


def _is_used(code: Code, name: str) -> bool:
    """Whether the file uses a name that a star import may have bound."""
    return any("*" in imports_of(each) for each in code.imports) and any(
        isinstance(node, ast.Name) and node.id == name and not assignments(code, name, node)
        for node in code.parents
    )


def _calls(region: RegionNode, written: str) -> bool:
    statements = (each for each in region.body if isinstance(each, ast.Expr))
    return any(ast.unparse(each) == f"{written}()" for each in statements)
