"""What the analysis knows of the objects that a program would handle.

A mask is a set of regions, with one bit for each (see `timeline.Region`).
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.fields import Declared, by_hand, fact, flag, link, mask
from flake8_keras_leaks.analysis.parsing import nodes as n

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.interpreter.operations.conditions import Test
    from flake8_keras_leaks.analysis.interpreter.timeline import Event

MOST_OPTIONS = 8  # Beyond so many, a Choice keeps one option of each kind.
LARGEST_EXACT_COUNT = 15  # No rule tells apart two larger counts of about one size.


class Kind(Enum):
    __hash__ = object.__hash__  # Enum's own is slow.

    UNKNOWN = auto()
    PLAIN = auto()  # Python data that holds nothing of Keras.
    SCALAR = auto()  # A Python number or string.
    CODE = auto()
    CONTAINER = auto()
    OBJECT = auto()  # Of one of the project's classes, with no Keras base.
    RANGE = auto()
    GENERATOR = auto()
    ARRAY = auto()
    TENSOR = auto()
    SHAPE = auto()
    DIMENSION = auto()
    MODEL = auto()
    LAYER = auto()
    INPUT = auto()
    VARIABLE = auto()
    METRIC = auto()
    OPTIMIZER = auto()
    CALLBACK = auto()
    SOURCE = auto()  # A Sequence, a PyDataset or an image flow.
    DATASET = auto()
    IMAGE_GENERATOR = auto()
    TRACED = auto()
    TAPE = auto()
    SESSION = auto()


FEATURELESS = (Kind.SCALAR, Kind.PLAIN)
DERIVED = (*FEATURELESS, Kind.UNKNOWN, Kind.ARRAY, Kind.TENSOR, Kind.SHAPE)


@cache
def _relevant_label(label: str) -> str:
    """Return a label, or nothing for a harmless package's result that no row is about."""
    package = knowledge.package(label)
    if "(" in label and package and package.harmless:
        return label if any(row.owners.has_calls for row in package.calls) else ""
    return label


def _size_class(count: int) -> int:
    return min(count, 100)  # No rule tells larger counts apart.


def is_a_method_of_an_object(value: Value) -> bool:
    """Whether it is such as `model.predict`, and not a library's name or a part of plain data."""
    return not value.label and value.receiver is not None and value.receiver.kind not in DERIVED


class Value(Declared):
    """An abstract value: what is known of an object, or of all those that one expression gives."""

    born: int = by_hand()  # The time at which it was made.
    holds: list[Value] = by_hand()  # What it keeps alive.
    slots: dict[Hashable, Value] = by_hand()  # Attributes by name, and items by `(key,)`.

    kind: Kind = fact()
    label: str = fact("", key=_relevant_label)  # Its way from a library: "flask.Flask().route".
    binding: str = fact("")  # For a method: "staticmethod", "classmethod" or "property".
    length: int | None = fact(key=_size_class)
    at_most: int | None = fact(key=_size_class)  # The bound of a whole number.
    axis: int | None = fact()  # That of a dimension, or of what iterates along one.
    # Code that depends on one of these two must call `walk.read_name`, which has them compared.
    name: str = fact("", compared=False)  # The first variable or attribute that got it.
    attribute: str = fact("", compared=False)  # Its name on `receiver`.
    # Only the rules read it, once the walk is over.
    maker: str = fact("", compared=False)  # The library's name that made it: "tf_keras.Model".

    # What it is an unknown attribute of.
    receiver: Value | None = link(compared=is_a_method_of_an_object)
    # What it was looked up in. A walk reads that only of a lookup that may have failed.
    collection: Value | None = link(compared=lambda value: isinstance(value, Choice))
    # The data or pipeline that it is another form of. A walk reads that only of a length.
    origin: Value | None = link(compared=lambda value: value.kind is Kind.SCALAR)
    builder: Value | None = link()  # What makes the model of a scikit-learn wrapper.
    joined: Sequence[Value] = link((), compared=False)  # Its parts. They are read after the loop.
    zipped: Sequence[Value] = link(())  # What it iterates over, side by side.
    test: Test | None = link(compared=False, key=attrgetter("truth"))  # summaries.py has the rest.
    creation: Event | None = link(compared=False)  # summaries.py compares its age.
    training: Event | None = link()  # The `fit` whose model a History or a callback holds.

    variant_in: int = mask()  # It may be another object on each pass.
    induction_in: int = mask()  # It is a Python number or string that is new on each pass.
    grows_in: int = mask()  # Its shape is new on each pass.
    widens_in: int = mask()  # It grows along an axis other than the first.
    # It is replaced, or filled, in a way that outlives the pass. A replay's stores mark that again.
    changed_in: int = mask(compared=False, replayed=False)
    reset_in: int = mask(compared=False, replayed=False)  # Other code undoes that change.
    changed_at: int = fact(0, compared=False)

    is_none: bool = flag()
    is_structure: bool = flag()  # Iterating over it walks the parts of a model.
    is_large: bool = flag()
    is_one_sample: bool = flag()
    has_one_shape: bool = flag()  # It is an array whose dimensions are all written out.
    is_side_by_side: bool = flag()  # It is a concatenation along an axis other than the first.
    is_stateful: bool = flag()  # It is a layer with weights or random state.
    is_symbolic: bool = flag()  # It is a tensor that derives from a Keras Input.
    is_wired: bool = flag()  # It is a model or layer that was called to make part of another.
    is_yielded: bool = flag()  # It is all that a generator gives, which its caller may keep.
    is_wrapper: bool = flag()  # A library made it of a model.
    is_absent: bool = flag()  # It is an item of a collection that is known to be empty.
    is_result: bool = flag()  # Unknown code returned it.
    has_run: bool = flag()  # It is a model that was trained, evaluated or asked to predict.
    uses_xla: bool = flag()
    has_imports: bool = flag()  # It is, or may be, an `Imported`.

    def __init__(
        self, born: int, kind: Kind = Kind.UNKNOWN, holds: Iterable[Value] = (), variant_in: int = 0
    ) -> None:
        self.born = born
        self.kind = kind
        self.holds = list(holds)
        self.variant_in = variant_in
        self.slots = {}

    @property
    def options(self) -> Sequence[Value]:
        return (self,)

    def parts(self) -> Iterable[Value]:
        return self.holds

    def assigned(self, key: Hashable) -> Value | None:
        """Return what a slot holds. An unknown attribute that was only looked up does not count."""
        value = self.slots.get(key)
        return None if value and value.receiver is self else value


