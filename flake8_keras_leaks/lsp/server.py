"""Follows what the editor has open, and answers its requests."""

from __future__ import annotations

import asyncio
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from flake8_keras_leaks.analysis import collector
from flake8_keras_leaks.analysis.parsing.editing import expect_edits
from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.text import with_plain_line_ends
from flake8_keras_leaks.lsp import texts
from flake8_keras_leaks.lsp.buffer import NAME, Buffer, hover_text
from flake8_keras_leaks.project.settings import SettingsError

# The code, and the files that can declare a version of TensorFlow or be a baseline.
WATCHED = ("**/*.py", "**/*.{toml,txt,in,lock,cfg,yml,yaml,json}", "**/{Pipfile,Dockerfile}")
PAUSE_SECONDS = 0.002  # Lets the keystrokes that came in during a lint be read before the next.
NOTEBOOKS = lsp.NotebookDocumentSyncOptions(
    [
        # Every kind of cell, so that a message numbers the cells as `check` does.
        lsp.NotebookDocumentFilterWithNotebook("jupyter-notebook"),
        lsp.NotebookDocumentFilterWithCells([lsp.NotebookCellLanguage("python")]),
    ]
)


class _Server(LanguageServer):
    """A file is an open script or notebook. A text is a script, or one cell of a notebook."""

    def __init__(self) -> None:
        release = version("flake8-keras-leaks")
        super().__init__(NAME, release, lsp.TextDocumentSyncKind.Full, NOTEBOOKS)
        self.texts: dict[str, str] = {}
        self._buffers: dict[str, Buffer] = {}
        self._stale: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._complaints: set[str] = set()
        self._home = Path(os.sep)
        with suppress(OSError):
            self._home = Path.cwd()

    def open_texts(self, items: Iterable[lsp.TextDocumentItem]) -> None:
        self.texts.update((item.uri, item.text) for item in items)

    def change_text(self, uri: str, changes: Iterable[lsp.TextDocumentContentChangeEvent]) -> None:
        self.texts[uri] = texts.changed(self.texts[uri], changes, self.workspace.position_codec)

    def close_texts(self, items: Iterable[lsp.TextDocumentIdentifier]) -> None:
        for item in items:
            self.texts.pop(item.uri, None)
            self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(item.uri, []))

    def refresh(self, first: str | None = None) -> None:
        """Lint every open file again, `first` first, since any may import what has changed."""
        self._buffers.clear()
        self._stale = sorted(dict.fromkeys(map(self.file_of, self.texts)), key=lambda f: f != first)
        self._schedule()

    def file_of(self, text: str) -> str:
        notebook = self.workspace.get_notebook_document(cell_uri=text)
        return notebook.uri if notebook else text

    def buffer(self, file: str) -> Buffer | None:
        if file not in self._buffers:
            self._return_home()
            scripts = (uri for uri in self.texts if self.file_of(uri) == uri)
            unsaved = {_path(uri): with_plain_line_ends(self._text(uri)) for uri in scripts}
            codec = self.workspace.position_codec
            try:
                self._buffers[file] = Buffer(_path(file), self._python_cells(file), unsaved, codec)
            except SettingsError as error:
                if str(error) not in self._complaints:
                    self._complaints.add(str(error))
                    message = lsp.ShowMessageParams(lsp.MessageType.Error, str(error))
                    self.window_show_message(message)
        return self._buffers.get(file)

    def _text(self, uri: str) -> str:
        return self.texts[uri].removeprefix("\ufeff")

    def _python_cells(self, file: str) -> dict[str, Cell]:
        notebook = self.workspace.get_notebook_document(notebook_uri=file)
        if notebook is None:
            return {file: Cell(self._text(file))} if file in self.texts else {}
        return {
            cell.document: Cell(self._text(cell.document), number)
            for number, cell in enumerate(notebook.cells, 1)
            if cell.kind == lsp.NotebookCellKind.Code
            and cell.document in self.texts
            and self.workspace.get_text_document(cell.document).language_id == "python"
        }

    def _return_home(self) -> None:
        """Change to a folder that exists, since a change of branch can delete the working one."""
        for folder in (self._home, *self._home.parents):
            with suppress(OSError):
                os.chdir(folder)
                return

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._stale:
            self._timer = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._publish_next)

    def _publish_next(self) -> None:
        """Publish one file's diagnostics, so that a new edit never waits for all of them."""
        file = self._stale.pop(0)
        self._schedule()
        with collector.paused():  # The garbage can wait until the answer has been sent.
            buffer = self.buffer(file)
            for uri in self.texts:
                if self.file_of(uri) == file:
                    shown = buffer.shown.get(uri, ()) if buffer else ()
                    diagnostics = [each.diagnostic for each in shown]
                    text_version = self.workspace.get_text_document(uri).version
                    self.text_document_publish_diagnostics(
                        lsp.PublishDiagnosticsParams(uri, diagnostics, text_version)
                    )


