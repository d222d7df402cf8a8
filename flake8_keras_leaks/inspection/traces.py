"""Proves that a `tf.function` which is made on each pass would trace the same graph each time.

Tracing runs Python's side effects, and bakes in each Python value that the function reads.
"""

from __future__ import annotations

import ast
import re
from enum import Enum, auto

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.inspection.code import FUNCTIONS
from flake8_keras_leaks.inspection.invariance import MUTATORS, Invariance
from flake8_keras_leaks.inspection.project import Project, last_name
from flake8_keras_leaks.knowledge.schema import Meaning

STATELESS = re.compile(
    r"builtins\.(abs|enumerate|float|int|len|list|max|min|range|sum|tuple|zip)|math\.\w+"
    r"|numpy(\.(pi|e|inf|newaxis|(float|int)\d+))?|math|tensorflow(\.\w+)*|keras(\.\w+)*"
)
# These draw, or are made for a trace and then kept by it.
STATEFUL = re.compile(r"random|dropout|sampl|Variable|layers|py_func|numpy_func|summary", re.I)
TENSOR_METHODS = {
    *("apply_gradients", "assign", "assign_add", "assign_sub", "gradient", "result"),
    *("update_state", "watch"),
}
RANDOM_LAYERS = re.compile(r"Dropout|Noise|Random|dropout|load_model")


class Trace(Enum):
    OF_ITS_ARGUMENTS = auto()  # It reads nothing else, so it is the same whatever the loop does.
    SAME = auto()  # It reads only what the loop leaves alone.
    UNPROVED = auto()


def trace_of(project: Project, statement: ast.stmt, loop: ast.AST, is_seeded: bool) -> Trace:
    """`statement` defines or assigns the function, within `loop`."""
    traced = project.reach([statement])
    outer = []
    for node in traced:
        binders = project.meaning(node).binders
        if _has_an_effect(project, node, statement):
            return Trace.UNPROVED
        if isinstance(node, ast.Name) and not binders and not project.library(node):
            return Trace.UNPROVED
        is_data = not all(isinstance(each, (*FUNCTIONS, ast.Module)) for each in binders)
        if isinstance(node, ast.expr) and is_data and not traced.issuperset(binders):
            outer.append(node)
    if not outer:
        return Trace.OF_ITS_ARGUMENTS
    repeated = project.reach([loop])
    invariance = Invariance(project, repeated)
    made_of = {last_name(n) or getattr(n, "arg", "") for e in outer for n in project.derivation(e)}
    words = {*project.by_word, *filter(None, made_of)}
    if (
        not all(invariance.holds(each) for each in outer)
        or any(_may_change_an_object(project, each, outer) for each in repeated - traced)
        or "Lambda" in made_of
        # Each new trace starts a seeded layer's sequence again.
        or (is_seeded and any(map(RANDOM_LAYERS.search, words)))
    ):
        return Trace.UNPROVED
    return Trace.SAME


def _has_an_effect(project: Project, node: ast.AST, statement: ast.stmt) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal() | ast.ClassDef():
            return True
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
            return True
        case ast.FunctionDef(decorator_list=decorators) if node is not statement:
            return any(last_name(each) != "function" for each in decorators)
        case ast.Name() | ast.Attribute() if library := project.library(node):
            return not STATELESS.fullmatch(library) or bool(STATEFUL.search(library))
        case ast.Call(function) if not project.library(function) and not project.callees(node):
            is_a_method = isinstance(function, ast.Attribute) and function.attr in TENSOR_METHODS
            return not (is_a_method or _is_from_keras(project, function))
    return False


def _is_from_keras(project: Project, value: ast.expr) -> bool:
    """Whether a callable is one of Keras's own models, layers, losses or metrics."""
    binders = project.meaning(value).binders
    sources = [project.assigned(each) for each in binders]
    calls = [source for each in sources for source in each or ()]
    if not calls or None in sources or not all(isinstance(each, ast.Call) for each in calls):
        return False
    made_of = project.derivation(value)
    classes = (
        b for e in made_of for b in project.meaning(e).binders if isinstance(b, ast.ClassDef)
    )
    makers = [project.library(each.func) for each in made_of if isinstance(each, ast.Call)]
    is_keras = [each.startswith("keras.") for each in makers if each]
    return any(is_keras) and all(is_keras) and not any(classes)


def _may_change_an_object(project: Project, node: ast.AST, outer: list[ast.expr]) -> bool:
    if isinstance(node, ast.Attribute):
        return not isinstance(node.ctx, ast.Load)  # Such as `layer.trainable`, under any name.
    if not isinstance(node, ast.Call):
        return False
    if project.is_opaque(node) or knowledge.method_means(last_name(node), Meaning.COMPILE):
        return True
    # A method of a list's or an array's that is not listed may yet change it.
    read = {binder for each in outer for binder in project.meaning(each).binders}
    owner = node.func.value if isinstance(node.func, ast.Attribute) else None
    is_on_one = owner is not None and not read.isdisjoint(project.meaning(owner).binders)
    is_known = last_name(node) in {*TENSOR_METHODS, "numpy", "reset_state", "reset_states"}
    is_a_run = knowledge.method_means(last_name(node), Meaning.RUN | Meaning.SAVE | Meaning.PLAIN)
    return is_on_one and (last_name(node) in MUTATORS or not (is_known or is_a_run))
