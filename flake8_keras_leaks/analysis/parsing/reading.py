"""Parses a module piece by piece: each top-level statement or function when it is first needed."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from functools import cached_property, lru_cache, partial

import libcst

from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.editing import kept_between_edits
from flake8_keras_leaks.analysis.parsing.lowering import Stubs, lower
from flake8_keras_leaks.analysis.parsing.outline import Definition, Outline, Statement
from flake8_keras_leaks.analysis.parsing.sites import survey
from flake8_keras_leaks.documents import syntax

IMPORT = re.compile(r"((?:import|from) [\w., ]+)\n*")
# libcst makes nodes of them. A "comment" with a quote or a brace may be the end of a string.
BLANK_LINES = re.compile(r"""\n(?<!\\\n)(?:[ \t]*(?:#[^\n'"{}\\]*)?\n)+""")


_LATEST: dict[str, ParsedModule] = {}


def parsed(outline: Outline) -> ParsedModule:
    if outline.path not in _LATEST or _LATEST[outline.path].outline is not outline:
        _LATEST[outline.path] = ParsedModule(outline)
    return _LATEST[outline.path]


class ParsedModule:
    """Reading a piece raises SyntaxError or PastLimit if that piece is at fault."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        lines = outline.text.split("\n")
        self._sections = [_Section(statement, lines) for statement in outline.statements]
        self._may_bind: dict[str, list[_Section]] = defaultdict(list)
        for statement, section in zip(outline.statements, self._sections, strict=True):
            for name in statement.names:
                self._may_bind[name].append(section)

    @cached_property
    def body(self) -> n.Suite:
        return [statement for each in self._sections for statement in each.code.body]

    def binders(self, name: str) -> n.Suite:
        """The top-level statements that bind the name."""
        sections = self._may_bind.get(name, ())
        return [statement for each in sections for statement in each.code.binders.get(name, ())]


class _Section:
    def __init__(self, statement: Statement, lines: list[str]) -> None:
        self._statement = statement
        self._lines = lines

    @cached_property
    def code(self) -> n.TopLevel:
        """One stub stands for a whole row of methods."""
        statement, lines = self._statement, self._lines
        kept: list[str] = []
        stubs: dict[int, list[n.FunctionDef]] = {}
        row: list[n.FunctionDef] = []
        done, indent = statement.start, -1
        for each in statement.definitions:
            function = _unread(each, lines)
            if each.start == statement.start:  # A plain function, with nothing more to read.
                return n.TopLevel([function], {function.name: [function]})
            between = (line.lstrip()[:1] for line in lines[done : each.start])
            if each.indent != indent or any(first not in ("", "#") for first in between):
                row = stubs[each.start + 1] = []
                margin = lines[each.start].removesuffix(lines[each.start].lstrip())
                kept += [*lines[done : each.start], f"{margin}def f():0"]
            kept += [""] * (each.end - statement.start - len(kept))
            row.append(function)
            done, indent = each.end, each.indent
        text = "\n".join(kept + lines[done : statement.end])
        if match := IMPORT.fullmatch(text):
            return _read_import(match[1])
        return _read(text, statement.start, stubs)


def _unread(definition: Definition, lines: list[str]) -> n.FunctionDef:
    text = "\n".join(lines[definition.start : definition.end])
    read = partial(_read_function, text, definition.start)
    return n.FunctionDef(
        definition.block.name, definition.start + 1, read, lambda: definition.block.words
    )


@kept_between_edits  # For a function that an edit has left where it was.
def _read_function(text: str, lines_above: int) -> n.FunctionCode:
    (function,) = _read(text, lines_above, {}).body
    assert isinstance(function, n.FunctionDef)
    return function.code


@lru_cache(maxsize=4096)
def _read_import(text: str) -> n.TopLevel:
    """Many files have the same ones, and no finding sits on one."""
    return _read(text, 0, {})


def _read(text: str, above: int, stubs: Stubs) -> n.TopLevel:
    """`above` counts the lines before the text. A method parses once its `def` is not indented."""
    code = text.lstrip(" \t\f")
    margin = {1: len(text) - len(code)}
    sites, module = _parse(f"{code}\n\n")
    sites = [
        (line + above, column + margin.get(line, 0), last + above, end + margin.get(last, 0))
        for line, column, last, end in sites
    ]
    return lower(module, sites, stubs)


@kept_between_edits  # For code that an edit has moved.
def _parse(source: str) -> tuple[list[n.Site], libcst.Module]:
    sites, spare = survey(syntax.parse(source))  # First, because it enforces the limits.
    return sites, _parse_with_libcst(_without(spare, source))


def _without(spare: dict[n.Site, str], source: str) -> str:
    """libcst's time goes by the number of its nodes, whatever they are."""
    if spare:
        lines = source.encode().split(b"\n")
        for (line, column, last, end), stub in sorted(spare.items(), reverse=True):
            before, after = lines[line - 1][:column], lines[last - 1][end:]
            lines[line - 1 : last] = [before + stub.encode() + after]
        source = b"\n".join(lines).decode()
    return BLANK_LINES.sub("\n", source)


def _parse_with_libcst(source: str) -> libcst.Module:
    try:
        return libcst.parse_module(source)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError):
        # libcst rejects a few valid spellings. Python's own spelling has the same sites.
        tree = syntax.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.AnnAssign):
                node.simple = 1  # Drops the parentheses of `(x): int`.
        return libcst.parse_module(ast.unparse(tree))
