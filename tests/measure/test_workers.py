"""Both commands measure the processes that a program starts."""

import subprocess
import sys

import pytest

from flake8_keras_leaks.measure.running.supervisor import Ending
from tests.measure.support import KIB, assert_flat, assert_grows

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

PROGRAM = """
import multiprocessing, loky
def trial(number):
    return leak(300)  # KLK102 site
if __name__ == "__main__":
    {}
"""
POOLS = {
    "fork": "multiprocessing.get_context('fork').Pool(2).map(trial, range(60), 1)",
    "spawn": "multiprocessing.get_context('spawn').Pool(1).map(trial, range(30), 1)",
    "loky": "list(loky.get_reusable_executor(1).map(trial, range(30)))",
}
ONE_PASS_EACH = "multiprocessing.get_context('fork').Pool(1, None, (), 1).map(trial, range(6), 1)"


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_confirm_says_that_a_pool_grows(run, pool):
    assert_grows(run(PROGRAM.format(pool))["site"], 300, 0.05)


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_watch_says_that_a_pool_grows(watch, pool):
    row = watch(PROGRAM.format(pool))[0]
    assert (row["verdict"], row["loop_name"], row["path"]) == (
        "grows",
        "def trial(number):",
        "helpers.py",
    )
    assert row["bytes_per_pass"] == pytest.approx(300 * KIB, rel=0.05)
    assert row["holder"].endswith("kept")


def test_a_process_for_each_pass_is_flat(run, watch):
    assert_flat(run(PROGRAM.format(ONE_PASS_EACH))["site"])
    [row] = watch(PROGRAM.format(ONE_PASS_EACH))
    assert (row["verdict"], row["passes"], row["processes"]) == ("flat", 6, 6)


def test_a_worker_that_has_enough_passes_stops_the_program(run):
    endless = "for _ in multiprocessing.get_context('fork').Pool(1).imap(trial, range(999)): input"
    result = run(PROGRAM.format(endless) + "    import time; time.sleep(600)", passes=8)
    assert result.run.ending is Ending.ENOUGH


def test_a_new_python_starts_as_it_would_without_the_command(run, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("OWN = 'its own sitecustomize'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command = [
        sys.executable,
        "-c",
        "import sys, sitecustomize; print(sitecustomize.OWN, sys.path)",
    ]
    result = run(f"""
        import subprocess
        for _ in range(1):
            subprocess.run({command})  # KLK101 site
    """)
    assert result.output == subprocess.check_output(command, text=True)
