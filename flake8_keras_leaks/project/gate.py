"""The gate: whether a file's imports lead to a package that makes models.

Every linted file passes through here, and most have nothing to do with Keras. So imports are found
in the text, without parsing it. One that is only in a string merely lets a file through.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.project.sources import Sources

# It only looks ahead, so that an open bracket in prose cannot swallow the imports below it.
IMPORT = re.compile(r"import\b[ \t]*(?=(\((?:#.*|[^()])*|[^\n;#]*))")
CONTINUED = re.compile(r"(?m)^([^#\n]*)\\\n")  # In a comment, a backslash continues nothing.
BEFORE_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\b\s*([\w. \t]+?)\s*)?$")


class Gate:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._leads_to_models: dict[str, bool] = {}
        self._imports: dict[str, list[str | None]] = {}

    def admits(self, path: str, text: str) -> bool:
        """Whether a file's imports lead to models. `text` may differ from what is saved."""
        modules = self._read_imports(path, text)
        if text == self._sources.known_text(path):
            self._imports[path] = modules
        return None in modules or any(self._reaches_models(each) for each in modules if each)

    def _reaches_models(self, start: str) -> bool:
        known = self._leads_to_models
        if start in known:
            return known[start]
        came_from: dict[str, str | None] = {start: None}
        queue = [start]
        for importer in queue:
            if importer not in self._imports:
                text = self._sources.text(importer) or ""
                self._imports[importer] = self._read_imports(importer, text)
            for module in self._imports[importer]:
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

    def _read_imports(self, path: str, text: str) -> list[str | None]:
        """Return the project's modules that it imports.

        None stands for a package that makes models.
        """
        found: list[str | None] = []
        for module, member in dict.fromkeys(_imports_in(text)):
            modules = self._sources.imported(module, member, path)
            found += modules or ([None] if knowledge.makes_models(module) else [])
        found += self._sources.imported_by_name(path)
        return found


def _imports_in(text: str) -> Iterator[tuple[str, str]]:
    text = CONTINUED.sub(r"\1 ", text) if "\\\n" in text else text
    for match in IMPORT.finditer(text):
        line_start = text.rfind("\n", 0, match.start()) + 1
        if before := BEFORE_IMPORT.search(text[line_start : match.start()]):
            items = re.sub(r"#.*|\(|\s*(\.)\s*", r"\1", match[1]).split(",")
            for words in filter(None, map(str.split, items)):
                yield ("".join(before[1].split()), words[0]) if before[1] else (words[0], "")
