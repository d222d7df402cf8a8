"""Finds the dtype with which a tensor gives the very results of a function's Python number.

TensorFlow turns a Python number into a tensor where it meets one, with that one's dtype. So the
caller can do that instead, if every use of the number is such a meeting.
"""

from __future__ import annotations

import ast

from flake8_keras_leaks.documents.ast_nodes import is_read, last_name
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.fixes.names import names_of
from flake8_keras_leaks.fixes.tensors import Arguments, tensor_dtype
from flake8_keras_leaks.knowledge import apis

DEFAULT = "default"  # The dtype that `tf.constant` chooses by itself.


def dtype_for(code: Code, function: ast.AST, arguments: Arguments, parameter: str) -> str | None:
    """Return the one dtype that the code shows for every use of a parameter, or None."""
    names = [each for each in ast.walk(function) if getattr(each, "id", None) == parameter]
    if not all(map(is_read, names)) or _is_folded(function, parameter):
        return None
    dtypes = {_dtype_at(code, each, arguments) for each in names}
    return dtypes.pop() if len(dtypes) == 1 else None


def _dtype_at(code: Code, use: ast.AST, arguments: Arguments) -> str | None:
    match parent := code.parents[use]:
        case ast.Return() | ast.Lambda():
            return DEFAULT
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            return tensor_dtype(code, right if left is use else left, arguments)
        case ast.keyword("step") if ".summary." in _called(code, code.parents[parent]):
            return "int64"
        case ast.Call(ast.Attribute(variable, method), [_]) if method in apis.ASSIGNS:
            return tensor_dtype(code, variable, arguments)
        case ast.Call(args=[first, second]) if _called(code, parent).startswith("tensorflow."):
            if (last_name(parent), use) in (("cast", first), ("gather", second)):
                return DEFAULT
            if last_name(parent) in apis.ARITHMETIC:
                return tensor_dtype(code, second if first is use else first, arguments)
    return None


def _called(code: Code, call: ast.AST) -> str:
    return names_of(code).qualified(call.func) if isinstance(call, ast.Call) else ""


def _is_folded(function: ast.AST, parameter: str) -> bool:
    """Whether the number may be a divisor or an exponent.

    TensorFlow rewrites such an op if its operand is a constant, which changes the last digit.
    """
    derived, operands = {parameter}, []
    for node in sorted(ast.walk(function), key=lambda each: getattr(each, "lineno", 0)):
        match node:
            case ast.Assign(targets, value) if derived & _names_in(value):
                derived |= {name for each in targets for name in _names_in(each)}
            case ast.BinOp(_, ast.Div() | ast.Pow(), right):
                operands.append(right)
            case ast.AugAssign(_, ast.Div() | ast.Pow(), right):
                operands.append(right)
            case ast.Call(args=[_, right]) if last_name(node) in ("divide", "truediv", "pow"):
                operands.append(right)
    return any(derived & _names_in(each) for each in operands)


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
