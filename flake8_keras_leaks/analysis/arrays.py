"""What little the rules need to know of NumPy arrays: their size, and how it changes."""

from __future__ import annotations

import math

from ..keras_api import JOINING_OPS, SIZE_KEEPING_OPS
from ..libraries import ARRAY_LOADERS
from .state import Run
from .values import Arguments, Container, Kind, Value, constant, varying

LARGE = 250_000  # Elements: about 1 MiB of float32.
TAKE_A_SHAPE = {"zeros", "ones", "empty", "full", "random", "random_sample", "standard_normal"}
TAKE_DIMENSIONS = {"rand", "randn"}


def call(run: Run, label: str, arguments: Arguments) -> Value | None:
    if not label.startswith("numpy.") or "(" in label:
        return None
    name = label.rpartition(".")[2]
    result = run.new(Kind.ARRAY)
    first = arguments.get(0)
    if isinstance(first, Container) or name in JOINING_OPS:
        result.holds += arguments  # It can be an array of models.
    if name in ARRAY_LOADERS:
        result.is_large = True
    elif name in TAKE_DIMENSIONS:
        result.is_large = _size(arguments.positional) >= LARGE
    elif shape := arguments.get(0 if name in TAKE_A_SHAPE else None, "shape", "size"):
        result.is_large = _size(shape.items if isinstance(shape, Container) else [shape]) >= LARGE
    elif name in ("linspace", "logspace"):
        count = constant(arguments.get(2, "num"))
        result.length = count if isinstance(count, int) else None
    return describe(result, name, arguments)


def describe(result: Value, name: str, arguments: Arguments) -> Value:
    """Notes how the result of a NumPy or TensorFlow function relates to its arguments."""
    first, second = arguments.get(0), arguments.get(1, "axis", "shape", "newshape")
    if first is None:
        return result
    if name in SIZE_KEEPING_OPS:
        result.origin, result.varies = first, varying(arguments)
        result.is_large = first.is_large
        if name == "expand_dims":
            result.is_one_sample = constant(second) == 0
        else:
            result.length = first.length
            result.is_one_sample = first.is_one_sample or first.length == 1
    elif name == "reshape" and second:
        rows = second.items[0] if isinstance(second, Container) and second.items else second
        result.is_one_sample, result.is_large = constant(rows) == 1, first.is_large
    elif name == "append":
        result.joined = [first]
    elif name in JOINING_OPS and isinstance(first, Container) and first.is_exact:
        result.joined = first.items
    return result


def _size(dimensions: list[Value]) -> int:
    sizes = [constant(dimension) for dimension in dimensions]
    return math.prod(size if isinstance(size, int) else 1 for size in sizes)
