"""Reads a tensor's dtype off the expressions that make it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping

from flake8_keras_leaks.fixes.code import Code
from flake8_keras_leaks.fixes.names import binders, dotted_name

DTYPE = re.compile(r"(b?float|u?int|complex)\d+|double|half|bool")
NUMPY_FLOATS = re.compile(
    r"numpy\.(empty|eye|linspace|ones|zeros|random\.(normal|rand|randn|random|uniform))"
)
TENSORFLOW_FLOATS = re.compile(r"tensorflow\.(eye|linspace|ones|zeros|random\.\w+)")
FROM_VALUES = ("tensorflow.Variable", "tensorflow.constant", "tensorflow.convert_to_tensor")
RESULTS = {
    **dict.fromkeys(("tensorflow.range", "tensorflow.shape", "tensorflow.size"), "int32"),
    **dict.fromkeys(("tensorflow.argmax", "tensorflow.argmin"), "int64"),
}
UNKNOWN = "unknown"

# What a call passes for each parameter of a function, with the file that holds the call.
Arguments = Mapping[ast.AST, tuple[Code, ast.expr]]


def tensor_dtype(code: Code, node: ast.expr, arguments: Arguments) -> str:
    """Where the text does not tell it is float32, as a model's tensors are."""
    clues = set(_clues(code, node, arguments, set())) or {"float32"}
    return clues.pop() if len(clues) == 1 else UNKNOWN


def _clues(code: Code, node: ast.AST, arguments: Arguments, seen: set[ast.AST]) -> Iterator[str]:
    if node in seen:
        return
    seen.add(node)
    if node in arguments:
        yield from _clues(*arguments[node], arguments, seen)
    elif isinstance(node, ast.Call) and (dtype := _made_by(code, node)):
        yield dtype
    else:
        for source in _sources(code, node):
            yield from _clues(code, source, arguments, seen)


def _made_by(code: Code, call: ast.Call) -> str | None:
    for each in (*call.args, *(keyword.value for keyword in call.keywords), call.func):
        word = each.value if isinstance(each, ast.Constant) else getattr(each, "attr", "")
        if isinstance(word, str) and DTYPE.fullmatch(word):
            return word
    name = dotted_name(code, call.func)
    if name.startswith("numpy."):
        return "float64" if NUMPY_FLOATS.fullmatch(name) else UNKNOWN
    if name in FROM_VALUES and call.args:
        try:
            literal = repr(ast.literal_eval(call.args[0]))
        except (ValueError, TypeError):
            return None
        return "int32" if re.fullmatch(r"[-\d\s,()\[\]]+", literal) else "float32"
    return "float32" if TENSORFLOW_FLOATS.fullmatch(name) else RESULTS.get(name)


def _sources(code: Code, node: ast.AST) -> list[ast.AST]:
    """The nodes whose dtype this one keeps."""
    match node:
        case ast.Name(name, context):
            match code.parents[node]:
                case ast.Assign(value=source) | ast.For(iter=source) if type(context) is ast.Store:
                    return [source]
            return binders(code, name, node)
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.UnaryOp(operand=source) | ast.Subscript(source):
            return [source]
        case ast.Call(function, [first, *_]) if dotted_name(code, function).startswith(
            "tensorflow"
        ):
            return [first]
        case ast.Call(ast.Attribute(source, "reshape" | "copy" | "mean" | "sum" | "transpose")):
            return [source]
    return []
