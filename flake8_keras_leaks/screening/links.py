"""What the names in one piece of code may refer to."""

from __future__ import annotations

import builtins
import keyword
import re
from functools import cache
from typing import NamedTuple

from ..keras_api import DATASET_STEPS
from ..sources import KERAS_PACKAGES
from . import accesses, hints
from .accesses import Access
from .gate import Gate
from .outline import FIELD, STORE, Outline, Piece
from .resolving import resolve

# A dotted name, with what shows its use. Listing what ends a name is twice as quick as `\w`.
NOT_IN_NAMES = r"\t\n -\-/:-@\[-^`{-~"
NAME = re.compile(rf"[^{NOT_IN_NAMES}0-9][^{NOT_IN_NAMES}]*(?:\((?:\s*[)*])?|\[|[ \t]*=(?!=)|)")
USES = {"(": accesses.CALLED_WITH_ARGUMENTS, ")": accesses.CALLED_BARE, "*": accesses.CALLED}
USES |= {"[": accesses.DATA}
ENDINGS = "()*[ \t"
SIGNATURE = re.compile(r"def(?<!\wdef)\s+\w+(.*):[ \t]*$", re.M)
NOT_USES = re.compile(
    r"(?:isinstance|issubclass)\([\w.\[\] ]+,[\w., ()|]*?\)(?![\w.]*,)"
    # Each word boundary is tested after its word, since a literal start is far quicker to find.
    r"|from(?<!\wfrom)[ \t]+[\w.]+[ \t]+import\b[^\n;]*|import(?<!\wimport)\b[^\n;]*"
    r"|def(?<!\wdef)\s+\w+|class(?<!\wclass)\s+\w+"
)
SUPER = re.compile(r"super\([\w., ]*\)")
MENTIONS_KERAS = re.compile(r"keras|tensorflow|\btf\b")
GENERATOR_EXPRESSION = re.compile(r"(?:=|return|fit|fit_generator)[ \t]*\([^\[\n]* for ")
CALLS_GETATTR = re.compile(r"getattr\(.*\)\(")
# Keras takes no targets beside a generator or a Sequence.
FIT_ON_ONE_SOURCE = re.compile(r"fit_generator|fit\b(?!\(\s*\w+\s*,\s*(?!None)\w+\s*[,)])")
NEW_DATASET = re.compile(r"^[^(\n]*\bDataset\.from_.*", re.M)
DATASET_STEP = re.compile(rf"\.({'|'.join(sorted(DATASET_STEPS))})\b")
BUILTIN_METHODS = frozenset([*dir(dict), *dir(list), *dir(str), "mean", "std", "sum"])
BUILTINS = frozenset([*dir(builtins), *keyword.kwlist])
IMPLICIT_METHODS = frozenset(
    f"__{name}__" for name in ("init", "post_init", "call", "enter", "exit", "getitem", "setitem")
)
ON_SELF = ("self.", "cls.")
# Python's, NumPy's and TensorFlow's own. Not called, none is a method that is being passed on.
DATA_ATTRIBUTES = frozenset({"value", "values", "name", "shape", "size", "mean", "data"})
HOLD_NO_USER_CODE = KERAS_PACKAGES | {"numpy", "os", "torch"}
LAYERS = hints.MODEL | hints.LAYER | hints.STATELESS_LAYER

Node = Piece | Access


class Links:
    def __init__(self) -> None:
        self.hints = 0
        self.nodes: set[Node] = set()  # What it may run.
        self.called: set[str] = set()  # The attributes that it calls.
        self.stored: set[str] = set()  # Those that it sets.
        # What is named and not called, and so may be called from anywhere.
        self.passed: set[Node] = set()
        self.passed_hints = 0


class Meaning(NamedTuple):
    hints: int
    nodes: tuple[Node, ...]
    passed: tuple[Node, ...]
    called: str | None
    is_call: bool
    shadowed_by: str | None  # A local variable of this name would hide the global that it means.


