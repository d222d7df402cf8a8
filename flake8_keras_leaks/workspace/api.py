"""Runs the engine on one file, and applies the selection, `# noqa` and the baseline."""

from __future__ import annotations

import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.documents.cells import Cell, Location
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.documents.edits import Edit
from flake8_keras_leaks.documents.files import check_size, document_of, read_within_limit
from flake8_keras_leaks.findings import NOT_ANALYSED, UNUSED_NOQA, Analysis, Finding, Span
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.knowledge.targets import Backend, Target, Version
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.rules.unused_noqa import unused_noqa
from flake8_keras_leaks.workspace.baseline import Baseline, entries_of
from flake8_keras_leaks.workspace.diagnostics import REGION_LABELS, Diagnostic, Related
from flake8_keras_leaks.workspace.discovery import FileFinder
from flake8_keras_leaks.workspace.machines import Difference, differences
from flake8_keras_leaks.workspace.offers import offered_fixes
from flake8_keras_leaks.workspace.selection import FileRules, Selection
from flake8_keras_leaks.workspace.unparsed import unparsed


class Options(NamedTuple):
    selection: Selection = Selection()
    tensorflow: Version | None = None
    baseline: Path | bool = False  # True stands for the one that a file's settings name.
    backend: Backend | None = None
    source_roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    use_cache: bool = False


@dataclass
class FileResult:
    """What checking one file has found."""

    path: Path
    diagnostics: list[Diagnostic] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    baseline: Path | None = None
    stale: int = 0  # The number of findings that the baseline accepts here, and that are gone.
    is_complete: bool = True  # Whether all of it was analysed.
    error: str | None = None  # Why the file could not be read.
    warning: str | None = None  # Why a notebook that shows no sign of Keras could not be read.
    outdated: list[Path] = field(default_factory=list)  # The old copies of release() that it uses.
    uses_keras: bool = False
    target: Target | None = None  # What it was checked for, if that could matter.


