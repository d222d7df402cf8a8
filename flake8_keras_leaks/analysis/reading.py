"""Hands a module to libcst piece by piece: each top-level statement or function when it is needed.

The `ast` tree, which is far cheaper, says where the pieces and their sites are.
"""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import libcst

from ..screening.outline import words_in
from . import nodes as n
from .editing import kept_between_edits
from .lowering import lower
from .sites import site_of, survey

Definition = ast.FunctionDef | ast.AsyncFunctionDef

HAS_CODE = re.compile(r"\s*[^#\s]")
# libcst makes nodes of them. A "comment" with a quote or a brace may be the end of a string.
BLANK_LINES = re.compile(r"""\n(?<!\\\n)(?:[ \t]*(?:#[^\n'"{}\\]*)?\n)+""")


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as those about escapes in the user's strings.
        return ast.parse(source)


@dataclass
class _Section:
    """A top-level statement, or those that share a line, with stubs for its functions."""

    first_line: int
    stubs: dict[n.Site, list[n.Function]]
    text: str
    sites: list[n.Site] = field(default_factory=list)

    @cached_property
    def code(self) -> n.TopLevel:
        return lower(_parse_with_libcst(BLANK_LINES.sub("\n", self.text)), self.sites, self.stubs)


class Summary:
    """Raises PastLimit if the code outside functions is past one."""

    def __init__(self, source: str, tree: ast.Module) -> None:
        lines = source.split("\n")
        unread = {site_of(node) for node in _definitions(tree.body)}
        sites = survey(tree, unread).sites
        self._sections: list[_Section] = []
        self._may_bind: dict[str, list[_Section]] = defaultdict(list)
        done = 0
        for statements in _on_lines_of_their_own(tree.body, lines):
            section = _section(statements, lines, done)
            self._sections.append(section)
            for name in {name for each in statements for name in _names_bound(each)}:
                self._may_bind[name].append(section)
            done = site_of(statements[-1])[2]
        starts = [section.first_line for section in self._sections]
        for site in sites:
            section = self._sections[bisect_right(starts, site[0]) - 1]
            if site in section.stubs or site not in unread:
                section.sites.append(site)

    @cached_property
    def body(self) -> n.Block:
        return [statement for each in self._sections for statement in each.code.body]

    def binders(self, name: str) -> n.Block:
        """The top-level statements that bind the name."""
        sections = self._may_bind.get(name, ())
        return [statement for each in sections for statement in each.code.binders.get(name, ())]


def _on_lines_of_their_own(body: list[ast.stmt], lines: list[str]) -> list[list[ast.stmt]]:
    groups: list[list[ast.stmt]] = []
    end = 0
    for node in body:
        if groups and (node.lineno == end or lines[end - 1].endswith("\\")):
            groups[-1].append(node)
        else:
            groups.append([node])
        end = site_of(node)[2]
    return groups


def _names_bound(statement: ast.stmt) -> Iterator[str]:
    """At least those."""
    is_definition = isinstance(statement, Definition | ast.ClassDef)
    for node in [statement] if is_definition else ast.walk(statement):
        if isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(name := getattr(node, "name", None), str):
            yield name


def _section(statements: list[ast.stmt], lines: list[str], done: int) -> _Section:
    """One stub stands for a whole row of methods. `done` lines belong to earlier sections."""
    section, kept = _Section(done + 1, {}, ""), [""]
    row: list[n.Function] = []
    for node in _definitions(statements):
        between = lines[done : node.lineno - 1]
        if not row or row[0].site[1] != node.col_offset or any(map(HAS_CODE.match, between)):
            row = section.stubs[site_of(node)] = []
            kept += [*between, f"{lines[node.lineno - 1][: node.col_offset]}def f():0"]
        row.append(_unread(node, lines))
        done = site_of(node)[2]
    section.text = "\n".join([*kept, *lines[done : site_of(statements[-1])[2]], "", ""])
    return section


def _definitions(body: list[ast.stmt]) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body)
        elif isinstance(node, Definition):
            yield node


def _unread(node: Definition, lines: list[str]) -> n.Function:
    site = site_of(node)
    text = "\n".join(lines[site[0] - 1 : site[2]])
    return n.Function(site, node.name, partial(_read_function, text, site), partial(words_in, text))


@kept_between_edits  # For a function that an edit has left where it was.
def _read_function(text: str, site: n.Site) -> n.Code:
    # A class makes a method's indentation legal, and so its columns stay as they are.
    is_indented = bool(text[: site[1]].rpartition("\f")[2])
    source = f"class C:\n{text}\n\n" if is_indented else f"\n{text}\n\n"
    sites, module = _parse_function(source)
    offset = site[0] - 2
    sites = [(line + offset, column, last + offset, end) for line, column, last, end in sites]
    statement = lower(module, sites, {}).body[0]
    function = statement.body[0] if isinstance(statement, n.Class) else statement
    assert isinstance(function, n.Function)
    return function.code


@kept_between_edits  # For one that it has moved.
def _parse_function(source: str) -> tuple[list[n.Site], libcst.Module]:
    tree = parse(source)
    sites, spare = survey(tree)  # First, because it enforces the limits.
    function = next(_definitions(tree.body))
    if ast.get_docstring(function, clean=False):
        spare[site_of(function.body[0])] = "0"
    return sites, _parse_with_libcst(_without(spare, source))


def _without(spare: dict[n.Site, str], source: str) -> str:
    """libcst's time goes by the number of its nodes, whatever they are."""
    lines = source.encode().split(b"\n")
    for (line, column, last, end), stub in sorted(spare.items(), reverse=True):
        before, after = lines[line - 1][:column], lines[last - 1][end:]
        lines[line - 1 : last] = [before + stub.encode() + after]
    return BLANK_LINES.sub("\n", b"\n".join(lines).decode()) + "\n"


@kept_between_edits  # For the code outside functions.
def _parse_with_libcst(source: str) -> libcst.Module:
    try:
        return libcst.parse_module(source)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError):
        # libcst rejects a few valid spellings. Python's own spelling has the same sites.
        tree = parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.AnnAssign):
                node.simple = 1  # Drops the parentheses of `(x): int`.
        return libcst.parse_module(ast.unparse(tree))
