"""Reads a tensor's dtype off the expressions that make it."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.documents.ast_nodes import arguments_of, last_name
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.fixes.names import names_of
from flake8_keras_leaks.knowledge import apis

# What a call passes for each parameter of a function, with the file that holds the call.
Arguments = Mapping[ast.AST, tuple[Code, ast.expr]]


def tensor_dtype(code: Code, node: ast.expr, arguments: Arguments) -> str | None:
    """Return a tensor's dtype, or None unless the text shows it."""
    return _DtypeReader(arguments).dtype(code, node, is_passed=False)


class _DtypeReader:
    """An array counts only as an argument, since only then is it a tensor in the function."""

    def __init__(self, arguments: Arguments) -> None:
        self._arguments = arguments
        self._following: set[ast.AST] = set()

    def dtype(self, code: Code, node: ast.AST, is_passed: bool) -> str | None:
        if node in self._following:
            return None
        self._following.add(node)
        found = self._dtype(code, node, is_passed)
        self._following.remove(node)
        return found

    def _dtype(self, code: Code, node: ast.AST, is_passed: bool) -> str | None:
        if node in self._arguments:
            return self.dtype(*self._arguments[node], is_passed=True)
        match node:
            case ast.Name(name, ast.Load()):
                binders = names_of(code).binders(name, node)
                dtypes = {self.dtype(code, each, is_passed) for each in binders}
                return dtypes.pop() if len(dtypes) == 1 else None
            case ast.Name():
                match code.parents[node]:
                    case ast.Assign(value=source) | ast.For(iter=source):
                        return self.dtype(code, source, is_passed)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.MatMult(), right):
                if not is_passed:  # NumPy promotes, where TensorFlow wants both to be alike.
                    return self.dtype(code, left, False) or self.dtype(code, right, False)
            case ast.UnaryOp(ast.USub(), source) | ast.Subscript(source):
                return self.dtype(code, source, is_passed)
            case ast.Call(ast.Attribute(attr="gradient"), [_, source]):
                return self.dtype(code, source, False)
            case ast.Call():
                return self._made_by(code, node, is_passed)
        return None

    def _made_by(self, code: Code, call: ast.Call, is_passed: bool) -> str | None:
        name, given = knowledge.canonical(names_of(code).qualified(call.func)), arguments_of(call)
        if name.startswith("numpy.") or last_name(call) == "astype":
            if not is_passed:
                return None
        elif not name.startswith("tensorflow."):
            return "float32" if _is_a_plain_model(code, call.func) else None
        words = (str(getattr(each, "attr", getattr(each, "value", ""))) for each in given)
        if dtype := next(filter(apis.DTYPE.fullmatch, words), None):
            return dtype
        if apis.SAME_AS_FIRST.fullmatch(name) and call.args:
            return self.dtype(code, call.args[0], is_passed)
        if apis.NUMPY_FLOATS.fullmatch(name) and (len(given) == 1 or ".rand" in name[-6:]):
            return "float64"
        if len(given) != 1:
            return None
        if apis.FROM_VALUES.fullmatch(name):
            return _of_literal(given[0]) or self.dtype(code, given[0], is_passed=True)
        return "float32" if apis.TENSORFLOW_FLOATS.fullmatch(name) else None


def _of_literal(node: ast.expr) -> str | None:
    parts = list(ast.walk(node))
    kinds = {type(each.value) for each in parts if isinstance(each, ast.Constant)}
    plain = ast.Constant, ast.List, ast.Tuple, ast.UnaryOp, ast.USub, ast.Load
    if not all(isinstance(each, plain) for each in parts) or not {int, float} >= kinds > set():
        return None
    return "float32" if float in kinds else "int32"


def _is_a_plain_model(code: Code, callee: ast.expr) -> bool:
    """Whether it is a model of Keras's own layers, in a file that chooses no other dtype."""
    found = names_of(code).binders(callee.id, callee) if isinstance(callee, ast.Name) else []
    values = [getattr(code.parents[each], "value", None) for each in found]
    makers = [names_of(code).qualified(getattr(each, "func", each or callee)) for each in values]
    # What a fix has put in does not count, so that it does not stand in the way of the next.
    words = (
        last_name(e) or str(getattr(e, "arg", "")) for e in code.parents if not _is_ours(code, e)
    )
    return (
        bool(makers)
        and all(knowledge.canonical(each) in apis.KERAS_MODELS for each in makers)
        and not any(map(apis.OTHER_DTYPES.search, words))
        and not any(isinstance(each, ast.ClassDef) for each in code.parents)
    )


def _is_ours(code: Code, node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and last_name(code.parents[node]) == "constant"
