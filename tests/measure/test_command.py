"""The command as it is typed. The project's own builder leaks, so TensorFlow is never imported."""

import json
import os
import re
import signal
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import psutil
import pytest

from tests.measure.support import COMMAND, HELPERS, KIB, confirm, notebook, results

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

LEAK = """\
import helpers

for fold in range(99):
    model = helpers.leak(200)
    print("fold", fold)
"""
RELEASED = LEAK.replace("helpers.leak", "helpers.borrow")
THREE_VERDICTS = """\
import helpers

for fold in range(20):
    model = helpers.leak(200)
for fold in range(20):
    model = helpers.borrow(200)
for fold in helpers.kept[:0]:
    model = helpers.leak(200)
"""
THEN_WAITS = LEAK.replace("99", "7") + (
    "import os, time\nprint('waiting', os.getpid())\ntime.sleep(120)\n"
)


@pytest.fixture(autouse=True)
def builders(project):
    project.configure('builders = ["helpers.leak", "helpers.borrow"]')
    project.write({"helpers.py": HELPERS, "train.py": LEAK})


def cells(line):
    return re.split(r"\s{2,}", line.strip())


def bare_interpreter(folder):
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


def test_the_table_has_a_row_for_each_finding(project):
    project.write({"train.py": THREE_VERDICTS})
    done = confirm("train.py")
    head, grows, flat, unreached = map(cells, done.stdout.splitlines())
    assert head == ["Finding", "Verdict", "Each pass", "1,000 passes", "Curve", "Passes", "Cause"]
    assert grows[:5] == ["train.py:4 KLK101", "grows", "200 KiB", "195 MiB", "▁▂▃▄▅▆▇█"]
    assert grows[5:] == ["20", "container"]
    assert [*flat[:2], flat[-2]] == ["train.py:6 KLK101", "flat", "▁" * 8]
    assert unreached == ["train.py:8 KLK101", "inconclusive: not reached"]
    assert done.returncode == 1
    assert project.read("train.py") == THREE_VERDICTS


def test_json_is_alone_on_standard_output_and_agrees_with_check(project):
    done = confirm("train.py", "--output-format=json", "--passes=4")
    [result], [finding] = json.loads(done.stdout), project.json("train.py")
    expected = {
        **{name: finding[name] for name in ("path", "cell", "line", "column", "code", "message")},
        "verdict": "grows",
        "reason": None,
        "bytes_per_pass": pytest.approx(200 * KIB, rel=0.02),
        "bytes_per_1000_passes": 1000 * result["bytes_per_pass"],
        "ops_per_pass": None,
        "traces_per_pass": None,
        "garbage_per_pass": pytest.approx(0, abs=24 * KIB),
        "curve": pytest.approx([200 * KIB * passes for passes in (1, 2, 3, 4)], rel=0.05),
        "shared_with": [],
        "exact": True,
        "with_fix": None,
    }
    assert {name: result[name] for name in expected} == expected
    [watched] = results("train.py", "--passes=4", "--at=train.py:3", command="watch")
    assert watched.keys() == result.keys()
    assert watched["bytes_per_pass"] == pytest.approx(result["bytes_per_pass"], rel=0.01)
    assert "fold 6\n" in done.stderr and "fold 7" not in done.stderr
    manual = Path(__file__).parents[2].joinpath("docs/confirm.md").read_text(encoding="utf-8")
    assert [field for field in result if f"`{field}`" not in manual] == []


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (RELEASED, 0),
        (LEAK.replace("99", "4"), 3),
        (RELEASED + "for _ in range(9):\n    helpers.kept.append(bytes(200_000))\n", 3),
        (RELEASED.replace("99", "7") + "1 / 0\n", 2),
        (LEAK.replace("99", "7") + "1 / 0\n", 1),
    ],
    ids=["flat", "inconclusive", "a leak with no finding", "flat and a crash", "grows and a crash"],
)
def test_exit_status(project, source, status):
    project.write({"train.py": source})
    done = confirm("train.py")
    assert done.returncode == status
    assert "train.py:4 KLK101" in done.stdout
    assert ('train.py", line 6, in <module>' in done.stderr) == ("1 / 0" in source)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("print('fold')\n", []),
        (LEAK.replace("(200)", "(200)  # noqa: KLK101"), []),
        (LEAK, ["--select=KLK2"]),
    ],
    ids=["clean", "noqa", "not selected"],
)
def test_with_nothing_to_measure_the_program_is_not_run(project, source, options):
    project.write({"train.py": source})
    done = confirm("train.py", "--output-format=json", "--compare-fix", *options)
    assert (done.returncode, json.loads(done.stdout)) == (3, [])
    assert "not run" in done.stderr and "fold" not in done.stderr
    assert "proves nothing" in done.stderr and "keras-leaks watch" in done.stderr


