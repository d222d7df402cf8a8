"""Runs the engine on one file, and applies the selection, `# noqa` and the baseline."""

from __future__ import annotations

import os
import re
import sys
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.cli.baseline import Baseline, Entry, flagged_text, scopes_by_line
from flake8_keras_leaks.cli.cells import Cell, Location
from flake8_keras_leaks.cli.diagnostics import REPEATERS, Diagnostic, Related
from flake8_keras_leaks.cli.document import Document
from flake8_keras_leaks.cli.files import decode
from flake8_keras_leaks.cli.offers import offered_fixes
from flake8_keras_leaks.cli.selection import FileRules, Selection
from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.findings import NOT_ANALYSED, Finding, Span
from flake8_keras_leaks.fixes.edits import Edit, Fix
from flake8_keras_leaks.fixes.noqa import silences, skips_file
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.project.settings import Backend, ProjectRoots, Version, load_settings
from flake8_keras_leaks.project.target import Target

COMPOUND = re.compile(r"(async|def|for|while)\b")


class Options(NamedTuple):
    selection: Selection = Selection()
    tensorflow: Version | None = None
    baseline: Baseline | None = None
    backend: Backend | None = None
    source_roots: tuple[str, ...] = ()


@dataclass
class FileResult:
    """What checking one file has found."""

    path: Path
    diagnostics: list[Diagnostic] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # The same, for a baseline.
    stale: int = 0  # The number of findings that the baseline accepts here, and that are gone.
    error: str | None = None  # Why the file could not be read.
    outdated: list[Path] = field(default_factory=list)  # The old copies of release() that it uses.
    uses_keras: bool = False
    target: Target | None = None  # What it was checked for, if that could matter.


