"""The hooks, run by the real pre-commit, which installs this project from a git repository."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.lsp.editor import Editor
from tests.support import (
    CLEARED,
    CLEARS,
    HOISTED,
    LEAK,
    RETRACE,
    TWO_FILES,
    notebook,
    places,
    shell_with,
)

pytestmark = pytest.mark.git

CHECKOUT = Path(__file__).parents[2]
INSTALLED = ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml")


def commit_all(folder):
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "All"], ["tag", "v1"]):
        subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("hooks")
    package, caches = "flake8_keras_leaks", shutil.ignore_patterns("__pycache__")
    shutil.copytree(CHECKOUT / package, folder / package, ignore=caches)
    for name in INSTALLED:
        shutil.copy(CHECKOUT / name, folder)
    commit_all(folder)
    return folder


@pytest.fixture
def pre_commit(project, repository):
    def run(repo, *arguments):
        if repo:
            project.write({".pre-commit-config.yaml": json.dumps({"repos": [repo]})})
        subprocess.run(["git", "add", "."], check=True)
        environment = {**os.environ, "PRE_COMMIT_HOME": str(repository.with_name("pre-commit"))}
        return project.python("-m", "pre_commit", "run", *arguments, env=environment)

    subprocess.run(["git", "init", "--quiet"], check=True)
    return run


def test_from_a_leaking_project_to_a_green_run(project, pre_commit, repository):
    def run(hook, *arguments):
        repo = {"repo": str(repository), "rev": "v1", "hooks": [{"id": hook, "args": arguments}]}
        return pre_commit(repo, "--all-files")

    project.write({**TWO_FILES, "a.ipynb": notebook(LEAK), "b.py": RETRACE, "old/c.py": LEAK})
    project.configure('exclude = ["old"]')
    result = run("keras-leaks")
    assert result.returncode == 1
    assert places(result.stdout) == [
        "a.ipynb:cell 1:5:13: KLK101",
        "b.py:4:13: KLK201",
        "train.py:4:13: KLK101",
    ]
    assert run("keras-leaks-fix").returncode == 1
    assert (project.read("a.ipynb"), project.read("b.py")) == (notebook(LEAK), HOISTED)
    assert "files were modified by this hook" in run("keras-leaks-fix", "--unsafe-fixes").stdout
    assert (project.read("a.ipynb"), project.read("old/c.py")) == (notebook(CLEARED), LEAK)
    assert run("keras-leaks").returncode == 0


def test_every_machine_agrees_after_init(project, pre_commit, repository, tmp_path, monkeypatch):
    found, bare = ["train.py:4:5: KLK108"], os.path.dirname(shutil.which("git"))
    repo = {"repo": str(repository), "rev": "v1", "hooks": [{"id": "keras-leaks"}]}
    project.write({"train.py": CLEARS})
    monkeypatch.setenv("PATH", bare)
    result = pre_commit(repo, "--all-files")
    assert result.returncode == 0 and "hides 1 finding" in result.stdout
    with monkeypatch.context() as shell:
        for name, value in shell_with("2.19.1", tmp_path).items():
            shell.setenv(name, value)
        result = pre_commit(repo, "--all-files")
        assert places(result.stdout) == project.found() == found
        assert "CI will differ" in result.stdout
        os.remove(".pre-commit-config.yaml")
        assert project.run("init", f"--repo={repository}", "--rev=v1").exit_code == 0
    result = pre_commit(None, "--all-files")
    assert places(result.stdout) == project.found() == found
    assert "Warning" not in result.stdout
    with Editor() as editor:
        assert [each.code for each in editor.open("train.py", CLEARS)] == ["KLK108"]


def test_as_an_additional_dependency_of_flake8(project, pre_commit, repository):
    hook = {
        # What flake8's own repository defines, which would take the network to clone.
        "id": "flake8",
        "name": "flake8",
        "entry": "flake8",
        "language": "python",
        "types": ["python"],
        "args": ["--require-plugins=flake8-keras-leaks"],
        "additional_dependencies": ["flake8", f"git+{repository.as_uri()}@v1"],
    }
    project.write(TWO_FILES)
    result = pre_commit({"repo": "local", "hooks": [hook]}, "--files", "train.py")
    assert result.returncode == 1
    assert places(result.stdout) == ["train.py:4:13: KLK101"]
