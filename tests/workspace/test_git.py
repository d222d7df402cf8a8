"""The files that are checked are those that git lists."""

import os
import random
import shutil
from pathlib import Path

import pytest

from flake8_keras_leaks.workspace.discovery import FileFinder
from tests.support import LEAK

pytestmark = pytest.mark.git

FOLDERS = ["", "a/", "a/b/", "a/b/a/", "b/", "b c/", "x.py/"]
FILES = [folder + name for folder in FOLDERS for name in ("m.py", "n.ipynb", "#1.py", "!é.py")]
PIECES = ["*", "*", "**", "a", "b", "b c", "?", "[ab]", "[!a]", "*.py", "m.py", "m*", "x.py"]
PIECES += ["*.ipynb", r"\#1.py", "#1.py", r"\!*", "*é*"]


@pytest.fixture
def repository(project):
    project.git("init", "--quiet")
    return project


def found(folder):
    return {path.relative_to(folder).as_posix() for path in FileFinder().find([folder], False)}


def random_lines(generator):
    for _ in range(generator.randint(0, 4)):
        pattern = "/".join(generator.choices(PIECES, k=generator.choice([1, 1, 2, 3])))
        before = generator.choice(["", "", "!", "!", "/", "!/"])
        yield before + pattern + generator.choice(["", "", "/", " "]) + "\n"


def test_with_and_without_git_the_files_are_those_that_git_lists(repository):
    generator = random.Random(0)
    repository.write(dict.fromkeys(FILES, ""))
    for _ in range(100):
        ignores = {f"{name}.gitignore": "".join(random_lines(generator)) for name in ("", "a/")}
        repository.write(ignores)
        listed = repository.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        expected = set(listed) & set(FILES)
        assert found(repository.root) == expected, ignores
        os.rename(".git/HEAD", ".git/hidden")
        assert found(repository.root) == expected, ignores
        os.rename(".git/hidden", ".git/HEAD")


def test_tracked_files_are_checked_though_ignored(repository, monkeypatch):
    repository.write(dict.fromkeys(["src/data/a.py", "src/data/b.py", "src/gone.py"], LEAK))
    repository.write({".gitignore": "data/\n"})
    repository.git("add", "--force", "src/data/a.py", "src/gone.py")
    os.remove("src/gone.py")
    assert repository.paths() == ["src/data/a.py"]
    assert repository.check().exit_code == 1
    monkeypatch.setenv("GIT_DIR", ".git")  # As in a hook.
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert repository.paths("src") == ["src/data/a.py"]


def test_the_users_own_ignore_file_counts_in_a_worktree_too(repository, tmp_path):
    repository.git("commit", "--quiet", "--allow-empty", "--message=First")
    repository.git("worktree", "add", "--quiet", "../tree")
    repository.write({"../config/git/ignore": "b.py\n", ".git/info/exclude": "c.py\n"})
    repository.write({f"../tree/{name}.py": "" for name in "abc"})
    assert found(tmp_path / "tree") == {"a.py"}


def test_each_repository_in_a_folder_lists_its_own_files(repository, tmp_path):
    for name in ("submodule", "clone"):
        repository.write({f"{name}/a.py": "", f"{name}/b.py": "", f"{name}/.gitignore": "*.py"})
        repository.git("init", "--quiet", name)
        repository.git("-C", name, "add", "--force", "a.py")
    repository.git("-C", "submodule", "commit", "--quiet", "--message=First")
    repository.git("add", "--no-warn-embedded-repo", "submodule")
    assert found(repository.root) == {"submodule/a.py", "clone/a.py"}
    assert found(tmp_path) == {"project/submodule/a.py", "project/clone/a.py"}
    shutil.rmtree("submodule")
    os.mkdir("submodule")  # As a clone leaves it.
    assert found(repository.root) == {"clone/a.py"}


def test_a_repositorys_own_programs_are_not_run(repository):
    repository.write({"a.py": "", "monitor": "#!/bin/sh\ntouch ran\n"})
    os.chmod("monitor", 0o755)
    repository.git("add", "a.py")
    repository.git("config", "core.fsmonitor", "./monitor")
    assert found(repository.root) == {"a.py"}
    assert not Path("ran").exists()


@pytest.mark.parametrize("cause", ["git cannot be run", "index file smaller than expected"])
def test_when_git_fails_the_files_are_still_checked_with_a_warning(repository, monkeypatch, cause):
    repository.write({"a.py": LEAK, "b.py": LEAK, ".gitignore": "b.py", ".git/index": "broken"})
    if cause == "git cannot be run":
        monkeypatch.setenv("PATH", "")
    assert repository.paths() == ["a.py"]
    assert cause in repository.check().stderr
