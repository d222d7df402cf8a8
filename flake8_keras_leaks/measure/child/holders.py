"""Walks from the program's variables to what they hold. It runs no property or method of theirs."""

from __future__ import annotations

import functools
import gc
import inspect
import reprlib
import sys
import threading
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Sequence, Tuple

from .meter import THRESHOLD
from .readings import is_profile_callback

Variables = Sequence[Tuple[str, Any]]  # Names and values.

LRU_CACHE: Any = type(functools.lru_cache(maxsize=1)(len))
CONTAINERS = (list, dict, deque, set)
ATOMS = (int, float, complex, bool, type(None), types.ModuleType, types.BuiltinFunctionType)
# The insides of these are the libraries' own business, which the counters cover.
ARRAY_LIBRARIES = ("tensorflow", "jax", "jaxlib", "torch", "numpy")
OPAQUE = (*ARRAY_LIBRARIES, "IPython", "ipykernel", "logging", "matplotlib")
KERAS = ("keras", "tf_keras")
SETTINGS = ("builtins", "argparse", "logging", "pathlib", "re", "typing")  # Made before imports.
IPYTHON_NAMES = {"In", "_ih", "_oh", "_dh", "get_ipython", "exit", "quit"}
MOST_OBJECTS = 5000  # In one walk. The nearest come first.
LATEST = 4  # The items of a sequence that are looked at.
MANY = 64  # A dict may be a namespace, and gets more.


def variables(in_project: Callable[[types.FrameType], bool]) -> list[tuple[str, Any]]:
    """Return the variables of the project's running functions, and then those of its modules."""
    found: list[tuple[str, Any]] = []
    namespaces: dict[int, tuple[str, dict[str, Any]]] = {}
    # Our own frame would refer to itself here, and hold all this until the next collection.
    threads = {**sys._current_frames(), threading.get_ident(): sys._getframe(1)}
    for thread, innermost in threads.items():
        frame: types.FrameType | None = innermost
        may_tidy = thread == threading.get_ident()
        while frame is not None:
            if in_project(frame):
                found += local_variables(frame, may_tidy)
                namespaces[id(frame.f_globals)] = "", frame.f_globals
            may_tidy = thread == threading.get_ident() and not is_profile_callback(frame)
            frame = frame.f_back
    for name, module in sys.modules.copy().items():
        namespace = _attributes(module)
        if in_project(_as_frame(module)):
            namespaces.setdefault(
                id(namespace), ("" if name == "__main__" else f"{name}.", namespace)
            )
    for prefix, namespace in namespaces.values():
        found += [
            (f"{prefix}{name}", value) for name, value in namespace.copy().items() if is_users(name)
        ]
    return found


def is_users(name: str) -> bool:
    """Whether a global variable is the user's, and not Python's or IPython's."""
    return not name.startswith("__") and name not in IPYTHON_NAMES


def has_own_objects(in_project: Callable[[types.FrameType], bool]) -> bool:
    """Whether the project's variables hold an object that could come to wait for the collector."""
    modules = [each for each in sys.modules.copy().values() if not in_project(_as_frame(each))]
    imported = {id(value) for each in modules for value in list(_attributes(each).values())}
    own = [(name, value) for name, value in variables(in_project) if id(value) not in imported]
    return any(
        gc.is_tracked(value) and library_of(type(value)) not in SETTINGS
        for _, value in walk(own)
        if id(value) not in imported and not issubclass(type(value), type)
    )


def _as_frame(module: Any) -> Any:
    """Return a stand-in for the frame of a module's own code."""
    namespace = _attributes(module)
    code = types.SimpleNamespace(co_filename=namespace.get("__file__"))
    return types.SimpleNamespace(f_code=code, f_globals=namespace)


def local_variables(frame: types.FrameType, may_tidy: bool) -> list[tuple[str, Any]]:
    """Return the names and values of a function's local variables.

    Before Python 3.13 the frame keeps a copy of them, which would keep their values alive, so with
    `may_tidy` the copy is emptied. That must not happen while a trace or profile function runs for
    the frame, as Python then writes the copy back to the variables. In another thread, that could
    be at any time.
    """
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return []
    copy = frame.f_locals
    found = [(name, value) for name, value in copy.items() if name.isidentifier()]
    # Three references are the frame's, ours and getrefcount's. Any more come from locals().
    if may_tidy and type(copy) is dict and sys.getrefcount(copy) <= 3:
        for name in (*frame.f_code.co_varnames, *frame.f_code.co_cellvars):
            copy.pop(name, None)
    return found


def lasting_variables(function: types.FrameType) -> list[tuple[str, Any]]:
    """Return the variables that outlive a call: `self` and those of the closure.

    They may be the only way to reach a callback, or a closure's list.
    """
    lasting = ("self", *function.f_code.co_freevars)
    return [(name, value) for name, value in local_variables(function, False) if name in lasting]


def walk(roots: Iterable[tuple[str, Any]], most: int = MOST_OBJECTS) -> Iterator[tuple[str, Any]]:
    """Yield up to `most` reachable objects, each once with the shortest expression for it."""
    pending = deque(roots)
    seen: dict[int, Any] = {}
    while pending and len(seen) < most:
        path, value = pending.popleft()
        if id(value) in seen or issubclass(type(value), ATOMS):
            continue
        seen[id(value)] = value
        yield path, value
        with suppress(RuntimeError):  # Another thread has changed it meanwhile.
            pending.extend([(path + step, part) for step, part in _parts(value)])


