"""An editor, made of pygls's LSP client, that talks to a server process over stdio."""

import asyncio
import sys
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient
from pygls.protocol import default_converter

OUR_SERVER = (sys.executable, "-m", "flake8_keras_leaks", "server")
PATIENCE_SECONDS = 30


def uri(name):
    return name if ":" in name else Path(name).absolute().as_uri()


def _converter():
    """lsprotocol cannot read what python-lsp-server says about notebooks, and need not."""
    converter = default_converter()
    converter.register_structure_hook(lsp.NotebookDocumentSyncOptions, lambda raw, _: raw)
    return converter


class Editor:
    def __init__(self, command=OUR_SERVER, capabilities=None, options=None):
        self.messages = []
        self.registrations = []
        self._published = {}
        self._version = 0
        self._loop = asyncio.new_event_loop()
        self.client = LanguageClient("editor", "1", converter_factory=_converter)

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self._published[params.uri] = params

        @self.client.feature(lsp.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.messages.append(params.message)

        @self.client.feature(lsp.CLIENT_REGISTER_CAPABILITY)
        def registered(params):
            self.registrations += params.registrations

        self._wait(self.client.start_io(*command))
        start = lsp.InitializeParams(
            capabilities or lsp.ClientCapabilities(),
            root_uri=uri("."),
            initialization_options=options,
        )
        self.capabilities = self._wait(self.client.initialize_async(start)).capabilities
        self.client.initialized(lsp.InitializedParams())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.leave()

    def leave(self, shuts_down=True):
        """Return the server's exit status, and what it wrote to standard error."""
        if shuts_down:
            self._wait(self.client.shutdown_async(None))
        self.client.exit(None)
        process = self.client._server
        self._wait(process.wait())
        errors = self._wait(process.stderr.read())
        self._wait(self.client.stop())
        self._loop.close()
        return process.returncode, errors

    def open(self, name, text):
        self._version += 1
        item = lsp.TextDocumentItem(uri(name), "python", self._version, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        return self.diagnostics(name, self._version)

    def edit(self, name, text):
        self._version += 1
        document = lsp.VersionedTextDocumentIdentifier(version=self._version, uri=uri(name))
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        return self.diagnostics(name, self._version)

    def close(self, name):
        document = lsp.TextDocumentIdentifier(uri(name))
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(document))
        self.until(name, [])

    def open_notebook(self, name, cells):
        """`cells` has each cell's language and text, by its URI."""
        listed, items = self._cells(cells)
        document = lsp.NotebookDocument(uri(name), "jupyter-notebook", self._version, listed)
        self.client.notebook_document_did_open(lsp.DidOpenNotebookDocumentParams(document, items))

    def splice_cells(self, name, start, removed=(), added=None):
        listed, items = self._cells(added or {})
        array = lsp.NotebookCellArrayChange(start, len(removed), listed)
        closed = [lsp.TextDocumentIdentifier(each) for each in removed]
        structure = lsp.NotebookDocumentCellChangeStructure(array, items, closed)
        self._change_notebook(name, structure=structure)

    def type_in_cell(self, name, cell, start, end, text):
        self._version += 1
        where = lsp.Range(lsp.Position(*start), lsp.Position(*end))
        document = lsp.VersionedTextDocumentIdentifier(version=self._version, uri=cell)
        changes = [lsp.TextDocumentContentChangePartial(where, text)]
        content = lsp.NotebookDocumentCellContentChanges(document, changes)
        self._change_notebook(name, text_content=[content])
        return self.diagnostics(cell, self._version)

    def close_notebook(self, name, cells):
        closed = [lsp.TextDocumentIdentifier(each) for each in cells]
        document = lsp.NotebookDocumentIdentifier(uri(name))
        params = lsp.DidCloseNotebookDocumentParams(document, closed)
        self.client.notebook_document_did_close(params)

    def _cells(self, cells):
        self._version += 1
        listed, items = [], []
        for cell, (language, text) in cells.items():
            kind = lsp.NotebookCellKind["Markup" if language == "markdown" else "Code"]
            listed.append(lsp.NotebookCell(kind, cell))
            items.append(lsp.TextDocumentItem(cell, language, self._version, text))
        return listed, items

    def _change_notebook(self, name, **changes):
        document = lsp.VersionedNotebookDocumentIdentifier(self._version, uri(name))
        event = lsp.NotebookDocumentChangeEvent(cells=lsp.NotebookDocumentCellChanges(**changes))
        params = lsp.DidChangeNotebookDocumentParams(document, event)
        self.client.notebook_document_did_change(params)

    def changed_on_disk(self, name):
        event = lsp.FileEvent(uri(name), lsp.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))

    def diagnostics(self, name, version):
        return self._await(name, lambda published: published.version == version)

    def until(self, name, codes):
        """Fails unless the server comes to show these codes in a file."""
        return self._await(name, lambda shown: [each.code for each in shown.diagnostics] == codes)

    def hover(self, name, line, character):
        params = lsp.HoverParams(
            lsp.TextDocumentIdentifier(uri(name)), lsp.Position(line, character)
        )
        return self._wait(self.client.text_document_hover_async(params))

    def actions(self, name, line, only=None):
        cursor = lsp.Range(lsp.Position(line, 0), lsp.Position(line, 0))
        document = lsp.TextDocumentIdentifier(uri(name))
        params = lsp.CodeActionParams(document, cursor, lsp.CodeActionContext([], only))
        return list(self._wait(self.client.text_document_code_action_async(params)))

    def _await(self, name, condition):
        async def poll():
            while not (uri(name) in self._published and condition(self._published[uri(name)])):
                await asyncio.sleep(0.001)
            return list(self._published[uri(name)].diagnostics)

        return self._wait(poll())

    def _wait(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, PATIENCE_SECONDS))


def applied(action, text):
    """The text after a quick fix. Positions count UTF-16 code units."""
    lines = [line.decode().encode("utf-16-le") for line in text.encode().splitlines(keepends=True)]

    def offset(position):
        return sum(map(len, lines[: position.line])) + 2 * position.character

    data = b"".join(lines)
    (edits,) = action.edit.changes.values()
    for edit in sorted(edits, key=lambda edit: offset(edit.range.start), reverse=True):
        start, end = offset(edit.range.start), offset(edit.range.end)
        data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")
