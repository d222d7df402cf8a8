"""Edits, and splicing them into text so that every other character stays as it was."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from flake8_keras_leaks.documents.text import line_end, split_lines
from flake8_keras_leaks.findings import Span


@dataclass(frozen=True, order=True)
class Edit:
    span: Span
    text: str  # With "\n" line ends; `splice` turns them into the file's own.


def insertion(line: int, column: int, text: str) -> Edit:
    return Edit(Span(line, column, line, column), text)


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap."""
    # An open last line is closed for now, so that it can be moved like any other.
    closing = "" if text.endswith(("\n", "\r")) else line_end(text)
    text += closing
    lines = split_lines(text)
    starts = [0, *accumulate(map(len, lines))]
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        span = edit.span
        pieces.append(text[done : starts[span.line - 1] + span.column])
        pieces.append(edit.text.replace("\n", line_end(lines[span.line - 1])))
        done = starts[span.end_line - 1] + span.end_column
    result = "".join(pieces) + text[done:]
    return result.removesuffix("\n").removesuffix("\r") if closing else result