class Linker:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._links: dict[Piece, Links] = {}
        self._lineages: dict[Piece, list[Piece]] = {}
        self._meanings: dict[Outline | Piece, dict[str, Meaning | None]] = {}
        self._local_meaning = cache(self._meaning)

    def links(self, piece: Piece) -> Links:
        if piece not in self._links:
            self._links[piece] = self._read(piece)
        return self._links[piece]

    def lineage(self, cls: Piece) -> list[Piece]:
        """The class, its bases, and any code that chooses them."""
        if cls not in self._lineages:
            found = self._lineages[cls] = [cls]
            for each in found:
                nodes = self.links(each.bases if each.is_class else each).nodes
                found += [base for base in nodes if isinstance(base, Piece) and base not in found]
        return self._lineages[cls]

    def is_layer(self, cls: Piece) -> bool:
        bases = (each.bases if each.name else each for each in self.lineage(cls))
        return any(self.links(each).hints & LAYERS for each in bases)

    def _read(self, piece: Piece) -> Links:
        links, code = Links(), SIGNATURE.sub(_defaults, piece.code)
        self._read_names(piece, NOT_USES.sub("0", SUPER.sub("self", code)), links)
        links.stored.update(name for name, _ in STORE.findall(code))
        if piece.is_class:
            links.stored.update(name for name, _ in FIELD.findall(piece.code))
            links.nodes.update(m for m in piece.methods if m.name in IMPLICIT_METHODS)
            if self.is_layer(piece):
                links.nodes.add(Access("build", accesses.CALLED, piece))
        if links.hints & hints.FIT and not FIT_ON_ONE_SOURCE.search(code):
            links.hints ^= hints.FIT
        if links.hints & hints.DATASET and not DATASET_STEP.search(NEW_DATASET.sub("", code)):
            links.hints &= ~hints.DATASET_STEP  # No dataset that it is given gets longer.
        if "](" in code or "globals(" in code or CALLS_GETATTR.search(code):
            links.hints |= hints.OPAQUE
        if "yield" in code or (" for " in code and GENERATOR_EXPRESSION.search(code)):
            links.hints |= hints.GENERATOR
        if "for " in code or "while " in code or "map(" in code:
            links.hints |= hints.LOOP
        return links

    def _read_names(self, piece: Piece, code: str, links: Links) -> None:
        # In a nested class, `self` is some other object.
        owner = None if "class " in piece.whole.code else piece.owner
        outline = piece.outline
        known = self._meanings.setdefault(owner or outline, {})
        bases = piece.bases.code if piece.is_class else ""
        for use in set(NAME.findall(code)):
            if use in known:
                meaning = known[use]
            elif use[-1] == "=":  # A keyword argument, or an assignment's target.
                continue
            elif use.startswith(ON_SELF):
                meaning = known[use] = self._meaning(use, None, owner)
            elif outline.may_bind(use.partition(".")[0].rstrip(ENDINGS)):
                meaning = known[use] = self._meaning(use, outline)
            else:
                meaning = known[use] = self._local_meaning(use)
            if meaning and meaning.shadowed_by and piece.whole.has_local(meaning.shadowed_by):
                meaning = self._local_meaning(use)
            if meaning and meaning.hints & hints.OPAQUE and (callee := _known_local(use, piece)):
                links.nodes.add(callee)
            elif meaning:
                found, nodes, passed, called, is_call, _ = meaning
                links.hints |= found
                links.nodes.update(nodes)
                if called:
                    links.called.add(called)
                if is_call or use not in bases:
                    links.passed.update(passed)
                    links.passed_hints |= 0 if is_call else found
        links.passed.discard(piece.whole)

    def _meaning(
        self, spelling: str, outline: Outline | None = None, receiver: Piece | None = None
    ) -> Meaning | None:
        """With no outline, the name is a local variable's, and `receiver` may be its class."""
        use = USES.get(spelling[-1], accesses.PASSED)
        is_call = bool(use & accesses.CALLED)
        first, *rest = spelling.rstrip(ENDINGS).split(".")
        targets = resolve(self.gate, outline, first, rest) if first and outline else []
        if not targets and not any(rest) and (not is_call or first in BUILTINS):
            return None
        found = _hints_of_unknown_call(first, rest) if is_call and not targets else 0
        if receiver and len(rest) == 1 and any(m.name for m in self._members(receiver, rest[0])):
            found &= hints.RELEASE  # It is the project's own, and not Keras's.
        nodes: list[Node] = [] if targets else _steps(rest, use, receiver)
        passed = nodes[-1:]
        is_builtin = rest and rest[-1] in BUILTIN_METHODS and (first != "self" or rest[1:])
        called = rest[-1] if is_call and nodes and not is_builtin else None
        shadowed_by = None
        for target, unread in targets:
            if isinstance(target, str):
                found |= hints.of_library(".".join([target, *unread]))
                # Of `streamlit.session_state.trainer.fit`, for instance.
                unread = [] if target.partition(".")[0] in HOLD_NO_USER_CODE else unread[1:]
                own = _steps(unread, use, None)
            else:
                found |= _hints_of_member(target, unread)
                own = self._through(target, unread, use)
                shadowed_by = first
            called = unread[-1] if is_call and unread else called
            nodes += own
            passed += own[-1:]
        if is_call:  # A new object that can be called is as good as a function.
            classes = (target for target, unread in targets if not unread)
            methods = (each for cls in classes if isinstance(cls, Piece) for each in cls.methods)
            passed = [each for each in methods if each.name == "__call__"]
        return Meaning(found, tuple(nodes), tuple(passed), called, is_call, shadowed_by)

    def _through(self, cls: Piece, names: list[str], use: int) -> list[Node]:
        if not names or not cls.is_class:
            return [cls, *_steps(names, use, None)]
        # `Class.name` makes no object, unless it is a class method.
        members = self._members(cls, names[0])
        if not members or any("@classmethod" in each.code for each in members):
            return [cls, *_steps(names, accesses.CALLED if use & accesses.CALLED else use, cls)]
        return [*members, *_steps(names[1:], use, None)]

    def _members(self, cls: Piece, name: str) -> list[Piece]:
        return [each for base in self.lineage(cls) for each in base.members.get(name, ())]


