"""Subscripts and collections."""

from __future__ import annotations

from collections.abc import Sequence

from . import calls
from .state import Run
from .timeline import Effect
from .values import (
    Arguments,
    Choice,
    Const,
    Container,
    Instance,
    Kind,
    Module,
    Value,
    constant,
    varying,
    whole_number,
)

ADDING = {"append", "appendleft", "add", "insert", "put", "put_nowait", "push"}
MERGING = {"extend", "update"}
NUMBERS = (Kind.ARRAY, Kind.TENSOR)
REMOVING = {"pop", "popleft", "popitem", "remove", "clear", "discard"}


class Slice(Value):
    def __init__(
        self, born: int, lower: Value | None, upper: Value | None, step: Value | None
    ) -> None:
        super().__init__(born, Kind.PLAIN, (), varying(filter(None, (lower, upper, step))))
        self.bounds = lower, upper, step
        # A window, whose two ends both move, keeps its length.
        for moving, fixed in ((lower, upper), (upper, lower)):
            self.grows |= moving.counts & ~(fixed.varies if fixed else 0) if moving else 0


def new_dict(run: Run, keys: list[Value], values: list[Value]) -> Container:
    result = Container(run.now, values, all(isinstance(key, Const) for key in keys), keys)
    for key, value in zip(keys, values, strict=True):
        if isinstance(key, Const):
            result.slots[key.value,] = value
    return result


def keywords(mapping: Value) -> dict[str, Value]:
    return {
        key[0]: value
        for key, value in mapping.slots.items()
        if isinstance(key, tuple) and isinstance(key[0], str)
    }


def combine(run: Run, left: Value, right: Value, is_sum: bool) -> Value:
    """The result of an operator on a collection."""
    parts = [option for side in (left, right) for option in side.options]
    members = [m for part in parts for m in (part.items if isinstance(part, Container) else [])]
    is_exact = is_sum and all(isinstance(p, Container) and p.is_exact for p in (left, right))
    result = Container(run.now, list(dict.fromkeys(members)), False)
    result.length = len(members) if is_exact else None
    result.holds += [left, right]
    result.varies = left.varies | right.varies
    result.joined = (left, right) if is_sum else ()
    result.is_structure = left.is_structure or right.is_structure
    return result


def get_item(run: Run, owner: Value, keys: Sequence[Value]) -> Value:
    key = keys[0]
    if isinstance(owner, Choice) and owner.kind not in (Kind.TENSOR, Kind.ARRAY):
        found = [get_item(run, option, keys) for option in owner.options if not option.is_none]
        result = run.join(found, owner.varies)
        if len(keys) > 1:  # Only a tensor is indexed so, and a layer may have made this one.
            result.holds.append(owner)
        return result
    if isinstance(owner, Instance) and (
        own := calls.call_method(run, owner, "__getitem__", Arguments([key]))
    ):
        return own
    if owner.kind in (Kind.SHAPE, Kind.DIMENSION) and not isinstance(key, Slice):
        return _dimension(run, owner, whole_number(key))
    if run.is_traced and key.counts and len(keys) == 1 and owner.kind not in NUMBERS:
        run.record(Effect.PICK, key, Arguments([owner]))
    if isinstance(owner, Container) and len(keys) == 1:
        return _member(run, owner, key)
    if len(keys) == 1 and isinstance(key, Const) and key.value is not None:
        slot = key.value if isinstance(owner, Module) else (key.value,)
        if slot not in owner.slots:
            owner.slots[slot] = _part(run, owner, keys, owner.born)
        return owner.slots[slot]
    return _part(run, owner, keys, run.now if owner.kind is not Kind.UNKNOWN else owner.born)


def _dimension(run: Run, shape: Value, axis: int | None) -> Value:
    result = Value(run.now, Kind.DIMENSION, (), shape.varies)
    result.axis = axis
    return result


def _member(run: Run, owner: Container, key: Value) -> Value:
    index = constant(key)
    if isinstance(key, Slice):
        bounds = [whole_number(bound) for bound in key.bounds]
        is_known = all(whole_number(b) is not None for b in key.bounds if b) and bounds[2] != 0
        if is_known and owner.is_exact:
            return Container(run.now, owner.items[slice(*bounds)], True)
        result = Container(run.now, owner.items, False)
        result.holds.append(owner)
        result.varies, result.grows = owner.varies | key.varies, key.grows
        result.is_structure = owner.is_structure
        return result
    if isinstance(key, Const) and (known := owner.slots.get((index,))):
        return known
    is_list = owner.keys is None and owner.is_exact
    if is_list and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
        return owner.items[index]
    if owner.items and not (isinstance(key, Const) and owner.is_exact):
        return run.join(owner.items, key.varies)
    # Not there yet: a cache that is about to be filled.
    missing = Value(owner.born, Kind.UNKNOWN, [owner], key.varies)
    missing.origin = owner
    return owner.slots.setdefault((index,), missing) if isinstance(key, Const) else missing


