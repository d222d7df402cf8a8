"""Tells whether an expression is plainly a Python int or float."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.fixes.names import names_of
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning

RESULTS = {"float": float, "int": int, "len": int}


def number_type(code: Code, node: ast.AST, seen: frozenset[str] = frozenset()) -> type | None:
    """Return `int` or `float`, or None for anything else and for what cannot be told."""
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return type(value)
        case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
            return number_type(code, operand, seen)
        case ast.BinOp(left, operator, right):
            kinds = [number_type(code, side, seen) for side in (left, right)]
            # The engine has found the whole to be a Python value, so one side can settle it.
            if float in kinds or (isinstance(operator, ast.Div) and any(kinds)):
                return float
            return _widest(kinds)
        case ast.Call(ast.Name(name), arguments) if not names_of(code).binders(name, node):
            if name in ("min", "max", "abs"):
                return _widest(number_type(code, each, seen) for each in arguments)
            return RESULTS.get(name)
        case ast.Call(function) if names_of(code).qualified(function) in (
            *apis.FLOAT_FUNCTIONS,
            *apis.FLOAT_DRAWS,
        ):
            return float
        case ast.Name(name):
            if name in seen:
                return int  # `n = n + 1`: the other bindings decide.
            found = names_of(code).binders(name, node)
            return _widest(_bound_type(code, binder, seen | {name}) for binder in found)
    return None


def _bound_type(code: Code, target: ast.AST, seen: frozenset[str]) -> type | None:
    parent = code.parents[target]
    match parent:
        case ast.AugAssign(op=ast.Div()):
            return float
        case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.AnnAssign(value=value):
            return number_type(code, value, seen) if value else None
        case ast.For(iter=items) | ast.comprehension(iter=items):
            match _without_progress_bar(code, items):
                case ast.Call(ast.Name("range")):
                    return int
                case ast.Call(function) if _meaning(code, function) is Meaning.RANGE:
                    return int
                case ast.List(elements) | ast.Tuple(elements):
                    return _widest(number_type(code, each, seen) for each in elements)
        case ast.Tuple([first, _]) if first is target:
            match _without_progress_bar(code, getattr(code.parents[parent], "iter", parent)):
                case ast.Call(ast.Name("enumerate")):
                    return int
    return None


def _meaning(code: Code, function: ast.expr) -> Meaning:
    return knowledge.meaning(names_of(code).qualified(function))


def _without_progress_bar(code: Code, items: ast.expr) -> ast.expr:
    match items:
        case ast.Call(function, [inner, *_]) if _meaning(code, function) is Meaning.PROGRESS_BAR:
            return inner
    return items


def _widest(kinds: Iterable[type | None]) -> type | None:
    found = set(kinds)
    return None if not found or None in found else float if float in found else int
