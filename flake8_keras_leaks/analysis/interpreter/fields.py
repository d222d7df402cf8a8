"""Declares each field of a value once, for comparing calls and for replaying them.

`signature`, `Inputs` and `Replay` go by these declarations, and by no list of their own. Each kind
of field is compared and replayed unless its declaration says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

ALWAYS_SET = {"kind", "variant_in"}


class Storage(Enum):
    FACT = auto()
    MASK = auto()
    LINK = auto()
    BY_HAND = auto()


class Field(NamedTuple):
    storage: Storage
    default: object
    compared: bool | Callable[[Any], bool] = True
    key: Callable[[Any], Hashable] | None = None
    replayed: bool = True


def flag() -> Any:
    """Declare a yes or no, which is False at first."""
    return Field(Storage.FACT, False)


def fact(
    default: object = None, *, compared: bool = True, key: Callable[[Any], Hashable] | None = None
) -> Any:
    """Declare something that a copy shares. With `key`, only what that returns is compared."""
    return Field(Storage.FACT, default, compared and not key, key)


def mask(*, compared: bool = True, replayed: bool = True) -> Any:
    """Declare a set of regions. A replay maps it to the regions that are open, or empties it."""
    return Field(Storage.MASK, 0, compared, replayed=replayed)


def link(
    default: object = None,
    *,
    compared: bool | Callable[[Any], bool] = True,
    key: Callable[[Any], Hashable] | None = None,
) -> Any:
    """Declare a way to other values: one, a sequence, arguments, an event or a test.

    A replay points it at their copies. `compared` may be a function that is given the value.
    """
    return Field(Storage.LINK, default, compared, key)


def by_hand() -> Any:
    """Declare one of the few fields that comparing and replaying each treat in their own way."""
    return Field(Storage.BY_HAND, None, compared=False)


class Layout:
    """A class's fields, sorted for the code that goes through them for each call."""

    def __init__(self, fields: dict[str, Field]) -> None:
        def named(storage: Storage) -> dict[str, Field]:
            return {name: each for name, each in fields.items() if each.storage is storage}

        facts, masks, links = map(named, (Storage.FACT, Storage.MASK, Storage.LINK))
        self.fields = fields
        # A value has few of its fields set, so that code intersects these with the value's own.
        self.compared_masks = frozenset(name for name in masks if masks[name].compared)
        self.keys = {name: each.key for name, each in fields.items() if each.key}
        compared_facts = (name for name in facts if facts[name].compared)
        self.details = frozenset([*compared_facts, *self.compared_masks, *self.keys]) - ALWAYS_SET
        self.compared_links: dict[str, Any] = {
            name: each.compared for name, each in links.items() if each.compared
        }
        self.masks = {name: each.replayed for name, each in masks.items()}
        self.links = list(links)


class Declared:
    """Turns declarations into defaults of the class, so that a value that uses none is cheap."""

    layout: ClassVar[Layout]

    def __init_subclass__(cls) -> None:
        fields = dict(cls.layout.fields) if hasattr(cls, "layout") else {}
        for name, declared in list(vars(cls).items()):
            if isinstance(declared, Field):
                fields[name] = declared
                setattr(cls, name, declared.default)
            elif not (name in fields or name.startswith("__") or hasattr(declared, "__get__")):
                raise TypeError(f"declare {cls.__name__}.{name} with a function of {__name__}")
        cls.layout = Layout(fields)
