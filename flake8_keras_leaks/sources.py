"""A project's files as they are at one moment, and which of them an import means."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from .settings import ProjectRoots

KERAS_PACKAGES = frozenset({"tensorflow", "keras", "tf_keras", "keras_core", "scikeras"})
INSTALLED = ("site-packages", "dist-packages")


class Sources:
    """A module is the path of its file, or of its folder if it is a namespace package.

    Paths are strings here, because every linted file passes through and `Path` is slow.
    """

    def __init__(self, unsaved: Mapping[Path, str]) -> None:
        self._texts: dict[str, str | None] = {str(path): text for path, text in unsaved.items()}
        self._unsaved = list(self._texts)
        # Each of these is asked the same thing thousands of times.
        self.submodule = cache(self._submodule)
        self._list = cache(self._read_folder)
        self._roots = ProjectRoots()
        self._found = cache(self._search)
        self._search_path = cache(self._make_search_path)
        self._split = cache(os.path.split)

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
        return self._roots[self._split(file)[0]]

    def find(self, name: str, importer: str) -> str | None:
        """The project's module for a dotted or relative name, as `importer` spells it."""
        folder, file = self._split(importer)
        found = self._found(name, folder)
        # A script named keras.py means the library when it says `import keras`.
        return None if found == importer and file == f"{name}.py" else found

    def _submodule(self, package: str, name: str) -> str | None:
        folder, file = self._split(package)
        if file == "__init__.py":
            return self._in_folder(folder, name)
        return None if is_file(package) else self._in_folder(package, name)

    def _search(self, name: str, folder: str) -> str | None:
        parts = [part for part in name.split(".") if part]
        if name.startswith("."):
            for _ in range(len(name) - len(name.lstrip(".")) - 1):
                folder = os.path.dirname(folder)
            return self._descend(self._package(folder), parts)
        if parts[0] in KERAS_PACKAGES:
            is_shadowed = f"{parts[0]}.py" in self._list(folder) and not self._is_package(folder)
            return self._descend(folder, parts) if is_shadowed else None
        folders = self._search_path(folder, parts[0] in sys.stdlib_module_names)
        found = [module for each in folders if (module := self._descend(each, parts))]
        # As in Python, a namespace package comes last. So does a folder of data.
        return min(found, default=None, key=lambda m: (not is_file(m), not self._has_code(m)))

    def _make_search_path(self, own: str, is_standard_name: bool) -> list[str]:
        top = own
        while self._is_package(top) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        folders = [top]
        if is_standard_name:
            return folders if top == own else []
        root = self._roots[own]
        parent = own
        while parent.startswith(root + os.sep):
            parent = os.path.dirname(parent)
            folders.append(parent)
        # People run scripts that lie in packages, and those import their siblings.
        folders += [root, os.path.join(root, "src"), own]
        return [each for each in dict.fromkeys(folders) if os.path.basename(each) not in INSTALLED]

    def _descend(self, module: str, parts: list[str]) -> str | None:
        for part in parts:
            inner = self.submodule(module, part)
            if inner is None:
                return None
            module = inner
        return module

    def _in_folder(self, folder: str, name: str) -> str | None:
        names = self._list(folder)
        if name not in names and f"{name}.py" not in names:
            return None
        path = os.path.join(folder, name)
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

    def _read_folder(self, folder: str) -> frozenset[str]:
        try:
            names = os.listdir(folder)
        except OSError:
            names = []
        names += [name for where, name in map(os.path.split, self._unsaved) if where == folder]
        return frozenset(names)


def is_file(module: str) -> bool:
    return module.endswith(".py")
