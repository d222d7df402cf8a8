"""Python's builtins, and the parts of its library that shape loops and calls."""

from __future__ import annotations

import math

from . import conditions, expressions, items, loops, objects
from .conditions import Side, Test
from .state import Run
from .timeline import Effect
from .values import (
    Arguments,
    Const,
    Container,
    Instance,
    Kind,
    Partial,
    Super,
    Value,
    Wrapped,
    constant,
    varying,
)

SAME_ITEMS = {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "copy.copy"}
SAME_ITEMS |= {"tqdm.tqdm", "tqdm.auto.tqdm", "tqdm.notebook.tqdm", "rich.progress.track"}
RANGES = {"range", "tqdm.trange", "tqdm.auto.trange", "tqdm.notebook.trange", "six.moves.range"}
RANGES |= {"six.moves.xrange"}
MAPPINGS = {"dict", "collections.OrderedDict", "collections.defaultdict"}
EVER_NEW = {"random.random", "random.uniform", "random.gauss", "time.time"}
FILE_TESTS = {"os.path.exists", "os.path.isfile", "os.path.isdir"}
PURE = ("os.path.", "pathlib.", "math.", "json.", "os.getenv", "os.environ", "os.getcwd")
PURE_BUILTINS = {"open", "abs", "bool", "isinstance", "callable", "print", "id"}


def call(run: Run, label: str, arguments: Arguments) -> Value | None:
    """None if it is not one of these."""
    if not label:
        return None
    name = label.removeprefix("builtins.")
    if name in FILE_TESTS:
        return conditions.file_exists(run, varying(arguments))
    if name in PURE_BUILTINS or (name.startswith(PURE) and "(" not in name):
        return Value(run.now, Kind.PLAIN, (), varying(arguments))
    return (
        _iteration(run, name, arguments)
        or _reflection(run, name, arguments)
        or _other(run, name, arguments)
    )


def _iteration(run: Run, name: str, arguments: Arguments) -> Value | None:
    first = arguments.get(0, "iterable")
    if name in RANGES or name == "itertools.count":
        return _range(run, arguments if name in RANGES else Arguments())
    if name in ("zip", "enumerate", "itertools.product") and first:
        parts = [_range(run, Arguments()), first] if name == "enumerate" else arguments.positional
        result = Value(run.now, Kind.PLAIN, parts, varying(parts))
        result.zipped = parts
        lengths = [part.length for part in parts if part.length]
        if name != "itertools.product":
            result.length = min(lengths, default=None)
            result.axis = next((part.axis for part in parts if part.axis is not None), None)
        elif len(lengths) == len(parts) and not arguments.named and not arguments.unpacked:
            result.length = math.prod(lengths)
        return result
    if name == "map" and first:
        return loops.run_map(run, first, arguments.positional[1:])
    if name in SAME_ITEMS and first:
        if isinstance(first, Container) and name != "copy.copy" and first.keys:
            return Container(run.now, first.keys, first.is_exact)
        return items.copy_of(run, first) if isinstance(first, Container) else first
    if name in SAME_ITEMS or name == "collections.deque":
        empty = Container(run.now, list(arguments), False)
        empty.can_shrink = name == "collections.deque"
        return empty
    if name in MAPPINGS:
        keys: list[Value] = [Const(run.now, key) for key in arguments.named]
        mapping = items.new_dict(run, keys, list(arguments.named.values()))
        if first or arguments.unpacked:
            mapping.holds += arguments
            mapping.is_exact, mapping.length = False, None
        return mapping
    if name == "len" and first:
        return _length(run, first)
    return None


def _range(run: Run, arguments: Arguments) -> Value:
    result = Value(run.now, Kind.RANGE, (), varying(arguments))
    result.length = length_of_range(arguments)
    for bound in arguments.positional[:2]:
        if bound.kind is Kind.UNKNOWN and not bound.holds:
            bound.kind = Kind.SCALAR  # Or range() would have refused it.
        if bound.kind is Kind.DIMENSION and len(arguments.positional) < 3:
            result.axis = -1 if bound.axis is None else bound.axis
        if not isinstance(bound, Const):
            result.origin = bound
        result.is_structure |= bound.is_structure
    if result.origin and result.origin.kind is Kind.TENSOR:  # AutoGraph makes a tf.range of it.
        result.kind = Kind.TENSOR
    return result