def test_a_module_its_arguments_and_the_files_that_it_imports(project):
    main = "import sys\nprint(sys.argv[1:])\nfrom . import folds\n"
    project.write({"sweep/__init__.py": "", "sweep/__main__.py": main, "sweep/folds.py": LEAK})
    done = confirm("-m", "sweep", "--", "--passes", "two words")
    assert "['--passes', 'two words']" in done.stderr
    assert cells(done.stdout.splitlines()[1])[:2] == ["sweep/folds.py:4 KLK101", "grows"]


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + LEAK.replace("\n", "\r\n").replace("    ", "\t").encode(),
        ("# coding: latin-1" + LEAK.replace("import", "\nimport").replace("\n\n", "\n"))
        .replace("model", "modèle")
        .encode("latin-1"),
    ],
    ids=["BOM, CRLF and tabs", "a coding line"],
)
def test_files_as_people_save_them(project, data):
    project.write({"[red] été.py": data})
    row = cells(confirm("[red] été.py").stdout.splitlines()[1])
    assert row[:3] == ["[red] été.py:4 KLK101", "grows", "200 KiB"]


def test_output_that_is_not_unicode_gets_a_plain_curve(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert re.search(r"195 MiB  _\S{6}# ", confirm("train.py").stdout)


NOTES = {
    "train.py:3 KLK101 cannot be told apart from train.py:5 KLK101": """\
        import helpers
        for fold in range(99):
            first = helpers.borrow(1)
            for width in '8'.split():  # One pass shows no trend of its own.
                second = helpers.borrow(1)
                helpers.kept.append(bytes(200_000))
    """,
    "leaves 2.0 MiB of garbage on each pass": """\
        import helpers
        for fold in range(99):
            cycle = [helpers.borrow(2048)]
            cycle.append(cycle)
    """,
    "KLK301 was measured with a collection after each pass": """\
        import types, typing
        if typing.TYPE_CHECKING:
            import keras
        def train(model):
            for fold in range(99):
                model.fit_generator(row for row in range(9))
        eval("train")(types.SimpleNamespace(fit_generator=list))
    """,
    "rose by 4.0 MiB and then levelled off": """\
        import helpers
        for fold in range(99):
            model = helpers.leak(4096 * (fold == 4))
    """,
}


@pytest.mark.parametrize("note", NOTES)
def test_notes_under_the_table(project, note):
    project.write({"train.py": dedent(NOTES[note])})
    assert note in confirm("train.py").stdout


def test_compare_fix_does_not_run_again_when_there_is_no_fix(project):
    sizes = "[print('fold', fold, helpers.leak(200)) for fold in range(99)]"
    project.write({"train.py": f"import helpers\n\n\n{sizes}\n"})
    assert [each["fix"] for each in project.json("train.py")] == [None]
    done = confirm("train.py", "--compare-fix")
    assert "train.py:4 KLK101 has no automatic fix" in done.stdout
    assert done.stderr.count("fold 0") == 1


def test_compare_fix_applies_the_fix_of_check_and_gives_both_runs_the_input(project, tmp_path):
    project.write({"train.py": f"import sys\nprint('read', sys.stdin.read().split())\n{LEAK}"})
    [finding] = project.json("train.py")
    python = bare_interpreter(tmp_path / "other")  # The fix imports what is not installed there.
    done = confirm("train.py", "--compare-fix", f"--python={python}", input="one\ntwo\n")
    assert f"The fix for train.py:6 KLK101: {finding['fix']['title']}." in done.stdout
    assert "train.py:6 KLK101 is not cured by the fix" in done.stdout
    assert done.stderr.count("read ['one', 'two']") == 2


def test_at_narrows_the_findings(project):
    project.write({"train.py": THREE_VERDICTS})
    done = confirm("train.py", "--at=train.py:5", "--output-format=json")
    assert (done.returncode, [each["line"] for each in json.loads(done.stdout)]) == (0, [6])


def test_plot(project):
    project.write({"train.py": THREE_VERDICTS})
    project.write({"matplotlibrc": "svg.fonttype: none\n"})  # So that text stays text.
    confirm("train.py", "--plot=curves.svg")
    texts = set(ElementTree.parse("curves.svg").getroot().itertext())
    assert {"train.py:4 KLK101", "as it is: grows (200 KiB a pass)"} <= texts
    assert "as it is: inconclusive (not reached)" in texts


@pytest.mark.parametrize(
    ("limit", "then"),
    [("--timeout=0.1", ""), ("--max-memory=0.1G", "held = bytearray(b'x' * 2**27)\n")],
)
def test_the_limits_reach_the_program(project, limit, then):
    project.write({"train.py": THEN_WAITS.replace("import os", f"{then}import os")})
    done = confirm("train.py", limit)
    assert f"stopped by {limit.partition('=')[0]}" in done.stderr
    assert "train.py:4 KLK101" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_an_interrupt_still_reports_and_leaves_no_process(project, number):
    project.write({"train.py": THEN_WAITS})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*COMMAND, "train.py"], **pipes) as command:
        waiting = next(line for line in command.stderr if line.startswith("waiting"))
        command.send_signal(number)
        report, said = command.communicate()
    assert re.search(r"KLK101 +grows +(19\d|20\d) KiB", report)
    assert "interrupted" in said and "Traceback" not in said
    assert not psutil.pid_exists(int(waiting.split()[1]))


