"""Kinds of `ast` nodes, and what one node shows by itself."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TypeGuard

LOOPS = (ast.For, ast.AsyncFor, ast.While)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
SETTERS = ("putenv", "setdefault", "setenv")
SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef, ast.Module)


def last_name(node: ast.AST) -> str:
    """Return the last word of a name, of an attribute, or of what a call calls."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", getattr(node, "id", "")))


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def returned_by(function: ast.AST) -> list[ast.expr]:
    return [
        each.value for each in ast.walk(function) if isinstance(each, ast.Return) and each.value
    ]


def imports_of(node: ast.AST) -> dict[str, str]:
    """Return the names that an import statement binds, each with its full dotted name."""
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return {alias.asname or alias.name: f"{module}.{alias.name}" for alias in node.names}
    names = {}
    for alias in node.names if isinstance(node, ast.Import) else ():
        package = alias.name.partition(".")[0]
        names[alias.asname or package] = alias.name if alias.asname else package
    return names


def is_read(node: ast.AST) -> TypeGuard[ast.Name]:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes below `node`, without the insides of the functions and classes among them."""
    pending = list(ast.iter_child_nodes(node))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def constants_set_by(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Yield each name or key that a node sets to a constant, with that constant.

    It is an assignment, a keyword argument, a dict, or a call such as `setdefault(key, value)`.
    """
    pairs: list[tuple[object, ast.expr | None]] = []
    match node:
        case ast.Assign(targets, value):
            pairs += [(_key_of(each), value) for each in targets]
        case ast.AnnAssign(target, _, value):
            pairs.append((_key_of(target), value))
        case ast.keyword(name, value):
            pairs.append((name, value))
        case ast.Dict(keys, values):
            pairs += [(getattr(k, "value", None), v) for k, v in zip(keys, values, strict=True)]
        case ast.Call(args=[ast.Constant(key), value]) if last_name(node) in SETTERS:
            pairs.append((key, value))
    for setting, given in pairs:
        for each in (given.body, given.orelse) if isinstance(given, ast.IfExp) else (given,):
            if isinstance(setting, str) and isinstance(each, ast.Constant):
                yield setting, each.value


def _key_of(target: ast.expr) -> object:
    if isinstance(target, ast.Subscript):
        return getattr(target.slice, "value", None)
    return last_name(target)
