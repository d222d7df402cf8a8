"""Chooses the files to check: what git would list, less environments and what is excluded."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path

from flake8_keras_leaks.project.settings import is_top, own_settings
from flake8_keras_leaks.workspace.display import shown_path
from flake8_keras_leaks.workspace.listing import SUFFIXES, Lister
from flake8_keras_leaks.workspace.patterns import PathPatterns, covers, matches

NEVER_WALKED = frozenset(
    {
        *(".git", ".hg", ".svn", ".eggs", ".nox", ".tox", ".venv", "venv", ".ipynb_checkpoints"),
        *("__pycache__", "__pypackages__", "dist-packages", "node_modules", "site-packages"),
    }
)
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


class FileFinder:
    """Finds the files to check, less the command line's `exclude`. It notes each failure."""

    def __init__(self, exclude: Sequence[str] = ()) -> None:
        self._exclude = exclude
        self._excludes = cache(self._excludes_in)
        self.errors: list[tuple[Path, str]] = []
        self.warnings: list[str] = []

    def find(self, paths: Sequence[Path], force_exclude: bool) -> list[Path]:
        """Return the files to check. A named one is never excluded, unless `force_exclude`."""
        found: list[Path] = []
        for path in paths:
            if not (force_exclude and self.is_excluded(path)):
                found += self._files_under(path) if os.path.isdir(path) else [path]
        if not found and not self.errors:
            self.warnings.append(f"no file was checked, because {self._why_none(paths)}")
        return _without_aliases(found)

    def is_excluded(self, path: Path) -> bool:
        return covers(self._excludes(path.parent), path, os.path.isdir(path))

    def _excludes_in(self, folder: Path) -> tuple[PathPatterns, ...]:
        """Return the command line's patterns, and each pyproject.toml's down to a folder."""
        if is_top(folder):
            return PathPatterns.from_user(Path.cwd(), self._exclude), *_own_excludes(folder)
        return self._excludes(folder.parent) + _own_excludes(folder)

    def _files_under(self, top: Path) -> list[Path]:
        outer = tuple(each for each in self._excludes(top) if not _covers_all(each, top))
        if not top.is_relative_to(Path.cwd()):
            outer += (PathPatterns.from_user(top, self._exclude),)

        @cache
        def excludes(folder: Path) -> tuple[PathPatterns, ...] | None:
            """Return the patterns in force in a folder, or None if the folder is skipped."""
            if folder == top:
                return outer
            above = excludes(folder.parent)
            if above is None or _is_foreign(folder) or matches(above, folder, is_folder=True):
                return None
            return above + _own_excludes(folder)

        lister = Lister(enters=lambda folder: excludes(folder) is not None)
        files = [
            path
            for path in lister.files(top)
            if not matches(excludes(path.parent) or (), path, is_folder=False)
        ]
        self.errors += lister.errors
        self.warnings += lister.warnings
        return files

    def _why_none(self, paths: Sequence[Path]) -> str:
        """Return each cause that kept a file from being checked, with one example."""
        examples: dict[str, Path] = {}
        for path in paths:
            for cause, example in self._skipped(path):
                examples.setdefault(cause, example)
        causes = [f"{cause} {shown_path(example)}" for cause, example in examples.items()]
        places = ", ".join(map(str, paths))
        return ", and ".join(causes) or f"there is no .py or .ipynb file in {places}"

    def _skipped(self, top: Path) -> Iterator[tuple[str, Path]]:
        excluded = "`exclude` covers files such as"
        if not os.path.isdir(top):
            yield excluded, top
            return
        patterns = [*self._excludes(top), PathPatterns.from_user(top, self._exclude)]
        for name, folders, files in os.walk(top):
            folder = Path(name)
            if folder != top and _is_foreign(folder):
                folders.clear()
                if folder.name != ".git":
                    yield "environments and caches are skipped, such as", folder
            elif sources := sorted(each for each in files if each.endswith(SUFFIXES)):
                file = folder / sources[0]
                if not file.is_file():
                    yield "broken links and pipes are skipped, such as", file
                elif covers(patterns, file) or self.is_excluded(file):
                    yield excluded, file
                else:
                    yield "git ignores (see .gitignore) files such as", file
                folders.clear()  # One example will do, and an ignored tree can be huge.


def _own_excludes(folder: Path) -> tuple[PathPatterns, ...]:
    settings = own_settings(folder)
    return (PathPatterns.from_user(folder, settings.exclude),) if settings else ()


def _covers_all(patterns: PathPatterns, folder: Path) -> bool:
    """Whether patterns from above a folder exclude the whole of it, as `old` and `old/**` do."""
    any_file = folder / "\1" / "\1"
    is_covered = covers([patterns], folder, is_folder=True) or matches([patterns], any_file, False)
    return is_covered and patterns.folder != folder


def _is_foreign(folder: Path) -> bool:
    markers = (os.path.join(folder, marker) for marker in ENVIRONMENT_MARKERS)
    return folder.name in NEVER_WALKED or any(map(os.path.exists, markers))


def _without_aliases(paths: list[Path]) -> list[Path]:
    """Return each file once, under its own name before that of a link."""
    links = set(filter(os.path.islink, paths))
    real = cache(os.path.realpath)  # It looks at each folder on the way, so ask it seldom.
    by_target = {
        real(path) if path in links else os.path.join(real(os.path.dirname(path)), path.name): path
        for path in sorted(paths, key=lambda path: (path in links, path.parts), reverse=True)
    }
    return sorted(by_target.values(), key=attrgetter("parts"))
