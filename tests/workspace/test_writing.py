"""No write loses the user's work, and no failure reads as findings."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from flake8_keras_leaks.cli import check_command
from tests.support import CLEARED, HOISTED, LEAK, PYTHON_2, RETRACE, notebook

COMMAND = [sys.executable, "-m", "flake8_keras_leaks"]


def run_after(project, preparation, *arguments):
    program = f"from flake8_keras_leaks.cli import main\n{preparation}\nmain()"
    return project.python("-B", "-c", program, *arguments)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.py", LEAK),
        ("__init__.py", ""),
        ("a.ipynb", notebook(LEAK)),
        ("package.json", '{"version": 1}'),
        ("audit.json", '{"version": 1, "findings": [{"code": "CVE-1"}]}'),
        ("baseline.json", "My notes."),
    ],
    ids=lambda value: value[:13],
)
def test_a_baseline_replaces_no_other_kind_of_file(project, name, content):
    project.write({name: content})
    result = project.check("--write-baseline", name)
    assert (result.exit_code, project.read(name)) == (2, content)
    assert f"{name} exists and is not a baseline" in result.stderr


@pytest.mark.posix
def test_a_baseline_replaces_neither_a_links_target_nor_a_pipe(project):
    project.write({"train.py": LEAK})
    os.symlink("train.py", "link.json")
    os.mkfifo("pipe.json")
    for name in ("link.json", "pipe.json"):
        assert project.check("--write-baseline", name).exit_code == 2
    assert project.read("train.py") == LEAK
    assert Path("pipe.json").is_fifo()


@pytest.mark.parametrize(
    "content",
    [
        "",
        '{"findings": [], "version": 1}'.encode("utf-16"),
        '{"version": 2, "findings": ["a.py"]}',
        '{\n  "version": 1,\n  "findings": [\n<<<<<<< HEAD\n',
        '{\r\n  "version": 1,\r\n<<<<<<< HEAD\r\n  "findings": []\r\n',
    ],
    ids=["empty", "utf-16", "newer", "conflict", "conflict over an empty one"],
)
def test_a_baseline_replaces_a_baseline(project, content):
    project.write({"a.py": LEAK, "b.json": content})
    assert project.check("--write-baseline=b.json").exit_code == 0
    assert len(json.loads(project.read("b.json"))["findings"]) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("notes.svg", b"My notes."), ("paper.pdf", b"%PDF-1.5\n"), ("logo.png", b"\x89PNG\r\n")],
)
def test_a_plot_replaces_no_other_kind_of_file(project, name, content):
    project.write({name: content, "train.py": ""})
    result = project.run("confirm", "train.py", "--plot", name)
    assert (result.exit_code, Path(name).read_bytes()) == (2, content)
    assert f"{name} exists and is not a plot" in result.stderr


@pytest.mark.parametrize("name", ["png", "svg", "svgz", "pdf", "eps", "jpg", "tif", "webp", "raw"])
def test_a_plot_is_known_again(name):
    from flake8_keras_leaks.measure.report.plot import draw, is_plot

    assert is_plot(name, draw([], name))


@pytest.mark.posix
def test_a_fix_keeps_the_mode_and_a_symbolic_link(project):
    project.write({"real/a.py": RETRACE})
    os.chmod("real/a.py", 0o751)
    os.utime("real/a.py", (0, 0))
    os.symlink("real/a.py", "link.py")
    project.check("--fix", "link.py")
    assert project.read("real/a.py") == HOISTED
    assert os.path.islink("link.py")
    assert os.stat("real/a.py").st_mode & 0o777 == 0o751
    assert os.stat("real/a.py").st_mtime > 0
    assert os.listdir("real") == ["a.py"]


@pytest.mark.parametrize(
    ("before", "after"), [(LEAK, CLEARED), (RETRACE, HOISTED)], ids=["longer", "shorter"]
)
def test_a_fix_keeps_hard_links(project, before, after):
    project.write({"a.py": before})
    os.link("a.py", "b.py")
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    assert os.path.samefile("a.py", "b.py")
    assert project.read("b.py") == after


@pytest.mark.posix
@pytest.mark.parametrize(("is_linked", "room"), [(False, 50), (True, 50), (True, len(LEAK) + 5)])
def test_a_write_that_fails_half_way_loses_nothing(project, is_linked, room):
    project.write({"src/a.py": LEAK})
    if is_linked:
        os.link("src/a.py", "other name")
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    result = run_after(project, limit, "check", "--fix", "--unsafe-fixes")
    assert result.returncode == 2
    assert "src/a.py: cannot be written: File too large" in result.stderr
    assert project.read("src/a.py") == LEAK
    assert os.listdir("src") == ["a.py"]


@pytest.mark.posix
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 130)]
)
def test_a_signal_waits_for_the_end_of_a_write(project, number, status):
    project.write({"src/a.py": RETRACE})
    at_the_rename = (
        "import os, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"sys.addaudithook(lambda name, _: name == 'os.rename' and os.kill(os.getpid(), {number}))"
    )
    assert run_after(project, at_the_rename, "check", "--fix", "--no-cache").returncode == status
    assert project.read("src/a.py") == HOISTED
    assert os.listdir("src") == ["a.py"]


def test_a_file_that_is_saved_during_its_fix_is_left_alone(project, monkeypatch):
    def save_meanwhile(fixer, path):
        fix(fixer, path)
        project.write({"a.py": "saved"})

    fix = check_command.Fixer.fix
    project.write({"a.py": RETRACE})
    monkeypatch.setattr(check_command.Fixer, "fix", save_meanwhile)
    assert (project.check("--fix").exit_code, project.read("a.py")) == (2, "saved")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", ["check", "check --output-format=json", "--help"])
def test_a_full_output_is_an_error(project, arguments):
    project.write({"a.py": PYTHON_2})
    with open("/dev/full", "w") as full:
        command = [*COMMAND, *arguments.split()]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        assert subprocess.run(command, stdout=full, stderr=full).returncode == 2
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert line.endswith("write the output: No space left on device")


@pytest.mark.parametrize("name", ["full", "json"])
def test_a_closed_pipe_is_a_quiet_error(project, name):
    project.write({"a.py": PYTHON_2})
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "check", f"--output-format={name}"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (2, b"")


def test_a_crash_does_not_read_as_findings(project, monkeypatch):
    monkeypatch.setattr(check_command, "check_files", None)
    result = project.check()
    assert result.exit_code == 2
    assert "TypeError" in result.stderr


@pytest.mark.posix
def test_a_working_folder_that_is_gone_is_an_error(project):
    shutil.rmtree(project.root)
    result = project.check()
    assert result.exit_code == 2
    assert "the working folder is gone" in result.stderr
