import shlex
import shutil
import sys

import pytest
from lsprotocol import types as lsp

from flake8_keras_leaks.project import release_copy
from tests.lsp.editor import OUR_SERVER, Editor, applied, uri
from tests.support import CLEARED, HOISTED, LEAK, RETRACE, TWO_FILES

TRAIN, MODELS = TWO_FILES["train.py"], TWO_FILES["models.py"]
MODELS_THAT_CLEAR = MODELS.replace("(fold):\n", "(fold):\n    keras.backend.clear_session()\n")


@pytest.fixture
def editor(project):
    with Editor() as editor:
        yield editor


def test_diagnostics_follow_the_unsaved_text(project, editor):
    project.write({"a.py": CLEARED})
    (diagnostic,) = editor.open("a.py", LEAK)
    assert (diagnostic.code, diagnostic.source) == ("KLK101", "keras-leaks")
    assert diagnostic.range == lsp.Range(lsp.Position(4, 12), lsp.Position(4, 57))
    assert editor.edit("a.py", CLEARED) == []
    assert editor.edit("a.py", LEAK + "half(typed") == []
    assert editor.edit("a.py", LEAK) == [diagnostic]
    assert "keras-leaks rule KLK101" in editor.hover("a.py", 4, 20).contents.value
    assert editor.hover("a.py", 0, 0) is None
    editor.close("a.py")
    assert editor.open("untitled:Untitled-1", LEAK)[0].range == diagnostic.range


def test_sees_a_neighbour_change_in_a_buffer_and_on_disk(project, editor):
    project.write(TWO_FILES)
    (diagnostic,) = editor.open("train.py", TRAIN)
    related = [each.location for each in diagnostic.related_information]
    assert [(each.uri, each.range.start.line) for each in related] == [
        (uri("train.py"), 2),
        (uri("models.py"), 8),
        (uri("models.py"), 4),
    ]
    editor.open("models.py", MODELS_THAT_CLEAR)
    editor.until("train.py", [])
    editor.close("models.py")  # Without saving.
    editor.until("train.py", ["KLK101"])
    project.write({"models.py": MODELS_THAT_CLEAR})
    editor.changed_on_disk("models.py")
    editor.until("train.py", [])
    project.write({"models.py": MODELS})  # Not every editor watches the disk.
    assert editor.edit("train.py", TRAIN) == [diagnostic]


def test_quick_fixes(editor):
    for before, after, line, safe in [(LEAK, CLEARED, 4, False), (RETRACE, HOISTED, 3, True)]:
        for newline in ("\n", "\r\n"):
            text = before.replace("\n", newline)
            editor.open("a.py", text)
            fix, noqa = editor.actions("a.py", line)
            assert applied(fix, text) == after.replace("\n", newline)
            assert (fix.is_preferred, "unsafe" in fix.title) == (safe, not safe)
            assert editor.actions("a.py", 0) == []
            assert editor.actions("a.py", line, only=[lsp.CodeActionKind.SourceFixAll]) == []
            assert editor.edit("a.py", applied(noqa, text)) == []


def test_a_quick_fix_creates_the_copy_of_release(editor, project):
    project.write({"requirements.txt": "tensorflow==2.19.0"})
    editor.open("a.py", "import keras\nfor n in range(9):\n    keras.Sequential().fit(x)\n")
    create, copy, own = editor.actions("a.py", 2)[0].edit.document_changes
    assert create.uri == copy.text_document.uri == (project.root / "keras_release.py").as_uri()
    assert [each.new_text for each in copy.edits] == [release_copy.text()]
    assert "from keras_release import release\n" in [each.new_text for each in own.edits]


def test_noqa_goes_where_flake8_reads_it(editor):
    for ending, silenced in [
        ("])  # 🙂", "])  # 🙂  # noqa: KLK101"),
        ("])  # noqa: E501 (long)", "])  # noqa: E501, KLK101 (long)"),
        ("], \\\n  None)", "], \\\n  None)  # noqa: KLK101"),
        ("], name='''a\nb''')", "], name='''a\nb''')  # noqa: KLK101"),
    ]:
        text = LEAK.replace("])", ending)
        editor.open("a.py", text)
        assert applied(editor.actions("a.py", 4)[-1], text) == LEAK.replace("])", silenced)
        assert editor.edit("a.py", LEAK.replace("])", silenced)) == []


