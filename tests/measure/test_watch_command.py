"""`watch` as it is typed: its report, its options, and when it stops."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import psutil
import pytest

from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.rules import all_rules
from tests.measure.support import HELPERS, KERAS_LEAKS, KIB
from tests.measure.test_transparency import PROGRAMS

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

MANUAL = Path(__file__).parents[2].joinpath("docs/confirm.md").read_text(encoding="utf-8")
TWO_LOOPS = """\
import helpers

for warm_up in range(30):
    held = helpers.borrow(200)
for fold in range(11):
    helpers.leak(200)
"""
HOG = "held = helpers.borrow(200_000)\nimport time\ntime.sleep(60)\n"


@pytest.fixture(autouse=True)
def files(project):
    project.write({"helpers.py": HELPERS, "train.py": TWO_LOOPS})


def test_the_report_names_the_statement_the_loop_the_cause_and_the_cure(project):
    result = project.run("watch", "train.py")
    head, grows, flat, _, *paragraph = result.stdout.splitlines()
    assert [re.split(r"\s{2,}", line) for line in (head, grows)] == [
        ["Line", "Verdict", "Each pass", "1,000 passes", "Curve", "Passes", "Cause"],
        ["helpers.py:5", "grows", "200 KiB", "195 MiB", "▁▂▃▄▅▆▇█", "11", "container"],
    ]
    assert re.match(r"train.py:3 +flat +under \d+ B +▁{8} +30$", flat)
    assert paragraph == [
        "helpers.py:5 keeps 200 KiB on each pass of the loop at train.py:5",
        "    train.py:6    helpers.leak(200)",
        '    helpers.py:5  kept.append(b"x" * (kib * 1024))',
        "  Cause: `helpers.kept` gets more objects on each pass.",
        f"  Cure: {causes.CONTAINER.cure}",
    ]
    assert result.exit_code == 1


def test_json(project):
    grows, flat = json.loads(project.run("watch", "train.py", "--output-format=json").stdout)
    assert grows == {
        "path": "helpers.py",
        "cell": None,
        "line": 5,
        "column": None,
        "code": None,
        "message": None,
        "loop_path": "train.py",
        "loop_cell": None,
        "loop_line": 5,
        "verdict": "grows",
        "reason": None,
        "bytes_per_pass": pytest.approx(200 * KIB, rel=0.02),
        "unexplained": False,
        "memory": "host",
        "interval": pytest.approx([200 * KIB] * 2, rel=0.05),
        "garbage_per_pass": pytest.approx(0, abs=24 * KIB),
        "device_bytes_per_pass": None,
        "device_interval": None,
        "device_garbage_per_pass": None,
        "ops_per_pass": None,
        "traces_per_pass": None,
        "shared_with": [],
        "with_fix": None,
        "bytes_per_1000_passes": 1000 * grows["bytes_per_pass"],
        "cause": "container",
        "holder": "helpers.kept",
        "detail": "`helpers.kept` gets more objects on each pass",
        "cure": causes.CONTAINER.cure,
        "rule": None,
        "chain": [
            {"path": "train.py", "cell": None, "line": 6},
            {"path": "helpers.py", "cell": None, "line": 5},
        ],
        "passes": 11,
        "processes": 1,
        "curve": pytest.approx([200 * KIB * each for each in grows["curve_passes"]], rel=0.05),
        "curve_passes": [1, 2, 3, 4, 5, *grows["curve_passes"][5:]],
        "exact": True,
    }
    assert [flat[name] for name in ("line", "verdict", "cause", "holder")] == [
        3,
        "flat",
        None,
        None,
    ]
    assert [field for field in grows if f"`{field}`" not in MANUAL] == []


def test_every_cause_is_in_the_manual_and_links_to_a_page_that_exists():
    known = [each for each in vars(causes).values() if isinstance(each, causes.Cause)]
    assert [each.name for each in known if f"| `{each.name}` |" not in MANUAL] == []
    assert {each.rule for each in known} <= {None, *(rule.code for rule in all_rules().values())}


@pytest.mark.parametrize(
    ("source", "status", "said"),
    [
        (
            TWO_LOOPS.replace("leak", "borrow"),
            0,
            "the 2 loops and handlers that could be judged, over 11 to 30 passes",
        ),
        ("print('once')", 3, "this proves nothing"),
        (TWO_LOOPS.replace("11", "4").replace("leak(200", "leak(9000"), 3, "A rise is unexplained"),
        (TWO_LOOPS.replace("leak", "borrow") + HOG, 3, "reached --max-memory"),
        (TWO_LOOPS.replace("leak", "borrow") + "1 / 0", 2, "Nothing grows"),
        (TWO_LOOPS + "1 / 0", 1, "keeps 200 KiB"),
        ("def (", 2, "this proves nothing"),
    ],
    ids=[
        "flat",
        "no loop",
        "four large passes",
        "killed",
        "flat and a crash",
        "grows and a crash",
        "a syntax error",
    ],
)
def test_exit_status_and_summary(project, source, status, said):
    project.write({"train.py": source})
    result = project.run("watch", "train.py", "--max-memory=150M")
    assert result.exit_code == status and said in result.stdout


def test_plot(project):
    project.write({"matplotlibrc": "svg.fonttype: none\n"})  # So that text stays text.
    subprocess.run([*KERAS_LEAKS, "watch", "train.py", "--plot=curves.svg"], capture_output=True)
    texts = set(ElementTree.parse("curves.svg").getroot().itertext())
    assert {"helpers.py:5", "train.py:3", "as it is: grows (200 KiB a pass)"} <= texts


def test_a_module_a_file_that_is_imported_late_and_a_package_that_is_installed(project):
    loop = "import helpers\nfor _ in range(11):\n    helpers.leak(200)\n"
    main = "import importlib, sys\nsys.path += ['lib', '.venv/site-packages']\n"
    main += "importlib.import_module('late')\nimport installed\n"
    saved = b"\xef\xbb\xbf" + loop.replace("\n", "\r\n").replace("    ", "\t").encode()
    project.write({"app/__main__.py": main, "lib/late.py": saved})
    project.write({".venv/site-packages/installed.py": loop.replace("leak", "borrow")})
    rows = json.loads(project.run("watch", "-m", "app", "--output-format=json").stdout)
    loops = [
        (row["loop_path"], row["loop_line"]) for row in rows if row["path"] != row["loop_path"]
    ]
    assert loops == [("lib/late.py", 2)]
    assert "installed" not in str(rows)


def test_a_script_that_a_runner_compiles_and_runs_again(project):
    runner = "code = compile(open('page.py').read(), 'page.py', 'exec')\n"
    runner += "for _ in range(11):\n    exec(code, {})\n"
    project.write(
        {"site-packages/runner.py": runner, "page.py": "import helpers\nhelpers.leak(200)"}
    )
    command = [*KERAS_LEAKS, "watch", "-m", "site-packages.runner"]
    assert (
        "of the script at page.py:1"
        in subprocess.run(command, capture_output=True, text=True).stdout
    )


ENDLESS = """
    import time
    def unused():
        print()
    for _ in range(30):  # first
        leak(300)
    while True:  # second
        leak(200)
        time.sleep(0.01)
