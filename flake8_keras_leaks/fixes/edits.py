"""Edits, and splicing them into text so that every other character stays as it was."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from flake8_keras_leaks.findings import Span


@dataclass(frozen=True, order=True)
class Edit:
    span: Span
    text: str  # With "\n" line ends; `splice` turns them into the file's own.


@dataclass(frozen=True)
class Fix:
    title: str
    edits: tuple[Edit, ...]
    safe: bool = False  # True only if the program's behaviour cannot change.
    adds_import: bool = False
    other_file: Path | None = None  # Where the edits go, if not to the finding's own file.
    creates: Path | None = None  # A copy of release() that the edits import, and that is not there.


def insertion(line: int, column: int, text: str) -> Edit:
    return Edit(Span(line, column, line, column), text)


def split_lines(text: str) -> list[str]:
    """The lines as Python counts them, with their ends. `str.splitlines` splits at form feeds."""
    return io.StringIO(text, newline="").readlines()


def with_plain_line_ends(text: str) -> str:
    return io.StringIO(text, newline=None).read()


def line_end(text: str) -> str:
    """What the first line of `text` ends with."""
    first = io.StringIO(text, newline="").readline()
    return first[len(first.rstrip("\r\n")) :] or "\n"


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Applies edits that do not overlap."""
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
