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


@pytest.mark.parametrize("limit", ["--timeout=2", "--max-memory=150M"])
def test_a_limit_ends_the_program(project, limit):
    project.write({"train.py": "import helpers, time\nhelpers.leak(200_000)\ntime.sleep(600)\n"})
    assert f"stopped by {limit.partition('=')[0]}" in project.run("watch", "train.py", limit).stderr
