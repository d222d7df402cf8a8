"""Whether a program has seeds, and whether it runs a session."""

from __future__ import annotations

import ast

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection.names import dotted_name
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import last_name
from flake8_keras_leaks.knowledge import apis, words
from flake8_keras_leaks.knowledge.schema import Meaning


def is_seeded(project: Project) -> bool:
    """Whether any seed is set or passed, by name or by position."""
    return any(_gives_a_seed(project, node) for node in project.nodes)


def _gives_a_seed(project: Project, node: ast.AST) -> bool:
    if isinstance(node, ast.keyword):
        return node.arg == "seed" and ast.unparse(node.value) != "None"
    if not isinstance(node, ast.Call):
        return False
    name = last_name(node)
    if words.SEEDING.matches(name):
        return True
    # The seed's position differs from op to op, so any last argument that may be one counts.
    last = node.args[-1] if len(node.args) > 1 else None
    if last is None or isinstance(getattr(last, "value", None), float):
        return False
    library = project.library(node.func)
    is_an_op = library and knowledge.meaning(library) is Meaning.RANDOM_OP
    is_a_layer = any(each in name for each in apis.RANDOM_LAYERS) and library.startswith("keras.")
    return bool(is_an_op or is_a_layer or library.endswith("nn.dropout"))


def runs_a_session(project: Project) -> bool:
    """Whether a session is used, and not only made to pass its `config`, as eager code does."""
    calls = (each for each in project.nodes if isinstance(each, ast.Call))
    named = (each for each in calls if words.SESSION.matches(last_name(each)))
    sessions = (each for each in named if _opens(project.library(each.func)))
    is_evaluated = any(isinstance(each, ast.Attribute) for each in project.by_word["eval"])
    return any(
        _is_used(project, each) or (is_evaluated and last_name(each) == "InteractiveSession")
        for each in sessions
    )


def needs_tensorflow_1(project: Project) -> bool:
    """Whether a session is spelled without `compat.v1`, which TensorFlow 2 does not allow."""
    sessions = (*project.by_word["Session"], *project.by_word["InteractiveSession"])
    names = (dotted_name(project.nodes[each], each) for each in sessions)
    return any(each.rpartition(".")[0] == "tensorflow" for each in names)


def is_in_a_graph(project: Project, node: ast.AST) -> bool:
    """Whether a `with` block around a node may have made some graph the default one."""
    blocks = (each for each in project.ancestors(node) if isinstance(each, ast.With))
    names = (last_name(item.context_expr) for block in blocks for item in block.items)
    return any(map(words.OPENS_A_GRAPH.matches, names))


def _opens(library: str) -> bool:
    return bool(library) and knowledge.meaning(library) is Meaning.SESSION


def _is_used(project: Project, session: ast.AST) -> bool:
    match parent := project.parent(session):
        case ast.Expr() | ast.Attribute(attr="close" | "list_devices") | ast.Compare():
            return False
        case ast.Call() if last_name(parent) in ("set_session", "print"):
            return False
        case ast.Assign([ast.Name() | ast.Attribute() as target]) if isinstance(session, ast.Call):
            return any(_is_used(project, each) for each in project.references(target))
    return True
