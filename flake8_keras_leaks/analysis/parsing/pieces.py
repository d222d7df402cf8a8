"""Has libcst parse one piece of a file as it was written, for its nodes and their positions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.editing import kept_between_edits
from flake8_keras_leaks.analysis.parsing.limits import is_fit_to_parse
from flake8_keras_leaks.analysis.parsing.lowering import Lowered, lower
from flake8_keras_leaks.analysis.parsing.respelling import Respelling
from flake8_keras_leaks.findings import Span

AROUND_INDENTED_CODE = "if True:\n"


class Piece:
    """Whole lines of a file: one statement, or several that share a line."""

    def __init__(self, text: str, lines: range, is_indented: bool) -> None:
        """`lines` are the numbers that its lines have in the file."""
        self.lines = lines
        self._is_indented = is_indented
        self._source = f"{AROUND_INDENTED_CODE * is_indented}{text}\n\n"

    def read(self) -> n.TopLevel:
        """Return its statements. Raises SyntaxError or PastLimit."""
        return self._lower(_parse(self._source)[0]).top_level

    def span(self, index: int) -> Span:
        """Return the position of one of its sites in the file."""
        return self._spans[index]

    @cached_property
    def _spans(self) -> list[Span]:
        """Positions cost four times the parse, and few pieces need any, so no tree is kept."""
        module, respelling = _parse(self._source)
        if not respelling and module.code != self._source:  # libcst counts in its own output.
            respelling = Respelling(self._source)
            module = cst.parse_module(respelling.source)
        spans = list(_positions(module, self._lower(module).sited))
        if respelling:
            spans = list(map(respelling.original_spans().__getitem__, spans))
        above = self.lines.start - 1 - self._is_indented
        return [replace(e, line=e.line + above, end_line=e.end_line + above) for e in spans]

    def _lower(self, module: cst.Module) -> Lowered:
        if self._is_indented:
            return lower(cst.ensure_type(module.body[0], cst.If).body.body, self)
        return lower(module.body, self)


@kept_between_edits  # An edit moves most pieces, and changes one.
def _parse(source: str) -> tuple[cst.Module, Respelling | None]:
    if is_fit_to_parse(source):
        with suppress(cst.ParserSyntaxError, cst.CSTValidationError):
            return cst.parse_module(source), None
    respelling = Respelling(source)
    return cst.parse_module(respelling.source), respelling


def _positions(module: cst.Module, nodes: Sequence[cst.CSTNode]) -> Iterator[Span]:
    """Yield each node's span.

    As in `ast`, a generator has its parentheses and a block its last `;`.
    """
    wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
    positions = wrapper.resolve(PositionProvider)
    after_semicolon = {
        positions[each].end: positions[semicolon].end
        for each in positions
        if isinstance(semicolon := getattr(each, "semicolon", None), cst.Semicolon)
    }
    for node in nodes:
        start, end = positions[node].start, positions[node].end
        if isinstance(node, cst.BaseCompoundStatement):
            end = after_semicolon.get(end, end)
        elif isinstance(node, cst.GeneratorExp) and node.lpar:
            start, end = positions[node.lpar[-1]].start, positions[node.rpar[0]].end
        elif isinstance(node, cst.GeneratorExp):  # It shares them with the call that takes it.
            parents = wrapper.resolve(ParentNodeProvider)
            call = cst.ensure_type(parents[parents[node]], cst.Call)
            inside, end = positions[call.whitespace_before_args].start, positions[call].end
            start = replace(inside, column=inside.column - 1)
        yield Span(start.line, start.column, end.line, end.column)
