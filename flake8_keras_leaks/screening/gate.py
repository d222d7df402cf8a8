"""Which files can lead to Keras through their imports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ..sources import KERAS_PACKAGES, Sources, is_file
from .outline import Outline


class Gate:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.outline_of_text = cache(Outline)  # An editor's text can differ from the file's.
        self.outline = cache(self._outline_of_file)
        self._leads_to_keras: dict[str, bool] = {}
        self._modules: dict[Outline, list[str | None]] = {}
        self._mentions: dict[tuple[Outline, str], bool] = {}

    def _outline_of_file(self, module: str) -> Outline:
        return self.outline_of_text(module, self.sources.text(module) or "")

    def admits(self, outline: Outline) -> bool:
        modules = self._modules_of(outline)
        return None in modules or any(self._reaches_keras(module) for module in modules if module)

    def mentions(self, outline: Outline, pattern: re.Pattern[str]) -> bool:
        """Whether the file's code matches, or that of a file of the project that it imports."""
        for each in (outline, *self.imported_outlines(outline)):
            key = each, pattern.pattern
            if key not in self._mentions:
                self._mentions[key] = bool(pattern.search(each.code))
            if self._mentions[key]:
                return True
        return False

    def imported_outlines(self, outline: Outline) -> list[Outline]:
        """Of the project's files that this one imports, directly or not."""
        found = {outline.path}
        queue = [outline]
        for importer in queue:
            for module in self._modules_of(importer):
                if module and module not in found:
                    found.add(module)
                    queue.append(self.outline(module))
        return [each for each in queue[1:] if is_file(each.path)]

    def _reaches_keras(self, start: str) -> bool:
        known = self._leads_to_keras
        if start in known:
            return known[start]
        came_from: dict[str, str | None] = {start: None}
        queue = [start]
        for importer in queue:
            for module in self._modules_of(self.outline(importer)):
                if module is None or known.get(module):
                    step: str | None = importer
                    while step is not None:
                        known[step], step = True, came_from[step]
                    return True
                if module not in came_from and module not in known:
                    came_from[module] = importer
                    queue.append(module)
        known.update(dict.fromkeys(queue, False))
        return False

    def _modules_of(self, outline: Outline) -> list[str | None]:
        """Those that it imports. None stands for Keras itself."""
        if outline not in self._modules:
            self._modules[outline] = list(dict.fromkeys(self._find_modules(outline)))
        return self._modules[outline]

    def _find_modules(self, outline: Outline) -> Iterator[str | None]:
        for _, name, member in outline.imports:
            if name.partition(".")[0] in KERAS_PACKAGES:
                yield None
            names = [name]
            if member:
                names.append(name + member if name.endswith(".") else f"{name}.{member}")
            elif "." in name:
                names.append(name.partition(".")[0])
            yield from filter(None, (self.sources.find(name, outline.path) for name in names))
