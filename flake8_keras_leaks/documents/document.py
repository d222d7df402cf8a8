"""The cells of one file, joined into the one Python source that the engine and the fixer read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from flake8_keras_leaks.documents import noqa
from flake8_keras_leaks.documents.cells import Cell, Location, moved_up
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, splice
from flake8_keras_leaks.documents.ipython.cells import as_python, header
from flake8_keras_leaks.documents.ipython.exports import expanded
from flake8_keras_leaks.documents.ipython.translation import Translation, numbered
from flake8_keras_leaks.documents.text import with_plain_line_ends
from flake8_keras_leaks.findings import Finding, Span


class Document:
    """A cell that does not parse cannot run either. It is left out, and listed in `broken`.

    Unless `expand` is false, a script that was exported from a notebook has the Python in its
    magics' strings brought out.
    """

    def __init__(self, path: Path, cells: Sequence[Cell], expand: bool = True) -> None:
        self.path = path
        self.cells = cells
        self.broken: list[tuple[Cell, SyntaxError]] = []
        self.undecoded = ""  # What can be made out in a file that is neither text nor a notebook.
        self._translations: list[Translation] = []  # One for each cell; none for a plain script.
        self._export: Code | None = None  # An expanded script, as it is saved.
        is_script = bool(cells) and cells[0].number is None
        self.code = self._script(cells[0], expand) if is_script else self._notebook()

    def _script(self, cell: Cell, expand: bool) -> Code:
        try:
            code = Code(with_plain_line_ends(cell.text), self.path)
        except SyntaxError as error:
            self.broken.append((cell, error))
            return Code("", self.path)
        if not expand or not (python := expanded(code.source)):
            return code
        self._export, self._translations = code, [python]
        stand_ins = {
            number: line.text for number, line in enumerate(python.lines, 1) if line.columns
        }
        return Code(python.source, self.path, stand_ins=stand_ins)

    def _notebook(self) -> Code:
        texts: list[str] = []
        starts: list[int] = []
        stand_ins: dict[int, str] = {}
        for cell in self.cells:
            written = numbered(cell.lines)
            try:
                python = as_python(written)
            except SyntaxError as error:
                self.broken.append((cell, error))
                python = [line.saying("") for line in written]
            self._translations.append(Translation(python))
            texts.append(header(python))
            starts.append(len(texts) + 1)
            pairs = enumerate(zip(python, written, strict=True), starts[-1])
            stand_ins |= {number: theirs.text for number, (ours, theirs) in pairs if ours != theirs}
            texts += [line.text for line in python]
        return Code("\n".join([*texts, ""]), self.path, starts, stand_ins)

    @property
    def is_an_export(self) -> bool:
        return self._export is not None

    @property
    def is_unreadable(self) -> bool:
        return len(self.broken) == len(self.cells)

    @property
    def as_written(self) -> str:
        """The joined source of a notebook, with its magics and commands back in their lines."""
        if self._export or not self.code.stand_ins:
            return ""
        lines = enumerate(self.code.lines, 1)
        return "\n".join(self.code.stand_ins.get(number, line) for number, line in lines)

    def locate(self, span: Span) -> Location:
        """Return where a span of the joined source is in the user's own text."""
        if not self._translations:
            return Location(self.path, self.cells[0] if self.cells else Cell(""), span)
        index, span = self._within_cell(span)
        return Location(self.path, self.cells[index], self._translations[index].locate(span))

    def describe_line(self, line: int) -> str:
        place = self.locate(Span(line, 0, line, 0))
        cell = "" if place.cell.number is None else f"cell {place.cell.number}, "
        return f"{cell}line {place.span.line}"

    def without_noqa(self, findings: Sequence[Finding]) -> list[Finding]:
        """Return the findings that no comment silences. In an export, the saved lines count."""
        saved = [self._as_saved(finding) for finding in findings]
        kept = set(map(id, noqa.without_noqa(saved, self._export or self.code)))
        return [finding for finding, each in zip(findings, saved, strict=True) if id(each) in kept]

    def noqa_edit(self, finding: Finding) -> tuple[Location, str]:
        """Return where to insert which text, to silence a finding."""
        edit = noqa.noqa_edit(self._as_saved(finding), self._export or self.code)
        place = Location(self.path, self.cells[0], edit.span)
        return place if self._export else self.locate(edit.span), edit.text

    def can_take(self, edits: Iterable[Edit]) -> bool:
        """Whether edits of the joined source can be made in the user's own text."""
        places = (self._within_cell(edit.span) for edit in edits) if self._translations else ()
        return all(self._translations[index].is_editable(span) for index, span in places)

    def edited(self, edits: Sequence[Edit]) -> Document:
        return self.with_changes((self.locate(edit.span), edit.text) for edit in edits)

    def with_changes(self, changes: Iterable[tuple[Location, str]]) -> Document:
        """Return the document with each of these places in the user's own text replaced."""
        by_cell = defaultdict(list)
        for place, text in changes:
            by_cell[place.cell.number].append(Edit(place.span, text))
        cells = [
            replace(cell, text=splice(cell.text, own)) if (own := by_cell[cell.number]) else cell
            for cell in self.cells
        ]
        return Document(self.path, cells)

    def _within_cell(self, span: Span) -> tuple[int, Span]:
        index = max(self.code.cell_index(span.line), 0)
        return index, moved_up(span, min(self.code.cell_starts[index], span.line) - 1)

    def _as_saved(self, finding: Finding) -> Finding:
        return replace(finding, span=self.locate(finding.span).span) if self._export else finding
