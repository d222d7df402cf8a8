"""Both commands run a notebook through IPython, and the magic runs in a real kernel."""

import json
import subprocess
import sys

import nbclient
import nbformat
import pytest

from tests.measure.support import HELPERS, KIB, confirm, notebook

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

CELLS = (
    "# A title",
    "!pip install no-such-package\nwords = !echo from \\\n  a shell\n%env LEVEL=3\nimport helpers",
    "%%writefile written.txt\nfor a file",
    "%%time\n\ndef build():\n    return helpers.leak(200)\nprint(words)",
    "\n%%time\nfor seed in range(3):\n    for fold in range(9):\n        model = build()",
    "\n%cd .\nfor fold in range(20):\n    %time print(len(helpers.borrow(300)))",
)


@pytest.fixture(autouse=True)
def files(project):
    project.configure('builders = ["helpers.leak", "helpers.borrow"]')
    project.write({"work/helpers.py": HELPERS, "work/train.ipynb": notebook(*CELLS)})


def test_confirm_reports_cells_and_runs_the_magics(project):
    done = confirm("work/train.ipynb", "--output-format=json")
    found = [(each["cell"], each["line"], each["verdict"]) for each in json.loads(done.stdout)]
    assert found == [(5, 5, "grows"), (6, 4, "flat")]
    assert all(text in done.stderr for text in ("['from a shell']", "LEVEL=3", "Wall time"))
    assert "skipped, as it would change what is measured: pip install" in done.stderr
    assert "Traceback" not in done.stderr
    assert project.read("work/written.txt") == "for a file\n"


@pytest.mark.parametrize(
    ("cell", "loop"),
    [
        ("%%prun -l 1\n{}", ("work/other.ipynb", 1, 3)),
        ("%run folds.py", ("work/folds.py", None, 2)),
    ],
    ids=["prun", "run"],
)
def test_code_that_a_magic_compiles_is_measured(project, cell, loop):
    code = "import helpers\nfor fold in range(11):\n    helpers.leak(200)"
    project.write({"work/other.ipynb": notebook(cell.format(code)), "work/folds.py": code})
    done = confirm("work/other.ipynb", "--output-format=json", command="watch")
    [row] = json.loads(done.stdout)
    assert (done.returncode, row["loop_path"], row["loop_cell"], row["loop_line"]) == (1, *loop)


def test_watch_reports_cells(project):
    result = project.run("watch", "work/train.ipynb", "--at=work/train.ipynb:cell 5:4")
    assert "on each pass of the loop at work/train.ipynb:cell 5:4" in result.stdout
    assert "work/train.ipynb:cell 5:5  model = build()" in result.stdout
    assert "work/train.ipynb:cell 4:4  return helpers.leak(200)" in result.stdout
    assert "cell 6" not in result.stdout


def test_a_figure_that_is_shown_is_closed_as_in_jupyter(project, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    cell = "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()\n"
    project.write({"show.ipynb": notebook(f"{cell}print('open:', plt.get_fignums())")})
    assert "open: []" in confirm("show.ipynb", command="watch").stderr


def test_a_cell_that_fails_ends_the_run(project, capfd):
    project.write({"train.ipynb": notebook("print('first')", "1 / 0", "print('last')")})
    assert project.run("watch", "train.ipynb").exit_code == 2
    output = capfd.readouterr().err
    assert "ZeroDivisionError" in output and "cell 2 failed" in output
    assert "first" in output and "last\n" not in output


def test_a_cell_that_does_not_parse_is_named_before_anything_runs(project):
    project.write({"train.ipynb": notebook("print(1)", "\ndef (")})
    result = project.run("watch", "train.ipynb")
    assert result.exit_code == 2 and "train.ipynb:cell 2:2: does not parse" in result.stderr


def test_importing_the_package_loads_nothing_for_the_magic():
    code = "import sys; before = set(sys.modules); import flake8_keras_leaks; "
    code += "print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"flake8_keras_leaks"]


KERNEL_CELLS = {
    "load": "%load_ext flake8_keras_leaks\nimport helpers\nmine = []",
    "define": "def train():\n    for _ in range(20):\n        mine.append(helpers.borrow(300))",
    "leak": "%%keras_leaks\nfor fold in range(20):\n    model = helpers.leak(200)\nfold + 100",
    "flat": "%%keras_leaks\nfor fold in range(20):\n    held = bytes(200_000)",
    "earlier": "%%keras_leaks\ntrain()",
    "timed": "%%keras_leaks\n%%time\nfor _ in range(9):\n    mine.append(bytes(200_000))",
    "fails": "%%keras_leaks\nfor n in range(20):\n    mine.append(bytes(200_000 // bool(9 - n)))",
    "after": "train()\nprint(len(mine), train.__code__.co_names, get_ipython().ast_transformers)",
}


RERUN = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("%load_ext flake8_keras_leaks\\nkept = []", store_history=True)
for run in range(9):
    print("run", run + 1, file=__import__("sys").stderr)
    for cell in {}:
        shell.run_cell(cell, store_history=True).raise_error()
"""
RERUNS = {
    "`kept` gets more": ["kept.append(bytes(2_000_000))", "other = bytes(2_000_000)"],
    "`kept` gets": ["%%keras_leaks\nkept.append(bytes(2_000_000))"],
    "End the last line with a semicolon": [
        "type('Result', (list,), {'__repr__': lambda _: ''})([bytes(2_000_000)])"
    ],
    None: ["model = bytes(2_000_000)", "del model", "%%keras_leaks\nother = bytes(2_000_000)"],
}


@pytest.mark.parametrize("said", RERUNS)
def test_a_cell_that_grows_from_run_to_run_is_named_once(said):
    command = [sys.executable, "-c", RERUN.format(RERUNS[said])]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    warnings = [(lines[n - 1], line) for n, line in enumerate(lines) if "keras-leaks:" in line]
    assert [run for run, _ in warnings] == ["run 5"] * bool(said)
    assert all(
        "each run of this cell keeps 1.9 MiB" in line and said in line for _, line in warnings
    )


def test_the_magic_in_a_real_kernel(project):
    cells = [nbformat.v4.new_code_cell(text) for text in KERNEL_CELLS.values()]
    client = nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells), allow_errors=True)
    outputs = dict(zip(KERNEL_CELLS, client.execute(cwd="work").cells, strict=True))
    text = {
        name: "".join(each.get("text", "") for each in cell.outputs)
        for name, cell in outputs.items()
    }
    shown = {
        name: [each.data for each in cell.outputs if "data" in each]
        for name, cell in outputs.items()
    }

    assert "line 3: KLK101" in text["leak"]
    assert "line 3 keeps 200 KiB on each pass of the loop at line 2" in text["leak"]
    assert "▁▂▃▄▅▆▇█" in text["leak"] and "coarser" in text["leak"]
    assert shown["leak"][0]["text/plain"] == "119" and len(shown["leak"][1]["image/png"]) > KIB
    assert "finds nothing" in text["flat"] and "Nothing grows" in text["flat"]
    assert "In[2] line 3 keeps 300 KiB" in text["earlier"] and "`mine`" in text["earlier"]
    assert "line 4  mine.append(bytes(200_000))" in text["timed"] and "Wall time" in text["timed"]
    assert "ZeroDivisionError" in [each.get("ename") for each in outputs["fails"].outputs]
    assert "line 3 keeps" in text["fails"]
    assert text["after"] == "58 ('range', 'mine', 'append', 'helpers', 'borrow') []\n"
