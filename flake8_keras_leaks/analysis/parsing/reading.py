"""Reads a module piece by piece: each statement or function when the walk first needs it."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache, cached_property, lru_cache, partial

from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.editing import kept_between_edits
from flake8_keras_leaks.analysis.parsing.outline import Extent, Outline
from flake8_keras_leaks.analysis.parsing.pieces import Piece

IMPORT = re.compile(r"(import|from) [\w., ]+")


def parsed(outline: Outline) -> ParsedModule:
    outline.parsed = outline.parsed or ParsedModule(outline)
    return outline.parsed


class ParsedModule:
    """The nodes of one file. Reading a piece raises SyntaxError or PastLimit if it is at fault."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        lines = outline.text.split("\n")
        self._statement = cache(lambda index: _read(outline.statements[index].extent, lines, False))
        self._may_bind: dict[str, list[int]] = defaultdict(list)
        for index, statement in enumerate(outline.statements):
            for name in statement.names:
                self._may_bind[name].append(index)

    @cached_property
    def body(self) -> n.Suite:
        indices = range(len(self.outline.statements))
        return [statement for each in indices for statement in self._statement(each).body]

    def binders(self, name: str) -> n.Suite:
        """Return the top-level statements that bind a name."""
        pieces = map(self._statement, self._may_bind.get(name, ()))
        return [statement for each in pieces for statement in each.binders.get(name, ())]


def _read(extent: Extent, lines: list[str], is_indented: bool) -> n.TopLevel:
    numbers = extent.lines
    if extent.members:
        # The header alone is no statement, so `pass` stands in for the members that follow it.
        first = extent.members[0].lines.start
        header = "\n".join([*lines[numbers.start - 1 : first - 1], ""])
        margin = lines[first - 1].removesuffix(lines[first - 1].lstrip())
        top_level = Piece(f"{header}{margin}pass", numbers, is_indented).read()
        (cls,) = top_level.body
        assert isinstance(cls, n.ClassDef)
        cls.body = [each for member in extent.members for each in _read(member, lines, True).body]
        return top_level
    text = "\n".join(lines[numbers.start - 1 : numbers.stop - 1])
    if block := extent.function:
        read_code = partial(_read_function, text, numbers, is_indented)
        function = n.FunctionDef(block.name, numbers, read_code, lambda: block.words)
        return n.TopLevel([function], {function.name: [function]})
    return (
        _read_import(text) if IMPORT.fullmatch(text) else Piece(text, numbers, is_indented).read()
    )


@kept_between_edits  # An edit leaves the functions above it where they were.
def _read_function(text: str, lines: range, is_indented: bool) -> n.FunctionCode:
    (function,) = Piece(text, lines, is_indented).read().body
    assert isinstance(function, n.FunctionDef)
    return function.code


@lru_cache(maxsize=4096)  # Many files have the same ones, and no finding sits on one.
def _read_import(text: str) -> n.TopLevel:
    return Piece(text, range(1, 2), is_indented=False).read()