"""


def test_at_narrows_the_report_and_stops_the_program(watch):
    assert [row["loop_name"] for row in watch(ENDLESS, "--at=main.py:8", "--passes=4")] == [
        "second"
    ]


def test_at_makes_a_helper_a_region(watch):
    rows = watch(ENDLESS, "--at=helpers.py:5", "--passes=4")
    assert [(row["loop_name"], row["verdict"]) for row in rows] == [("def leak(kib):", "grows")]


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("train.py", "expected FILE:LINE"),
        ("train.py:1", "no loop or function is there"),
        ("missing.py:3", "missing.py: cannot be read"),
    ],
)
def test_a_wrong_location_is_an_error(project, location, cause):
    result = project.run("watch", "train.py", "--at", location)
    assert (result.exit_code, result.stdout) == (2, "") and cause in result.stderr


ENDLESS_LOOP = """\
import helpers, time
while True:
    helpers.leak(200)
    time.sleep(0.01)
"""


def test_passes_stops_an_endless_loop_when_nothing_else_is_left(project):
    project.write({"train.py": ENDLESS_LOOP, "helpers.py": HELPERS.partition("def borrow")[0]})
    result = project.run("watch", "train.py", "--timeout=20", "--passes=4")
    assert "stopped by --passes" in result.stderr and result.exit_code == 1


def test_a_verdict_appears_once_while_the_program_runs(project):
    project.write({"train.py": ENDLESS_LOOP})
    said = project.run("watch", "train.py", "--timeout=4").stderr.splitlines()
    assert re.fullmatch(r"So far: helpers.py:5 grows, 200 KiB a pass, after \d+ passes.", said[1])
    assert said[2:] == ["The program was stopped by --timeout."]


def test_compare_fix_measures_a_leak_again_with_the_fix(project):
    project.configure('builders = ["helpers.leak"]')
    project.write({"train.py": TWO_LOOPS.replace("helpers.leak", "model = helpers.leak")})
    result = project.run("watch", "train.py", "--compare-fix")
    assert re.search(r"  with the fix +grows +200 KiB", result.stdout)
    assert "helpers.py:5 is not cured by the fix" in result.stdout
    assert result.stdout.count("with the fix") == 1


def test_it_waits_for_a_loop_that_is_not_reached_yet(watch):
    rows = watch(
        """
        import time
        for _ in range(30):
            leak(0), borrow(0), time.sleep(0.02)
        for _ in range(30):  # late
            leak(200)
        """,
        "--passes=3",
    )
    assert (rows[0]["loop_name"], rows[0]["verdict"]) == ("late", "grows")


WITH_WORKERS = """\
import multiprocessing, subprocess, time, helpers
pool = multiprocessing.get_context("fork").Pool(1)
daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
for fold in range(7):
    helpers.leak(200)
