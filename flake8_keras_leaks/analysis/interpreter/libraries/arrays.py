"""What little the rules need to know of NumPy arrays: their size, and how it changes."""

from __future__ import annotations

import math

from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Container,
    Kind,
    Value,
    any_variant_in,
    constant,
    whole_number,
)
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning

LARGE = 250_000  # Elements: about 1 MiB of float32.
ARRAYS = (Meaning.ARRAY, Meaning.SHAPED_ARRAY, Meaning.LOADED_ARRAY)


def call(walk: Walk, meaning: Meaning, name: str, arguments: Arguments) -> Value | None:
    if meaning not in ARRAYS:
        return None
    result = walk.new(Kind.ARRAY)
    first = arguments.get(0)
    if isinstance(first, Container) or name in apis.JOINING:
        result.holds += arguments  # It can be an array of models.
    if meaning is Meaning.LOADED_ARRAY:
        result.is_large = True
    elif name in apis.TAKE_DIMENSIONS:
        result.is_large = _size(arguments.positional) >= LARGE
        result.has_one_shape = all(map(whole_number, arguments.positional))
    elif meaning is Meaning.SHAPED_ARRAY and (shape := _shape_given(name, arguments)):
        dimensions = shape.items if isinstance(shape, Container) else [shape]
        result.is_large = _size(dimensions) >= LARGE
        result.has_one_shape = bool(dimensions) and all(map(whole_number, dimensions))
        result.length = whole_number(dimensions[0]) if dimensions else None
    elif name == "arange":
        result.length = length_of_range(arguments)
    elif name == "permutation" and first:
        result.length = whole_number(first) or first.length
    elif name in ("linspace", "logspace"):
        count = constant(arguments.get(2, "num"))
        result.length = count if isinstance(count, int) else None
    return describe(result, name, arguments)


def describe(result: Value, name: str, arguments: Arguments) -> Value:
    """Note how the result of a NumPy or TensorFlow function relates to its arguments."""
    first, second = arguments.get(0), arguments.get(1, "axis", "shape", "newshape")
    if first is None:
        return result
    if name in apis.SIZE_KEEPING:
        result.origin, result.variant_in = first, any_variant_in(arguments)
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
    elif name in apis.JOINING and isinstance(first, Container) and first.is_exact:
        result.joined = first.items
    axis = arguments.get(2 if name == "append" else 1, "axis")
    result.is_side_by_side = bool(result.joined) and bool(whole_number(axis))
    return result


def _shape_given(name: str, arguments: Arguments) -> Value | None:
    position = 0 if name in apis.TAKE_A_SHAPE else apis.POSITION_OF_SIZE.get(name)
    return arguments.get(position, "shape", "size")


def length_of_range(arguments: Arguments) -> int | None:
    bounds = [bound for bound in map(constant, arguments.positional) if isinstance(bound, int)]
    if not 0 < len(bounds) == len(arguments.positional) <= 3 or bounds[2:] == [0]:
        return None
    return len(range(*bounds)) if max(map(abs, bounds)) < 2**60 else None


def _size(dimensions: list[Value]) -> int:
    sizes = [constant(dimension) for dimension in dimensions]
    return math.prod(size if isinstance(size, int) else 1 for size in sizes)