class Const(Value):
    value: object = by_hand()

    def __init__(self, born: int, value: object) -> None:
        is_scalar = isinstance(value, (str, int, float))
        Value.__init__(self, born, Kind.SCALAR if is_scalar else Kind.PLAIN)
        self.value = value
        self.is_none = value is None


class Choice(Value):
    """One of several values, or one value seen through something that varies."""

    alternatives: list[Value] = link(compared=False)  # They are its members, in `Inputs`.
    enumerated_in: int = mask()  # Each option is that of one pass.

    def __init__(self, born: int, values: Sequence[Value], variant_in: int = 0) -> None:
        found: list[Value] = []
        for value in values:
            variant_in |= value.variant_in
            found += value.alternatives if type(value) is Choice else (value,)
            if value.is_structure or value.is_symbolic or value.has_imports:
                self.is_structure |= value.is_structure
                self.is_symbolic |= value.is_symbolic
                self.has_imports |= value.has_imports
        options = list(dict.fromkeys(found))
        present = [option for option in options if not option.is_none] or options
        first = present[0]
        Value.__init__(self, born, first.kind, values, variant_in)
        for option in present:
            if option.kind is not first.kind:
                self.kind = Kind.UNKNOWN
                break
        if first.is_large:
            self.is_large = all(option.is_large for option in present)
        if first.axis is not None and self.kind is Kind.DIMENSION:
            self.axis = first.axis
        if len(options) > MOST_OPTIONS:
            kinds = {o.kind if o.kind in FEATURELESS else signature(o, 0): o for o in options}
            options = list(dict.fromkeys([*options[:MOST_OPTIONS], *kinds.values()]))
        self.alternatives = options

    @property
    def options(self) -> Sequence[Value]:
        return self.alternatives


class Container(Value):
    """A list, tuple, set or dict. If it is exact, `items` are all its items, in order."""

    items: list[Value] = link(compared=False)  # These two are its members, in `Inputs`.
    keys: list[Value] | None = link(compared=False)
    emptied_in: int = mask()  # Each pass takes all of its items out.
    is_exact: bool = flag()
    can_shrink: bool = flag()
    is_selection: bool = flag()  # It has at most a fixed number of another collection's items.

    def __init__(
        self, born: int, items: Sequence[Value], is_exact: bool, keys: list[Value] | None = None
    ) -> None:
        if len(items) > n.MOST_ITEMS:  # Or `x = [*x, *x]`, line after line, would fill the memory.
            items, is_exact = list(dict.fromkeys(items)), False
        super().__init__(born, Kind.CONTAINER, [*items, *(keys or ())], any_variant_in(items))
        self.items = list(items)
        self.keys = keys
        self.is_exact = is_exact
        self.length = len(items) if is_exact else None


class Scope(Value):
    parent: Scope | None = link(compared=False)  # A scope is an input only by way of a closure.
    code: n.FunctionCode | None = fact()

    def __init__(self, born: int, parent: Scope | None, code: n.FunctionCode | None = None) -> None:
        super().__init__(born, Kind.CODE)
        self.parent = parent
        self.code = code


