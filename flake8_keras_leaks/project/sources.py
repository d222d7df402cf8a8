"""A project's files as they are at one moment, and which of them an import means."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.project.dynamic_imports import dynamic_imports
from flake8_keras_leaks.project.reads import Reads
from flake8_keras_leaks.project.settings import ROOT_MARKERS, ProjectRoots

INSTALLED = ("site-packages", "dist-packages")


class Sources:
    """A module is the path of its file, or of its folder if it is a namespace package.

    Paths are strings here, because every linted file passes through and `Path` is slow.
    """

    def __init__(
        self,
        unsaved: Mapping[Path, str],
        roots: ProjectRoots,
        source_roots: Callable[[str], Sequence[str]] = lambda folder: (),
    ) -> None:
        """`source_roots` gives the folders that the settings add, for the files of a folder."""
        self._roots = roots
        self._source_roots = source_roots
        self._linted: dict[str, str] = {}
        self._texts: dict[str, str | None] = {str(path): text for path, text in unsaved.items()}
        self._unsaved = list(self._texts)
        self.reads = reads = Reads()
        self.text = reads.question(self._text)
        self.exists = reads.question(_exists)
        self.is_folder = reads.question(_is_folder)
        self._root_of = reads.question(self._root_of_folder)
        self._found = reads.question(self._search)
        self._found_in = reads.question(self._in_folder)
        self._names_starting = reads.question(self._find_names_starting)
        self._enclosing = reads.question(self._enclosing_roots)
        self._added = reads.cache(self._find_added)
        # Only the questions above use these, and each asks the same thing thousands of times.
        self._declared = cache(_declared_by_project)
        self._list = cache(self._read_folder)
        self._search_path = cache(self._make_search_path)
        self._further_folders = cache(self._find_further_folders)
        self._split = cache(os.path.split)

    def _text(self, module: str) -> str | None:
        """Return a module's text, or None if the file cannot be read."""
        if module not in self._texts:
            self._texts[module] = None
            try:
                if os.path.isfile(module):
                    self._texts[module] = decode_source(Path(module).read_bytes())
            except (OSError, SyntaxError, ValueError, LookupError):
                pass
        return self._texts[module]

    def known_text(self, module: str) -> str | None:
        """Return the text, if it has been read already."""
        return self._texts.get(module)

    def start_linting(self, file: str, text: str) -> None:
        """Take this text for the file, as a notebook's Python is not what is saved."""
        self._linted = {file: text}

    def root(self, file: str) -> str:
        return self._root_of(self._split(file)[0])

    def _root_of_folder(self, folder: str) -> str:
        return self._roots[folder]

    def repository(self, file: str) -> str:
        """Return the top of a file's repository, or its project's root if it is in none."""
        roots = self._enclosing(self.root(file))
        return roots[-1] if ".git" in self._list(roots[-1]) else roots[0]

    def find(self, name: str, importer: str) -> str | None:
        """Return the project's module for a dotted or relative name, as `importer` spells it."""
        folder, file = self._split(importer)
        found = self._found(folder, *self._added(importer, self._code(importer)), name)
        # A script named keras.py means the library when it says `import keras`.
        return None if found == importer and file == f"{name}.py" else found

    def imported(self, module: str, member: str | None, importer: str) -> list[str]:
        """Return the project's modules that an import statement gives access to."""
        names = [module]
        if member:
            names.append(module + member if module.endswith(".") else f"{module}.{member}")
        elif "." in module:
            names.append(module.partition(".")[0])
        return [path for name in names if (path := self.find(name, importer))]

    def imported_by_name(self, importer: str, line: int | None = None) -> list[str]:
        """Return the project's modules that `import_module` may give, in a file or a line."""
        found: list[str | None] = []
        for each in dynamic_imports(self._code(importer)):
            if line in (None, each.line) and each.is_whole:
                found.append(self.find(each.name, importer))
            elif line in (None, each.line):
                found += self._starting_with(each.name, importer)
        return list(filter(None, found))

    def _starting_with(self, prefix: str, importer: str) -> list[str | None]:
        name, dot, start = prefix.rpartition(".")
        package = self.find(name if name.strip(".") else name + dot, importer) if dot else None
        if not package:
            return []
        folder = self._split(package)[0] if is_file(package) else package
        return [self.submodule(package, each) for each in self._names_starting(folder, start)]

    def _find_names_starting(self, folder: str, start: str) -> list[str]:
        names = (each.removesuffix(".py") for each in self._list(folder) if each.startswith(start))
        return sorted(each for each in names if not each.startswith("__"))

    def _code(self, file: str) -> str:
        return self._linted.get(file) or self.text(file) or ""

    def _find_added(self, script: str, text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        if not ("sys.path" in text or "addsitedir" in text or "from sys import" in text):
            return (), ()
        from flake8_keras_leaks.project.import_paths import added_by_script

        roots = self._enclosing(self.root(script))
        # Without a repository, the top is only a guess, and a script may reach just above it.
        top = roots[-1]
        limit = top if self.exists(os.path.join(top, ".git")) else os.path.dirname(top)

        def is_allowed(folder: str) -> bool:
            return Path(folder).is_relative_to(limit) and self.is_folder(folder)

        return added_by_script(script, text, roots[0], top, is_allowed)

    def _enclosing_roots(self, root: str) -> list[str]:
        """Return a project's root, and those of the projects around it in the same repository."""
        roots, folder = [root], root
        while ".git" not in self._list(folder) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
            if not self._list(folder).isdisjoint(ROOT_MARKERS):
                roots.append(folder)
        return roots

    def submodule(self, package: str, name: str) -> str | None:
        folder, file = self._split(package)
        if file == "__init__.py":
            return self._found_in(folder, name)
        return None if is_file(package) else self._found_in(package, name)

    def _search(
        self, folder: str, first: tuple[str, ...], last: tuple[str, ...], name: str
    ) -> str | None:
        parts = [part for part in name.split(".") if part]
        if name.startswith("."):
            for _ in range(len(name) - len(name.lstrip(".")) - 1):
                folder = os.path.dirname(folder)
            return self._descend(self._package(folder), parts)
        if not parts:
            return None  # The gate also finds "imports" in prose, such as "import .wav files".
        if parts[0] in knowledge.package_names():
            return self._instead_of_a_package(parts, folder)
        folders = self._search_path(folder, is_standard := parts[0] in sys.stdlib_module_names)
        if not is_standard:
            # Python looks in the script's own folder before any that is appended.
            own = [folder] if last and folder in folders else []
            folders = [*first, *own, *last, *folders, *self._further_folders(folder)]
        found = [module for each in folders if (module := self._descend(each, parts))]
        # As in Python, a namespace package comes last. So does a folder of data.
        return min(found, default=None, key=lambda m: (not is_file(m), not self._has_code(m)))

    def _instead_of_a_package(self, parts: list[str], folder: str) -> str | None:
        """Return the project's own module of a known package's name, if Python would find it."""
        for each in self._search_path(folder, False):
            own = self._in_folder(each, parts[0])
            if own and is_file(own) and not self._is_package(each):
                # Scripts that lie in a folder named "keras" still mean the library.
                is_within = f"{folder}{os.sep}".startswith(os.path.join(each, parts[0], ""))
                is_keras = is_within and knowledge.is_keras(parts[0])
                return None if is_keras else self._descend(own, parts[1:])
        return None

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
        folders += [root, os.path.join(root, "src"), own, *self._source_roots(own)]
        return [each for each in dict.fromkeys(folders) if os.path.basename(each) not in INSTALLED]

    def _find_further_folders(self, own: str) -> list[str]:
        """Return the folders of the projects around this one, and of those that any declares."""
        roots = self._enclosing(self._roots[own])
        folders = [each for root in roots for each in self._declared(root)]
        folders += [each for root in roots[1:] for each in (root, os.path.join(root, "src"))]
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


def _declared_by_project(root: str) -> list[str]:
    from flake8_keras_leaks.project.import_paths import declared_by_project

    return declared_by_project(root)


def _exists(path: str) -> bool:
    return os.path.lexists(path)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)


def is_file(module: str) -> bool:
    return module.endswith(".py")
