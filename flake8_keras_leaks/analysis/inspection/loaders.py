"""Proves that a call which gives a model, with what sets that up, can be made just once."""

from __future__ import annotations

import ast
from collections.abc import Collection

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection.invariance import (
    Invariance,
)
from flake8_keras_leaks.analysis.inspection.models import Use, set_up_after, use_of
from flake8_keras_leaks.analysis.inspection.names import assignments, scope_of
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import arguments_of, is_read, last_name, returned_by
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.knowledge import apis, words
from flake8_keras_leaks.knowledge.schema import Meaning

DEEPEST_ALIAS = 10


def loading_calls(code: Code, call: ast.Call) -> list[ast.Call]:
    """Return a call, and those that set up its model right after it."""
    values = (getattr(each, "value", None) for each in set_up_after(code, call))
    return [call, *(each for each in values if isinstance(each, ast.Call))]


def local_inputs(code: Code, call: ast.Call) -> list[ast.expr]:
    """Return the loading calls' arguments that need a function's variables, as `self.path` does."""
    given = (each for one in loading_calls(code, call) for each in arguments_of(one))
    return [each for each in given if _needs_locals(code, each)]


def _needs_locals(code: Code, root: ast.expr) -> bool:
    for name in filter(is_read, ast.walk(root)):
        scope = scope_of(code, name.id, name)
        is_local = scope is not code.tree and root not in (scope, *code.ancestors(scope))
        if is_local and local_import(code, name) is None:
            return True
    return False


def local_import(code: Code, name: ast.Name) -> ast.stmt | None:
    """Return the import that is all that binds a name."""
    match assignments(code, name.id, name):
        case [ast.Import() | ast.ImportFrom() as statement]:
            return statement
    return None


def returns(project: Project, call: ast.Call, inner: ast.Call) -> bool:
    """Whether the function that `call` calls gives back just the result of `inner`."""
    values: list[ast.expr] = []
    for result in (each for callee in project.callees(call) for each in returned_by(callee)):
        binders = project.meaning(result).binders
        values += [e for binder in binders for e in project.assigned(binder) or [result]] or [
            result
        ]
    return set(values) == {inner}


def loads_weights(project: Project, call: ast.Call) -> bool:
    return any(
        last_name(each) == "load_weights" for each in loading_calls(project.nodes[call], call)
    )


def is_cacheable(project: Project, call: ast.Call, served: Collection[ast.AST]) -> bool:
    code, invariance = project.nodes[call], Invariance(project, served)
    calls = loading_calls(code, call)
    helpers = project.reach(project.callees(call))
    loads = [
        each for each in helpers if isinstance(each, ast.Call) and _reads_a_file(project, each)
    ]
    return (
        not _needs_locals(code, call.func)
        and all(invariance.holds(e) and _is_a_key(project, e) for e in local_inputs(code, call))
        and all(invariance.holds(each, True) for one in calls for each in arguments_of(one))
        and all(invariance.holds(each, True) for one in loads for each in arguments_of(one))
        and all(_only_makes_the_model(project, each) for each in helpers)
        and use_of(project, call, set_up_after(code, call)) is Use.READ
    )


def _is_a_key(project: Project, value: ast.expr, depth: int = 0) -> bool:
    """Whether a value can be a cache's key, as a text or a number can and a list cannot."""
    if binders := project.meaning(value).binders:
        sources = [project.assigned(each) for each in binders]
        values = [source for each in sources for source in each or ()]
        is_known = None not in sources and depth < DEEPEST_ALIAS
        return is_known and all(_is_a_key(project, each, depth + 1) for each in values)
    if isinstance(value, ast.Call):
        is_a_file = last_name(value) == "open"
        is_pure = apis.PURE_FUNCTIONS.fullmatch(project.library(value.func))
        return not is_a_file and bool(is_pure or last_name(value) in apis.PURE_METHODS)
    if isinstance(value, ast.Tuple):
        return all(_is_a_key(project, each, depth) for each in value.elts)
    is_a_setting = isinstance(value, ast.Subscript) or project.library(value)
    is_a_path = is_a_setting and words.PATH.matches(ast.unparse(value))
    return bool(is_a_path) or isinstance(value, ast.Constant | ast.JoinedStr | ast.BinOp)


def _reads_a_file(project: Project, call: ast.Call) -> bool:
    return "load" in last_name(call) and not project.callees(call)


def _only_makes_the_model(project: Project, node: ast.AST) -> bool:
    """Whether a node of a helper only makes the model. Anything else would happen just once."""
    if isinstance(node, ast.Global | ast.Nonlocal | ast.If | ast.IfExp | ast.Try | ast.While):
        return False
    if isinstance(node, ast.Attribute | ast.Subscript):
        return isinstance(node.ctx, ast.Load)
    if not isinstance(node, ast.Call) or project.callees(node):
        return True
    if library := project.library(node.func):
        is_keras = knowledge.is_keras(library) and knowledge.meaning(library) is not Meaning.SEED
        return (
            is_keras or library == "builtins.range" or bool(apis.PURE_FUNCTIONS.fullmatch(library))
        )
    is_a_layer = isinstance(node.func, ast.Call)
    return is_a_layer or last_name(node) in (*apis.SET_UP, *apis.PURE_METHODS, "close")
