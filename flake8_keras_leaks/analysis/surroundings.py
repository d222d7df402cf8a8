"""The code that runs in one process with a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache

from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.project.sources import INSTALLED, is_file


class Surroundings:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._list = cache(_files_and_folders)

    def files_in_same_process(self, outline: Outline) -> list[Outline]:
        """Return a file, what it imports, and then the scripts nearby that import it, with their
        imports.

        A caller can set global state, such as the back end, before the file's own code runs.
        """
        found = {each.path: each for each in self._modules.with_imports(outline)}
        for importer in self.importers(outline.path):
            for each in self._modules.with_imports(importer):
                found.setdefault(each.path, each)
        return list(found.values())

    def fellow_pages(self, outline: Outline) -> list[Outline]:
        """Return the other scripts nearby that one framework reruns, with their imports."""
        row, sources = self._modules.rerun_row(outline), self._modules.sources
        nearby = self.nearby(outline.path) if row else []
        folder = os.path.join(os.path.dirname(outline.path), "pages")
        paths = [p for p in (*nearby, *self._list(folder)[0]) if row and sources.text(p)]
        pages = [each for each in map(self._modules.outline, paths) if each]
        pages = [each for each in pages if self._modules.rerun_row(each) == row]
        return [each for page in pages for each in self._modules.with_imports(page)]

    def importers(self, file: str) -> Iterator[Outline]:
        """Yield the scripts nearby that import a file, directly or not."""
        sources = self._modules.sources
        left, queue = [path for path in self.nearby(file) if path != file], [file]
        for imported in queue:
            name = os.path.basename(imported.removesuffix(".py").removesuffix(f"{os.sep}__init__"))
            word = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
            for path in [path for path in left if word.search(sources.text(path) or "")]:
                outline = self._modules.outline(path)
                if outline and any(
                    imported in sources.imported(module, member, path)
                    for _, module, member in outline.imports
                ):
                    left.remove(path)
                    queue.append(path)
                    yield outline

    def nearby(self, file: str) -> list[str]:
        """Return the scripts above a file and in the root's own folders.

        A search of the whole root could take minutes, as that may be a home folder.
        """
        root, folders = self._modules.sources.root(file), [os.path.dirname(file)]
        while folders[-1].startswith(root + os.sep):
            folders.append(os.path.dirname(folders[-1]))
        if folders[-1] == root:
            folders += self._list(root)[1]
        return [path for folder in dict.fromkeys(folders) for path in self._list(folder)[0]]


def _files_and_folders(folder: str) -> tuple[list[str], list[str]]:
    _, folders, files = next(os.walk(folder), ("", [], []))
    folders = [name for name in folders if not name.startswith(".") and name not in INSTALLED]
    return (
        [os.path.join(folder, name) for name in sorted(files) if is_file(name)],
        [os.path.join(folder, name) for name in sorted(folders)],
    )