def _part(run: Run, owner: Value, keys: Sequence[Value], born: int) -> Value:
    kind = owner.kind if owner.kind in (Kind.ARRAY, Kind.TENSOR, Kind.PLAIN) else Kind.UNKNOWN
    result = Value(born, kind, [owner], owner.varies | varying(keys))
    first = keys[0]
    result.is_symbolic, result.is_unreadable = owner.is_symbolic, owner.is_unreadable
    result.is_large = owner.is_large and isinstance(constant(first), str)  # From an .npz file.
    result.is_one_sample = first.is_none or first.label == "numpy.newaxis" or first.is_one_sample
    if isinstance(first, Slice):
        result.is_structure = owner.is_structure
        limit = constant(first.bounds[1])
        result.length = limit if isinstance(limit, int) and limit > 0 else None
    for key in keys:
        result.grows |= key.grows
        if key.counts and (len(keys) > 1 or owner.kind is Kind.TENSOR):
            run.record(Effect.INDEX, key, Arguments([owner]))
    if all(key.is_none or key.label.endswith(".newaxis") or _is_whole(key) for key in keys):
        result.origin = owner
    return result


def _is_whole(key: Value) -> bool:
    return constant(key) is ... or (isinstance(key, Slice) and not any(key.bounds))


def set_item(run: Run, owner: Value, keys: Sequence[Value], value: Value) -> None:
    key = keys[0]
    for option in owner.options:
        if isinstance(option, Instance) and calls.call_method(
            run, option, "__setitem__", Arguments([key, value])
        ):
            continue
        if isinstance(option, Container) and option.keys is not None:
            option.keys.append(key)
        if isinstance(key, Const) and len(keys) == 1 and not owner.varies & run.active:
            slot = key.value if isinstance(option, Module) else (key.value,)
            run.store(option, slot, value)
            if isinstance(option, Container):
                option.items.append(value)
                option.is_exact, option.length = False, None
        elif option.kind not in NUMBERS or value.kind not in (*NUMBERS, Kind.UNKNOWN):
            run.keep(option, [value])
            if isinstance(option, Container):
                option.can_shrink = True  # It keeps the value, but need not get longer.


def unpack(run: Run, value: Value, position: int | None) -> Value:
    if position is None:
        return get_item(run, value, [Value(run.now)])
    return get_item(run, value, [Const(run.now, position)])


def shrink(owner: Value) -> None:
    for option in owner.options:
        if isinstance(option, Container):
            option.can_shrink, option.is_exact, option.length = True, False, None


def call_method(run: Run, owner: Value, name: str, arguments: Arguments) -> Value | None:
    """The methods of Python's collections. None if this is not one."""
    first, second = arguments.get(0), arguments.get(1)
    if name in ADDING or name in MERGING:
        added = list(arguments)
        if name in MERGING and isinstance(first, Container):
            added = [*dict.fromkeys(first.items), run.new(holds=[first])]
        run.keep(owner, added[-1:] if name == "insert" else added)
        return run.new(Kind.PLAIN)
    if name == "setdefault" and first and second:
        run.keep(owner, [second])
        return run.new(holds=[second])
    if name == "get" and first and not owner.label.startswith("requests"):
        member = get_item(run, owner, [first])
        return run.join([member, second]) if second and not second.is_none else member
    if not any(isinstance(option, Container) for option in owner.options):
        return None
    if name in REMOVING:
        shrink(owner)
        return get_item(run, owner, [first if first and name == "pop" else run.new()])
    if isinstance(owner, Container) and name in ("items", "values", "keys", "copy"):
        return _view(run, owner, name)
    return None


def _view(run: Run, owner: Container, name: str) -> Value:
    if name == "copy":
        return copy_of(run, owner)
    keys = Container(run.now, owner.keys or [run.new()], False)
    values = Container(run.now, owner.items, False)
    pairs = Value(run.now, Kind.PLAIN, [owner])
    pairs.zipped = keys, values
    keys.length = values.length = pairs.length = owner.length
    return {"keys": keys, "values": values, "items": pairs}[name]


def copy_of(run: Run, owner: Container) -> Container:
    result = Container(run.now, owner.items, owner.is_exact, owner.keys and list(owner.keys))
    result.slots.update(owner.slots)
    result.holds.append(owner)
    result.length, result.is_structure = owner.length, owner.is_structure
    return result