def _path(uri: str) -> Path:
    """Return a text's path. One that was never saved counts as being in the working directory."""
    path = Path(to_fs_path(uri) or Path(uri.rpartition(":")[2]).name).absolute()
    # The analysis compares paths as text, and Windows spells a drive with a capital.
    return Path(re.sub(r"^[a-z]:", lambda drive: drive[0].upper(), str(path)))


def serve() -> int:
    """Talk to the editor on standard input and output, and return the exit status."""
    server = _Server()
    said: set[str] = set()
    for method in (lsp.SHUTDOWN, lsp.EXIT):
        server.feature(method)(lambda _, method=method: said.add(method))
    _follow_scripts(server)
    _follow_notebooks(server)
    _answer_requests(server)
    expect_edits()
    # lsprotocol's many classes never become garbage; scanning them would delay an answer.
    collector.keep_all_so_far()
    # pygls closes the stream that it is given, and Python flushes its own as it ends.
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    return 1 if said == {lsp.EXIT} else 0  # The protocol asks for 1 if no shutdown came first.


def _follow_scripts(server: _Server) -> None:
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
        server.open_texts([params.text_document])
        server.refresh(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeTextDocumentParams) -> None:
        server.change_text(params.text_document.uri, params.content_changes)
        server.refresh(params.text_document.uri)

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: lsp.DidSaveTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def changed_on_disk(_: lsp.DidChangeWatchedFilesParams) -> None:
        server.refresh()

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseTextDocumentParams) -> None:
        server.close_texts([params.text_document])
        server.refresh()


def _follow_notebooks(server: _Server) -> None:
    """Handle the notebooks' events. pygls has updated each list of cells by then."""

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_OPEN)
    def opened(params: lsp.DidOpenNotebookDocumentParams) -> None:
        server.open_texts(params.cell_text_documents)
        server.refresh(params.notebook_document.uri)

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def changed(params: lsp.DidChangeNotebookDocumentParams) -> None:
        if cells := params.change.cells:
            if cells.structure:
                server.open_texts(cells.structure.did_open or ())
                server.close_texts(cells.structure.did_close or ())
            for each in cells.text_content or ():
                server.change_text(each.document.uri, each.changes)
            server.refresh(params.notebook_document.uri)

    @server.feature(lsp.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def closed(params: lsp.DidCloseNotebookDocumentParams) -> None:
        server.close_texts(params.cell_text_documents)
        server.refresh()


def _answer_requests(server: _Server) -> None:
    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    def hover(params: lsp.HoverParams) -> lsp.Hover | None:
        uri, cursor = params.text_document.uri, params.position
        buffer = server.buffer(server.file_of(uri))
        for finding, diagnostic in buffer.at(uri, cursor, cursor) if buffer else ():
            page = lsp.MarkupContent(lsp.MarkupKind.Markdown, hover_text(finding))
            return lsp.Hover(page, diagnostic.range)
        return None

    @server.feature(
        lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
    )
    def quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri, only = params.text_document.uri, params.context.only
        buffer = server.buffer(server.file_of(uri))
        if buffer is None or (only and lsp.CodeActionKind.QuickFix not in only):
            return []
        # Anywhere on the line will do: the cursor is seldom on the call itself.
        start = lsp.Position(params.range.start.line, 0)
        end = lsp.Position(params.range.end.line, 2**31 - 1)
        workspace = server.client_capabilities.workspace
        edits = workspace and workspace.workspace_edit
        # Only an editor that lists what it can do with files, and leaves this out, is unable.
        operations = edits.resource_operations if edits else None
        can_create = operations is None or lsp.ResourceOperationKind.Create in operations
        shown = buffer.at(uri, start, end)
        return [action for each in shown for action in buffer.actions(*each, can_create)]
