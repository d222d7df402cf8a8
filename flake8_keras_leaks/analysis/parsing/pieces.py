"""Has libcst parse one piece of a file as it was written, for its nodes and their positions."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import libcst as cst

from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing import trees
from flake8_keras_leaks.analysis.parsing.lowering import Lowered, lower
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
        return self._lower(trees.parse(self._source).module).top_level

    def span(self, index: int) -> Span:
        """Return the position of one of its sites in the file."""
        return self._spans[index]

    @cached_property
    def _spans(self) -> list[Span]:
        """The position of each site. Few pieces need any, so the text is parsed again for them."""
        tree = trees.with_positions(self._source)
        sited = self._lower(tree.module).sited
        spans = map(tree.spans(sited).__getitem__, sited)
        above = self.lines.start - 1 - self._is_indented
        return [replace(e, line=e.line + above, end_line=e.end_line + above) for e in spans]

    def _lower(self, module: cst.Module) -> Lowered:
        if self._is_indented:
            return lower(cst.ensure_type(module.body[0], cst.If).body.body, self)
        return lower(module.body, self)