pool.apply_async(time.sleep, [600])
time.sleep(0.5)
print("waiting", flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_ending_the_command_leaves_no_process(project, name):
    project.write({"train.py": WITH_WORKERS})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with psutil.Popen([*KERAS_LEAKS, "watch", "train.py"], **pipes) as command:
        assert "waiting\n" in command.stderr
        family = command.children(recursive=True)
        command.send_signal(signal.Signals[name])
        try:
            report, _ = command.communicate(timeout=20)  # The pipes close with the last of them.
        finally:
            for each in filter(psutil.Process.is_running, family):
                each.kill()
    assert len(family) >= 3
    assert ("helpers.py:5 keeps" in report) == (name == "SIGINT")


MORE_PROGRAMS = {
    "a function that is pickled for a Python without probes": """
        import cloudpickle, subprocess, sys
        def squares(count):
            total = sum(abs(n) for n in range(count))
            for n in range(count):
                total += pow(n, 2)
            return total
        code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(9))"
        subprocess.run([sys.executable, "-I", "-c", code], input=cloudpickle.dumps(squares))
    """,
    "finalizers": """
        class Large(bytearray):
            def __del__(self):
                print("freed")
        def main():
            kept = []
            for n in range(7):
                held = Large(99_999)
                kept.append(bytes(held))
                print("after")
        main()
    """,
    "locals()": """
        def main():
            kept, names = [], locals()
            for n in range(7):
                kept.append(bytes(99_999))
            print("n" in locals(), names is locals())
        main()
    """,
    "variables of a function in which a handler's sample is taken": """
        import functools
        @functools.singledispatch
        def handler(n):
            kept.append(bytes(99_999))
        def main(mine):
            for n in range(2):  # This makes it a handler: a library calls it.
                handler(n)
            for n in range(12):
                handler.__wrapped__(n)
                print(mine, n)
        kept = []
        main("mine")
    """,
    "objects that must not be touched": """
        class Touchy(list):
            def __getattribute__(self, name):
                print("touched", name)
            def __len__(self):
                print("measured")
            __iter__ = __sizeof__ = __len__
        kept = [Touchy()]
        for n in range(7):
            kept.append((Touchy([1]), bytes(99_999)))
    """,
    "a compiled function": """
        def njit(function):
            print(function.__code__.co_names)
        @njit
        def total(values):
            for value in values:
                print(value)
    """,
}


@pytest.mark.parametrize("name", [*PROGRAMS, *MORE_PROGRAMS])
def test_a_program_does_and_prints_what_it_does_without_probes(project, capfd, name):
    source = dedent({**PROGRAMS, **MORE_PROGRAMS}[name])
    project.write({"main.py": source, "statistics.py": "OWN = 1"})
    command = [sys.executable, "-u", "main.py", "--flag", "two words"]
    plain = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    project.run("watch", "main.py", "--", *command[3:])
    assert capfd.readouterr().err == plain.stdout


def test_the_projects_copy_of_release_is_not_watched(project):
    copy = "def release():\n    for step in range(30):\n        pass\n"
    project.write({"keras_release.py": copy, "a.py": f"import keras_release\n{TWO_LOOPS}"})
    project.write({"a.py": project.read("a.py") + "    keras_release.release()\n"})
    report = project.run("watch", "a.py").stdout
    assert "a.py:" in report and "keras_release.py" not in report
