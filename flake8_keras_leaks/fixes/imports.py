"""How an imported thing can be written at a place, and where a new import goes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache
from textwrap import indent

from flake8_keras_leaks.analysis.inspection.names import assignments, bindings, visible_scopes
from flake8_keras_leaks.documents.ast_nodes import LOOPS, imports_of
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion


def spell(code: Code, wanted: Sequence[str], at: ast.AST) -> str | None:
    """Return how to write one of several dotted names for one thing, best first, at a node."""
    candidates = []
    for name in {name for scope in visible_scopes(code, at) for name in _imported_in(scope)}:
        nodes = assignments(code, name, at)
        targets = [imports_of(node).get(name) for node in nodes if not _is_placeholder(code, node)]
        # Under `try`, one name can have two imports. The same text must be right for both.
        ways = [_rest_of(wanted, target) for target in targets]
        for rank, rest in filter(None, ways[:1]):
            if all(way and way[1] == rest for way in ways) and _imported_before(code, nodes, at):
                candidates.append((rank, len(name + rest), name + rest))
    return min(candidates)[2] if candidates else None


@lru_cache(maxsize=32)
def _imported_in(scope: ast.AST) -> list[str]:
    return [name for name, nodes in bindings(scope).items() if any(map(imports_of, nodes))]


def _rest_of(wanted: Sequence[str], target: str | None) -> tuple[int, str] | None:
    """Return the rank of the first wanted name that begins with `target`, and what follows that."""
    for rank, name in enumerate(wanted):
        if target and f"{name}.".startswith(f"{target}."):
            return rank, name.removeprefix(target)
    return None


def _is_placeholder(code: Code, binder: ast.AST) -> bool:
    """Whether a binder is such as `except ImportError: keras = None`, which no model follows."""
    match list(code.ancestors(binder))[:2]:
        case [ast.Assign(value=ast.Constant(value=None)), ast.ExceptHandler()]:
            return True
    return False


def _imported_before(code: Code, imports: list[ast.AST], at: ast.AST) -> bool:
    def surely_imports(statements: Iterable[ast.stmt]) -> bool:
        return any(
            statement in imports
            or (isinstance(statement, ast.Try | ast.With) and surely_imports(statement.body))
            or (
                isinstance(statement, ast.If)
                and surely_imports(statement.body)
                and surely_imports(statement.orelse)
            )
            for statement in statements
        )

    around_imports = {each for node in imports for each in (node, *code.ancestors(node))}
    return surely_imports(code.preceding(at, among=around_imports))


def import_edit(code: Code, statement: str, user: ast.stmt, *, late: bool = False) -> Edit | None:
    """Return the edit that adds an import for `user`, or None if its name means something else.

    It goes after the nearest import, so that what the file sets up first (KERAS_BACKEND, say)
    still comes first, and a file that imports late still does. With `late`, it goes just
    before `user`.
    """
    # The statement may choose between two imports of one name.
    ((name, target), *_) = (
        i for n in ast.walk(ast.parse(statement)) for i in imports_of(n).items()
    )
    scope = visible_scopes(code, user)[0]
    own = bindings(user).get(name, ())  # A function's variables would hide the import.
    for other in (*assignments(code, name, user), *own):
        # A local import would hide an outer one from the lines above it.
        if imports_of(other).get(name) != target or visible_scopes(code, other)[0] is not scope:
            return None
    for previous in () if late else code.preceding(user, among=code.imports):
        if code.cell_index(previous.lineno) != code.cell_index(user.lineno):
            break
        if not isinstance(visible_scopes(code, previous)[0], ast.ClassDef):
            indentation = code.indentation(previous)
            if indentation is not None:
                return insertion(
                    code.line_after(previous), 0, indent(f"{statement}\n", indentation)
                )
    while isinstance(parent := code.parents[user], (ast.ClassDef, *LOOPS)):
        user = parent
    indentation = code.indentation(user)
    if indentation is None:
        return None
    # In a body, where the call may be put too. At the top, comments can be a licence or a shebang.
    line = code.first_line(user)
    line = code.gap_above(line) if indentation else line
    return insertion(line, 0, indent(f"{statement}\n", indentation))