class Module(Scope):
    def __init__(self, born: int, path: str) -> None:
        super().__init__(born, None)
        self.path = path
        self.star_imports: list[Value] = []
        self.tried: set[str | n.Stmt] = set()  # Names looked for, and the statements run for them.


class Imported(Value):
    """A name from another file, which is read only if the name is used."""

    has_imports = True

    def __init__(self, module: Module, member: str) -> None:
        super().__init__(module.born)
        self.module = module
        self.member = member


class Function(Value):
    node: n.FunctionDef = fact()
    # The node decides these two.
    module: Module = fact(compared=False)
    owner: Class | None = fact(compared=False)
    # What it uses of its scope are its members, in `Inputs`, and a wrapper uses what it decorates.
    scope: Scope = link(compared=False)
    is_registered: bool = flag()  # A decorator gave it to a library that repeats it.
    decorates: Function | None = link(compared=False)  # The `def` that a wrapper stands for.

    def __init__(self, born: int, node: n.FunctionDef, scope: Scope, module: Module) -> None:
        super().__init__(born, Kind.CODE)
        self.node = node
        self.scope = scope
        self.module = module
        self.name = node.name

    @property
    def called_as(self) -> str:
        """The name that a caller would spell."""
        is_special = self.name in ("__init__", "__call__")
        return self.owner.name if self.owner and is_special else self.name

    def parts(self) -> Iterator[Value]:
        scope: Scope | None = self.scope
        while scope and not isinstance(scope, Module):
            yield from [value for name, value in scope.slots.items() if name in self.node.words]
            scope = scope.parent
        yield from self.holds


class Class(Value):
    """A class of the project. It matches only itself, and is never copied."""

    is_decorated: bool = flag()

    def __init__(self, born: int, name: str, bases: Sequence[Value], module: Module) -> None:
        super().__init__(born, Kind.CODE)
        self.name = name
        self.module = module
        self.methods: dict[str, Function] = {}  # As written, without their decorators.
        options = [option for base in bases for option in base.options]
        inherited = [each for base in options if isinstance(base, Class) for each in base.lineage]
        self.lineage: list[Class] = [self, *reversed(dict.fromkeys(reversed(inherited)))]
        self.library_bases: list[Value] = [base for base in options if not isinstance(base, Class)]
        for base in options:
            if isinstance(base, Class):
                self.library_bases += base.library_bases
        self.library_bases = list(dict.fromkeys(self.library_bases))  # Diamonds would double them.


class Instance(Value):
    of: Class = fact()

    def __init__(self, born: int, kind: Kind, of: Class) -> None:
        super().__init__(born, kind)
        self.of = of


class Super(Value):
    after: Class = fact()
    instance: Value = link()

    def __init__(self, born: int, after: Class, instance: Value) -> None:
        super().__init__(born, Kind.CODE)
        self.after = after
        self.instance = instance


class Partial(Value):
    """A callable with some of its arguments given: a bound method, or functools.partial."""

    callee: Value = link()
    arguments: Arguments = link()

    def __init__(self, born: int, callee: Value, arguments: Arguments) -> None:
        super().__init__(born, Kind.CODE, [callee, *arguments])
        self.callee = callee
        self.arguments = arguments


class Wrapped(Value):
    """A function behind tf.function, a cache or an unknown decorator: a call may not reach it."""

    callee: Value = link()
    settings: Arguments = link()

    def __init__(self, born: int, kind: Kind, callee: Value, settings: Arguments) -> None:
        super().__init__(born, kind, [callee])
        self.callee = callee
        self.settings = settings


class Generator(Value):
    """A call of a generator function, whose body runs when it is iterated."""

    function: Function = link()
    arguments: Arguments = link()

    def __init__(self, born: int, function: Function, arguments: Arguments) -> None:
        super().__init__(born, Kind.GENERATOR, arguments)
        self.function = function
        self.arguments = arguments


