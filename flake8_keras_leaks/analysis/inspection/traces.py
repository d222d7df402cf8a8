"""Proves that a `tf.function` which is made on each pass would trace the same graph each time.

Tracing runs Python's side effects, and bakes in each Python value that the function reads.
"""

from __future__ import annotations

import ast
from enum import Enum, auto

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection.invariance import Invariance
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, last_name
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning

STATELESS = Meaning.OP | Meaning.TAPE | Meaning.FUNCTION | Meaning.TRACES | Meaning.SHAPE


class Trace(Enum):
    OF_ITS_ARGUMENTS = auto()  # It reads nothing else, so it is the same whatever the loop does.
    SAME = auto()  # It reads only what the loop leaves alone.
    UNPROVED = auto()


def trace_of(project: Project, statement: ast.stmt, loop: ast.AST, is_seeded: bool) -> Trace:
    """Tell what the function that `statement` makes within `loop` would trace on each pass."""
    traced = project.reach([statement])
    outer = []
    for node in traced:
        binders = project.meaning(node).binders
        if _has_an_effect(project, node, statement):
            return Trace.UNPROVED
        if isinstance(node, ast.Name) and not binders and not project.library(node):
            return Trace.UNPROVED
        is_data = not all(isinstance(each, (*FUNCTIONS, ast.Module)) for each in binders)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if isinstance(node, ast.expr) and is_read and is_data and not traced.issuperset(binders):
            outer.append(node)
    if not outer:
        return Trace.OF_ITS_ARGUMENTS
    repeated = project.repeated_by(loop)
    invariance = Invariance(project, repeated)
    if (
        not all(invariance.holds(each) and _is_settled(project, each) for each in outer)
        or any(_may_change_an_object(project, each) for each in repeated - traced)
        or project.by_word["Lambda"]  # Such a layer runs any Python on each trace.
        # Each new trace starts a seeded layer's sequence again.
        or (is_seeded and any(apis.MAY_DRAW.search(w) for w, n in project.by_word.items() if n))
    ):
        return Trace.UNPROVED
    return Trace.SAME


def _has_an_effect(project: Project, node: ast.AST, statement: ast.stmt) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal() | ast.ClassDef():
            return True
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
            return True
        case ast.arguments(defaults=defaults, kw_defaults=more):
            return any(isinstance(each, ast.List | ast.Dict | ast.Call) for each in defaults + more)
        case ast.FunctionDef(decorator_list=decorators) if node is not statement:
            return any(last_name(each) != "function" for each in decorators)
        case ast.Name() | ast.Attribute() if library := project.library(node):
            if isinstance(project.parent(node), ast.Attribute) or apis.PLAIN.fullmatch(library):
                return False
            return not knowledge.meaning(library) & STATELESS or bool(
                apis.DRAWS_OR_LOGS.search(library)
            )
        case ast.Call(function) if not project.library(function) and not project.callees(node):
            is_a_method = (
                isinstance(function, ast.Attribute) and function.attr in apis.TENSOR_METHODS
            )
            return not (is_a_method or _is_from_keras(project, function))
    return False


def _is_from_keras(project: Project, value: ast.expr) -> bool:
    """Whether a callable is one of Keras's own models, layers or losses, and holds no other."""
    makers = [_maker(project, each) for each in project.sources(value) or ()]
    parts = (each for node in project.derivation(value) for each in project.meaning(node).binders)
    is_own = any(isinstance(each, ast.ClassDef) for each in parts)
    return bool(makers) and all(each.startswith("keras.") for each in makers) and not is_own


def _maker(project: Project, value: ast.expr) -> str:
    return project.library(value.func) if isinstance(value, ast.Call) else ""


def _is_settled(project: Project, value: ast.expr) -> bool:
    """Whether it is written out, or is a TensorFlow object, whose changes a trace does see."""
    sources = project.sources(value)
    return sources is not None and all(
        _maker(project, each).startswith(("tensorflow.", "keras."))
        or not any(isinstance(node, ast.Name | ast.Call) for node in ast.walk(each))
        for each in sources
    )


def _may_change_an_object(project: Project, node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return not isinstance(node.ctx, ast.Load)  # Such as `layer.trainable`, under any name.
    return isinstance(node, ast.Call) and (
        project.is_opaque(node) or last_name(node) in apis.RESHAPES
    )
