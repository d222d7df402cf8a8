"""Finds the files to check."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flake8_keras_leaks.settings import ProjectRoots, load_settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SUFFIXES = (".py", ".ipynb")
NEVER_WALKED = frozenset(
    {
        *(".git", ".hg", ".svn", ".eggs", ".nox", ".tox", ".venv", "venv", ".ipynb_checkpoints"),
        *("__pycache__", "__pypackages__", "dist-packages", "node_modules", "site-packages"),
    }
)
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


class _Patterns(NamedTuple):
    folder: Path
    lines: tuple[str, ...]


class _Filter(NamedTuple):
    """The patterns in force in a folder, kept apart so that `!` in one cannot undo the other."""

    gitignore: tuple[_Patterns, ...] = ()
    exclude: tuple[_Patterns, ...] = ()

    def entering(self, folder: Path) -> _Filter:
        lines: list[str] = []
        for name in (".git/info/exclude", ".gitignore"):
            with suppress(OSError):
                lines += (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
        exclude = load_settings(folder).exclude if os.path.isfile(folder / "pyproject.toml") else ()
        return _Filter(
            self.gitignore + _patterns(folder, lines), self.exclude + _excluding(folder, exclude)
        )

    def skips(self, path: Path, is_folder: bool) -> bool:
        return any(_matches(patterns, path, is_folder) for patterns in self)


class Finder:
    """`exclude` holds patterns from the command line. Unreadable folders end up in `errors`."""

    def __init__(self, exclude: Sequence[str] = ()) -> None:
        self._exclude = exclude
        self._filters: dict[Path, _Filter] = {}
        self.errors: list[tuple[Path, str]] = []

    def find(self, paths: Iterable[Path], force_exclude: bool) -> list[Path]:
        """What is named is checked even if a pattern covers it, unless `force_exclude`."""
        found: list[Path] = []
        for path in paths:
            if force_exclude and self.is_excluded(path):
                continue
            if not os.path.isdir(path):
                found.append(path)
                continue
            gitignore, exclude = (
                tuple(each for each in group if not _matches([each], path, is_folder=True))
                for group in self._filter_above(path)
            )
            if not path.is_relative_to(Path.cwd()):
                exclude += _excluding(path, self._exclude)
            found += self._walk(path, _Filter(gitignore, exclude))
        # A file that is reached twice is checked once, under its own name before that of a link.
        links = set(filter(os.path.islink, found))
        found.sort(key=lambda path: (path in links, path.parts), reverse=True)
        real = cache(os.path.realpath)  # It looks at each folder on the way, so ask it seldom.
        by_target = {
            real(path)
            if path in links
            else os.path.join(real(os.path.dirname(path)), path.name): path
            for path in found
        }
        return sorted(by_target.values(), key=attrgetter("parts"))

    def is_excluded(self, path: Path) -> bool:
        return _matches(self._filter_above(path).exclude, path, os.path.isdir(path))

    def _filter_above(self, path: Path) -> _Filter:
        """From the top of the repository, or else of the project, down to the folder of `path`."""
        if path.parent not in self._filters:
            folder = path if os.path.isdir(path) else path.parent
            folders = (folder, *folder.parents)
            repositories = [each for each in folders if os.path.exists(each / ".git")]
            tops = repositories[:1] or [Path(ProjectRoots()[str(folder)]), Path.cwd()]
            result = _Filter(exclude=_excluding(Path.cwd(), self._exclude))
            for above in reversed(path.parents):
                if any(above.is_relative_to(top) for top in tops):
                    result = result.entering(above)
            self._filters[path.parent] = result
        return self._filters[path.parent]

    def _walk(self, folder: Path, outer: _Filter) -> Iterator[Path]:
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            self.errors.append((folder, f"cannot be read: {error.strerror}"))
            return
        patterns = outer.entering(folder)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):  # So a cycle of links cannot trap the walk.
                path = Path(entry.path)
                if not _is_foreign(path) and not patterns.skips(path, is_folder=True):
                    yield from self._walk(path, patterns)
            elif entry.name.endswith(SUFFIXES) and os.path.isfile(entry):
                path = Path(entry.path)
                if not patterns.skips(path, is_folder=False):
                    yield path


def _is_foreign(folder: Path) -> bool:
    markers = (os.path.join(folder, marker) for marker in ENVIRONMENT_MARKERS)
    return folder.name in NEVER_WALKED or any(map(os.path.exists, markers))


def _patterns(folder: Path, lines: Sequence[str]) -> tuple[_Patterns, ...]:
    return (_Patterns(folder, tuple(lines)),) if lines else ()


def _excluding(folder: Path, lines: Sequence[str]) -> tuple[_Patterns, ...]:
    """Unlike a .gitignore file, it also takes paths as a shell completes them: `./old`."""
    here = re.compile(rf"^(\.|{re.escape(folder.as_posix())})(?=/)")
    return _patterns(folder, [here.sub("", line) for line in lines])


@cache
def _compiled(lines: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines([])
    for line in lines:
        with suppress(ValueError):  # Git, too, passes over a pattern that it cannot read.
            spec += GitIgnoreSpec.from_lines([line])
    return spec


def _matches(patterns: Sequence[_Patterns], path: Path, is_folder: bool) -> bool:
    """The innermost file that has a say decides."""
    for folder, lines in reversed(patterns):
        if path != folder and path.is_relative_to(folder):
            name = path.relative_to(folder).as_posix() + "/" * is_folder
            verdict = _compiled(lines).check_file(name).include
            if verdict is not None:
                return verdict
    return False
