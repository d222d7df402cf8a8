"""Calls clear_session() first in a loop or a trial, in the file's own spelling of Keras."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from flake8_keras_leaks.analysis.inspection.names import dotted_name
from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, LOOPS, imports_of
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import insertion
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.fixes.first_call import first_places, has_call, insert_before, title_for
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.imports import import_edit, spell
from flake8_keras_leaks.knowledge import apis


def clear_session(finding: Finding, code: Code, region: ast.AST | None, maker: str) -> Fix | None:
    """Return the fix, if there is room for it. `maker` tells which Keras to clear."""
    if not isinstance(region, (*LOOPS, *FUNCTIONS)):
        return None  # A comprehension or a lambda has no room for a statement.
    builder = code.of_file(finding.chain[-1].path if finding.chain else finding.path) or code
    # A builder from the settings, and tf.saved_model.load, are not Keras's own.
    imported = (name for each in (builder, code) for name in _imported(ast.walk(each.tree)))
    package = _package_of(maker) or next(filter(None, map(_package_of, imported)), None)
    if package is None:
        return None
    wanted = [f"{name}.backend.clear_session" for name in package]
    places = first_places(code, region, finding)
    if not places or has_call(region, "clear_session"):
        return None
    for place in region.body:
        if _only_names(code, place, wanted) and _is_reached(place, region):
            span = code.span(place)
            return Fix("Add the missing ()", (insertion(span.end_line, span.end_column, "()"),))
    title = title_for("clear_session", region)
    for place in places:
        if name := spell(code, wanted, place):
            return Fix(title, (insert_before(code, place, f"{name}()"),))
    statement = f"from {package[0]}.backend import clear_session"
    # A project that imports Keras only on use may run without it, or choose its backend first.
    is_late = not any(_package_of(name) for name in _imported(builder.tree.body))
    user = places[0] if is_late and isinstance(region, FUNCTIONS) else region
    if added := import_edit(code, statement, user, late=is_late):
        call = insert_before(code, places[0], "clear_session()")
        return Fix(title, (added, call), adds_import=True)
    return None


def _imported(nodes: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in nodes:
        names += [each.name for each in node.names] if isinstance(node, ast.Import) else []
        names += imports_of(node).values()
    # TensorFlow itself tells only if no Keras is imported by name.
    return names + ["tensorflow.keras" for name in names if name.split(".")[0] == "tensorflow"]


def _package_of(name: str) -> tuple[str, ...] | None:
    roots = (root for root in apis.SAME_KERAS if f"{name}.".startswith(f"{root}."))
    return apis.SAME_KERAS.get(next(roots, ""))


def _only_names(code: Code, statement: ast.stmt, wanted: list[str]) -> bool:
    if not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Call):
        return False
    if dotted_name(code, statement.value) in wanted:
        return True
    # A name with two imports, as under `try`, has no one full name.
    return ast.unparse(statement.value) == spell(code, wanted, statement)


def _is_reached(statement: ast.stmt, region: ast.AST) -> bool:
    return not any(
        isinstance(node, ast.Continue | ast.Return) and node.lineno <= statement.lineno
        for node in ast.walk(region)
    )
