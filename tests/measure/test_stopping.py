"""A program is stopped only on request. However it ends, what was measured is reported."""

import signal
from pathlib import Path

import psutil
import pytest

from flake8_keras_leaks.measure.running import processes
from flake8_keras_leaks.measure.running.supervisor import Ending
from tests.measure.support import MIB, assert_grows

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

SEVEN_PASSES = """
import os, signal, subprocess, sys, time
for _ in range(7):
    leak(200)  # KLK101 site
"""


def test_it_stops_at_the_passes_asked_for_and_lets_the_program_clean_up(run):
    result = run(
        """
        import atexit
        atexit.register(print, "atexit")
        try:
            while True:
                print("pass")
                leak(200)  # KLK101 site
        finally:
            print("finally")
        """,
        passes=5,
    )
    assert result.run.ending is Ending.ENOUGH
    assert result.output.split() == ["pass"] * 8 + ["finally", "atexit"]
    assert len(result["site"].curve) == 5


def test_without_an_option_a_leaking_program_runs_to_its_end(run):
    result = run("""
        import time
        for _ in range(40):
            leak(15_000)  # KLK101 site
            time.sleep(0.02)
        print("saved")
    """)
    assert (result.run.ending, result.output) == (Ending.FINISHED, "saved\n")


def test_a_trend_that_is_in_doubt_gets_more_passes(run):
    source = """
        for n in range(99):
            leak(3000 * (n == 6))  # KLK101 site
    """
    result = run(source, passes=5)
    assert (result["site"].verdict, result["site"].passes) == ("flat", 16)


def test_it_waits_for_the_last_site(run):
    source = """
        for _ in range(50):
            leak(200)  # KLK101 early
        while True:
            leak(300)  # KLK101 late
    """
    result = run(source, passes=8)
    assert result.run.ending is Ending.ENOUGH
    assert_grows(result["early"], 200)
    assert_grows(result["late"], 300)


def test_a_program_that_will_not_stop_is_killed(run, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 1)
    source = """
        import time
        while True:
            try:
                while True:
                    leak(200)  # KLK101 site
            except BaseException:
                time.sleep(600)
    """
    result = run(source, passes=8)
    assert result.run.ending is Ending.ENOUGH
    assert_grows(result["site"], 200)


def test_timeout(run):
    result = run(SEVEN_PASSES + "time.sleep(600)", limits=(3, None))
    assert result.run.ending is Ending.TIMEOUT
    assert_grows(result["site"], 200)


@pytest.mark.parametrize(
    "hog",
    [
        "leak(200_000); time.sleep(600)",
        "os.fork() or leak(200_000); time.sleep(600)",
    ],
    ids=["its own", "a worker's"],
)
def test_max_memory(run, hog):
    result = run(SEVEN_PASSES + hog, limits=(120, 150 * MIB))
    assert result.run.ending is Ending.MEMORY
    assert_grows(result["site"], 200)


@pytest.mark.parametrize(
    ("crash", "summary"),
    [
        ("1 / 0", "exit status 1."),
        ("sys.exit(7)", "exit status 7."),
        ("os._exit(3)", "exit status 3."),
        ("os.kill(os.getpid(), signal.SIGKILL)", "(signal 9)."),  # As the kernel ends a leak.
    ],
)
def test_a_crash_loses_nothing(run, crash, summary):
    result = run(SEVEN_PASSES + crash)
    assert result.run.ending is Ending.CRASHED
    assert result.run.summary.endswith(summary)
    assert_grows(result["site"], 200)


def test_a_program_gets_time_to_save_its_work(run):
    source = """
        import time
        try:
            while True:
                leak(200)  # KLK101 site
        finally:
            time.sleep(4)
            print("saved")
    """
    assert run(source, passes=3).output == "saved\n"


def test_passes_that_routinely_raise_count(run):
    result = run("""
        def objective():
            leak(200)  # KLK102 site
            raise TimeoutError("pruned")
        for _ in range(5):
            try:
                objective()
            except TimeoutError:
                pass
    """)
    assert_grows(result["site"], 200, 0.05)


@pytest.mark.parametrize(
    ("ending", "are_left"),
    [("pass", True), ("os._exit(1)", True), ("while True:\n    leak(1)  # KLK101 more", False)],
    ids=["its end", "a crash", "enough passes"],
)
def test_what_a_program_has_started_is_ended_only_if_it_is_stopped(run, tmp_path, ending, are_left):
    workers = f"""
import os, subprocess, sys
sleeper = [sys.executable, "-c", "import time; time.sleep(600)", {str(tmp_path)!r}]
print(subprocess.Popen(sleeper).pid)
if os.fork() == 0:  # A daemon, which leaves both its parent and its session.
    print(subprocess.Popen(sleeper, start_new_session=True).pid)
    os._exit(0)
os.wait()
{ending}
"""
    pids = [int(pid) for pid in run(workers, passes=3).output.split()]
    left = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    for each in left:
        each.kill()
    assert (len(pids), len(left)) == (2, 2 * are_left)


def test_other_children_of_the_caller_are_left_alone(run):
    with psutil.Popen(["sleep", "600"]) as stranger:
        try:
            run(SEVEN_PASSES, passes=3)
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_signal_handlers_and_temporary_files_are_put_back(run, tmp_path, monkeypatch):
    (scratch := Path(tmp_path, "scratch")).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    handler = signal.getsignal(signal.SIGINT)
    run(SEVEN_PASSES)
    assert signal.getsignal(signal.SIGINT) is handler
    assert not list(scratch.iterdir())
