"""Python that stands for a user's text, with the way back to that text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flake8_keras_leaks.findings import Span


class Line(NamedTuple):
    text: str
    number: int  # Of the user's line that it comes from.
    columns: Sequence[int] = ()  # The user's column of each character and of the end, if moved.

    def column(self, column: int) -> int:
        return self.columns[min(column, len(self.columns) - 1)] if self.columns else column

    def without(self, start: int, end: int) -> Line:
        """Return the line with some characters cut out, and the rest moved up."""
        columns = self.columns or range(len(self.text) + 1)
        text = self.text[:start] + self.text[end:]
        return Line(text, self.number, [*columns[:start], *columns[end:]])

    def saying(self, text: str) -> Line:
        """Return a line with other text in the same place."""
        return self._replace(text=text)


def numbered(texts: Iterable[str]) -> list[Line]:
    return [Line(text, number) for number, text in enumerate(texts, 1)]


class Translation:
    """The Python for a text. Spans count its lines from 1, and may end just after the last."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines

    @property
    def source(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)

    def locate(self, span: Span) -> Span:
        """Return where a span of the Python is in the user's text."""
        first, last = self._line(span.line), self._line(span.end_line)
        start, end = first.column(span.column), last.column(span.end_column)
        return Span(first.number, start, last.number, end)

    def describe_line(self, number: int) -> str:
        return f"line {self._line(number).number}"

    def is_editable(self, span: Span) -> bool:
        """Whether a span can be edited.

        In a line that has moved, a new line would lack its prompt.
        """
        return not any(line.columns for line in self.lines[span.line - 1 : span.end_line])

    def _line(self, number: int) -> Line:
        beyond = number - len(self.lines)
        return self.lines[number - 1] if beyond <= 0 else Line("", self.lines[-1].number + beyond)
