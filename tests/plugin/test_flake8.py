from pathlib import Path

import pytest

from tests.plugin.support import LEAK, flake8, reported

ROOT = Path(__file__).parents[2]
PREDICT = """\
import keras
model = keras.models.load_model("m.keras")
for row in rows:
    model.predict(row[None])
"""
CLEARED = LEAK + "    model.fit(x, y)\n    keras.backend.clear_session()\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "setup.cfg").touch()
    (tmp_path / "a.py").write_text(LEAK)
    return tmp_path


def test_is_on_by_default_and_says_what_to_do(folder):
    result = flake8(folder, "--require-plugins=flake8-keras-leaks", "a.py")
    assert result.returncode == 1
    assert result.stdout == (
        "a.py:9:13: KLK101 a model is built on every pass of the loop at line 8 "
        "(via build, line 5) and never released; call keras.backend.clear_session() first in "
        "each pass\n"
    )


@pytest.mark.parametrize(
    "option", ["--extend-ignore=KLK1", "--select=KLK2", "--per-file-ignores=a.py:KLK101"]
)
def test_can_be_left_out(folder, option):
    result = flake8(folder, option)
    assert (result.returncode, result.stdout) == (0, "")


def test_noqa(folder):
    (folder / "a.py").write_text(LEAK.replace("= build()", "= build()  # noqa: KLK101"))
    (folder / "b.py").write_text(LEAK.replace("= build()", "= build()  # noqa: KLK102"))
    assert reported(flake8(folder, "-j2")) == ["b.py:9:13: KLK101"]


def test_unsaved_text_finds_its_neighbours(folder):
    (folder / "b.py").write_text("print('what is on disk')\n")
    text = "from a import build\nwhile True:\n    build()\n"
    result = flake8(folder, "--stdin-display-name=b.py", "-", stdin=text)
    assert reported(result) == ["b.py:3:5: KLK101"]
    assert "(via build, a.py:5)" in result.stdout


@pytest.mark.parametrize(
    ("options", "is_on"),
    [
        ([], False),
        (["--select=KLK"], False),
        (["--ignore=E501"], False),
        (["--extend-select=KLK902"], False),
        (["--select=KLK9"], True),
        (["--extend-select=KLK901"], True),
    ],
)
def test_opt_in_rules(folder, options, is_on):
    (folder / "a.py").write_text(PREDICT)
    assert reported(flake8(folder, *options)) == ["a.py:4:5: KLK901"] * is_on


def test_version_option_beats_the_project(folder):
    (folder / "a.py").write_text(CLEARED)
    (folder / "b.py").touch()
    assert reported(flake8(folder)) == []
    assert reported(flake8(folder, "-j2", "--keras-leaks-tensorflow=2.15")) == ["a.py:9:13: KLK108"]
    (folder / "pyproject.toml").write_text('[tool.keras-leaks]\ntensorflow = "2.14"\n')
    assert reported(flake8(folder)) == ["a.py:9:13: KLK108"]
    assert reported(flake8(folder, "--keras-leaks-tensorflow=2.22")) == []


def test_bad_version_option(folder):
    result = flake8(folder, "--keras-leaks-tensorflow=new")
    assert result.returncode == 2
    assert "such as \"2.15\", not 'new'" in result.stderr


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_bad_setting_names_the_file_and_key(folder, jobs):
    (folder / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilder = []\n")
    (folder / "b.py").write_text(LEAK)
    result = flake8(folder, jobs)
    assert result.returncode != 0
    assert "pyproject.toml: [tool.keras-leaks] has an unknown key 'builder'" in result.stdout
    assert "Traceback" not in result.stdout + result.stderr


@pytest.mark.parametrize("paths", [[], ["."], ["a.py", "b.py"]])
def test_bad_setting_stops_the_run_before_any_worker_starts(folder, paths):
    (folder / "b.py").write_text(LEAK)
    assert "Making checkers" in flake8(folder, "-j2", "-v", *paths).stderr
    (folder / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilder = []\n")
    result = flake8(folder, "-j2", "-v", *paths)
    assert "unknown key 'builder'" in result.stdout
    assert "Making checkers" not in result.stderr


TRAINS_ONCE = """\
import keras
model = keras.Sequential([keras.layers.Dense(1)])
for epoch in range(9):
    model.fit(x, y)
"""
SERVES_ONE_MODEL = """\
import flask, keras
app, model = flask.Flask(__name__), keras.models.load_model("m.keras")
@app.route("/")
def classify():
    return [labels[index] for index in model.predict(image()).argsort()[-3:]]
"""


@pytest.mark.parametrize(
    ("source", "parses"),
    [
        ("import os\nos.getcwd()\n", False),
        (TRAINS_ONCE, False),
        (SERVES_ONE_MODEL, False),
        (LEAK, True),
    ],
    ids=["no Keras", "trains once", "serves one model", "leaks"],
)
def test_imports_only_what_it_needs(folder, source, parses):
    (folder / "a.py").write_text(source)
    lines = flake8(folder, "-j1", python=["-X", "importtime"]).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert ("libcst" in imported) == parses
    assert imported.isdisjoint({"tensorflow", "keras", "click", "rich", "packaging"})


@pytest.mark.parametrize(
    ("data", "line", "column"),
    [
        (b"\xef\xbb\xbf" + LEAK.encode(), 9, 13),
        (LEAK.replace("\n", "\r\n").encode(), 9, 13),
        (LEAK.replace("    ", "\t").encode(), 9, 10),
        (LEAK.rstrip().encode(), 9, 13),
        (LEAK.replace("\n\n\n", "\n\f\n\n").encode(), 9, 13),
        (LEAK.replace("def build", "\fdef build").encode(), 9, 13),
        (LEAK.replace("model", "modèle").replace("build", "bâtir").encode(), 9, 14),
        (("# coding: latin-1\n" + LEAK.replace("model", "modèle")).encode("latin-1"), 10, 14),
        (LEAK.replace("import keras", "import keras  # \u2028\x85\x0b").encode(), 9, 13),
    ],
)
def test_files_as_people_save_them(folder, data, line, column):
    (folder / "a.py").write_bytes(data)
    (folder / "é b.py").write_text(
        f"from a import *\nwhile True:\n    {'bâtir' if 'â'.encode() in data else 'build'}()\n",
        encoding="utf-8",
    )
    assert reported(flake8(folder, "-j1")) == [
        f"a.py:{line}:{column}: KLK101",
        "é b.py:3:5: KLK101",
    ]