class Checker:
    """Checks files. It reads each neighbour once, so make a new one when a file has changed."""

    def __init__(self, options: Options, unsaved: Mapping[Path, str] | None = None) -> None:
        self._options = options
        self._unsaved = dict(unsaved or {})
        self._roots = ProjectRoots()
        self._settings = cache(lambda root: load_settings(Path(root)))
        self._rules = cache(self._rules_for)
        self.neighbour = cache(self._read_neighbour)
        self._all_findings = lru_cache(maxsize=1)(self._lint)
        self._linters: dict[tuple[str, ...], Linter] = {}

    def with_texts(self, unsaved: Mapping[Path, str]) -> Checker:
        """Return a checker like this one, for which these files have these texts."""
        return Checker(self._options, {**self._unsaved, **unsaved})

    def linter(self, path: Path) -> Linter:
        entries = self._rules(path).opt_in
        if entries not in self._linters:
            self._linters[entries] = Linter(
                self._options.tensorflow,
                entries,
                self._unsaved,
                backend=self._options.backend,
                source_roots=self._options.source_roots,
            )
        return self._linters[entries]

    def check_file(self, path: Path) -> FileResult:
        try:
            return self.check_bytes(path.read_bytes(), path)
        except OSError as error:
            return FileResult(path, error=f"cannot be read: {error.strerror}")

    def check_bytes(self, data: bytes, path: Path) -> FileResult:
        try:
            document = Document(path, decode(data, path).cells)
        except SyntaxError as error:
            document = Document(path, [Cell("")])
            document.broken.append((document.cells[0], error))
        result = FileResult(path)
        unparsed, findings = self._not_parsed(document), self._selected_findings(document)
        linter = self.linter(path)
        result.uses_keras, result.target = linter.uses_keras(path), linter.target_used(path)
        result.outdated = self._outdated_copies(document)
        entries = [Entry(NOT_ANALYSED)] * len(unparsed) + _entries(findings, document)
        new: Sequence[int] = range(len(entries))
        if baseline := self._options.baseline:
            new, unmatched = baseline.compare(path, entries)
            # An entry is stale only if this run would have found what it records.
            if not document.broken and Entry(NOT_ANALYSED) not in entries:
                result.stale = sum(self._rules(path).is_selected(code) for code in unmatched)
        result.entries = [entries[index] for index in new]
        reported = [findings[index - len(unparsed)] for index in new if index >= len(unparsed)]
        result.diagnostics = [unparsed[index] for index in new if index < len(unparsed)]
        for finding, fix in zip(reported, self.fixes(reported, document), strict=True):
            result.diagnostics.append(self._with(fix, finding, document))
        result.diagnostics.sort(key=lambda d: (d.location.cell.number or 0, d.location.span))
        return result

    def _outdated_copies(self, document: Document) -> list[Path]:
        """A hook is given only the files that have changed, which the copy seldom has."""
        path, source = document.path, document.code.source
        if release_copy.is_runtime(source):
            return [path] * release_copy.is_outdated(source)
        if release_copy.NAME not in source:
            return []
        imported = self.linter(path).project_imports(path, source)
        return [e for e in imported if release_copy.is_outdated(self.neighbour(e).text)]

    def findings(self, document: Document) -> list[Finding]:
        """The findings that are selected, and neither silenced nor in the baseline."""
        found = self._selected_findings(document)
        if baseline := self._options.baseline:
            new, _ = baseline.compare(document.path, _entries(found, document))
            found = [found[index] for index in new]
        return found

    def _selected_findings(self, document: Document) -> list[Finding]:
        rules, found = self._rules(document.path), self._all_findings(document)
        return document.without_noqa([each for each in found if rules.is_selected(each.code)])

    def _lint(self, document: Document) -> list[Finding]:
        path, is_notebook = document.path, any(cell.number for cell in document.cells[:1])
        as_written = "\n".join(cell.text for cell in document.cells) if is_notebook else ""
        source = document.code.source
        return self.linter(path).check(source, path, document.describe_line, as_written)

    def diagnostic(self, finding: Finding, document: Document) -> Diagnostic:
        def locate(path: Path, span: Span) -> Location:
            if path == finding.path:
                return document.locate(_header(span, document.code.lines))
            cell = self.neighbour(path)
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

    def fixes(self, findings: Sequence[Finding], document: Document) -> list[Fix | None]:
        """Each finding's best fix, with its edits in the joined source."""
        if not any(each.remedies for each in findings):
            return [None] * len(findings)
        document.code.unsaved = self._unsaved
        return offered_fixes(findings, document, self._all_findings(document), self._lint)

    def fix(self, finding: Finding, document: Document) -> Fix | None:
        return self.fixes([finding], document)[0]

    def with_fix(self, finding: Finding, document: Document) -> Diagnostic:
        return self._with(self.fix(finding, document), finding, document)

    def _with(self, fix: Fix | None, finding: Finding, document: Document) -> Diagnostic:
        if fix and fix.other_file:
            other = self.neighbour(fix.other_file)
            return replace(self.diagnostic(finding, document), fix=fix, other_cell=other)
        if fix:
            edits = (Edit(document.locate(edit.span).span, edit.text) for edit in fix.edits)
            fix = replace(fix, edits=tuple(edits))
        return replace(self.diagnostic(finding, document), fix=fix)

    def _not_parsed(self, document: Document) -> list[Diagnostic]:
        if not document.broken or not self._rules(document.path).is_selected(NOT_ANALYSED):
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
        return found

    def _rules_for(self, path: Path) -> FileRules:
        settings = self._settings(self._roots[os.path.dirname(path)])
        return FileRules(path, settings, self._options.selection)

    def _read_neighbour(self, path: Path) -> Cell:
        if path in self._unsaved:
            return Cell(self._unsaved[path])
        try:
            with tokenize.open(path) as file:
                return Cell(file.read())
        except (OSError, SyntaxError, UnicodeError):
            return Cell("")  # It has changed since the engine read it.


def _entries(findings: Sequence[Finding], document: Document) -> list[Entry]:
    code = document.code
    scopes = scopes_by_line(code) if findings else {}
    return [
        Entry(each.code)
        if each.code == NOT_ANALYSED
        else Entry(
            each.code,
            scopes.get(each.span.line, ""),
            flagged_text(_header(each.span, code.lines), code),
        )
        for each in findings
    ]


def _header(span: Span, lines: list[str]) -> Span:
    """A loop or a function is shown by its first line."""
    text = lines[span.line - 1] if span.line <= len(lines) else ""
    if span.end_line > span.line and COMPOUND.match(text, span.column):
        return Span(span.line, span.column, span.line, len(text.rstrip()))
    return span
