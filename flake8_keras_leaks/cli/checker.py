"""Runs the engine on one file, and applies the selection, `# noqa` and the baseline."""

from __future__ import annotations

import os
import re
import sys
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.cli.baseline import Baseline, Entry, entry_for
from flake8_keras_leaks.cli.cells import Cell, Location
from flake8_keras_leaks.cli.diagnostics import REPEATERS, Diagnostic, Related
from flake8_keras_leaks.cli.document import Document
from flake8_keras_leaks.cli.files import decode
from flake8_keras_leaks.cli.selection import Selection, is_ignored, is_selected, opt_in
from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.findings import NOT_ANALYSED, Finding, Span
from flake8_keras_leaks.fixes import best_fix
from flake8_keras_leaks.fixes.edits import Edit
from flake8_keras_leaks.fixes.noqa import silences, skips_file, without_noqa
from flake8_keras_leaks.settings import ProjectRoots, Version, load_settings

COMPOUND = re.compile(r"(async|def|for|while)\b")


class Options(NamedTuple):
    selection: Selection = Selection()
    tensorflow: Version | None = None
    baseline: Baseline | None = None


@dataclass
class Report:
    path: Path
    diagnostics: list[Diagnostic] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # The same, for a baseline.
    error: str | None = None  # Why the file could not be read.


class Checker:
    """Like a Linter, a snapshot of the disk: make a new one once a file has changed."""

    def __init__(self, options: Options, unsaved: Mapping[Path, str] | None = None) -> None:
        self._options = options
        self._unsaved = dict(unsaved or {})
        self._roots = ProjectRoots()
        self._settings = cache(lambda root: load_settings(Path(root)))
        self._neighbour = cache(self._read_neighbour)
        self._linters: dict[tuple[str, ...], Linter] = {}

    def linter(self, path: Path) -> Linter:
        entries = opt_in(self._layers(path))
        if entries not in self._linters:
            self._linters[entries] = Linter(self._options.tensorflow, entries, self._unsaved)
        return self._linters[entries]

    def check_file(self, path: Path) -> Report:
        try:
            return self.check_bytes(path.read_bytes(), path)
        except OSError as error:
            return Report(path, error=f"cannot be read: {error.strerror}")

    def check_bytes(self, data: bytes, path: Path) -> Report:
        try:
            document = Document(path, decode(data, path).cells)
        except SyntaxError as error:
            document = Document(path, [Cell("")])
            document.broken.append((document.cells[0], error))
        report = Report(path)
        for diagnostic in self._not_parsed(document):
            report.diagnostics.append(diagnostic)
            report.entries.append(Entry(diagnostic.code))
        for finding in self.findings(document):
            report.diagnostics.append(self.with_fix(finding, document))
            report.entries.append(_entry(finding, document))
        report.diagnostics.sort(key=lambda d: (d.location.cell.number or 0, d.location.span))
        return report

    def findings(self, document: Document) -> list[Finding]:
        path, code = document.path, document.code
        found = self.linter(path).check(code.source, path, document.describe_line)
        layers = self._layers(path)
        found = without_noqa((each for each in found if is_selected(each.code, layers)), code)
        if found and (baseline := self._options.baseline):
            found = [found[i] for i in baseline.new(path, [_entry(f, document) for f in found])]
        return found

    def diagnostic(self, finding: Finding, document: Document) -> Diagnostic:
        def locate(path: Path, span: Span) -> Location:
            if path == finding.path:
                return document.locate(_header(span, document.code.lines))
            cell = self._neighbour(path)
            return Location(path, cell, _header(span, cell.lines))

        repeater = None
        if place := finding.repeater:
            repeater = Related(place.kind, REPEATERS[place.kind], locate(place.path, place.span))
        chain = tuple(
            Related(step.name, f"calls {step.name}", locate(step.path, step.span))
            for step in finding.chain
        )
        location = locate(finding.path, finding.span)
        return Diagnostic(finding.code, finding.message, location, repeater, chain)

    def with_fix(self, finding: Finding, document: Document) -> Diagnostic:
        fix = best_fix(finding, document.code, self.linter(document.path))
        if fix:
            edits = (Edit(document.locate(edit.span).span, edit.text) for edit in fix.edits)
            fix = replace(fix, edits=tuple(edits))
        return replace(self.diagnostic(finding, document), fix=fix)

    def _not_parsed(self, document: Document) -> list[Diagnostic]:
        if not document.broken or is_ignored(NOT_ANALYSED, self._layers(document.path)):
            return []
        found = []
        for cell, error in document.broken:
            line, column = max(error.lineno or 1, 1), max((error.offset or 1) - 1, 0)
            if not skips_file(cell.lines) and not silences(cell.line(line), NOT_ANALYSED):
                what = "file" if cell.number is None else "cell"
                # Its own "detected at line 5" would be wrong in a notebook.
                cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
                if error.lineno:  # Newer syntax needs a newer Python to run the linter.
                    cause = f"Python 3.{sys.version_info.minor} cannot parse it: {cause}"
                message = f"this {what} was not analysed: {cause}"
                location = Location(document.path, cell, Span(line, column, line, column + 1))
                found.append(Diagnostic(NOT_ANALYSED, message, location))
        if baseline := self._options.baseline:
            entries = [Entry(NOT_ANALYSED)] * len(found)
            found = [found[index] for index in baseline.new(document.path, entries)]
        return found

    def _layers(self, path: Path) -> tuple[Selection, Selection]:
        settings = self._settings(self._roots[os.path.dirname(path)])
        project = Selection(settings.select, settings.extend_select, settings.ignore)
        return project, self._options.selection

    def _read_neighbour(self, path: Path) -> Cell:
        if path in self._unsaved:
            return Cell(self._unsaved[path])
        try:
            with tokenize.open(path) as file:
                return Cell(file.read())
        except (OSError, SyntaxError, UnicodeError):
            return Cell("")  # It has changed since the engine read it.


def _entry(finding: Finding, document: Document) -> Entry:
    if finding.code == NOT_ANALYSED:
        return Entry(finding.code)
    return entry_for(finding.code, _header(finding.span, document.code.lines), document.code)


def _header(span: Span, lines: list[str]) -> Span:
    """A loop or a function is shown by its first line."""
    text = lines[span.line - 1] if span.line <= len(lines) else ""
    if span.end_line > span.line and COMPOUND.match(text, span.column):
        return Span(span.line, span.column, span.line, len(text.rstrip()))
    return span
