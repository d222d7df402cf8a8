"""Finds a repository's root, and asks git which files belong to it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from subprocess import CompletedProcess

# Git sets these for a hook. They are wrong in another folder, and in a submodule.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
UNREADABLE = re.compile(r"could not open directory '(.*?)': ([^\n]*)", re.DOTALL)


class GitError(Exception):
    """Git is missing, or refuses to read the repository. The message says which."""


class Listing(NamedTuple):
    names: list[str]  # Relative to the folder. A repository within it is one name.
    unreadable: list[tuple[Path, str]]  # Folders, each with the cause.


def repository_root(folder: Path) -> Path | None:
    """Return the nearest folder from this one upwards that has a `.git`."""
    folders = (folder, *folder.parents)
    return next((each for each in folders if os.path.exists(each / ".git")), None)


def path_in_repository(path: Path) -> Path:
    """Return the path as a hosting service knows it. With no repository, it is from this folder.

    The working directory's repository comes first, because it names a submodule's files too.
    """
    for root in (repository_root(Path.cwd()), repository_root(path.parent), Path.cwd()):
        if root and path.is_relative_to(root):
            return path.relative_to(root)
    return path


def is_repository(folder: Path) -> bool:
    """Whether git has set up this very folder. In a worktree or a submodule, `.git` is a file."""
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")


def list_files(folder: Path) -> Listing | None:
    """Return the files under a folder that are tracked, or that `git add` would add.

    Returns None if the folder is in no repository, or if git ignores the folder itself.
    """
    real = Path(os.path.realpath(folder))
    root = repository_root(real)
    if root is None or not is_repository(root):
        return None
    if real != root and run(real.parent, "check-ignore", "--no-index", f"./{real.name}").stdout:
        return None
    result = run(real, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = os.fsdecode(result.stdout).split("\0")[:-1]
    warnings = UNREADABLE.findall(os.fsdecode(result.stderr))
    unreadable = [(folder / os.path.relpath(root / name, real), cause) for name, cause in warnings]
    return Listing(names, unreadable)


def run(folder: Path, *arguments: str) -> CompletedProcess[bytes]:
    """Run git in a folder. Raises GitError."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    try:
        result = subprocess.run(
            # A repository's own file monitor is a program, and a linter must not run it.
            ["git", "-C", folder, "-c", "core.fsmonitor=", *arguments],
            env={**environment, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from error
    if result.returncode not in (0, 1):  # For check-ignore, 1 means no.
        raise GitError(os.fsdecode(result.stderr).strip().partition("\n")[0])
    return result
