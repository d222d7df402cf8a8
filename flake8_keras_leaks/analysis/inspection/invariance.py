"""Proves that an expression has the same value each time that some code runs."""

from __future__ import annotations

import ast
from collections.abc import Collection
from functools import cached_property

from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import (
    DEFINITIONS,
    FUNCTIONS,
    arguments_of,
    last_name,
    returned_by,
)
from flake8_keras_leaks.knowledge import apis

OPERATIONS = (
    *(ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.BinOp, ast.BoolOp, ast.UnaryOp),
    *(ast.Tuple, ast.operator, ast.boolop, ast.unaryop, ast.expr_context),
)


class Invariance:
    """Tells what stays the same while `repeated`, all the code between two evaluations, runs."""

    def __init__(self, project: Project, repeated: Collection[ast.AST]) -> None:
        self._project = project
        self._repeated = repeated
        self._answers: dict[tuple[ast.AST, bool], bool] = {}

    def holds(self, node: ast.AST, with_objects: bool = False) -> bool:
        """Whether an expression has the same value each time.

        With `with_objects`, a list or a new Keras object counts if it is alike each time.
        """
        key = node, with_objects
        if key not in self._answers:
            self._answers[key] = False  # A value that depends on itself is not proved.
            self._answers[key] = self._holds(node, with_objects)
        return self._answers[key]

    def _holds(self, node: ast.AST, with_objects: bool) -> bool:
        match node:
            case ast.Name() | ast.Attribute() if library := self._project.library(node):
                return not apis.PER_REQUEST.match(library)
            case ast.Name() | ast.Attribute():
                return self._is_fixed_variable(node, with_objects)
            case ast.Subscript(owner, ast.Constant()):
                return self.holds(owner, with_objects=True)
            case ast.Call():
                return self._is_fixed_call(node, with_objects)
            case ast.Lambda():
                return with_objects
        is_display = with_objects and isinstance(node, ast.List | ast.Dict)
        parts = (self.holds(each, with_objects) for each in ast.iter_child_nodes(node))
        return (is_display or isinstance(node, OPERATIONS)) and all(parts)

    def _is_fixed_variable(self, node: ast.Name | ast.Attribute, with_objects: bool) -> bool:
        binders = self._project.meaning(node).binders
        if not binders:  # It is an attribute of a library's object, such as a path's `parent`.
            is_special = last_name(node) == "__file__"
            return self.holds(node.value) if isinstance(node, ast.Attribute) else is_special
        if not self._mutated.isdisjoint(binders):
            return False
        if not any(
            each in self._repeated and not isinstance(each, DEFINITIONS) for each in binders
        ):
            return isinstance(node, ast.Name) or self._is_one_object(node.value)
        values = [self._project.assigned(each) for each in binders]
        if isinstance(item := self._project.parent(binders[0]), ast.withitem):
            values[0] = [item.context_expr]
        if None in values:
            return False
        known = [value for each in values for value in each or ()]
        is_one = len({ast.dump(each) for each in known}) == 1
        return is_one and all(self.holds(each, with_objects) for each in known)

    def _is_one_object(self, owner: ast.expr) -> bool:
        return last_name(owner) in ("self", "cls") or self.holds(owner, with_objects=True)

    def _is_fixed_call(self, call: ast.Call, with_objects: bool) -> bool:
        library = self._project.library(call.func)
        if not all(self.holds(each, with_objects) for each in arguments_of(call)):
            return False
        if library:
            is_keras = library.startswith("keras.") and ".random." not in library
            return bool(apis.PURE_FUNCTIONS.fullmatch(library)) or (with_objects and is_keras)
        if callees := self._project.callees(call):
            return all(
                isinstance(each, FUNCTIONS) and all(map(self.holds, returned_by(each)))
                for each in callees
            )
        match call.func:
            case ast.Attribute(owner, method) if method in apis.PURE_METHODS:
                return self.holds(owner, with_objects=True)
        return False

    def is_rebound(self, expression: ast.expr) -> bool:
        """Whether the repeated code plainly gives one of its variables another value."""
        for node in self._project.derivation(expression):
            binders = self._project.meaning(node).binders
            places = {
                each in self._repeated for each in binders if not isinstance(each, DEFINITIONS)
            }
            if len(places) > 1 or not self._mutated.isdisjoint(binders):
                return True
        return False

    @cached_property
    def _mutated(self) -> set[ast.AST]:
        """The binders of the variables whose objects the repeated code may change."""
        targets: list[ast.AST] = []
        for node in self._repeated:
            match node:
                case ast.Subscript(owner, ctx=ast.Store() | ast.Del()) | ast.AugAssign(owner):
                    targets.append(owner)
                case ast.Call(ast.Attribute(owner, method)) if method in apis.MUTATORS:
                    targets.append(owner)
                case ast.Call(args=[owner, *_]) if last_name(node) in ("shuffle", "next"):
                    targets.append(owner)
        found: set[ast.AST] = set()
        for node in targets:  # The same object may have been reached by other names.
            targets += [node.value] if isinstance(node, ast.Subscript) else []
            for binder in self._project.meaning(node).binders:
                if binder not in found and not isinstance(binder, (*DEFINITIONS, ast.Module)):
                    found.add(binder)
                    targets += self._project.assigned(binder) or ()
        return found
