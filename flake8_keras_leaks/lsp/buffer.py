"""The findings in one open script or notebook, in the protocol's terms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from flake8_keras_leaks.documents.cells import Cell, Location
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.documents.text import line_end
from flake8_keras_leaks.findings import Finding, Span
from flake8_keras_leaks.lsp.texts import range_of
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.rules import all_rules
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.discovery import FileFinder

NAME = "keras-leaks"


class Shown(NamedTuple):
    finding: Finding
    diagnostic: lsp.Diagnostic


class Buffer:
    """An open script or notebook. `cells` has each of its Python texts by URI."""

    def __init__(
        self,
        path: Path,
        cells: Mapping[str, Cell],
        unsaved: Mapping[Path, str],
        codec: PositionCodec,
    ) -> None:
        self._codec = codec
        self._uris = {cell.number: uri for uri, cell in cells.items()}
        self._document = Document(path, list(cells.values()))
        self._workspace = Workspace(Options(baseline=True), unsaved)
        self.shown: dict[str, list[Shown]] = {}  # By the URI of their text.
        # A half-typed script or cell gets no diagnostics; the editor reports syntax errors itself.
        if cells and not FileFinder().is_excluded(path):
            for finding in self._workspace.findings(self._document):
                uri = self._location(self._document.locate(finding.span)).uri
                self.shown.setdefault(uri, []).append(Shown(finding, self._diagnostic(finding)))

    def at(self, uri: str, start: lsp.Position, end: lsp.Position) -> list[Shown]:
        return [
            each
            for each in self.shown.get(uri, ())
            if each.diagnostic.range.start <= end and start <= each.diagnostic.range.end
        ]

    def actions(
        self, finding: Finding, diagnostic: lsp.Diagnostic, can_create_files: bool
    ) -> Iterator[lsp.CodeAction]:
        if fix := self._workspace.fix(finding, self._document):
            title = fix.title if fix.safe else f"{fix.title} (unsafe)"
            edits = ((self._locate(fix.other_file, edit.span), edit.text) for edit in fix.edits)
            action = self._action(title, edits, diagnostic, preferred=fix.safe)
            if fix.creates and action.edit:
                action.edit = _with_copy_of_release(action.edit, fix.creates)
            # Without the new file, the edits would break the program.
            if can_create_files or not fix.creates:
                yield action
        title = f"Silence {finding.code} on this line (# noqa)"
        yield self._action(title, [self._document.noqa_edit(finding)], diagnostic, preferred=False)

    def _locate(self, other_file: Path | None, span: Span) -> Location:
        if other_file:
            return Location(other_file, self._workspace.neighbour(other_file), span)
        return self._document.locate(span)

    def _action(
        self,
        title: str,
        edits: Iterable[tuple[Location, str]],
        diagnostic: lsp.Diagnostic,
        preferred: bool,
    ) -> lsp.CodeAction:
        changes: dict[str, list[lsp.TextEdit]] = {}
        for place, text in edits:
            location = self._location(place)
            edit = lsp.TextEdit(location.range, text.replace("\n", line_end(place.cell.text)))
            changes.setdefault(location.uri, []).append(edit)
        return lsp.CodeAction(
            title,
            lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic],
            is_preferred=preferred,
            edit=lsp.WorkspaceEdit(changes=changes),
        )

    def _diagnostic(self, finding: Finding) -> lsp.Diagnostic:
        diagnostic = self._workspace.diagnostic(finding, self._document)
        return lsp.Diagnostic(
            range=self._location(diagnostic.location).range,
            message=diagnostic.message,
            severity=lsp.DiagnosticSeverity.Warning,
            code=diagnostic.code,
            source=NAME,
            related_information=[
                lsp.DiagnosticRelatedInformation(self._location(each.location), each.label)
                for each in diagnostic.related
            ],
        )

    def _location(self, location: Location) -> lsp.Location:
        is_own = location.path == self._document.path
        uri = self._uris[location.cell.number] if is_own else location.path.as_uri()
        return lsp.Location(uri, range_of(location.cell, location.span, self._codec))


def hover_text(finding: Finding) -> str:
    """Return what the message leaves out, since an editor shows the two together."""
    rule = all_rules()[finding.code]
    more = f"`keras-leaks rule {rule.code}` explains it."
    help_ = re.sub(r"[\w.]*\w(\(\)|[._]\w+(\(\))?)", r"`\g<0>`", finding.help)
    paragraphs = f"**{rule.code} {rule.name}**: {rule.summary}.", help_ and f"help: {help_}", more
    return "\n\n".join(filter(None, paragraphs))


def _with_copy_of_release(edit: lsp.WorkspaceEdit, file: Path) -> lsp.WorkspaceEdit:
    """Add the new file to an edit. The editor refuses it all if that file has since appeared."""
    start = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))
    changes = {file.as_uri(): [lsp.TextEdit(start, release_copy.text())], **(edit.changes or {})}
    texts = [
        lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(uri), edits)
        for uri, edits in changes.items()
    ]
    return lsp.WorkspaceEdit(document_changes=[lsp.CreateFile(file.as_uri()), *texts])
