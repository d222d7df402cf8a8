"""A stretch of a module's text, and the parts of it that screening asks about."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .outline import Outline

WORD = re.compile(r"[^\W\d]\w*")

# The patterns below read code in which each logical line is one line, and none is blank.
DEFINITION = re.compile(r"(?:@.*\n\s*)*(?:async\s+)?(def|class)\s+(\w+)")
BINDING = re.compile(
    r"\bimport\b.*|\b(?:def|class|as)\s+(\w+)|\bfor\b([\w, ()]+?)\bin\b"
    r"|^[ \t]*(?!(?:if|elif|while|assert|return)\b)(\(?[\w, *]+\)?) *(?::[^=\n]+)?=(?!=)"
    r"|(?<== )(\w+)(?= =[^=])",
    re.M,
)
PLAIN_ASSIGNMENT = re.compile(r"\s*(\w+) *= *(?:[\w.]*[(\[{][^;\n]*|[\w.]+)")
NEXT_ON_THE_LINE = re.compile(
    r"(;|^[ \t]*(?:if|elif|else|try|except|finally|for|while|with)\b.*?:)(?= *\w+ *=[^=])", re.M
)
LOOP_WORD = re.compile(r"(?:for(?<!\wfor)|while(?<!\wwhile)|map(?<![.\w]map))\b")
LOOP_OR_LINE = re.compile(r"([ \t]*)(?:async\s+)?(?:for|while)\b.*(?:\n\1[ \t].*)*|.*")
BRACKET = re.compile(r"[][(){}]")
WITH = re.compile(r"^([ \t]*)with\b.*(?:\n\1[ \t].*)*", re.M)
STORE = re.compile(r"\.(\w+)\b[ \t]*(?::[^=\n]+)?=(?!=)(.*)")
FIELD = re.compile(r"\n[ \t]+(\w+)[ \t]*[:=](.*)")
HELPER = re.compile(r"\s*def (\w+)\(")
CLOSURE = re.compile(r"\n([ \t]+)(?:async\s+)?(?:def|class)\b.*(?:\n\1[ \t].*)*|lambda\b.*")


class Piece:
    """A function, a method, a class without its methods, a statement, or a part of one of these."""

    def __init__(self, outline: Outline, code: str, name: str = "", owner: Piece | None = None):
        self.outline = outline
        self.code = code
        self.name = name  # Of a function, a method or a class.
        self.owner = owner  # A method's class.
        self.is_class = False
        self.methods: list[Piece] = []
        self.whole = self

    def has_local(self, name: str) -> bool:
        """Of a function."""
        if not self.name:
            return False
        calls = self.code.count(f"{name}(") + self.code.count(f"{name}.")
        if self.code.count(name) == calls and f"def {name}(" not in self.code:
            return False  # As for most of a module's names.
        header = DEFINITION.match(self.code)
        if not header or header[1] == "class" or "global " in self.code:
            return False
        signature = re.sub(r"[:=][^,]*", ",", self.bases.code)  # Less defaults and annotations.
        lines = [line for line in self.code[header.end() :].split("\n") if name in line]
        if any("import " in line for line in lines):  # The outline has these with the module's.
            return False
        parameters = re.findall(r"[(,*]\s*(\w+)(?=\s*[,)])", signature)
        return name in parameters or any(name in bound_names(line) for line in lines)

    @cached_property
    def words(self) -> set[str]:
        return set(WORD.findall(self.code))

    @cached_property
    def decorators(self) -> Piece | None:
        match = re.match(r"(?:\s*@.*\n)+", self.code)
        return match and Piece(self.outline, match[0])

    @cached_property
    def decorator_names(self) -> Piece | None:
        """The decorators without their arguments."""
        return self.decorators and Piece(self.outline, re.sub(r"\(.*", "", self.decorators.code))

    @cached_property
    def loops(self) -> list[Piece]:
        """The outermost, the comprehensions, and the lines that have a `map`."""
        found, end = [], 0
        while word := LOOP_WORD.search(self.code, end):
            loop = LOOP_OR_LINE.match(self.code, self.code.rfind("\n", 0, word.start()) + 1)
            assert loop
            start, end = loop.span()
            if loop[1] is None and word[0] == "for":
                start, end = _brackets_around(self.code, word.start(), start, end)
            found.append(self._part(self.code[start:end]))
        return found

    @cached_property
    def closures(self) -> list[Piece]:
        header = DEFINITION.match(self.code)
        return self._parts(CLOSURE, header.end() if header else 0)

    @cached_property
    def helpers(self) -> dict[str, Piece]:
        """The closures that are only ever called by name, and that make none of their own."""
        if self.code.count("def ") < 2 or "@" in self.code.partition("def ")[2]:
            return {}
        names = {match[1]: each for each in self.closures if (match := HELPER.match(each.code))}
        return {
            name: closure
            for name, closure in names.items()
            if self.code.count(name) == self.code.count(f"{name}(")
            and self.code.count(f"def {name}(") == 1
            and closure.code.count("def ") + closure.code.count("lambda") == 1
        }

    @property
    def lent_closures(self) -> list[Piece]:
        """Those that other code may get hold of."""
        return [each for each in self.closures if each not in self.helpers.values()]

    @cached_property
    def with_blocks(self) -> list[Piece]:
        return self._parts(WITH, 0)

    @cached_property
    def stores(self) -> list[tuple[str, Piece]]:
        """Each attribute that it sets, with the value."""
        return [(name, self._part(value)) for name, value in self._stores()]

    @cached_property
    def stored_names(self) -> list[str]:
        return [name for name, _ in self._stores()]

    @cached_property
    def members(self) -> dict[str, list[Piece]]:
        """A class's methods, and the values of its fields."""
        found: dict[str, list[Piece]] = {}
        for name, value in FIELD.findall(self.code):
            found.setdefault(name, []).append(self._part(value))
        for method in self.methods:
            found.setdefault(method.name, []).append(method)
        return found

    @cached_property
    def bases(self) -> Piece:
        """Or parameters."""
        header = DEFINITION.match(self.code)
        return self._part(self.code[header.end() :].partition("\n")[0] if header else "")

    def _stores(self) -> list[tuple[str, str]]:
        return STORE.findall(self.code) + (FIELD.findall(self.code) if self.is_class else [])

    def _parts(self, pattern: re.Pattern[str], start: int) -> list[Piece]:
        return [self._part(match[0]) for match in pattern.finditer(self.code, start)]

    def _part(self, code: str) -> Piece:
        part = Piece(self.outline, code, owner=self.owner)
        part.whole = self.whole
        return part


def _brackets_around(code: str, position: int, start: int, end: int) -> tuple[int, int]:
    """The innermost pair between `start` and `end`, or else all of that."""
    opened = []
    for bracket in BRACKET.finditer(code, start, end):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened and (first := opened.pop()) < position < bracket.end():
            return first, bracket.end()
    return start, end


def bound_names(code: str) -> set[str]:
    if " for " not in code and (plain := PLAIN_ASSIGNMENT.fullmatch(code)):  # Far quicker.
        return {plain[1]}
    bindings = BINDING.findall(NEXT_ON_THE_LINE.sub("\\1\n", code))
    return set(WORD.findall(" ".join(map(" ".join, bindings))))
