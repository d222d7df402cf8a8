"""Estimates how much memory the newest items of a container hold."""

from __future__ import annotations

import gc
import sys
import types
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from . import holders
from .counters import is_model
from .devices import is_on_device
from .readings import Level

BYTES = "bytes"  # What the items of an array are.
TENSORS = "tensors"
TENSOR_HANDLE = 900  # About the bytes of a tensor beside its data.
SLOT = 8  # The bytes of a container's pointer to an item.
CODE = (type, types.ModuleType, types.BuiltinFunctionType, types.CodeType)
SIZED_BY_PYTHON = ("builtins", "_io", "array", "collections")  # Their __sizeof__ counts buffers.


class Contents(NamedTuple):
    """Describes what a container's newest items hold, and the items before them do not."""

    bytes_per_item: Level
    what: str  # The kind of thing that takes the most, in the plural.
    model: str | None  # The way from the container to a model.
    holds_more: bool  # Whether they hold memory that cannot be weighed from outside.
    is_bounded: bool = False


def weigh(container: Any, added: int) -> Contents:
    if holders.length(container) is None:
        return Contents(Level(1, 1), BYTES, None, holders.autograd_node(container) is not None)
    count = min(added, holders.LATEST)
    items = holders.latest(container, 2 * count)
    shared = {id(each): each for _, each, _ in _held(items[count:])}
    sizes: Counter[str] = Counter()
    model, holds_more, on_device = None, False, 0
    for path, value, copies in _held(items[:count]):
        if id(value) in shared:
            continue
        model = model or (path if is_model(value) else None)
        what, size = _weight(value)
        sizes[what] += round((size + TENSOR_HANDLE * (what == TENSORS)) * copies)
        on_device += round(size * copies) if what == TENSORS and is_on_device(value) else 0
        holds_more |= holders.autograd_node(value) is not None
    what = max(sizes, key=sizes.__getitem__, default="objects")
    is_bounded = type(container) is deque and container.maxlen is not None
    each = Level(SLOT + (sum(sizes.values()) - on_device) // count, on_device // count)
    return Contents(each, what, model, holds_more, is_bounded)


def _held(items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any, float]]:
    """Yield each item and each object in it once, with its path and how many it stands for.

    A long list is judged by its last items.
    """
    pending = deque((path, value, 1.0) for path, value in items)
    seen: dict[int, Any] = {}
    while pending and len(seen) < holders.MOST_OBJECTS:
        path, value, copies = pending.popleft()
        if id(value) in seen or issubclass(type(value), CODE):
            continue
        seen[id(value)] = value
        yield path, value, copies
        length = tuple.__len__(value) if issubclass(type(value), tuple) else holders.length(value)
        if length and (sample := holders.latest(value, holders.MANY)):
            # An item that is in the sample twice is shared, and stands only for itself.
            repeats, share = Counter(id(each) for _, each in sample), length / len(sample)
            pending.extend(
                (path + step, each, copies * (share if repeats[id(each)] == 1 else 1))
                for step, each in sample
            )
        parts = [*holders.members(value), *(_hidden_parts(value) if length is None else ())]
        pending.extend((path + step, part, copies) for step, part in parts)


def _hidden_parts(value: Any) -> list[tuple[str, Any]]:
    """Return what only the collector sees: a DataFrame's blocks, an exception's frames."""
    kind = type(value)
    is_opaque = holders.library_of(kind) in holders.OPAQUE or holders.is_of_keras(kind)
    if is_opaque or kind is types.FunctionType:  # A function would lead to all of its module.
        return []
    # So would a frame, before Python 3.11.
    modules = (id(value.f_globals), id(value.f_builtins)) if kind is types.FrameType else ()
    return [(".<...>", each) for each in gc.get_referents(value) if id(each) not in modules]


def _weight(value: Any) -> tuple[str, int]:
    library, size = holders.library_of(type(value)), holders.array_bytes(value)
    if size is None:
        is_sized = library in SIZED_BY_PYTHON
        return "objects", sys.getsizeof(value) if is_sized else object.__sizeof__(value)
    if library == "numpy":  # A view's data is counted in its base.
        return "arrays", 0 if type(value.base) is type(value) else size
    return (TENSORS, size) if library in holders.ARRAY_LIBRARIES else ("objects", size)
