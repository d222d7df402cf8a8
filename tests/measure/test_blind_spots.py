"""Growth that the probes or malloc's count could miss never ends in the status for flat."""

import json
import sys

import pytest

from flake8_keras_leaks.runtime import assert_no_leak
from tests.measure.support import HELPERS, KIB, MIB

pytestmark = pytest.mark.linux

HEALTHY = "import helpers\nfor _ in range(30):\n    helpers.borrow(10)\n"
MAPPED = """\
import mmap

kept = []


def map_block(flags):
    block = mmap.mmap(-1, 2**20, flags)
    block.write(bytes(2**20))
    kept.append(block)
"""


@pytest.fixture
def status_and_rows(project):
    def run(source, *command):
        project.write({"helpers.py": HELPERS, "mapped.py": MAPPED, "main.py": source})
        result = project.run("watch", "--output-format=json", *(command or ["main.py"]))
        return result.exit_code, json.loads(result.stdout)

    return run


@pytest.mark.parametrize("flags", ["MAP_PRIVATE", "MAP_SHARED"])
def test_memory_that_malloc_does_not_hand_out(project, status_and_rows, flags):
    status, [row] = status_and_rows(
        f"import mapped, mmap\nfor _ in range(40):\n    mapped.map_block(mmap.{flags})\n"
    )
    assert (status, row["reason"], row["unexplained"]) == (3, "rises outside malloc", True)
    assert row["bytes_per_pass"] == pytest.approx(MIB, rel=0.05)
    assert "in memory that malloc does not hand out" in project.run("watch", "main.py").stdout


def test_assert_no_leak_fails_on_such_memory():
    names = {}
    exec(MAPPED, names)
    with pytest.raises(AssertionError, match=r"rises outside malloc.*each keeps 1.0 MiB"):
        assert_no_leak(lambda: names["map_block"](names["mmap"].MAP_PRIVATE), calls=40)
    assert len(names["kept"]) == 43  # More calls would settle nothing.


@pytest.mark.parametrize(
    "source",
    [
        "import mapped\nfor _ in range(40):\n    mapped.map_block(1)\n    del mapped.kept[:-3]\n",
        "import numpy\nrows = numpy.empty((60, 2**20), 'u1')\nfor row in rows:\n    row.fill(1)\n",
    ],
    ids=["mapped and dropped", "an array that is filled"],
)
def test_resident_memory_that_is_bounded_is_flat(status_and_rows, source):
    status, [row] = status_and_rows(source)
    assert (status, row["verdict"]) == (0, "flat")


def test_a_long_comprehension(status_and_rows):
    source = "done = [helpers.leak(4) for _ in range(12_000)]\nassert len(done) == 12_000\n"
    status, [row, _] = status_and_rows(HEALTHY + source)
    assert (status, row["loop_line"], row["holder"]) == (1, 4, "helpers.kept")


LEAKY = HEALTHY + "for _ in range(11):\n    helpers.leak(200)\n"
SWEEP = "import subprocess, sys\nsubprocess.run([sys.executable, 'jobs/train.py'], check=True)\n"


@pytest.mark.parametrize("command", [[], ["--", "env", sys.executable, "jobs/train.py"]])
def test_a_script_that_another_program_starts(project, status_and_rows, command):
    project.write({"jobs/train.py": LEAKY, "jobs/helpers.py": HELPERS})
    status, [row, *_] = status_and_rows(HEALTHY + SWEEP, *command)
    assert (status, row["loop_path"], row["loop_line"]) == (1, "jobs/train.py", 4)
    assert row["bytes_per_pass"] == pytest.approx(200 * KIB, rel=0.05)
