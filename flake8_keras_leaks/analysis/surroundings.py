"""The code that runs in one process with a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import Outline


class Surroundings:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._neighbours = modules.neighbours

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
        row, folder = self._modules.rerun_row(outline), os.path.dirname(outline.path)
        if not row:
            return []
        nearby = self._neighbours.near(folder, ".")
        paths = [*nearby, *self._neighbours.scripts_in(os.path.join(folder, "pages"))]
        pages = [each for each in map(self._modules.outline, paths) if each]
        pages = [each for each in pages if self._modules.rerun_row(each) == row]
        return [each for page in pages for each in self._modules.with_imports(page)]

    def importers(self, file: str) -> Iterator[Outline]:
        """Yield the scripts nearby that import a file, directly or not."""
        sources, queue = self._modules.sources, [file]
        for imported in queue:
            name = os.path.basename(imported.removesuffix(".py").removesuffix(f"{os.sep}__init__"))
            word = rf"{re.escape(name)}\b(?<!\w{re.escape(name)})"
            for path in self._neighbours.near(os.path.dirname(file), word):
                outline = path not in queue and self._modules.outline(path)
                if outline and any(
                    imported in sources.imported(module, member, path)
                    for _, module, member in outline.imports
                ):
                    queue.append(path)
                    yield outline