def test_a_terminal_shows_progress_under_the_programs_output(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    project.write({"train.py": THEN_WAITS})
    screen, terminal = os.openpty()
    shown = b""
    with subprocess.Popen(
        [*COMMAND, "train.py", "--passes=8"], stdout=terminal, stderr=terminal
    ) as command:
        os.close(terminal)
        while b"train.py:3 7/11" not in shown or b"So far: train.py:4 KLK101 grows" not in shown:
            shown += os.read(screen, 4096)
        command.send_signal(signal.SIGINT)
        with suppress(OSError):  # How Linux says that the terminal is closed.
            while data := os.read(screen, 4096):
                shown += data
    os.close(screen)
    assert b"fold 6" in shown
    assert b"\x1b[31mgrows" in shown


@pytest.mark.parametrize("words", [["train.py"], ["--", "python", "-u", "train.py"]])
def test_the_interpreter_is_the_projects_own(project, words):
    python = bare_interpreter(project.root / ".venv")
    project.write({"train.py": f"import sys\nassert sys.executable == {python!r}\n{LEAK}"})
    assert [each["verdict"] for each in results(*words)] == ["grows"]


def test_python_needs_nothing_installed_but_ipython_for_a_notebook(project, tmp_path):
    python = bare_interpreter(tmp_path / "other")
    project.write({"train.py": f"import sys\nassert sys.executable == {python!r}\n{LEAK}"})
    assert [each["verdict"] for each in results("train.py", "--python", python)] == ["grows"]

    project.write({"train.ipynb": notebook(LEAK)})
    result = project.run("confirm", "train.ipynb", "--python", python)
    assert result.exit_code == 2
    assert f"a notebook needs IPython, which is not installed for {python}" in result.stderr


ERRORS = [
    ([], "name a SCRIPT"),
    (["missing.py"], "missing.py: no such file"),
    (["."], ".: no such file or command"),
    (["train.ipynb"], "it is not a notebook of format 4"),
    (["broken.py"], "broken.py:2: does not parse"),
    (["-m", "missing"], "no module named 'missing'"),
    (["train.py", "--python=missing/python"], "cannot start missing/python"),
    (["train.py", "--python=false"], "false does not answer as Python 3 would"),
    (["train.py", "--passes=2"], "--passes"),
    (["train.py", "--timeout=0"], "--timeout"),
    (["train.py", "--timeout=nan"], "--timeout"),
    (["train.py", "--max-memory=lots"], "expected a size such as 800M"),
    (["train.py", "--max-growth=-1"], "expected a size such as 800M"),
    (["--", "no-such-server", "app:app"], "no-such-server: no such file or command"),
    (["--", "python", "-X", "dev", "train.py"], "name a script or -m MODULE after python"),
    (["train.py", "--select=E501"], "E501"),
    (["train.py", "--plot=curves.doc"], "the name has to end in"),
    (["train.py", "--plot=missing/curves.png"], "missing is not a folder"),
]


@pytest.mark.parametrize(("arguments", "cause"), ERRORS, ids=[" ".join(each) for each, _ in ERRORS])
def test_an_error_names_its_cause_before_the_program_runs(project, capfd, arguments, cause):
    project.write({"broken.py": "import keras\ndef (\n", "train.ipynb": "{}"})
    result = project.run("confirm", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "fold" not in capfd.readouterr().err


def test_a_wrong_setting_is_an_error(project):
    project.configure("bulders = []")
    result = project.run("confirm", "train.py")
    assert result.exit_code == 2
    assert "pyproject.toml" in result.stderr and "bulders" in result.stderr


def test_plot_without_its_extra_is_an_error(project, monkeypatch):
    monkeypatch.delitem(sys.modules, "flake8_keras_leaks.measure.report.plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.backend_bases", None)
    result = project.run("confirm", "train.py", "--plot=curves.png")
    assert result.exit_code == 2
    assert "--plot needs matplotlib" in result.stderr


def test_the_help_warns_that_the_program_is_run(project):
    words = " ".join(project.run("confirm", "--help").stdout.split())
    assert "runs your program, with all its side effects" in words
