"""Python's own spelling of the rare piece that libcst cannot take as it was written.

libcst rejects a few valid spellings, such as `(x): int`. It miscounts columns after a few others,
such as `except E :` and a form feed. And a table of very many constants takes it too long.
"""

from __future__ import annotations

import ast
from functools import cached_property
from pathlib import Path

from flake8_keras_leaks.analysis.parsing.limits import long_table
from flake8_keras_leaks.analysis.parsing.nodes import MOST_ITEMS
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import START, Span


class Respelling:
    def __init__(self, source: str) -> None:
        self._original = Code(source, Path())
        for node in ast.walk(self._original.tree):
            if isinstance(node, ast.AnnAssign):
                node.simple = 1  # That drops the parentheses of `(x): int`.
            elif isinstance(node, ast.arg):
                node.annotation = None  # So that its span is that of its name, as in libcst.
            elif items := long_table(node):
                del items[MOST_ITEMS + 1 :]
        self.source = f"{ast.unparse(self._original.tree)}\n"

    def original_span(self, span: Span) -> Span:
        """Return the span, as it was written, of the node at a span of the new spelling."""
        return self._original_spans.get(span, START)

    @cached_property
    def _original_spans(self) -> dict[Span, Span]:
        return dict(zip(_spans(Code(self.source, Path())), _spans(self._original), strict=True))


def _spans(code: Code) -> list[Span]:
    nodes = (e for e in ast.walk(code.tree) if isinstance(e, ast.expr | ast.stmt | ast.arg))
    # The text parts of an f-string may be split otherwise, and a statement includes parentheses.
    return [code.span(each) for each in nodes if not isinstance(each, ast.Constant | ast.Expr)]
