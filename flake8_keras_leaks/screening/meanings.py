"""What one dotted name may run, or pass on, going by how it is spelled."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ..sources import KERAS_PACKAGES
from . import hints
from .accesses import CALLED, CALLED_BARE, CALLED_WITH_ARGUMENTS, DATA, PASSED, Access, Node
from .gate import Gate
from .outline import Outline
from .pieces import Piece
from .resolving import resolve

# A dotted name, with what shows its use. Listing what ends a name is twice as quick as `\w`.
NOT_IN_NAMES = r"\t\n -\-/:-@\[-^`{-~"
SPELLING = re.compile(rf"[^{NOT_IN_NAMES}0-9][^{NOT_IN_NAMES}]*(?:\((?:\s*[)*])?|\[|[ \t]*=(?!=)|)")
USES = {"(": CALLED, "*": CALLED, ")": CALLED_BARE, "[": DATA}
ENDINGS = "()*[ \t"

MENTIONS_KERAS = re.compile(r"keras|tensorflow|\btf\b")
BUILTINS = frozenset([*dir(builtins), *keyword.kwlist])
BUILTIN_METHODS = frozenset([*dir(dict), *dir(list), *dir(str), "mean", "std", "sum"])
# Python's, NumPy's and TensorFlow's own. Not called, none is a method that is being passed on.
DATA_ATTRIBUTES = frozenset({"value", "values", "name", "shape", "size", "mean", "data"})
HOLD_LIBRARY_OBJECTS = ("action_space", "observation_space")  # Gym's.
HOLD_NO_USER_CODE = KERAS_PACKAGES | {"numpy", "os", "torch"}


@dataclass(slots=True)
class Meaning:
    spelling: str
    first: str  # The variable that it starts with.
    is_call: bool
    hints: int = 0
    nodes: tuple[Node, ...] = ()
    passed: tuple[Node, ...] = ()
    called: str = ""  # The attribute, if one could be set to a function.
    is_global: bool = False  # It leads into the project, unless a local variable hides it.


class Meanings:
    def __init__(self, gate: Gate, members: Callable[[Piece, str], list[Piece]]) -> None:
        """`members` gives those of one name that a class has or inherits."""
        self._gate = gate
        self._members = members
        self.access = cache(Access)
        self.of_local = cache(self._of_variable)

    def of(self, spelling: str, outline: Outline, owner: Piece | None) -> Meaning | None:
        """None if it means nothing here. `owner` is the class of `self`."""
        if spelling[-1] == "=":  # A keyword argument, or an assignment's target.
            return None
        first, dot, _ = spelling.partition(".")
        if dot and owner and first in ("self", "cls"):
            return self._of_variable(spelling, owner)
        if first and outline.may_bind(first.rstrip(ENDINGS)):
            return self._of_global(spelling, outline)
        return self.of_local(spelling)

    def _of_variable(self, spelling: str, cls: Piece | None = None) -> Meaning | None:
        use = USES.get(spelling[-1], PASSED)
        first, *rest = spelling.rstrip(ENDINGS).split(".")
        if not any(rest) and (not use & CALLED or first in BUILTINS):
            return None
        if len(rest) > 1 and rest[-2] in HOLD_LIBRARY_OBJECTS:
            return None
        if len(rest) > 1 and spelling[-1] == "(" and rest[-2][:1].islower():
            use = CALLED_WITH_ARGUMENTS  # Such an attribute holds an object, and not a class.
        meaning = Meaning(spelling, first, bool(use & CALLED), nodes=self._steps(rest, use, cls))
        if not meaning.is_call:
            meaning.passed = meaning.nodes[-1:]
            return meaning
        meaning.hints = hints.of_unknown_call(first, rest)
        is_on_self = first == "self" and len(rest) == 1
        members = self._members(cls, rest[0]) if cls and len(rest) == 1 else []
        if any(each.name for each in members):
            meaning.hints &= hints.RELEASE  # It is the project's own, and not Keras's.
        if any("cls(" in each.code for each in members):  # It may make one of any subclass.
            meaning.nodes += (self.access("__init__", CALLED, cls),)
        if rest and (is_on_self or rest[-1] not in BUILTIN_METHODS):
            meaning.called = rest[-1]
        return meaning

    def _of_global(self, spelling: str, outline: Outline) -> Meaning | None:
        use = USES.get(spelling[-1], PASSED)
        first, *rest = spelling.rstrip(ENDINGS).split(".")
        targets = resolve(self._gate, outline, first, rest)
        if not targets:
            return self.of_local(spelling)
        meaning = Meaning(spelling, first, bool(use & CALLED))
        nodes: list[Node] = []
        passed: list[Node] = []
        for target, names in targets:
            if isinstance(target, str):
                meaning.hints |= hints.of_library(".".join([target, *names]))
                # Of `streamlit.session_state.trainer.fit`, for instance.
                names = [] if target.partition(".")[0] in HOLD_NO_USER_CODE else names[1:]
                own = self._steps(names, use, None)
            else:
                meaning.hints |= _hints_of_member(target, names)
                meaning.is_global = True
                own = self._through(target, names, use)
            nodes += own
            if not meaning.is_call:
                passed += own[-1:]
            elif names:
                meaning.called = names[-1]
            elif isinstance(target, Piece):  # A new object that can be called is a function too.
                passed += [each for each in target.methods if each.name == "__call__"]
        meaning.nodes, meaning.passed = tuple(nodes), tuple(passed)
        return meaning

    def _through(self, piece: Piece, names: list[str], use: int) -> tuple[Node, ...]:
        if not names or not piece.is_class:
            return piece, *self._steps(names, use, None)
        # `Class.name` makes no object, unless it is a class method.
        members = self._members(piece, names[0])
        if not members or any("@classmethod" in each.code for each in members):
            return piece, *self._steps(names, CALLED if use & CALLED else use, piece)
        return *members, *self._steps(names[1:], use, None)

    def _steps(self, names: list[str], use: int, receiver: Piece | None) -> tuple[Node, ...]:
        """Of `x.a.b`, where `receiver` is what is known of `x`."""
        steps: list[Node] = []
        for index, name in enumerate(names, 1):
            if name == "__init__":  # A class leads to its own, and to those of its bases.
                steps += [receiver] if receiver else []
            else:
                is_data = index < len(names) or (use == PASSED and name in DATA_ATTRIBUTES)
                steps.append(self.access(name, DATA if is_data else use, receiver))
            receiver = None
        return tuple(steps)


def _hints_of_member(owner: Piece, names: list[str]) -> int:
    if not names:
        return 0
    is_alias = not owner.name and MENTIONS_KERAS.search(owner.code)
    return hints.of_method(names[-1]) | (hints.of_alias(".".join(names)) if is_alias else 0)
