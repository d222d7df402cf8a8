"""`watch` and `confirm` with no fork, no signal, and leaks that any gauge can see."""

import json

import pytest

from tests.measure.support import HELPERS

LOOP = "import helpers\nfor fold in range(200):\n    model = helpers.{}(2048)\n"


@pytest.fixture(autouse=True)
def builders(project):
    project.configure('builders = ["helpers.leak", "helpers.borrow"]')
    project.write({"helpers.py": HELPERS})


@pytest.mark.parametrize("command", ["watch", "confirm"])
@pytest.mark.parametrize(("call", "status"), [("leak", 1), ("borrow", 0)])
def test_a_large_leak_is_told_from_none(project, command, call, status):
    project.write({"train.py": LOOP.format(call)})
    result = project.run(command, "train.py", "--output-format=json")
    verdicts = {row["verdict"] for row in json.loads(result.stdout)}
    assert (result.exit_code, verdicts) == (status, {"grows" if status else "flat"})


STARTS_TRAINING = (
    "import subprocess, sys\nsubprocess.run([sys.executable, 'train.py'], check=True)\n"
)


@pytest.mark.parametrize("script", ["train.py", "sweep.py"])
def test_in_an_interpreter_that_has_nothing_installed(project, pytestconfig, script):
    project.write({"train.py": LOOP.format("leak"), "sweep.py": STARTS_TRAINING})
    python = pytestconfig.getoption("--program-python")
    result = project.run("watch", script, f"--python={python}", "--output-format=json")
    rows = [(row["loop_path"], row["holder"]) for row in json.loads(result.stdout)]
    assert (result.exit_code, rows) == (1, [("train.py", "helpers.kept")])


CLEANS_UP = """\
import atexit, pathlib, time
atexit.register(pathlib.Path("atexit").touch)
try:
    for step in range(5):
        print(step)
    time.sleep(600)
finally:
    pathlib.Path("finally").touch()
"""


def test_a_program_that_is_stopped_cleans_up(project):
    project.write({"train.py": CLEANS_UP})
    assert project.run("watch", "train.py", "--timeout=4").exit_code == 0
    assert (project.root / "finally").exists() and (project.root / "atexit").exists()


@pytest.mark.parametrize("limit", ["--timeout=2", "--max-memory=150M"])
def test_a_limit_ends_the_program(project, limit):
    project.write({"train.py": "import helpers, time\nhelpers.leak(200_000)\ntime.sleep(600)\n"})
    result = project.run("watch", "train.py", limit)
    assert f"stopped by {limit.partition('=')[0]}" in result.stderr and result.exit_code == 3
