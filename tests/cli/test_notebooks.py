import json

import pytest

from tests.cli.support import CLEARED, LEAK, RETRACE, TWO_FILES, notebook

LOOP = LEAK.partition("\n\n\n")[2]
FIXED_LOOP = CLEARED.partition("\n\n\n")[2]
MARKDOWN = {"cell_type": "markdown", "metadata": {}, "source": ["# Größe 🙂\n", "for x in ("]}


def found(project, *cells):
    project.write({"a.ipynb": notebook(*cells)})
    return [place.removeprefix("a.ipynb:") for place in project.found()]


def test_follows_calls_across_cells_and_counts_every_kind_of_cell(project):
    models, train = TWO_FILES["models.py"], TWO_FILES["train.py"].partition("\n\n")[2]
    assert found(project, MARKDOWN, models, "", train) == ["cell 4:2:13: KLK101"]
    (finding,) = project.json()
    assert "the loop at cell 4, line 1" in finding["message"]
    assert [(step["cell"], step["line"]) for step in finding["chain"]] == [(2, 9), (2, 5)]


def test_follows_imports_of_the_projects_files(project):
    project.write({"models.py": TWO_FILES["models.py"]})
    assert found(project, TWO_FILES["train.py"]) == ["cell 1:4:13: KLK101"]


@pytest.mark.parametrize(
    "line",
    [
        "%matplotlib inline",
        "!pip install 'keras>=3' # it's needed",
        "pip install keras",
        "files = !ls",
        "a, b = %sx ls",
        "keras.Model?",
        "??keras.Model",
        "%%time",
        "%%capture output",
        "await asyncio.sleep(1)",
        "if True:\n    !echo {width} (",
        "!wget one \\\n  two three",
        "rest = (7\n  % 2)",
        'text = """\n!not a command (\n"""',
        "env = 1",
    ],
)
def test_ipython_syntax_moves_no_finding(project, line):
    number = line.count("\n") + 3
    assert found(project, "import keras", f"{line}\n{LOOP}") == [f"cell 2:{number}:13: KLK101"]


def test_a_timed_line_is_python(project):
    cell = LOOP.replace("model =", "%time model =")
    assert found(project, "import keras", cell) == ["cell 2:2:19: KLK101"]


@pytest.mark.parametrize("magic", ["%%bash", "%%writefile train.py", "\n%%html"])
def test_a_cell_that_is_not_run_as_python_is_passed_over(project, magic):
    assert found(project, "import keras", f"{magic}\n{LOOP}<(") == []


def test_a_broken_cell_is_named_and_the_others_are_checked(project):
    assert found(project, "import keras", "x = 1\nprint(x", LOOP) == [
        "cell 2:2:6: KLK001",
        "cell 3:2:13: KLK101",
    ]


def test_noqa(project):
    assert found(project, "import keras", LOOP.replace("])", "])  # noqa: KLK101")) == []


def test_other_languages_and_new_notebooks_are_clean(project):
    in_r = notebook("x <- c(1, 2) %>% sum").replace('"python"', '"R"')
    project.write({"r.ipynb": in_r, "new.ipynb": "", "empty.ipynb": notebook()})
    assert project.check().exit_code == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version https://git-lfs.github.com/spec/v1", "not valid JSON"),
        ('{"nbformat": 3, "worksheets": []}', "format 4"),
        ('{"cells": [{"cell_type": "code", "source": 7}]}', "cell 1"),
        ('{"cells": [{"cell_type": "Code", "source": "x"}]}', "unknown cell_type 'Code'"),
    ],
)
def test_what_is_not_a_notebook_is_named(project, content, cause):
    project.write({"a.ipynb": content})
    (finding,) = project.json()
    assert (finding["path"], finding["code"]) == ("a.ipynb", "KLK001")
    assert cause in finding["message"]


def with_one_string_for_a_source(*cells):
    document = json.loads(notebook(*cells))
    for cell in document["cells"]:
        cell["source"] = "".join(cell["source"])
    return json.dumps(document)


WRITERS = {
    "jupyter": notebook,
    "colab": lambda *cells: notebook(*cells, indent=2).rstrip(),
    "kaggle": with_one_string_for_a_source,
    "escaped and compact": lambda *cells: notebook(
        *cells, indent=None, separators=(",", ":"), ensure_ascii=True
    ),
    "windows": lambda *cells: "\ufeff" + notebook(*cells).replace("\n", "\r\n"),
    "crlf in cells": lambda *cells: notebook(*cells).replace("\\n", "\\r\\n"),
    "go's escapes": lambda *cells: notebook(*cells).replace("<", "\\u003c"),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_fix_changes_only_the_source_of_its_cell(project, write):
    ran = json.loads(notebook("import keras"))["cells"][0]
    ran["outputs"] = [{"output_type": "stream", "text": ['"source": [1.50]\n'], "name": "stdout"}]
    before = "%%time\n# größe < 🙂\n"
    project.write({"a.ipynb": write(MARKDOWN, ran, before + LOOP, "!ls")})
    assert project.found() == ["a.ipynb:cell 3:4:13: KLK101"]
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    assert project.read("a.ipynb") == write(MARKDOWN, ran, before + FIXED_LOOP, "!ls")


def test_an_import_is_added_to_the_cell_that_needs_it(project):
    imports = "from keras import Sequential, layers"
    loop = LOOP.replace("keras.", "")
    project.write({"a.ipynb": notebook(imports, loop)})
    project.check("--fix", "--unsafe-fixes")
    cleared = loop.replace("    model =", "    clear_session()\n    model =")
    added = "from keras.backend import clear_session\n"
    assert project.read("a.ipynb") == notebook(imports, added + cleared)


def test_nothing_is_moved_past_a_shell_command(project):
    project.write({"a.ipynb": notebook(RETRACE + "    !sh update.sh")})
    assert project.json()[0]["fix"] is None


def test_diff_shows_the_cell(project):
    project.write({"a.ipynb": notebook("import keras", LOOP)})
    patch = project.check("--diff", "--unsafe-fixes").stdout
    assert patch.startswith("--- a.ipynb:cell 2\n")
    assert "\n+    keras.backend.clear_session()\n" in patch
