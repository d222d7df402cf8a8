"""Calls clear_session() first in a loop or a trial, in the file's own spelling of Keras."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.fixes.code import FUNCTIONS, LOOPS, Code
from flake8_keras_leaks.fixes.edits import Edit, Fix, insertion
from flake8_keras_leaks.fixes.names import IMPORTS, dotted_name, import_edit, imports_of, spell

TF_KERAS = ("tensorflow.keras", "tensorflow.compat.v2.keras", "tensorflow.compat.v1.keras")
# For each way to import Keras, the names that lead to the same session: clearing another Keras
# would free nothing. An import that has to be added uses the first.
SAME_KERAS = {
    "keras": ("keras", *TF_KERAS),
    **dict.fromkeys(TF_KERAS, (*TF_KERAS, "keras")),
    "keras_core": ("keras_core",),
    "tf_keras": ("tf_keras",),
    "tensorflow.python.keras": ("tensorflow.python.keras",),
}


def clear_session(
    finding: Finding, code: Code, repeater: ast.AST | None, linter: Linter
) -> Fix | None:
    if not isinstance(repeater, (*LOOPS, *FUNCTIONS)):
        return None  # A comprehension or a lambda has no room for a statement.
    clues = ((_package_of(name), file) for name, file in _clues(finding, code, linter))
    package, builder = next((clue for clue in clues if clue[0]), (None, code))
    if package is None:
        return None
    wanted = [f"{name}.backend.clear_session" for name in package]
    places = list(_places(code, repeater, finding))
    if not places or any(map(_clears, repeater.body)):
        return None
    for place in repeater.body:
        if _only_names(code, place, wanted) and _is_reached(place, repeater):
            span = code.span(place)
            return Fix("Add the missing ()", (insertion(span.end_line, span.end_column, "()"),))
    when = "each pass" if isinstance(repeater, LOOPS) else f"{repeater.name}()"
    title = f"Call clear_session() at the start of {when}"
    for place in places:
        if name := spell(code, wanted, place):
            return Fix(title, (_insert_before(code, place, f"{name}()"),))
    statement = f"from {package[0]}.backend import clear_session"
    # A project that imports Keras only on use may run without it, or choose its backend first.
    is_late = not any(_package_of(name) for name in _imported(builder.tree.body))
    user = places[0] if is_late and isinstance(repeater, FUNCTIONS) else repeater
    if added := import_edit(code, statement, user, late=is_late):
        call = _insert_before(code, places[0], "clear_session()")
        return Fix(title, (added, call), adds_import=True)
    return None


def _clues(finding: Finding, code: Code, linter: Linter) -> Iterator[tuple[str, Code]]:
    """Dotted names that may tell which Keras builds the model, best first, and their files."""
    steps = [(finding.path, finding.span), *((step.path, step.span) for step in finding.chain)]
    for path, span in reversed(steps):
        if other := code.of_file(path):
            if isinstance(call := other.node_at(span), ast.Call):
                yield dotted_name(other, call.func), other
            yield from ((name, other) for name in _imported(ast.walk(other.tree)))
    for path in linter.project_imports(finding.path):  # Keras may be re-exported.
        if other := code.of_file(path):
            yield from ((name, other) for name in _imported(ast.walk(other.tree)))


def _imported(nodes: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in nodes:
        names += [each.name for each in node.names] if isinstance(node, ast.Import) else []
        names += imports_of(node).values()
    # TensorFlow itself tells only if no Keras is imported by name.
    return names + ["tensorflow.keras" for name in names if name.split(".")[0] == "tensorflow"]


def _package_of(name: str) -> tuple[str, ...] | None:
    roots = (root for root in SAME_KERAS if f"{name}.".startswith(f"{root}."))
    return SAME_KERAS.get(next(roots, ""))


def _places(
    code: Code,
    repeater: ast.For | ast.AsyncFor | ast.While | ast.FunctionDef | ast.AsyncFunctionDef,
    finding: Finding,
) -> Iterator[ast.stmt]:
    """The statements that the call could go before, down to the one that holds the finding."""
    body = repeater.body
    if isinstance(repeater, FUNCTIONS) and ast.get_docstring(repeater, clean=False) is not None:
        body = body[1:]
    for statement in body:
        span = code.span(statement)
        if (span.line, span.column) > (finding.span.line, finding.span.column):
            return
        if not isinstance(statement, (*IMPORTS, ast.Global, ast.Nonlocal)):
            yield statement


def _only_names(code: Code, statement: ast.stmt, wanted: list[str]) -> bool:
    if not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Call):
        return False
    if dotted_name(code, statement.value) in wanted:
        return True
    # A name with two imports, as under `try`, has no one full name.
    return ast.unparse(statement.value) == spell(code, wanted, statement)


def _is_reached(statement: ast.stmt, repeater: ast.AST) -> bool:
    return not any(
        isinstance(node, ast.Continue | ast.Return) and node.lineno <= statement.lineno
        for node in ast.walk(repeater)
    )


def _clears(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("clear_session") | ast.Attribute(attr="clear_session"))):
            return True
    return False


def _insert_before(code: Code, statement: ast.stmt, text: str) -> Edit:
    indentation = code.indentation(statement)
    if indentation is None:
        return insertion(statement.lineno, code.span(statement).column, f"{text}; ")
    # Above the statement's comments, which are about it and not about the new line.
    return insertion(code.gap_above(code.first_line(statement)), 0, f"{indentation}{text}\n")