def length_of_range(arguments: Arguments) -> int | None:
    bounds = [bound for bound in map(constant, arguments.positional) if isinstance(bound, int)]
    if not 0 < len(bounds) == len(arguments.positional) <= 3 or bounds[2:] == [0]:
        return None
    return len(range(*bounds)) if max(map(abs, bounds)) < 2**60 else None


def _length(run: Run, collection: Value) -> Value:
    if collection.length and not collection.varies & run.active:
        return Const(run.now, collection.length)
    result = Value(run.now, Kind.SCALAR, (), collection.varies | run.active)
    result.origin, result.is_structure = collection, loops.is_structure(collection)
    if collection.kind is Kind.TENSOR:
        result.kind, result.axis = Kind.DIMENSION, 0
    return result


def _reflection(run: Run, name: str, arguments: Arguments) -> Value | None:
    first, second, third = arguments.get(0), arguments.get(1), arguments.get(2)
    attribute = constant(second)
    if name == "super":
        function = run.frame.function
        if function and function.owner and function.node.code.positional:
            instance = run.frame.scope.slots.get(function.node.code.positional[0])
            return instance and Super(run.now, function.owner, instance)
    elif name == "globals":
        return run.frame.module
    elif first is None:
        return None
    elif name == "vars":
        return first
    elif name == "type" and isinstance(first, Instance):
        return first.of
    elif name == "setattr" and third:
        if isinstance(attribute, str):
            objects.set_attribute(run, first, attribute, third)
        else:
            run.keep(first, [third])
        return run.new(Kind.PLAIN)
    elif name == "getattr" and isinstance(attribute, str):
        return objects.get_attribute(run, first, attribute)
    elif name == "getattr" and second:
        names = [each for each in map(constant, second.options) if isinstance(each, str)]
        found = [objects.get_attribute(run, first, each) for each in names]
        return run.join(found, second.varies) if found else None
    elif name == "hasattr" and isinstance(attribute, str):
        member = objects.get_attribute(run, first, attribute)
        return conditions.outcome(run, Test(if_false=Side((member, *member.options))), first.varies)
    return None


def _other(run: Run, name: str, arguments: Arguments) -> Value | None:
    first = arguments.get(0)
    if name == "functools.partial" and first:
        rest = Arguments(arguments.positional[1:], arguments.named, arguments.unpacked)
        result = Partial(run.now, first, rest)
        result.name = first.name
        return result
    if name in ("functools.cache", "functools.lru_cache", "functools.lru_cache()"):
        if first and first.kind is Kind.CODE:
            return Wrapped(run.now, Kind.CODE, first, Arguments())
    elif name in ("functools.wraps()", "functools.update_wrapper"):
        return first
    elif name in ("str", "float", "repr", "format"):
        return expressions.text_of(run, list(arguments))
    elif name == "int" and first and first.kind is Kind.DIMENSION:
        return first
    elif name in ("int", "round"):
        return Value(run.now, Kind.SCALAR, (), varying(arguments))
    elif name in EVER_NEW:
        number = run.new(Kind.SCALAR)
        number.counts = run.active
        return number
    elif name == "copy.deepcopy" and first and first.kind is Kind.UNKNOWN:
        return run.new(Kind.OBJECT)
    elif name.startswith(("heapq.heap", "bisect.insort")) and first:
        run.keep(first, arguments.positional[1:])
        return run.new(holds=[first])
    elif name == "gc.collect":
        run.record(Effect.WRONG_CLEAN_UP).detail = "gc.collect() does not release it"
        return run.new(Kind.PLAIN)
    elif name == "os.fork":
        run.record(Effect.RELEASE)
        return run.new(Kind.PLAIN)
    return None
