"""What a call depends on, in a form that can be compared with that of another call."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Event
from flake8_keras_leaks.analysis.interpreter.values import (
    DERIVED,
    MOST_OPTIONS,
    Arguments,
    Choice,
    Class,
    Const,
    Container,
    Function,
    Instance,
    Kind,
    Module,
    Scope,
    Value,
    is_a_method_of_an_object,
    is_data,
    signature,
)

MOST_PARTS = 200  # A value that is met after so many matches only itself.


class Inputs:
    """Some values and all that is in them. If two have one signature, their parts pair off.

    The attributes of the project's objects are left out, since a call reads only a few of them.
    """

    __slots__ = ("_handed_over", "_regions", "parts", "signature")

    def __init__(self, walk: Walk, values: Iterable[Value]) -> None:
        self._regions, self._handed_over = walk.open_regions, walk.program.handed_over
        self.parts: list[Value] = []
        self.signature = tuple(map(self._describe, values))

    def _describe(self, value: Value) -> Hashable:
        self.parts.append(value)
        own = signature(value, self._regions)
        sort = type(value)
        if sort is Const or sort is Class or sort is Module:
            return own
        form, links = _links(value)
        if sort is Value and not (links or value.slots or value.receiver):
            return own
        if len(self.parts) > MOST_PARTS:
            return own, value
        slots = value.slots and not isinstance(value, Instance) and _assigned(value)
        detail, members = self._members(value)
        inner = map(self._describe, [*members, *links, *(slots or {}).values()])
        return own, value in self._handed_over, detail, *form, *(slots or ()), *inner

    def _members(self, value: Value) -> tuple[Hashable, Sequence[Value]]:
        """Return what else tells a value from others of its kind, and the values in it."""
        if isinstance(value, Choice):
            return None, self._one_of_each(_relevant_options(value.options))
        if isinstance(value, Container) and value.is_exact:
            return None, value.items + (value.keys or [])
        if isinstance(value, Container):
            items = value.items[-MOST_PARTS:] + (value.keys or [])[-MOST_PARTS:]
            is_large = len(items) > MOST_OPTIONS and not all(map(is_data, items))
            return is_large and value, self._one_of_each(items, objects_too=is_large)
        if isinstance(value, Function):
            scope = value.scope
            while scope.parent:
                self.parts.append(scope)
                scope = scope.parent
            return None, list(value.parts())
        if isinstance(value, Scope):
            return value, ()
        return is_a_method_of_an_object(value) and value.attribute, ()

    def _one_of_each(self, values: Sequence[Value], objects_too: bool = False) -> Sequence[Value]:
        """Return one value of each kind, for a collection whose order and number mean nothing."""
        found: dict[Hashable, Value] = {}
        for value in values:
            is_alike = objects_too or value.kind in DERIVED
            found.setdefault(signature(value, self._regions) if is_alike else value, value)
        return list(found.values())


def _links(value: Value) -> tuple[list[Hashable], list[Value]]:
    """Return which of its compared links a value has and in what form, and where they lead."""
    form: list[Hashable] = []
    found: list[Value] = []
    compared, own = value.layout.compared_links, value.__dict__
    for name in sorted(own.keys() & compared.keys()):
        linked = own[name]
        if not linked or not (compared[name] is True or compared[name](value)):
            continue
        form.append(name)
        if isinstance(linked, Value | Event):
            found.append(linked if isinstance(linked, Value) else linked.value)
        else:
            form += linked.named if isinstance(linked, Arguments) else map(bool, linked)
            found += filter(None, linked)
    return form, found


def _assigned(value: Value) -> dict[Hashable, Value]:
    """Return a value's attributes and items, less the unknown ones that were only looked up."""
    return {
        key: part
        for key, part in value.slots.items()
        if part.receiver is not value and part.collection is not value
    }


def _relevant_options(options: Sequence[Value]) -> Sequence[Value]:
    """Return the options that can decide a test. Beside an unknown one, plain data decides none."""
    if any(type(option) is Value and option.kind is Kind.UNKNOWN for option in options):
        return [option for option in options if not is_data(option)]
    return options
