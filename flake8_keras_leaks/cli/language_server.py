"""Diagnostics, hovers and quick fixes over the Language Server Protocol."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from flake8_keras_leaks import collector
from flake8_keras_leaks.analysis.editing import expect_edits
from flake8_keras_leaks.cli.cells import Cell, Location
from flake8_keras_leaks.cli.checker import Checker, Options
from flake8_keras_leaks.cli.discovery import Finder
from flake8_keras_leaks.cli.document import Document
from flake8_keras_leaks.findings import Finding, Span
from flake8_keras_leaks.fixes import best_fix
from flake8_keras_leaks.fixes.edits import Edit, line_end, with_plain_line_ends
from flake8_keras_leaks.fixes.noqa import noqa_edit
from flake8_keras_leaks.pages import rule_page
from flake8_keras_leaks.settings import SettingsError

NAME = "keras-leaks"
WATCHED = ("**/*.py", "**/pyproject.toml", "**/requirements.txt")
PAUSE_SECONDS = 0.002  # Lets the keystrokes that came in during a lint be read before the next.


class _Buffer:
    """An open file, linted as it is now."""

    def __init__(self, server: _Server, uri: str) -> None:
        self.uri = uri
        self._codec = server.workspace.position_codec
        path = _path(uri)
        self._document = Document(path, [Cell(server.text(uri))])
        unsaved = {_path(each): with_plain_line_ends(server.text(each)) for each in server.uris}
        self._checker = Checker(Options(), unsaved)
        # Half-typed code gets no diagnostics; the editor's own tools report syntax errors.
        skipped = self._document.broken or Finder().is_excluded(path)
        findings = [] if skipped else self._checker.findings(self._document)
        self.found = [(finding, self._diagnostic(finding)) for finding in findings]

    def at(self, start: lsp.Position, end: lsp.Position) -> list[tuple[Finding, lsp.Diagnostic]]:
        return [
            pair for pair in self.found if pair[1].range.start <= end and start <= pair[1].range.end
        ]

    def actions(self, finding: Finding, diagnostic: lsp.Diagnostic) -> Iterable[lsp.CodeAction]:
        code = self._document.code
        if fix := best_fix(finding, code, self._checker.linter(code.path)):
            title = fix.title if fix.safe else f"{fix.title} (unsafe)"
            yield self._action(title, fix.edits, diagnostic, preferred=fix.safe)
        title = f"Silence {finding.code} on this line (# noqa)"
        yield self._action(title, [noqa_edit(finding, code)], diagnostic, preferred=False)

    def _action(
        self, title: str, edits: Sequence[Edit], diagnostic: lsp.Diagnostic, preferred: bool
    ) -> lsp.CodeAction:
        cell = self._document.cells[0]
        newline = line_end(cell.text)
        changes = [
            lsp.TextEdit(self._range(cell, e.span), e.text.replace("\n", newline)) for e in edits
        ]
        return lsp.CodeAction(
            title,
            lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic],
            is_preferred=preferred,
            edit=lsp.WorkspaceEdit(changes={self.uri: changes}),
        )

    def _diagnostic(self, finding: Finding) -> lsp.Diagnostic:
        diagnostic = self._checker.diagnostic(finding, self._document)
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
        uri = self.uri if location.path == self._document.path else location.path.as_uri()
        return lsp.Location(uri, self._range(location.cell, location.span))

    def _range(self, cell: Cell, span: Span) -> lsp.Range:
        def position(line: int, column: int) -> lsp.Position:
            if line > len(cell.lines):  # After a last line that has no line end.
                line, column = len(cell.lines), len(cell.lines[-1])
            return lsp.Position(line - 1, self._codec.client_num_units(cell.line(line)[:column]))

        return lsp.Range(position(span.line, span.column), position(span.end_line, span.end_column))


class _Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, because pygls would count a form feed as a line end when it applies a change.
        super().__init__(NAME, version("flake8-keras-leaks"), lsp.TextDocumentSyncKind.Full)
        self.buffers: dict[str, _Buffer] = {}
        self._stale: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._complaints: set[str] = set()

    @property
    def uris(self) -> list[str]:
        return [document.uri for document in self.workspace.text_documents.values()]

    def text(self, uri: str) -> str:
        return self.workspace.get_text_document(uri).source.removeprefix("\ufeff")

    def refresh(self, first: str | None = None) -> None:
        """Lints every open file again, since any may import what has changed; `first` first."""
        self.buffers.clear()
        self._stale = sorted(self.uris, key=lambda uri: uri != first)
        self._schedule()

    def buffer(self, uri: str) -> _Buffer | None:
        if uri not in self.buffers and uri in self.uris:
            try:
                self.buffers[uri] = _Buffer(self, uri)
            except SettingsError as error:
                if str(error) not in self._complaints:
                    self._complaints.add(str(error))
                    message = lsp.ShowMessageParams(lsp.MessageType.Error, str(error))
                    self.window_show_message(message)
        return self.buffers.get(uri)

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._stale:
            self._timer = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._publish_next)

    def _publish_next(self) -> None:
        """One file at a time, so that a new edit never waits for all of them."""
        uri = self._stale.pop(0)
        self._schedule()
        with collector.paused():  # The garbage can wait until the answer has been sent.
            buffer = self.buffer(uri)
            diagnostics = [diagnostic for _, diagnostic in buffer.found] if buffer else []
            document_version = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(
                lsp.PublishDiagnosticsParams(uri, diagnostics, document_version)
            )


def _path(uri: str) -> Path:
    """A buffer that was never saved counts as a file in the working directory."""
    return Path(to_fs_path(uri) or Path(uri.rpartition(":")[2]).name).absolute()


def create_server() -> LanguageServer:
    server = _Server()

    @server.feature(lsp.INITIALIZED)
    def watch_files(_: lsp.InitializedParams) -> None:
        workspace = server.client_capabilities.workspace
        watching = workspace and workspace.did_change_watched_files
        if watching and watching.dynamic_registration:
            watchers = [lsp.FileSystemWatcher(pattern) for pattern in WATCHED]
            options = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
            registration = lsp.Registration(NAME, lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(lsp.RegistrationParams([registration]))

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: lsp.DidOpenTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: lsp.DidSaveTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed_on_disk(_: lsp.DidChangeWatchedFilesParams) -> None:
        server.refresh()

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseTextDocumentParams) -> None:
        cleared = lsp.PublishDiagnosticsParams(params.text_document.uri, [])
        server.text_document_publish_diagnostics(cleared)
        server.refresh()

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    def hover(params: lsp.HoverParams) -> lsp.Hover | None:
        buffer = server.buffer(params.text_document.uri)
        for finding, diagnostic in buffer.at(params.position, params.position) if buffer else ():
            page = lsp.MarkupContent(lsp.MarkupKind.Markdown, rule_page(finding.code))
            return lsp.Hover(page, diagnostic.range)
        return None

    @server.feature(
        lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
    )
    def quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        buffer = server.buffer(params.text_document.uri)
        only = params.context.only
        if buffer is None or (only and lsp.CodeActionKind.QuickFix not in only):
            return []
        # Anywhere on the line will do: the cursor is seldom on the call itself.
        start = lsp.Position(params.range.start.line, 0)
        end = lsp.Position(params.range.end.line, 2**31 - 1)
        return [action for pair in buffer.at(start, end) for action in buffer.actions(*pair)]

    expect_edits()
    # lsprotocol's many classes never become garbage; scanning them would delay an answer.
    collector.keep_all_so_far()
    return server
