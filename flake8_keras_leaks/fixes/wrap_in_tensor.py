"""Passes a changing Python number to a tf.function as a tensor."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from flake8_keras_leaks.documents.ast_nodes import FUNCTIONS
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import insertion
from flake8_keras_leaks.findings import Remedy
from flake8_keras_leaks.fixes.dtypes import DEFAULT, dtype_for
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.imports import import_edit, spell
from flake8_keras_leaks.fixes.names import names_of
from flake8_keras_leaks.fixes.numbers import number_type
from flake8_keras_leaks.fixes.tensors import Arguments

TENSORFLOW = ("tensorflow", "tensorflow.compat.v2", "tensorflow.compat.v1")


def wrap_in_tensor(code: Code, remedy: Remedy) -> Fix | None:
    call = code.node_at(remedy.span)
    if not isinstance(call, ast.Call) or remedy.parameter is None:
        return None
    argument = _argument(call, remedy.argument)
    if argument is None:
        return None
    kind = number_type(code, argument)
    callee = code.of_file(remedy.parameter.path)
    function = callee and callee.node_at(remedy.parameter.span)
    if not (kind and callee and isinstance(function, (*FUNCTIONS, ast.Lambda))):
        return None
    passed: Arguments = {name: (code, value) for name, value in _passed(call, function.args)}
    dtype = dtype_for(callee, function, passed, remedy.parameter.name)
    if dtype is None or (kind is float and "int" in dtype):
        return None

    edits = []
    tf = spell(code, TENSORFLOW, argument)
    if tf is None:
        tf = "tf"
        added = import_edit(code, "import tensorflow as tf", code.statement_of(argument))
        if added is None or names_of(code).binders(tf, argument):
            return None
        edits.append(added)
    span = code.span(argument)
    edits.append(insertion(span.line, span.column, f"{tf}.constant("))
    closing = ")" if dtype == DEFAULT else f", dtype={tf}.{dtype})"
    edits.append(insertion(span.end_line, span.end_column, closing))
    title = f"Pass {remedy.parameter.name} as a tensor"
    return Fix(title, tuple(edits), adds_import=len(edits) > 2)


def _passed(call: ast.Call, parameters: ast.arguments) -> Iterator[tuple[ast.arg, ast.expr]]:
    positional = [
        each for each in (*parameters.posonlyargs, *parameters.args) if each.arg != "self"
    ]
    yield from zip(positional, call.args, strict=False)
    for parameter in (*positional, *parameters.kwonlyargs):
        if value := _argument(call, parameter.arg):
            yield parameter, value


def _argument(call: ast.Call, which: int | str | None) -> ast.expr | None:
    if isinstance(which, str):
        return next((keyword.value for keyword in call.keywords if keyword.arg == which), None)
    if which is None or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    return call.args[which] if which < len(call.args) else None
