import json

import pytest

from tests.support import CLEARED, LEAK, RETRACE, TWO_FILES, notebook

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
        "x[0]?",
        'd["k"] = !ls',
        "a, *b = !ls",
        "%%wandb",
        "%%pyinstrument",
        "%%time?",
        "%python",
        "%sql SELECT 1",
    ],
)
def test_ipython_syntax_moves_no_finding(project, line):
    number = line.count("\n") + 3
    assert found(project, "import keras", f"{line}\n{LOOP}") == [f"cell 2:{number}:13: KLK101"]


@pytest.mark.parametrize(
    "timed",
    ["%time model =", "model = %time", "%timeit -n 1 -r2 model =", "%prun -s time model ="],
)
def test_a_timed_line_is_python_and_can_be_fixed(project, timed):
    column = len(f"    {timed} ") + 1
    cell = LOOP.replace("model =", timed)
    assert found(project, "import keras", cell) == [f"cell 2:2:{column}: KLK101"]
    project.check("--fix", "--unsafe-fixes")
    assert project.read("a.ipynb") == notebook("import keras", FIXED_LOOP.replace("model =", timed))


def test_the_value_of_a_timed_call_is_followed(project):
    kept = LOOP.replace("model =", "model = %time").replace("print(", "models.append(")
    assert found(project, "import keras\nmodels = []", kept + "print(models)") == []


@pytest.mark.parametrize(
    ("cell", "place"),
    [
        (">>> for n in range(9):\n...     m = MODEL\n...", "2:13"),
        ("In [10]: for n in range(9):\n    ...:     m = MODEL", "2:18"),
        ("%time for n in range(9): m = MODEL", "1:30"),
    ],
)
def test_code_after_a_prompt_is_found_in_its_place_and_left_as_it_is(project, cell, place):
    cell = cell.replace("MODEL", "keras.Sequential([keras.layers.Dense(n)])")
    assert found(project, "import keras", cell, LOOP) == [
        f"cell 2:{place}: KLK101",
        "cell 3:2:13: KLK101",
    ]
    assert [bool(each["fix"]) for each in project.json()] == [False, True]
    assert project.check("--fix", "--unsafe-fixes").exit_code == 1
    assert project.read("a.ipynb") == notebook("import keras", cell, FIXED_LOOP)


@pytest.mark.parametrize("magic", ["%%bash", "%%writefile train.py", "\n%%html", "%md"])
def test_a_cell_that_is_not_run_as_python_is_passed_over(project, magic):
    assert found(project, "import keras", f"{magic}\n{LOOP}", f"{magic}\n<(") == []


@pytest.mark.parametrize(
    "cell",
    [
        "%sql\nSELECT * FROM t WHERE name = 'it''s'",
        "%md # Title\nIt's some text.",
        "%sh\nls -la /dbfs | wc",
        "%scala\nval x = 1",
        "%run\n./shared/set up",
        "%%unknown\nany <language>",
    ],
)
def test_a_cell_in_another_language_is_no_error(project, cell):
    assert found(project, "import keras", cell, LOOP) == ["cell 3:2:13: KLK101"]


def test_a_python_cell_in_a_databricks_notebook_of_another_language(project):
    document = json.loads(notebook("SELECT a FROM t", f"%python\n{LEAK}"))
    document["metadata"] = {"application/vnd.databricks.v1+notebook": {"language": "sql"}}
    project.write({"a.ipynb": json.dumps(document)})
    assert project.found() == ["a.ipynb:cell 2:6:13: KLK101"]


@pytest.mark.parametrize(
    ("cell", "place"),
    [("%%time\nprint(x", "2:6"), ("!ls\nprint(x", "2:6"), (">>> x = 1\n>>> print(x", "2:10")],
)
def test_an_error_in_an_ipython_cell_is_reported_in_its_place(project, cell, place):
    assert found(project, cell, "import keras") == [f"cell 1:{place}: KLK001"]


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
    result = project.check()
    assert result.exit_code == 0
    assert "Warning: a.ipynb was passed over" in result.stderr and cause in result.stderr
    project.write({"a.ipynb": content[:-1] + ', "more": ["import keras"]}'})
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


@pytest.mark.parametrize(
    "above", ["%%time\n", "%python\n", "!wget a \\\n  b\n", "# Why.\n%%time\n"]
)
def test_no_fix_splits_a_command_or_goes_above_a_cells_magic(project, above):
    imports = "import tensorflow as tf\nfrom keras import Sequential, layers"
    loops = [RETRACE.partition("\n\n")[2], LOOP.replace("keras.", "")]
    project.write({"a.ipynb": notebook(imports, *(above + loop for loop in loops))})
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    cells = ["".join(cell["source"]) for cell in json.loads(project.read("a.ipynb"))["cells"]]
    assert cells[1].startswith(f"{above}twice = ")
    assert above in cells[2]
    assert cells[2].startswith(above) or above.startswith("!")
