"""The cells of one file, joined into the one Python source that the engine and the fixer read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flake8_keras_leaks.cli.cells import Cell, Location
from flake8_keras_leaks.cli.magics import as_python
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.fixes.code import Code
from flake8_keras_leaks.fixes.edits import Edit, splice, with_plain_line_ends
from flake8_keras_leaks.syntax import parse


class Document:
    """A cell that does not parse cannot run either. It is left out, and listed in `broken`."""

    def __init__(self, path: Path, cells: Sequence[Cell]) -> None:
        self.path = path
        self.cells = cells
        self.broken: list[tuple[Cell, SyntaxError]] = []
        is_script = bool(cells) and cells[0].number is None
        self.code = self._script(cells[0]) if is_script else self._notebook()

    def _script(self, cell: Cell) -> Code:
        try:
            return Code(with_plain_line_ends(cell.text), self.path)
        except SyntaxError as error:
            self.broken.append((cell, error))
            return Code("", self.path)

    def _notebook(self) -> Code:
        lines: list[str] = []
        starts: list[int] = []
        stand_ins: set[int] = set()
        for cell in self.cells:
            python = as_python(cell.lines)
            # IPython takes a cell that is indented as a whole.
            first = next((line for line in python if line.strip()[:1] not in ("", "#")), "")
            header = "if True:" if first[:1] in (" ", "\t") else ""
            try:
                parse("\n".join([header, *python, ""]))
            except SyntaxError as error:
                error.lineno = min((error.lineno or 2) - 1, len(python))
                self.broken.append((cell, error))
                header, python = "", [""] * len(python)
            lines.append(header)
            starts.append(len(lines) + 1)
            pairs = enumerate(zip(python, cell.lines, strict=True), starts[-1])
            stand_ins.update(number for number, (ours, theirs) in pairs if ours != theirs)
            lines += python
        return Code("\n".join([*lines, ""]), self.path, starts, stand_ins)

    def locate(self, span: Span) -> Location:
        """Where a span of the joined source is in the user's own text."""
        if not self.cells:
            return Location(self.path, Cell(""), span)
        index = max(self.code.cell_index(span.line), 0)
        above = min(self.code.cell_starts[index], span.line) - 1
        span = replace(span, line=span.line - above, end_line=span.end_line - above)
        return Location(self.path, self.cells[index], span)

    def describe_line(self, line: int) -> str:
        place = self.locate(Span(line, 0, line, 0))
        cell = "" if place.cell.number is None else f"cell {place.cell.number}, "
        return f"{cell}line {place.span.line}"

    def edited(self, edits: Sequence[Edit]) -> Document:
        places = [(self.locate(edit.span), edit.text) for edit in edits]
        cells = []
        for cell in self.cells:
            own = [Edit(place.span, text) for place, text in places if place.cell is cell]
            cells.append(replace(cell, text=splice(cell.text, own)) if own else cell)
        return Document(self.path, cells)