def test_follows_the_projects_settings_and_complains_of_a_wrong_one_once(project, editor):
    project.configure('exclude = ["old"]\nignore = ["KLK2"]')
    assert editor.open("old/a.py", LEAK) == []
    assert editor.open("b.py", RETRACE) == []
    project.configure("ignore = 2")
    assert editor.edit("b.py", RETRACE) == editor.edit("b.py", RETRACE) == []
    (message,) = editor.messages
    assert "pyproject.toml" in message
    project.configure("")
    editor.changed_on_disk("pyproject.toml")
    editor.until("b.py", ["KLK201"])


def test_uses_what_the_editor_offers(project):
    watching = lsp.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
    capabilities = lsp.ClientCapabilities(
        general=lsp.GeneralClientCapabilities(position_encodings=["utf-8", "utf-16"]),
        workspace=lsp.WorkspaceClientCapabilities(did_change_watched_files=watching),
    )
    with Editor(capabilities=capabilities) as editor:
        (diagnostic,) = editor.open("a.py", LEAK.replace("model =", "größe['模型🙂'] ="))
    assert diagnostic.range.start.character == len("    größe['模型🙂'] = ".encode())
    assert [each.method for each in editor.registrations] == ["workspace/didChangeWatchedFiles"]


@pytest.mark.posix
def test_it_survives_the_deletion_of_its_working_folder(project, editor, monkeypatch, tmp_path):
    assert editor.open("a.py", LEAK)
    gone, elsewhere = uri("a.py"), (tmp_path / "b.py").as_uri()
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.root)
    for name in (gone, elsewhere, "untitled:Untitled-1"):
        assert [each.code for each in editor.open(name, LEAK)] == ["KLK101"]
        assert applied(editor.actions(name, 4)[0], LEAK) == CLEARED


@pytest.mark.posix
def test_it_starts_in_a_folder_that_is_gone(tmp_path):
    script = f'mkdir "$0" && cd "$0" && rmdir "$0" && exec {shlex.join(OUR_SERVER)}'
    with Editor(("sh", "-c", script, str(tmp_path / "gone"))) as editor:
        assert editor.open((tmp_path / "a.py").as_uri(), LEAK)


def test_without_pygls_it_says_what_to_install(project):
    hidden = "import sys; sys.modules['pygls'] = None; import flake8_keras_leaks.cli as c; c.main()"
    result = project.python("-c", hidden, "server")
    assert result.returncode == 2
    assert "`server` extra" in result.stderr


def test_python_lsp_server_shows_the_flake8_plugins_finding_on_unsaved_text(project):
    project.write({**TWO_FILES, "train.py": ""})
    flake8 = {"enabled": True, "executable": sys.executable.rpartition("/")[0] + "/flake8"}
    with Editor((sys.executable, "-m", "pylsp")) as editor:
        settings = {"pylsp": {"plugins": {"flake8": flake8}}}
        editor.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams(settings))
        (diagnostic,) = editor.open("train.py", TRAIN)
    (expected,) = project.json("--stdin-filename=train.py", stdin=TRAIN)
    assert (diagnostic.code, diagnostic.range.start) == ("KLK101", lsp.Position(3, 12))
    assert diagnostic.message == f"KLK101 {expected['message']}"


@pytest.mark.parametrize(("shuts_down", "status"), [(True, 0), (False, 1)])
def test_it_ends_as_the_protocol_says(project, shuts_down, status):
    editor = Editor()
    editor.open("a.py", LEAK)
    assert editor.leave(shuts_down) == (status, b"")


def test_the_hover_is_a_few_lines_with_the_help(editor):
    editor.open("a.py", LEAK.replace("(width)", "(8)"))
    assert editor.hover("a.py", 4, 20).contents.value.split("\n\n") == [
        "**KLK101 model-in-loop**: A model is built on every pass of a loop and never released.",
        "help: Or build it once.",
        "`keras-leaks rule KLK101` explains it.",
    ]


def test_it_honours_the_baseline_of_the_settings(project, editor):
    project.write({"a.py": LEAK})
    project.check("--write-baseline=baseline.json")
    project.configure("baseline = 'baseline.json'")
    assert editor.open("a.py", LEAK) == []
    assert [each.range.start.line for each in editor.edit("a.py", LEAK + LEAK)] == [10]
