"""Turns records into what JSON can hold, and back. Reading makes only the types that are listed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any

SCALARS = (str, int, bool, type(None))


def to_plain(value: Any) -> Any:
    """Return a scalar, or a list of a type's name and the value's parts."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, Path):
        return ["Path", str(value)]
    parts: Iterable[object]
    if isinstance(value, Enum):
        parts = [value.value]
    elif is_dataclass(value):
        parts = (getattr(value, each.name) for each in fields(value))
    else:
        parts = value.items() if isinstance(value, dict) else value
    return [type(value).__name__, *map(to_plain, parts)]


def from_plain(plain: Any, records: Iterable[type] = ()) -> Any:
    """`records` are the enums, dataclasses and named tuples that may be in it."""
    collections = {each.__name__: each for each in (list, tuple, dict)}
    by_name = {each.__name__: each for each in (Path, *records)}

    def read(item: Any) -> Any:
        if type(item) in SCALARS:
            return item
        name, parts = item[0], map(read, item[1:])
        return collections[name](parts) if name in collections else by_name[name](*parts)

    return read(plain)