@dataclass(slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    unpacked: Value | None = None  # Stands for any arguments that could not be told apart.

    def __iter__(self) -> Iterator[Value]:
        if not self.named and not self.unpacked:
            return iter(self.positional)
        return iter([*self.positional, *self.named.values(), *filter(None, [self.unpacked])])

    def get(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        for name in names:
            if name in self.named:
                return self.named[name]
        return None

    def may_have(self, name: str, position: int | None = None) -> bool:
        value = self.get(position, name)
        return not value.is_none if value else self.unpacked is not None

    def then(self, more: Arguments) -> Arguments:
        named = self.named | more.named
        return Arguments(self.positional + more.positional, named, more.unpacked or self.unpacked)


def constant(value: Value | None) -> object:
    """Return the Python value, or None if that is unknown."""
    return value.value if isinstance(value, Const) else None


def whole_number(value: Value | None) -> int | None:
    number = constant(value)
    return number if isinstance(number, int) else None


def upper_bound(value: Value) -> int | None:
    """Return the most that a whole number may be, whichever branch made it."""
    bounds = [whole_number(each) or each.at_most or 0 for each in value.options]
    return max(bounds) if all(bounds) and not value.variant_in else value.at_most


def longest(collection: Value) -> int | None:
    """Return the most items that it may have. An empty list may be filled out of sight."""
    lengths = [option.length or 0 for option in collection.options]
    return max(lengths) if all(lengths) else None


def signature(value: Value, regions: int) -> Hashable:
    """Return what kind of thing a value is, leaving aside its links and which object it is."""
    sort: type = type(value)
    if isinstance(value, Const):
        number = value.value
        if isinstance(number, int) and number > LARGEST_EXACT_COUNT:
            return (number.bit_length(),)
        return repr(number)
    if sort is Class or sort is Module or sort is Imported:
        return value
    layout, own = value.layout, value.__dict__
    # For a mask, what counts is whether it has some of these regions, and whether it has them all.
    varying = value.variant_in & regions
    extent = varying and 1 + (varying == regions)
    if layout.details.isdisjoint(own):
        return sort, value.kind, extent
    details = []
    for name in layout.details.intersection(own):
        found = own[name]
        if name in layout.compared_masks:
            found = found & regions and 1 + (found & regions == regions)
        elif found and name in layout.keys:
            found = layout.keys[name](found)
        if found != layout.fields[name].default:
            details.append((name, found))
    return (sort, value.kind, extent, frozenset(details)) if details else (sort, value.kind, extent)


def is_library_name(value: Value) -> bool:
    """Whether it is a library's module or a name in one, and not the result of a call."""
    return bool(value.label) and "(" not in value.label


def is_definition(value: Value) -> bool:
    """Whether it is what a `def`, a `class` or an import binds at the top level of a file."""
    if isinstance(value, Function):
        return isinstance(value.scope, Module)
    return is_library_name(value) or isinstance(value, (Class, Module, Imported))


def is_data(value: Value, depth: int = 2) -> bool:
    """Whether it is neither code nor an object, and has none among its items."""
    if isinstance(value, (Choice, Container)):
        parts = value.items if isinstance(value, Container) else value.options
        return depth > 0 and all(map(is_data, parts, repeat(depth - 1)))
    is_named = value.label and _relevant_label(value.label)
    return value.kind in DERIVED and not (value.induction_in or value.builder or is_named)


def any_variant_in(values: Iterable[Value]) -> int:
    mask = 0
    for value in values:
        mask |= value.variant_in
    return mask


def reachable(roots: Iterable[Value], since: int) -> set[Value]:
    """Return the roots and what they hold, without looking into anything born before `since`."""
    found = set(roots)
    pending = list(found)
    while pending:
        value = pending.pop()
        if value.born >= since:
            for part in value.parts():
                if part not in found:
                    found.add(part)
                    pending.append(part)
    return found


def always(value: Value, has_trait: Callable[[Value], object]) -> bool:
    """Whether the value, or an earlier form of it, has a trait whichever branch made it."""
    pending, seen = [value], {value}
    for each in pending:
        if not has_trait(each):
            earlier = each.holds if isinstance(each, Choice) else [*filter(None, [each.origin])]
            if not earlier:
                return False
            pending += [form for form in earlier if form not in seen]
            seen.update(earlier)
    return True


def contents(values: Iterable[Value], with_attributes: bool = True) -> list[Value]:
    """Return the values with their items, and the attributes of the project's objects."""
    queue = list(dict.fromkeys(values))
    found = set(queue)
    for value in queue:
        parts: Iterable[Value] = value.options
        if isinstance(value, Container):
            parts = value.items
        elif with_attributes and isinstance(value, Instance) and value.kind is Kind.OBJECT:
            parts = value.slots.values()
        queue += [part for part in parts if part not in found]
        found.update(parts)
    return queue


def collections_around(value: Value) -> list[Value]:
    """Return the collections that a value was looked up in, directly or not."""
    found: list[Value] = []
    pending = [value, *value.options]
    for each in pending:
        if each.collection and each.collection not in found and len(found) < MOST_OPTIONS:
            found += [each.collection, *each.collection.options]
            pending += [each.collection, *each.collection.options]
    return found


def lineage(value: Value) -> list[Value]:
    """Return the value, and the earlier forms of the same data or pipeline."""
    found = {value: None}
    queue = [value]
    for each in queue:
        for earlier in each.holds if isinstance(each, Choice) else filter(None, [each.origin]):
            if earlier not in found:
                found[earlier] = None
                queue.append(earlier)
    return queue
