"""The scripts near a file, which may import it or share its process."""

from __future__ import annotations

import os
import re
from functools import cache

from flake8_keras_leaks.project.sources import INSTALLED, Sources, is_file


class Neighbours:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._list = cache(_files_and_folders)
        self._folders = cache(self._folders_near)
        self._having = cache(self._scripts_having)
        self.scripts_in = sources.reads.question(self._scripts_in)
        self.near = sources.reads.question(self._near)

    def _scripts_in(self, folder: str) -> list[str]:
        return self._list(folder)[0]

    def _near(self, folder: str, pattern: str) -> list[str]:
        """Return the scripts near a folder's files whose text has a match for a pattern."""
        return [path for each in self._folders(folder) for path in self._having(each, pattern)]

    def _scripts_having(self, folder: str, pattern: str) -> list[str]:
        search = re.compile(pattern).search
        return [each for each in self._scripts_in(folder) if search(self._sources.text(each) or "")]

    def _folders_near(self, folder: str) -> list[str]:
        """Return a folder, those above it, and the root's own.

        A search of the whole root could take minutes, as that may be a home folder.
        """
        root, folders = self._sources.root(os.path.join(folder, "")), [folder]
        while folders[-1].startswith(root + os.sep):
            folders.append(os.path.dirname(folders[-1]))
        if folders[-1] == root:
            folders += self._list(root)[1]
        return list(dict.fromkeys(folders))


def _files_and_folders(folder: str) -> tuple[list[str], list[str]]:
    _, folders, files = next(os.walk(folder), ("", [], []))
    folders = [name for name in folders if not name.startswith(".") and name not in INSTALLED]
    return (
        [os.path.join(folder, name) for name in sorted(files) if is_file(name)],
        [os.path.join(folder, name) for name in sorted(folders)],
    )
