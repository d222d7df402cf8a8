"""Which nodes bind a name, for proofs that read a whole program and for fixes that add a call.

libcst's ScopeProvider, which the other fixes use, takes too long for what nearly every run asks.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from flake8_keras_leaks.documents.ast_nodes import SCOPES, imports_of, walk_scope
from flake8_keras_leaks.documents.code import Code


def _names_bound_by(node: ast.AST) -> Iterable[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return [name]
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            return names
        case ast.alias():
            return []
        case ast.AST(name=str(name)) | ast.MatchMapping(rest=str(name)):  # type: ignore[misc]
            return [name]  # Also def, class, `except ... as` and capture patterns.
    return imports_of(node)


def bindings(node: ast.AST) -> dict[str, list[ast.AST]]:
    """Return the nodes that bind each name in a scope."""
    found: dict[str, list[ast.AST]] | None = vars(node).get("bindings")
    if found is None:
        found = vars(node)["bindings"] = {}  # It goes when the tree does.
        for each in walk_scope(node):
            for name in _names_bound_by(each):
                found.setdefault(name, []).append(each)
    return found


def visible_scopes(code: Code, at: ast.AST) -> list[ast.AST]:
    """Return the scopes around a node, innermost first. A function does not see its class."""
    scopes = [node for node in code.ancestors(at) if isinstance(node, SCOPES)]
    return [*scopes[:1], *(each for each in scopes[1:] if not isinstance(each, ast.ClassDef))]


def dotted_name(code: Code, node: ast.AST) -> str:
    """Return the full name of something that is reached through an import; else an empty string."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(code, node.value)
        return owner and f"{owner}.{node.attr}"
    if isinstance(node, ast.Name):
        targets = {imports_of(each).get(node.id, "") for each in assignments(code, node.id, node)}
        if len(targets) == 1:
            return targets.pop()
    return ""


def scope_of(code: Code, name: str, at: ast.AST) -> ast.AST:
    """Return the scope that holds the variable, which `global` and `nonlocal` may put outside."""
    for scope in visible_scopes(code, at):
        found = bindings(scope).get(name, [])
        if any(isinstance(each, ast.Global) for each in found):
            break
        if found and not any(isinstance(each, ast.Nonlocal) for each in found):
            return scope
    return code.tree


def assignments(code: Code, name: str, at: ast.AST) -> list[ast.AST]:
    """Return the nodes that bind the variable which `name` means here, `global` ones included."""
    scope = scope_of(code, name, at)
    inner = (each for each in code.declaring.get(name, ()) if scope_of(code, name, each) is scope)
    scopes = dict.fromkeys([scope, *(visible_scopes(code, each)[0] for each in inner)])
    found = (node for each in scopes for node in bindings(each).get(name, ()))
    return [each for each in found if not isinstance(each, ast.Global | ast.Nonlocal)]
