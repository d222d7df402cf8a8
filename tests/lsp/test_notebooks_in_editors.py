"""The language server's notebook synchronisation."""

import pytest
from lsprotocol import types as lsp

from tests.lsp.editor import Editor, applied, uri
from tests.support import LEAK, TWO_FILES

LOOP = LEAK.partition("\n\n\n")[2]
A, B, C, D = (f"vscode-notebook-cell:/a%20b.ipynb#W{number}sZmlsZQ%3D%3D" for number in range(4))


@pytest.fixture
def editor(project):
    notebooks = lsp.NotebookDocumentClientCapabilities(lsp.NotebookDocumentSyncClientCapabilities())
    with Editor(capabilities=lsp.ClientCapabilities(notebook_document=notebooks)) as editor:
        yield editor


def test_diagnostics_and_fixes_are_in_their_cells(editor):
    assert editor.capabilities.notebook_document_sync is not None
    loop = "%%time\n" + TWO_FILES["train.py"].partition("\n\n")[2].rstrip()
    cells = {A: ("markdown", LEAK), B: ("python", TWO_FILES["models.py"]), C: ("sql", LEAK)}
    editor.open_notebook("a b.ipynb", {**cells, D: ("python", loop)})
    (diagnostic,) = editor.until(D, ["KLK101"])
    assert editor.until(A, []) == editor.until(B, []) == editor.until(C, []) == []
    assert diagnostic.range == lsp.Range(lsp.Position(2, 12), lsp.Position(2, 26))
    assert "the loop at cell 4, line 2" in diagnostic.message
    related = [each.location for each in diagnostic.related_information]
    assert [(each.uri, each.range.start.line) for each in related] == [(D, 1), (B, 8), (B, 4)]
    assert "model-in-loop" in editor.hover(D, 2, 14).contents.value
    assert (editor.hover(B, 2, 14), editor.actions(B, 2)) == (None, [])

    fix, noqa = editor.actions(D, 2)
    assert list(fix.edit.changes) == list(noqa.edit.changes) == [D]
    assert applied(fix, loop) == loop.replace(":\n", ":\n    keras.backend.clear_session()\n")
    assert applied(noqa, loop) == loop.replace("run_fold(fold)", "run_fold(fold)  # noqa: KLK101")
    editor.close_notebook("a b.ipynb", [A, B, C, D])
    editor.until(D, [])


def test_it_follows_typing_and_cells_that_come_and_go(editor):
    loop = "# \f\u2028\r\n" + LOOP.replace("model =", "d['🙂'] =")
    editor.open_notebook("a.ipynb", {A: ("python", "import keras"), B: ("python", loop)})
    (diagnostic,) = editor.until(B, ["KLK101"])
    assert diagnostic.range.start == lsp.Position(2, 14)
    (diagnostic,) = editor.type_in_cell("a.ipynb", B, (2, 14), (2, 14), "%time ")
    assert diagnostic.range.start == lsp.Position(2, 20)
    assert editor.type_in_cell("a.ipynb", B, (3, 99), (9, 0), " +") == []
    assert editor.type_in_cell("a.ipynb", B, (3, 99), (3, 99), " 1") == [diagnostic]

    editor.splice_cells("a.ipynb", 0, removed=[A])
    editor.until(B, [])
    editor.splice_cells("a.ipynb", 0, added={C: ("python", "half(typed"), D: ("python", LEAK)})
    assert "cell 3, line 2" in editor.until(B, ["KLK101"])[0].message
    editor.until(D, ["KLK101"])
    editor.splice_cells("a.ipynb", 1, removed=[D])
    editor.until(D, [])


def test_it_sees_a_script_that_the_notebook_imports(project, editor):
    project.write({"src/models.py": TWO_FILES["models.py"]})
    editor.open_notebook("src/a.ipynb", {A: ("python", TWO_FILES["train.py"])})
    (diagnostic,) = editor.until(A, ["KLK101"])
    assert diagnostic.related_information[1].location.uri == uri("src/models.py")
    editor.open("src/models.py", "def run_fold(fold): pass\n")
    editor.until(A, [])
