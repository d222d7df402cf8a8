"""A source text with its `ast` tree: where a node stands, and what stands around it."""

from __future__ import annotations

import ast
import io
import tokenize
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from flake8_keras_leaks.documents.ast_nodes import IMPORTS
from flake8_keras_leaks.documents.syntax import parse, validate
from flake8_keras_leaks.findings import Span


class Code:
    """The Python source of one file, with "\\n" line ends and no BOM.

    For a notebook it is the cells joined: `cell_starts` are their first lines, and `stand_ins`
    has the text as written of each line where Python stands in for a magic or a shell command.
    """

    def __init__(
        self,
        source: str,
        path: Path,
        cell_starts: Sequence[int] = (1,),
        stand_ins: Mapping[int, str] | None = None,
    ) -> None:
        self.source = source
        self.path = path
        self.cell_starts = cell_starts
        self.stand_ins = stand_ins or {}
        self.neighbour_text: Callable[[Path], str | None] = lambda path: None
        validate(source)  # Most files need no tree.

    @cached_property
    def tree(self) -> ast.Module:
        """The syntax tree. It is empty if the code nests just too deeply for `ast`."""
        try:
            return parse(self.source)
        except SyntaxError:
            return ast.Module([], [])

    def of_file(self, path: Path) -> Code | None:
        """Return this file or a neighbour; None if it cannot be read."""
        if path == self.path:
            return self
        text = self.neighbour_text(path)
        try:
            return None if text is None else Code(text, path)
        except SyntaxError:
            return None

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")

    @cached_property
    def tokens(self) -> list[tokenize.TokenInfo]:
        return list(tokenize.generate_tokens(io.StringIO(self.source).readline))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = ast.walk(self.tree)
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def imports(self) -> list[ast.AST]:
        return [node for node in self.parents if isinstance(node, IMPORTS)]

    @cached_property
    def declaring(self) -> dict[str, list[ast.AST]]:
        """The `global` and `nonlocal` statements, by the names that they declare."""
        found: dict[str, list[ast.AST]] = {}
        for node in self.parents:
            for name in node.names if isinstance(node, ast.Global | ast.Nonlocal) else ():
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def _blocks(self) -> dict[ast.stmt, list[ast.stmt]]:
        fields = (value for node in ast.walk(self.tree) for _, value in ast.iter_fields(node))
        lists = (each for each in fields if isinstance(each, list))
        return {item: block for block in lists for item in block if isinstance(item, ast.stmt)}

    @cached_property
    def _nodes_by_line(self) -> dict[int, list[ast.expr | ast.stmt]]:
        nodes = defaultdict(list)
        for node in self.parents:
            if isinstance(node, ast.expr | ast.stmt) and not isinstance(node, ast.Expr):
                nodes[node.lineno].append(node)
        return nodes

    @cached_property
    def _logical_line_ends(self) -> list[int]:
        return [0, *(token.start[0] for token in self.tokens if token.type == tokenize.NEWLINE)]

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        def characters(line: int, utf8_offset: int) -> int:
            return len(self.lines[line - 1].encode()[:utf8_offset].decode())

        assert node.end_lineno is not None and node.end_col_offset is not None
        return Span(
            node.lineno,
            characters(node.lineno, node.col_offset),
            node.end_lineno,
            characters(node.end_lineno, node.end_col_offset),
        )

    def node_at(self, span: Span) -> ast.expr | ast.stmt | None:
        candidates = self._nodes_by_line.get(span.line, ())
        return next((node for node in candidates if self.span(node) == span), None)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.ancestors(node)) if isinstance(each, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        return self._blocks[statement]

    def preceding(self, node: ast.AST, among: Collection[ast.AST]) -> Iterator[ast.stmt]:
        """Yield those of `among` that precede a node in the blocks around it, nearest first."""
        position = attrgetter("lineno", "col_offset")
        statements = [each for each in among if isinstance(each, ast.stmt)]
        statements.sort(key=position, reverse=True)
        for around in (node, *self.ancestors(node)):
            if isinstance(around, ast.stmt):
                for each in statements:
                    is_beside = self.block_of(each) is self.block_of(around)
                    if is_beside and position(each) < position(around):
                        yield each

    def first_line(self, statement: ast.stmt) -> int:
        """Return where a statement begins, decorators included."""
        decorators = getattr(statement, "decorator_list", None)
        if not decorators:
            return statement.lineno
        return self._first_code_line(self.gap_above(decorators[0].lineno))

    def start_with_comments(self, statement: ast.stmt) -> int:
        """Return a statement's first line, with the comments right above it, which are about it."""
        line = self.first_line(statement)
        while line > self.gap_above(line) and self.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line

    def gap_above(self, line: int) -> int:
        """Return the line after the last logical line that ends above `line`."""
        ends = self._logical_line_ends
        return ends[bisect_left(ends, line) - 1] + 1

    def line_after(self, statement: ast.stmt) -> int:
        """Return the line after the logical line that a statement ends on."""
        ends = self._logical_line_ends
        return ends[bisect_left(ends, self.span(statement).end_line)] + 1

    def indentation(self, statement: ast.stmt) -> str | None:
        """Return a statement's indentation, or None if it follows a colon or a semicolon."""
        before = self.lines[statement.lineno - 1][: self.span(statement).column]
        first = self._first_code_line(self.gap_above(statement.lineno))
        if before.strip() or first != statement.lineno:
            return None
        return before.rpartition("\f")[2]  # Python counts indentation from the last form feed.

    @cached_property
    def indentation_unit(self) -> str:
        indents = (token.string for token in self.tokens if token.type == tokenize.INDENT)
        return next(indents, "    ").rpartition("\f")[2]

    def _first_code_line(self, line: int) -> int:
        while self.lines[line - 1].lstrip()[:1] in ("", "#"):
            line += 1
        return line

    def cell_index(self, line: int) -> int:
        return bisect_right(self.cell_starts, line) - 1
