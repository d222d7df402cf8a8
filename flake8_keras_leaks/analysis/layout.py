"""The lines that a module's top-level statements and its methods are on, found without parsing."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field

from ..screening.outline import lines_with_depth_changes
from ..screening.strings import replace_strings_and_comments

NAME = r"[^\0-/:-@\[-^`{-~]+"  # Unlike `\w`, it takes the vowel signs of Indic scripts.
DEFINITION = re.compile(rf"(?:async\s+)?(def|class)\s+({NAME})")
LATER_CLAUSE = re.compile(r"(else|elif|except|finally)[\s:(\[{*+~\\-]")
NAME_OR_STAR = re.compile(rf"\.{NAME}|({NAME}|\*)")  # Attributes are matched to pass over them.


@dataclass(slots=True)
class Definition:
    """A function, or a method of a class that is in nothing but classes. Lines count from 0."""

    name: str
    indent: int
    start: int  # Below its decorators.
    end: int


@dataclass(slots=True)
class Statement:
    """With any others on its line, and with the comments below it."""

    start: int
    end: int
    name: str = ""  # Of a function or a class.
    definitions: list[Definition] = field(default_factory=list)


class Layout:
    def __init__(self, source: str) -> None:
        self._lines = lines_with_depth_changes(replace_strings_and_comments(source, _blank))
        self.statements = self._cut() or [Statement(0, len(self._lines))]

    @property
    def size(self) -> int:
        """In characters, without indentation, comments and what is inside strings."""
        return sum(len(code) + 1 for line, _ in self._lines if (code := line.strip()))

    def names_bound(self, statement: Statement) -> set[str]:
        """At least those. A star import binds "*"."""
        if statement.name:
            return {statement.name}
        code = "\n".join(line for line, _ in self._lines[statement.start : statement.end])
        return set(NAME_OR_STAR.findall(code))

    def _cut(self) -> list[Statement] | None:
        """None if the brackets or the backslashes leave any doubt."""
        statements: list[Statement] = []
        function: Definition | None = None
        is_decorated = is_continued = False
        depth, deepest = 0, 0  # Lines that are indented beyond `deepest` are passed over.
        for number, (line, change) in enumerate(self._lines):
            is_first = not depth and not is_continued
            depth, is_continued = depth + change, line.endswith("\\")
            code = line.lstrip() if is_first else ""
            if depth < 0 or code == "\\":
                return None
            indent = len(line) - len(code)
            if "\f" in line:
                indent -= line.rfind("\f", 0, indent) + 1
            if not code or indent > deepest:
                continue
            if function:
                function.end, function = number, None
            if not indent and not is_decorated and not LATER_CLAUSE.match(code):
                if statements:
                    statements[-1].end = number
                statements.append(Statement(number, len(self._lines)))
            if not statements:
                return None
            is_decorated, deepest = code.startswith("@"), indent
            if definition := DEFINITION.match(code):
                statements[-1].name = statements[-1].name or definition[2]
                if definition[1] == "class":
                    deepest = sys.maxsize
                else:
                    function = Definition(definition[2], indent, number, len(self._lines))
                    statements[-1].definitions.append(function)
        return None if depth else statements


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    return "" if text[0] == "#" else "(" + "\n" * text.count("\n") + ")"