def length(value: Any) -> int | None:
    """Return the number of items in a container, or None if the value is no container."""
    kind = type(value)
    if kind is LRU_CACHE:
        return int(value.cache_info().currsize)
    base: Any = next((each for each in CONTAINERS if issubclass(kind, each)), None)
    return None if base is None else int(base.__len__(value))


def extent(value: Any) -> int | None:
    """Return a holder's size: a container's items, a graph's nodes or a large array's bytes."""
    if autograd_node(value) is not None:
        nodes: set[Any] = set()
        pending = [value.grad_fn]
        while pending and len(nodes) < MOST_OBJECTS:
            if (node := pending.pop()) is not None and node not in nodes:
                nodes.add(node)
                pending += [earlier for earlier, _ in node.next_functions]
        return len(nodes)
    size = array_bytes(value) or _table_bytes(value)
    return size if size >= THRESHOLD else length(value)


def _table_bytes(value: Any) -> int:
    if library_of(type(value)) == "pandas" and type(value).__name__ in ("DataFrame", "Series"):
        with suppress(AttributeError):
            return sum(int(block.values.nbytes) for block in value._mgr.blocks)
    return 0


def autograd_node(value: Any) -> Any:
    kind = type(value)
    return value.grad_fn if library_of(kind) == "torch" and kind.__name__ == "Tensor" else None


def array_bytes(value: Any) -> int | None:
    """Return the size of an array's or a tensor's data, and None for anything else."""
    kind = type(value)
    if kind in (bytes, bytearray):
        return len(value)
    if kind.__name__ == "ImagingCore":  # Pillow gives a pixel with several bands four bytes.
        return int(value.size[0] * value.size[1] * (1 if value.mode in ("1", "L", "P") else 4))
    if library_of(kind) in ARRAY_LIBRARIES:
        with suppress(Exception):  # A symbolic or sparse tensor has no such size.
            if kind.__name__ in ("EagerTensor", "ResourceVariable"):
                return int(value.shape.num_elements() * value.dtype.size)
            return int(value.nbytes)
    return None


def library_of(kind: Any) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_of_keras(kind: type) -> bool:
    return any(library_of(each) in KERAS for each in kind.__mro__)


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if kind is LRU_CACHE or issubclass(kind, (*CONTAINERS, tuple)):
        yield from latest(value, MANY if issubclass(kind, (dict, tuple)) else LATEST)
    yield from members(value)


def members(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield what a value holds other than as its items, each with the step that reaches it."""
    kind = type(value)
    if kind is types.FunctionType:
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
            with suppress(ValueError):  # The variable has no value yet.
                yield f".<{name}>", cell.cell_contents
        yield ".__defaults__", value.__defaults__
    elif kind is types.MethodType:
        yield ".__self__", value.__self__
    elif kind.__name__ == "ndarray":
        yield ".base", value.base
    if library_of(kind) in OPAQUE or (
        issubclass(kind, type) and library_of(value) in (*OPAQUE, *KERAS)
    ):
        return
    hides_private = is_of_keras(kind)
    for name, part in list(_attributes(value).items()):
        if isinstance(name, str) and not name.startswith("__"):
            is_property = isinstance(getattr(kind, name.lstrip("_"), None), property)
            if not hides_private or not name.startswith("_") or name == "_model":
                yield f".{name.lstrip('_') if is_property else name}", part


def _attributes(value: Any) -> Any:
    if issubclass(type(value), type):
        return type.__getattribute__(value, "__dict__")
    with suppress(AttributeError, TypeError):
        return object.__getattribute__(value, "__dict__")
    slots = {}
    for kind in type(value).__mro__ if hasattr(type(value), "__slots__") else ():
        for name, slot in vars(kind).items():
            if type(slot) is types.MemberDescriptorType:
                with suppress(AttributeError):
                    slots[name] = slot.__get__(value)
    return slots


def latest(container: Any, count: int) -> list[tuple[str, Any]]:
    """Return up to `count` items of a container, newest first, each with its subscript."""
    kind = type(container)
    if kind is LRU_CACHE:
        return _cached_results(container, count)
    if issubclass(kind, dict):
        pairs = islice(reversed(dict.items(container)), count)
        return [(f"[{_key(key)}]", value) for key, value in pairs]
    if issubclass(kind, set):
        return [("[...]", each) for each in islice(set.__iter__(container), count)]
    base: Any = next(each for each in (list, deque, tuple) if issubclass(kind, each))
    indexes = range(base.__len__(container))[: -count - 1 : -1]
    return [(f"[{index}]", base.__getitem__(container, index)) for index in indexes]


def _key(key: object) -> str:
    parts = key if type(key) is tuple else (key,)
    return reprlib.repr(key) if all(type(each) in (str, int, float) for each in parts) else "..."


def _cached_results(function: Any, count: int) -> list[tuple[str, Any]]:
    """Return up to `count` results in an `lru_cache`, newest first, each with its arguments.

    The cache shows its entries only to the collector, each key just before its result.
    """
    parts, size = gc.get_referents(function), function.cache_info().currsize
    caches = [each for each in parts if type(each) is dict and len(each) == size]
    caches = [each for each in caches if each is not function.__dict__]
    results = {id(key): result for key, result in zip(parts, parts[1:])}
    is_bounded = function.cache_info().maxsize is not None
    entries = islice(reversed(caches[-1].items()), count) if caches else ()
    return [
        (f"({_key(key).strip('(,)')})", results.get(id(key)) if is_bounded else value)
        for key, value in entries
    ]