def _steps(names: list[str], use: int, receiver: Piece | None) -> list[Node]:
    """Of `x.a.b`, where `receiver` is what is known of `x`."""
    steps: list[Node] = []
    for index, name in enumerate(names, 1):
        if name == "__init__":  # A class leads to its own, and to those of its bases.
            steps += [receiver] if receiver else []
        else:
            is_data = index < len(names) or (use == accesses.PASSED and name in DATA_ATTRIBUTES)
            steps.append(Access(name, accesses.DATA if is_data else use, receiver))
        receiver = None
    return steps


def _known_local(call: str, piece: Piece) -> Piece | None:
    """What the variable in a call holds, if it can hold nothing else."""
    name, whole = call.rstrip(ENDINGS), piece.whole
    if name == "cls":
        return whole.owner if "@classmethod" in whole.code else None
    return whole.helpers.get(name)


def _hints_of_member(owner: Piece, names: list[str]) -> int:
    if not names:
        return 0
    is_alias = not owner.name and MENTIONS_KERAS.search(owner.code)
    return hints.of_method(names[-1]) | (hints.of_alias(".".join(names)) if is_alias else 0)


def _hints_of_unknown_call(first: str, rest: list[str]) -> int:
    last = rest[-1] if rest else first
    found = hints.of_method(last) | (0 if rest else hints.OPAQUE)
    found |= hints.of_alias(last) & ~hints.OP if last[:1].isupper() else 0
    for index, part in enumerate((first, *rest)):
        if part in ("tf", "K", "keras", "backend", "ops"):
            found |= hints.of_alias(".".join(rest[index:]))
    return found


def _defaults(signature: re.Match[str]) -> str:
    """Annotations name classes without using them."""
    return " ".join(re.findall(r"=([^,:]*)", signature[1]))
