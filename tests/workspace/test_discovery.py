"""Which files a run checks."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import LEAK, notebook


@pytest.fixture(params=[pytest.param("with git", marks=pytest.mark.git), "without git"])
def project(project, request):
    """Git lists the files in a repository, and elsewhere we read the .gitignore files."""
    if request.param == "with git":
        project.git("init", "--quiet")
    return project


def write_leaks(project, *names):
    project.write(dict.fromkeys(names, LEAK))


def test_walks_folders_for_scripts_and_notebooks(project):
    write_leaks(project, "a.py", "deep/er/b.py", "notes.txt")
    project.write({"c.ipynb": notebook(LEAK), ".ipynb_checkpoints/c.ipynb": notebook(LEAK)})
    assert project.paths() == ["a.py", "c.ipynb", "deep/er/b.py"]
    assert project.paths("deep", "deep/er/b.py") == ["deep/er/b.py"]


def test_skips_environments_whatever_their_name(project):
    write_leaks(project, "a.py", ".venv/b.py", "tf/lib/c.py", "conda/d.py", "x/site-packages/e.py")
    project.write({"tf/pyvenv.cfg": "", "conda/conda-meta/history": ""})
    assert project.paths() == ["a.py"]


def test_honours_gitignore_files_at_every_level(project):
    write_leaks(project, "a.py", "out/b.py", "src/gen_c.py", "src/gen_keep.py", "src/mine.py")
    project.write(
        {
            ".gitignore": "\ufeffout/\r\n# generated\r\ngen_*.py\r\n!\r\n",
            "src/.gitignore": "!gen_keep.py\n",
            ".git/info/exclude": "mine.py\n",
        }
    )
    assert project.paths() == ["a.py", "src/gen_keep.py"]
    assert project.paths("src") == ["src/gen_keep.py"]


@pytest.mark.parametrize("pattern", ["old", "old/", "./old", "/old", "old/*.py", "old/**", "b.py"])
def test_exclude(project, pattern):
    write_leaks(project, "a.py", "old/b.py")
    assert project.paths(f"--exclude={pattern}") == ["a.py"]
    project.configure(f'exclude = ["{pattern}"]')
    assert project.paths() == ["a.py"]


def test_exclude_takes_a_list_and_absolute_paths(project):
    write_leaks(project, "a.py", "old/b.py", "c.py")
    assert project.paths(f"--exclude={project.root}/old,c.py") == ["a.py"]


def test_a_project_outside_the_working_directory(project, monkeypatch, tmp_path):
    write_leaks(project, "a.py", "old/b.py", "out/c.py", "tests/d.py")
    project.configure('exclude = ["old"]')
    project.write({".gitignore": "out\n"})
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert project.paths(str(project.root), "--exclude=tests") == [
        f"{project.root.as_posix()}/a.py"
    ]


def test_what_is_named_is_checked_unless_exclusion_is_forced(project):
    write_leaks(project, "old/b.py", "out/c.py", "script")
    project.configure('exclude = ["old"]')
    project.write({".gitignore": "out\n"})
    assert project.paths("old", "out", "script") == ["old/b.py", "out/c.py", "script"]
    assert project.paths("--force-exclude", "old/b.py", "out/c.py") == ["out/c.py"]
    assert project.found("--force-exclude", "--stdin-filename=old/b.py", stdin=LEAK) == []


@pytest.mark.posix
def test_links_cannot_trap_the_walk_or_double_a_finding(project):
    write_leaks(project, "src/a.py")
    os.symlink("..", "src/up")
    os.symlink("loop.py", "loop.py")
    os.symlink("nowhere.py", "dangling.py")
    os.symlink("src/a.py", "alias.py")
    os.mkfifo("pipe.py")
    assert project.paths() == ["src/a.py"]
    result = project.check("loop.py")
    assert result.exit_code == 2
    assert "loop.py: cannot be read: Too many levels of symbolic links" in result.stderr


@pytest.mark.posix
def test_unreadable_files_and_folders_are_named_and_the_rest_is_checked(project):
    write_leaks(project, "a.py", "secret.py", "locked/b.py")
    os.chmod("secret.py", 0)
    os.chmod("locked", 0)
    command = [sys.executable, "-m", "flake8_keras_leaks", "check"]
    if os.geteuid() == 0:  # Root reads everything, until it gives up that right.
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    result = subprocess.run(command, capture_output=True, text=True)
    os.chmod("locked", 0o700)
    assert result.returncode == 2
    assert "secret.py: cannot be read: Permission denied" in result.stderr
    assert "locked: cannot be read: Permission denied" in result.stderr
    assert "a.py:5:13: KLK101" in result.stdout


@pytest.mark.parametrize("pattern", ["old", "old/**", "/old/er"])
def test_a_named_folder_is_checked_however_it_is_excluded(project, pattern):
    write_leaks(project, "old/er/b.py")
    project.configure(f'exclude = ["{pattern}"]')
    assert project.paths() == []
    assert project.paths("old/er") == ["old/er/b.py"]


def test_a_gitignore_that_takes_back_only_python_files(project):
    write_leaks(project, "a.py", "src/b.py")
    project.write({".gitignore": "*\n!*/\n!*.py\n", "src/c.ipynb": notebook(LEAK)})
    assert project.paths() == ["a.py", "src/b.py"]
    assert project.paths("src") == ["src/b.py"]


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({"notes.txt": ""}, "", "there is no .py or .ipynb file in"),
        (
            {"src/a.py": "", ".gitignore": "*"},
            "",
            "git ignores (see .gitignore) files such as src/a.py",
        ),
        ({"src/a.py": ""}, "--exclude=src", "`exclude` covers files such as src/a.py"),
        (
            {"a.py": ""},
            "--exclude=a.py --force-exclude a.py",
            "`exclude` covers files such as a.py",
        ),
        ({}, "--exclude=a.py --force-exclude --stdin-filename=a.py", "`exclude` covers a.py"),
        (
            {"tf/a.py": "", "tf/pyvenv.cfg": ""},
            "",
            "environments and caches are skipped, such as tf",
        ),
        ({}, "--output-format=sarif", "there is no"),
        ({}, "--write-baseline=b.json", "there is no"),
    ],
)
def test_checking_no_file_gets_a_warning_that_says_why(project, files, arguments, cause):
    project.write(files)
    result = project.check(*arguments.split())
    assert result.exit_code == 0
    assert f"Warning: no file was checked, because {cause}" in result.stderr


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the shell expands wildcards")
def test_wildcards_and_backslashes_on_windows(project):
    write_leaks(project, "a.py", "old/b.py", "old/c.py")
    assert project.paths("*.py", r"old\b*") == ["a.py", "old/b.py"]
    command = "-m", "flake8_keras_leaks", "check", "--output-format=json", "--exclude", r".\old\*"
    assert [each["path"] for each in json.loads(project.python(*command).stdout)] == ["a.py"]
