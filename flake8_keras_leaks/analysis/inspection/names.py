"""What a name is bound to at a place, and where else its variable is used."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from flake8_keras_leaks.documents.code import FUNCTIONS, Code

SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef, ast.Module)


def imports_of(node: ast.AST) -> dict[str, str]:
    """The names that an import statement binds, each with its full dotted name."""
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
    names = {}
    for alias in node.names if isinstance(node, ast.Import) else ():
        package = alias.name.partition(".")[0]
        names[alias.asname or package] = alias.name if alias.asname else package
    return names


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `node`, without the insides of the functions and classes among them."""
    pending = list(ast.iter_child_nodes(node))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, SCOPES):
            pending.extend(ast.iter_child_nodes(node))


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
    """The names that are bound in a scope or a statement, each with the nodes that bind it."""
    found: dict[str, list[ast.AST]] | None = vars(node).get("bindings")
    if found is None:
        found = vars(node)["bindings"] = {}  # It goes when the tree does.
        for each in walk_scope(node):
            for name in _names_bound_by(each):
                found.setdefault(name, []).append(each)
    return found


def free_names(node: ast.AST) -> set[str]:
    """The names that `node`, or a function in it, takes from the scope around it."""
    nodes = list(walk_scope(node))
    names = {each.id for each in (node, *nodes) if isinstance(each, ast.Name)}
    names = names.union(*(free_names(each) for each in nodes if isinstance(each, SCOPES)))
    if isinstance(node, (*FUNCTIONS, ast.Lambda)):
        names -= bindings(node).keys()
        for outside in (node.args, *getattr(node, "decorator_list", ())):
            names |= free_names(outside)  # Defaults and decorators, as in `lambda i=i: ...`.
    return names


def visible_scopes(code: Code, at: ast.AST) -> list[ast.AST]:
    """Innermost first. A function does not see the class around it."""
    scopes = [node for node in code.ancestors(at) if isinstance(node, SCOPES)]
    return [*scopes[:1], *(each for each in scopes[1:] if not isinstance(each, ast.ClassDef))]


def binders(code: Code, name: str, at: ast.AST) -> list[ast.AST]:
    """Every node that binds the variable which `name` means at a place."""
    for scope in visible_scopes(code, at):
        if name in bindings(scope):
            return bindings(scope)[name]
    return []


def dotted_name(code: Code, node: ast.AST) -> str:
    """The full name of something that is reached through an import; else an empty string."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(code, node.value)
        return owner and f"{owner}.{node.attr}"
    if isinstance(node, ast.Name):
        targets = {imports_of(each).get(node.id, "") for each in binders(code, node.id, node)}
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


def is_read(node: ast.AST) -> TypeGuard[ast.Name]:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
