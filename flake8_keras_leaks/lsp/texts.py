"""The texts that are open in the editor, and positions in them as the editor counts."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate, takewhile

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.text import split_lines
from flake8_keras_leaks.findings import Span


def changed(
    text: str, changes: Iterable[lsp.TextDocumentContentChangeEvent], codec: PositionCodec
) -> str:
    """Return the text after the editor's changes.

    Editors send a cell's changes as ranges, even to a server that asks for whole texts. pygls would
    take such a change for the whole text, or else count a form feed as a line end.
    """
    for change in changes:
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            start, end = (_offset(text, at, codec) for at in (change.range.start, change.range.end))
            text = text[:start] + change.text + text[end:]
        else:
            text = change.text
    return text


def _offset(text: str, position: lsp.Position, codec: PositionCodec) -> int:
    lines = split_lines(text)
    line = lines[position.line].rstrip("\r\n") if position.line < len(lines) else ""
    ends = accumulate(map(codec.client_num_units, line))
    column = len(list(takewhile(lambda end: end <= position.character, ends)))
    return sum(map(len, lines[: position.line])) + column


def range_of(cell: Cell, span: Span, codec: PositionCodec) -> lsp.Range:
    def position(line: int, column: int) -> lsp.Position:
        if line > len(cell.lines):  # After a last line that has no line end.
            line, column = len(cell.lines), len(cell.lines[-1])
        return lsp.Position(line - 1, codec.client_num_units(cell.line(line)[:column]))

    return lsp.Range(position(span.line, span.column), position(span.end_line, span.end_column))
