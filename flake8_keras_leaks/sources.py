"""A project's files as they are at one moment, and which of them an import means."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from importlib.util import decode_source
from pathlib import Path

from .settings import project_root

KERAS_PACKAGES = frozenset({"tensorflow", "keras", "tf_keras", "keras_core", "scikeras"})
INSTALLED = ("site-packages", "dist-packages")


class Sources:
    """A module is the path of its file, or of its folder if it is a namespace package.

    Paths are strings here, because every linted file passes through and `Path` is slow.
    """

    def __init__(self, unsaved: Mapping[Path, str]) -> None:
        self._texts: dict[str, str | None] = {str(path): text for path, text in unsaved.items()}
        self._unsaved = list(self._texts)
        self._listings: dict[str, frozenset[str]] = {}
        self._roots: dict[str, str] = {}
        self._found: dict[tuple[str, str], str | None] = {}

    def text(self, module: str) -> str | None:
        """None if the file cannot be read."""
        if module not in self._texts:
            self._texts[module] = None
            try:
                if os.path.isfile(module):
                    self._texts[module] = decode_source(Path(module).read_bytes())
            except (OSError, SyntaxError, ValueError, LookupError):
                pass
        return self._texts[module]

    def root(self, file: str) -> str:
        folder = os.path.dirname(file)
        if folder not in self._roots:
            self._roots[folder] = str(project_root(Path(folder)))
        return self._roots[folder]

    def find(self, name: str, importer: str) -> str | None:
        """The project's module for a dotted or relative name, as `importer` spells it."""
        key = os.path.dirname(importer), name
        if key not in self._found:
            self._found[key] = self._search(name, importer)
        found = self._found[key]
        # A script named keras.py means the library when it says `import keras`.
        is_script = found == importer and os.path.basename(importer) == f"{name}.py"
        return None if is_script else found

    def submodule(self, package: str, name: str) -> str | None:
        folder, file = os.path.split(package)
        if file == "__init__.py":
            return self._in_folder(folder, name)
        return None if is_file(package) else self._in_folder(package, name)

    def _search(self, name: str, importer: str) -> str | None:
        parts = [part for part in name.split(".") if part]
        if name.startswith("."):
            folder = importer
            for _ in range(len(name) - len(name.lstrip("."))):
                folder = os.path.dirname(folder)
            return self._descend(self._package(folder), parts)
        if parts[0] in KERAS_PACKAGES:
            folder = os.path.dirname(importer)
            is_shadowed = f"{parts[0]}.py" in self._list(folder) and not self._is_package(folder)
            return self._descend(folder, parts) if is_shadowed else None
        folders = self._search_path(importer, parts[0])
        found = [module for folder in folders if (module := self._descend(folder, parts))]
        # As in Python, a namespace package comes last. So does a folder of data.
        return min(found, default=None, key=lambda m: (not is_file(m), not self._has_code(m)))

    def _search_path(self, importer: str, top_name: str) -> list[str]:
        own = top = os.path.dirname(importer)
        while self._is_package(top) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        folders = [top]
        if top_name in sys.stdlib_module_names:
            return folders if top == own else []
        root = self.root(importer)
        parent = own
        while parent.startswith(root + os.sep):
            parent = os.path.dirname(parent)
            folders.append(parent)
        # People run scripts that lie in packages, and those import their siblings.
        folders += [root, os.path.join(root, "src"), own]
        return [folder for folder in folders if os.path.basename(folder) not in INSTALLED]

    def _descend(self, module: str, parts: list[str]) -> str | None:
        for part in parts:
            inner = self.submodule(module, part)
            if inner is None:
                return None
            module = inner
        return module

    def _in_folder(self, folder: str, name: str) -> str | None:
        names, path = self._list(folder), os.path.join(folder, name)
        if name in names and self._is_package(path):
            return self._package(path)
        if f"{name}.py" in names:
            return f"{path}.py"
        return path if name in names and self._list(path) and name not in INSTALLED else None

    def _package(self, folder: str) -> str:
        return os.path.join(folder, "__init__.py") if self._is_package(folder) else folder

    def _is_package(self, folder: str) -> bool:
        return "__init__.py" in self._list(folder)

    def _has_code(self, module: str) -> bool:
        return is_file(module) or any(map(is_file, self._list(module)))

    def _list(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            names += [name for where, name in map(os.path.split, self._unsaved) if where == folder]
            self._listings[folder] = frozenset(names)
        return self._listings[folder]


def is_file(module: str) -> bool:
    return module.endswith(".py")
