"""`--fix` and `--diff`. The edits themselves are tested in tests/fixes."""

import os
import shutil
import subprocess

import pytest

from tests.support import CLEARED, HOISTED, LEAK, PYTHON_2, RETRACE, TWO_FILES


def test_fix_applies_only_safe_fixes_and_reports_the_rest(project):
    project.write({"a.py": LEAK, "b.py": RETRACE})
    result = project.check("--fix")
    assert (project.read("a.py"), project.read("b.py")) == (LEAK, HOISTED)
    assert result.exit_code == 1
    assert "Checked 2 files: 1 fixed, 1 finding left." in result.stderr
    assert "KLK201" not in result.stdout


def test_unsafe_fixes_need_fix_too(project):
    project.write({"a.py": LEAK})
    assert project.check("--unsafe-fixes").exit_code == 1
    assert project.read("a.py") == LEAK
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    assert project.read("a.py") == CLEARED


def test_a_second_run_does_not_touch_the_file(project):
    project.write(TWO_FILES)
    project.check("--fix", "--unsafe-fixes")
    before = os.stat("train.py")
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    after = os.stat("train.py")
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert project.read("models.py") == TWO_FILES["models.py"]


def test_what_is_not_reported_is_not_fixed(project):
    silenced = RETRACE.replace("* 2)", "* 2)  # noqa: KLK201")
    project.write({"a.py": LEAK, "b.py": silenced})
    assert project.check("--fix", "--unsafe-fixes", "--ignore=KLK101").exit_code == 0
    assert (project.read("a.py"), project.read("b.py")) == (LEAK, silenced)


@pytest.mark.git
def test_diff_writes_nothing_and_is_a_patch_for_what_fix_does(project):
    as_on_windows = RETRACE.replace("\n", "\r\n").rstrip()
    project.write({"a.py": LEAK, "src/b.py": as_on_windows})
    assert b"clear_session" not in project.check("--diff").stdout_bytes
    result = project.check("--diff", "--unsafe-fixes")
    assert result.exit_code == 1
    assert (project.read("a.py"), project.read("src/b.py")) == (LEAK, as_on_windows)
    subprocess.run(["git", "apply", "-p0"], input=result.stdout_bytes, check=True)
    assert project.read("a.py") == CLEARED
    assert project.read("src/b.py") == HOISTED.replace("\n", "\r\n").rstrip()


def test_standard_input_is_fixed_to_standard_output(project):
    project.write({"a.py": "untouched"})
    result = project.check("--fix", "--stdin-filename=a.py", "-", stdin=RETRACE)
    assert (result.exit_code, result.stdout) == (0, HOISTED)
    assert project.read("a.py") == "untouched"
    for unfixable in (LEAK, PYTHON_2):
        result = project.check("--fix", "-", stdin=unfixable)
        assert (result.exit_code, result.stdout) == (1, unfixable)
        assert "KLK" in result.stderr


NAMES = ["a b.py", " c.py", "d\t.py", "e\n.py", '"f".py', "g\\n.py", "größe.py", "a/h.py", "-i.py"]
NAMES += ["##[j].py", "k 2026-01-01 00:00:00.py", "caf\udce9.py"]


@pytest.mark.linux
@pytest.mark.parametrize("command", ["git apply -p0", "patch -p0 --binary --batch"])
def test_a_patch_applies_whatever_the_file_is_called(project, command):
    if not shutil.which(command.split()[0]) and not os.environ.get("CI"):
        pytest.skip("the program is not installed")
    project.write({**dict.fromkeys(NAMES, RETRACE), "no suffix ": RETRACE, "target": RETRACE})
    project.write({"old_mac.py": RETRACE.replace("\n", "\r")})
    os.symlink("target", "link.py")
    patch = project.check("--diff", ".", "no suffix ").stdout_bytes
    subprocess.run(command.split(), input=patch, check=True)
    assert {project.read(name) for name in (*NAMES, "no suffix ", "link.py")} == {HOISTED}
    assert project.read("old_mac.py") == HOISTED.replace("\n", "\r")
