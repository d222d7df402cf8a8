"""Lists the scripts and notebooks under a folder that git does not ignore."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from flake8_keras_leaks.project.settings import ProjectRoots
from flake8_keras_leaks.workspace import git
from flake8_keras_leaks.workspace.patterns import PathPatterns, covers, matches

SUFFIXES = (".py", ".ipynb")


class Lister:
    """Asks git where there is a repository, and elsewhere reads the .gitignore files.

    Only folders that `enters` accepts are listed. Those that cannot be read end up in `errors`.
    """

    def __init__(self, enters: Callable[[Path], bool]) -> None:
        self._enters = enters
        self.errors: list[tuple[Path, str]] = []
        self.warnings: list[str] = []

    def files(self, top: Path) -> Iterator[Path]:
        try:
            listing = git.list_files(top)
        except git.GitError as error:
            self.warnings.append(
                f"files that match a .gitignore are skipped, even if tracked: {error}"
            )
            listing = None
        if listing is None:
            yield from self._walk(top, _ignores_above(top))
            return
        for folder, cause in listing.unreadable:
            if self._enters(folder):
                self.errors.append((folder, f"cannot be read: {cause}"))
        for name in listing.names:
            if name.endswith(SUFFIXES) and _is_file(path := top / name):
                if self._enters(path.parent):
                    yield path
            elif os.path.exists(f"{top}/{name}/.git"):  # A submodule, or a clone.
                inner = top / name
                if inner != top and not inner.is_symlink() and self._enters(inner):
                    yield from self.files(inner)

    def _walk(self, folder: Path, outer: tuple[PathPatterns, ...]) -> Iterator[Path]:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            self.errors.append((folder, f"cannot be read: {error.strerror}"))
            return
        ignores = outer + _own_ignores(folder)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):  # So a cycle of links cannot trap the walk.
                path = Path(entry.path)
                if not matches(ignores, path, is_folder=True) and self._enters(path):
                    is_repository = git.is_repository(path)
                    yield from self.files(path) if is_repository else self._walk(path, ignores)
            elif entry.name.endswith(SUFFIXES):
                path = Path(entry.path)
                if _is_file(path) and not matches(ignores, path, is_folder=False):
                    yield path


def _is_file(path: Path) -> bool:
    """Whether a path is a regular file, and not a deleted one, a broken link or a pipe."""
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        return isinstance(error, PermissionError)  # Reading it will report that.


def _ignores_above(folder: Path) -> tuple[PathPatterns, ...]:
    """Return the .gitignore files above a named folder, less those that cover it."""
    root = git.repository_root(folder)
    tops = [root] if root else [Path(ProjectRoots()[str(folder)]), Path.cwd()]
    above = (each for each in reversed(folder.parents) if any(map(each.is_relative_to, tops)))
    ignores = (patterns for each in above for patterns in _own_ignores(each))
    return tuple(each for each in ignores if not covers([each], folder, is_folder=True))


def _own_ignores(folder: Path) -> tuple[PathPatterns, ...]:
    lines: list[str] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            lines += (folder / name).read_text("utf-8-sig", "surrogateescape").split("\n")
    return (PathPatterns(folder, tuple(lines)),) if lines else ()