class Workspace:
    """A project's files with its selection, baseline and fixes, as front ends see them.

    It reads each neighbour once, so make a new one when a file has changed.
    """

    def __init__(self, options: Options, unsaved: Mapping[Path, str] | None = None) -> None:
        self._options = options
        self._unsaved = dict(unsaved or {})
        self.settings = Linter().settings  # They decide which linter a file gets.
        self._finder = FileFinder(options.exclude)
        self._baselines = cache(Baseline)
        self.rules = cache(self._rules_for)
        self.neighbour = cache(self._read_neighbour)
        self._latest: tuple[Document, Analysis] | None = None
        self._linters: dict[tuple[str, ...], Linter] = {}

    def with_texts(self, unsaved: Mapping[Path, str]) -> Workspace:
        """Return a workspace like this one, for which these files have these texts."""
        return Workspace(self._options, {**self._unsaved, **unsaved})

    def linter(self, path: Path) -> Linter:
        entries = self.rules(path).opt_in
        if entries not in self._linters:
            self._linters[entries] = Linter(
                self._options.tensorflow,
                entries,
                self._unsaved,
                backend=self._options.backend,
                source_roots=self._options.source_roots,
                use_cache=self._options.use_cache,
            )
        return self._linters[entries]

    def check_file(self, path: Path, data: bytes | None = None) -> FileResult:
        """`data` stands in for what is saved."""
        try:
            if data is None:
                return self.check_bytes(read_within_limit(path), path)
            check_size(len(data))
            return self.check_bytes(data, path)
        except OSError as error:
            return FileResult(path, error=f"cannot be read: {error.strerror}")

    def check_bytes(self, data: bytes, path: Path) -> FileResult:
        document, baseline = document_of(data, path), self.baseline(path)
        analysis = self._analysis(document, compare_machines=True)
        result = FileResult(path, uses_keras=analysis.uses_keras, target=analysis.target)
        result.outdated = self._outdated_copies(document)
        is_broken = bool(document.broken) and self.reaches_keras(document)
        broken = (
            unparsed(document) if is_broken and self.rules(path).is_selected(NOT_ANALYSED) else {}
        )
        result.is_complete = not is_broken and all(
            e.code != NOT_ANALYSED for e in analysis.findings
        )
        reported = [*broken, *self._selected(self._own_findings(document), document)]
        if baseline:
            result.baseline = baseline.file
            reported, unmatched = baseline.compare(reported, document.code)
            if unmatched and result.is_complete:
                result.stale = self._count_stale(unmatched, baseline, document)
        if document.undecoded and path.suffix == ".ipynb" and not is_broken:
            result.warning = f"was passed over: {document.broken[0][1].msg}"
        fixes, entries = self.fixes(reported, document), entries_of(reported, document.code)
        for finding, fix, entry in zip(reported, fixes, entries, strict=True):
            diagnostic = broken.get(finding) or self._with(fix, finding, document)
            accepting = None if finding.is_our_failure else entry
            result.diagnostics.append(replace(diagnostic, entry=accepting))
        result.diagnostics.sort(key=lambda d: (d.location.cell.number or 0, d.location.span))
        result.differences = differences(
            analysis, document, lambda findings: self._reported(findings, document)
        )
        return result

    def _count_stale(self, unmatched: list[str], baseline: Baseline, document: Document) -> int:
        """Count the entries that this run looked for, and that no machine would find."""
        others = (self._selected(e, document) for e in self._analysis(document).elsewhere.values())
        theirs = (baseline.compare(each, document.code).unmatched for each in others)
        is_selected = self.rules(document.path).is_selected
        return min(sum(map(is_selected, each)) for each in (unmatched, *theirs))

    def baseline(self, path: Path) -> Baseline | None:
        """Return the one that applies to a file. Raises SettingsError."""
        wanted = self._options.baseline
        file = self.settings(path).baseline if wanted is True else wanted
        return self._baselines(file) if file else None

    def target(self, document: Document) -> Target | None:
        """Return what a file runs on, whether or not a finding depends on it."""
        path = document.path
        return self.linter(path).target(document.code.source, path, document.as_written)

    def _outdated_copies(self, document: Document) -> list[Path]:
        """Return the old copies of release() that a file uses. A hook is seldom given the copy."""
        path, source = document.path, document.code.source
        if release_copy.is_runtime(source):
            return [path] * release_copy.is_outdated(source)
        if release_copy.NAME not in source:
            return []
        imported = self.linter(path).project_imports(path, source)
        return [e for e in imported if release_copy.is_outdated(self.neighbour(e).text)]

    def findings(self, document: Document) -> list[Finding]:
        """Return the findings that are selected, and neither silenced nor in the baseline."""
        return self._reported(self._own_findings(document), document)

    def _reported(self, findings: Sequence[Finding], document: Document) -> list[Finding]:
        selected, baseline = self._selected(findings, document), self.baseline(document.path)
        return baseline.compare(selected, document.code).new if baseline else selected

    def _selected(self, findings: Sequence[Finding], document: Document) -> list[Finding]:
        rules = self.rules(document.path)
        return document.without_noqa([each for each in findings if rules.is_selected(each.code)])

    def _own_findings(self, document: Document) -> list[Finding]:
        analysis, rules = self._analysis(document), self.rules(document.path)
        if not rules.is_selected(UNUSED_NOQA) or document.broken or document.is_an_export:
            return analysis.findings
        return analysis.findings + unused_noqa(analysis, document.code, rules.opt_in)

    def _analysis(self, document: Document, compare_machines: bool = False) -> Analysis:
        """Return the document's one analysis. Each other machine costs a pass of the rules."""
        if self._latest is None or self._latest[0] is not document:
            compare_machines |= self.rules(document.path).is_selected(UNUSED_NOQA)
            self._latest = document, self._analyse(document, compare_machines)
        return self._latest[1]

    def _analyse(self, document: Document, compare_machines: bool = False) -> Analysis:
        path, source, written = document.path, document.code.source, document.as_written
        linter = self.linter(path)
        return linter.analyse(source, path, document.describe_line, written, compare_machines)

    def diagnostic(self, finding: Finding, document: Document) -> Diagnostic:
        def locate(path: Path, span: Span) -> Location:
            if path == finding.path:
                return document.locate(span.header(document.code.lines))
            cell = self.neighbour(path)
            return Location(path, cell, span.header(cell.lines))

        region = None
        if repeats := finding.region:
            region = Related(
                repeats.kind, REGION_LABELS[repeats.kind], locate(repeats.path, repeats.span)
            )
        chain = tuple(
            Related(step.name, f"calls {step.name}", locate(step.path, step.span))
            for step in finding.chain
        )
        location = locate(finding.path, finding.span)
        return Diagnostic(finding.code, finding.message, location, region, chain, help=finding.help)

    def fixes(self, findings: Sequence[Finding], document: Document) -> list[Fix | None]:
        """Return each finding's best fix, with its edits in the joined source."""
        if not any(each.remedies for each in findings):
            return [None] * len(findings)
        linter, before = self.linter(document.path), self._analysis(document).findings
        document.code.neighbour_text = linter.text_of
        others = (remedy.other_file for each in findings for remedy in each.remedies)
        excluded = sorted(filter(self._finder.is_excluded, set(filter(None, others))))
        return linter.cached(
            document.path,
            "fixes",
            lambda: (document.cells, findings, before, excluded),
            lambda: offered_fixes(
                findings, document, before, lambda edited: self._analyse(edited).findings, excluded
            ),
            (Fix, Edit, Span),
        )

    def fix(self, finding: Finding, document: Document) -> Fix | None:
        return self.fixes([finding], document)[0]

    def _with(self, fix: Fix | None, finding: Finding, document: Document) -> Diagnostic:
        if fix and fix.other_file:
            other = self.neighbour(fix.other_file)
            return replace(self.diagnostic(finding, document), fix=fix, other_cell=other)
        if fix:
            edits = (Edit(document.locate(edit.span).span, edit.text) for edit in fix.edits)
            fix = replace(fix, edits=tuple(edits))
        return replace(self.diagnostic(finding, document), fix=fix)

    def reaches_keras(self, document: Document) -> bool:
        """Whether a text that may not parse has an import that leads to Keras."""
        text = "\n".join(line for cell in document.cells for line in cell.lines)
        return self.linter(document.path).reaches_keras(document.undecoded or text, document.path)

    def _rules_for(self, path: Path) -> FileRules:
        return FileRules(path, self.settings(path), self._options.selection)

    def _read_neighbour(self, path: Path) -> Cell:
        if path in self._unsaved:
            return Cell(self._unsaved[path])
        try:
            with tokenize.open(path) as file:
                return Cell(file.read())
        except (OSError, SyntaxError, UnicodeError):
            return Cell("")  # It has changed since the engine read it.
