"""Proves that code only runs a loaded model, so that one model can serve every pass."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from enum import IntEnum

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS, last_name
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning


class Use(IntEnum):
    """What code does to a model or a file. Of several uses, the greatest counts."""

    READ = 0
    UNKNOWN = 1
    CHANGED = 2


def set_up_after(code: Code, call: ast.Call) -> list[ast.stmt]:
    """Return the statements, such as `model.load_weights(path)`, that follow `model = call()`."""
    match statement := code.parents[call]:
        case ast.Assign([ast.Name(name)]):
            block = code.block_of(statement)
        case _:
            return []
    found: list[ast.stmt] = []
    for each in block[block.index(statement) + 1 :]:
        match each:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))):
                if owner == name and method in apis.SET_UP:
                    found.append(each)
                    continue
        break
    return found


def use_of(project: Project, call: ast.Call, apart_from: Iterable[ast.stmt] = ()) -> Use:
    """Follow a call's model through variables, attributes, helpers and their callers."""
    if "stateful" in {getattr(node, "arg", None) for node in project.nodes}:
        return Use.UNKNOWN  # Such a layer remembers each input.
    ignored = {node for statement in apart_from for node in ast.walk(statement)}
    return _Flow(project, ignored).of(call, None)


class _Flow:
    """Follows a model to its uses. `position` is its index in a tuple, if it is in one."""

    def __init__(self, project: Project, ignored: set[ast.AST]) -> None:
        self._project = project
        self._seen = ignored

    def of(self, node: ast.AST, position: int | None) -> Use:
        if node in self._seen:
            return Use.READ
        self._seen.add(node)
        match parent := self._project.parent(node):
            case ast.Assign(targets):
                return max(self._bound_to(each, position) for each in targets)
            case ast.AnnAssign(target):
                return self._bound_to(target, position)
            case ast.For(target, items) | ast.comprehension(target, items) if items is node:
                return self._bound_to(target, None)
            case ast.Return():
                return self._returned(parent, position)
            case ast.Tuple(parts) if position is None:
                return self.of(parent, parts.index(node))  # type: ignore[arg-type]
            case ast.Subscript(ctx=ast.Load()) | ast.List() | ast.Dict() | ast.Await():
                return self.of(parent, None)
            case ast.IfExp(test) if test is not node:
                return self.of(parent, position)
            case ast.BoolOp():
                return self.of(parent, position)
            case ast.Attribute(attr=name, ctx=context):
                return self._attribute(parent, name, context)
            case ast.Call(function, keywords=keywords) if function is node:
                flags = [each.value for each in keywords if each.arg in ("training", None)]
                is_inference = all(getattr(each, "value", None) is False for each in flags)
                return Use.READ if is_inference and len(parent.args) < 2 else Use.CHANGED
            case ast.Call() | ast.keyword():
                return self._argument(node, position)
            case ast.Expr() | ast.Compare() | ast.If() | ast.IfExp() | ast.UnaryOp() | ast.Assert():
                return Use.READ
        return Use.UNKNOWN

    def _all(self, nodes: Iterable[ast.AST], position: int | None) -> Use:
        return max((self.of(each, position) for each in nodes), default=Use.READ)

    def _bound_to(self, target: ast.AST, position: int | None) -> Use:
        if isinstance(target, ast.Tuple) and position is not None and position < len(target.elts):
            return self._bound_to(target.elts[position], None)
        if not isinstance(target, ast.Name | ast.Attribute | ast.arg):
            return Use.UNKNOWN
        return self._all(self._project.references(target), position)

    def _returned(self, statement: ast.Return, position: int | None) -> Use:
        function = next(e for e in self._project.ancestors(statement) if isinstance(e, FUNCTIONS))
        calls = self._project.calls_of(function)
        return Use.UNKNOWN if calls is None else self._all(calls, position)

    def _attribute(self, node: ast.Attribute, name: str, context: ast.expr_context) -> Use:
        if name in apis.CHANGERS or knowledge.method_means(name, Meaning.TRAIN):
            return Use.CHANGED
        if not isinstance(context, ast.Load):
            return Use.CHANGED
        if name in apis.PARTS:
            return self.of(self._project.parent(node) if name == "get_layer" else node, None)
        is_reader = name in apis.READERS or knowledge.method_means(
            name, Meaning.PREDICT | Meaning.INFER
        )
        return Use.READ if is_reader else Use.UNKNOWN

    def _argument(self, node: ast.AST, position: int | None) -> Use:
        call = next(each for each in self._project.ancestors(node) if isinstance(each, ast.Call))
        if (
            self._project.library(call.func) in apis.HARMLESS_BUILTINS
            or last_name(call) == "plot_model"
        ):
            return Use.READ
        uses = []
        for callee in self._project.callees(call):
            passed = self._project.passed(call, callee) or {}
            parameters = [parameter for parameter, value in passed.items() if value is node]
            uses.append(self._bound_to(parameters[0], position) if parameters else Use.UNKNOWN)
        return max(uses, default=Use.UNKNOWN)
