"""A piece of a user's text, and a place in it. A script is one cell without a number."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from flake8_keras_leaks.documents.text import with_plain_line_ends
from flake8_keras_leaks.findings import Span


@dataclass(frozen=True)
class Cell:
    text: str  # With the line ends that it was saved with.
    number: int | None = None  # From 1, counting a notebook's cells of every kind.
    file_lines: tuple[int, ...] = field(default=(), repr=False)  # Of each line, in the JSON.

    @cached_property
    def lines(self) -> list[str]:
        return with_plain_line_ends(self.text).split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1] if number <= len(self.lines) else ""


@dataclass(frozen=True)
class Location:
    path: Path
    cell: Cell
    span: Span  # Within the cell.

    @property
    def file_line(self) -> int:
        """The line of the file as it is saved, which for a notebook is a line of JSON."""
        lines = self.cell.file_lines
        return lines[min(self.span.line, len(lines)) - 1] if lines else self.span.line


def moved_up(span: Span, lines: int) -> Span:
    return replace(span, line=span.line - lines, end_line=span.end_line - lines)
