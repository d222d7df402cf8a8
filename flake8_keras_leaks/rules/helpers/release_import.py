"""Chooses where a project's copy of `release()` goes, so that a file can import it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import BlockKind, Outline
from flake8_keras_leaks.project import release_copy


class ReleaseImport(NamedTuple):
    file: Path  # It may exist already.
    module: str  # As the importing file spells it.
    may_be_a_script: bool = False  # A script cannot make the relative import that `module` is.


def choose_release_import(
    outline: Outline, files_in_same_process: list[Outline], modules: Modules
) -> ReleaseImport:
    return _Importer(outline, files_in_same_process, modules).choose()


class _Importer:
    """The imports that a file has, or that name it, show what is on its `sys.path`."""

    def __init__(
        self, outline: Outline, files_in_same_process: list[Outline], modules: Modules
    ) -> None:
        self._outline = outline
        self._files_in_same_process = files_in_same_process
        self._modules = modules
        self._sources = modules.sources
        self._folder = Path(outline.path).parent
        self._root = Path(modules.sources.root(outline.path))

    def choose(self) -> ReleaseImport:
        beside, options = self._at(self._folder, ""), list(self._shown_by_own_imports())
        if self._outline.path.endswith(".ipynb"):
            options = [beside]
        elif beside in options and self._at(self._folder, ".") in options:
            options = [self._either_way()]
        elif not options:
            options = [self._shown_by_other_files()]
        # Another package's copy serves too, but none is put there for this file's sake.
        packages = (each for each in self._imported if self._sources.is_folder(str(each[1])))
        others = (self._at(place, f"{name}.") for name, place in packages)
        existing = (each for each in (*options, *others) if self._sources.text(str(each.file)))
        return next(existing, options[0])

    @cached_property
    def _imported(self) -> list[tuple[str, Path]]:
        """The project's top-level modules and packages that the file imports, by name."""
        if any(each.startswith("sys.path") for each in self._outline.spellings):
            return []  # They may be there only from some line on.
        names = filter(None, (each.module.partition(".")[0] for each in self._outline.imports))
        found = ((name, self._sources.find(name, self._outline.path)) for name in names)
        return [(name, Path(path.removesuffix("__init__.py"))) for name, path in found if path]

    def _shown_by_own_imports(self) -> Iterator[ReleaseImport]:
        dots = (len(each.module) - len(each.module.lstrip(".")) for each in self._outline.imports)
        if level := max(dots, default=0):
            yield from map(self._relative, range(max(level, self._package_depth), 0, -1))
        for name, place in self._imported:
            if self._folder.is_relative_to(place):
                yield self._at(place, f"{name}.")
            elif place.parent == self._folder:
                yield self._at(self._folder, "")

    def _shown_by_other_files(self) -> ReleaseImport:
        path, blocks = self._outline.path, [each.block for each in self._outline.statements]
        has_a_loop = any(each.kind is BlockKind.LOOP for block in blocks for each in block.children)
        is_a_script = has_a_loop or _has_a_main_guard(self._outline)
        # For each import of the file, whether it names a package too.
        is_dotted = {
            self._sources.find(module, each.path) != path or "." in module
            for each in self._files_in_same_process
            for _, module, member in each.imports
            if path in self._sources.imported(module, member, each.path)
        }
        is_alone = not is_dotted and not self._is_package(self._folder)
        if is_dotted == {False} or (is_alone and (is_a_script or self._folder == self._root)):
            return self._at(self._folder, "")
        if not is_a_script and (is_dotted == {True} or self._package_depth > 1):
            return self._relative(self._package_depth)
        return self._either_way()

    @cached_property
    def _package_depth(self) -> int:
        """The number of dots that a relative import can surely have.

        An `__init__.py` is often left in a folder that is only the place where scripts are run.
        """
        top_level = {
            e.module.partition(".")[0] for file in self._files_in_same_process for e in file.imports
        }
        depth, folder = 1, self._folder
        while self._is_package(folder) and self._is_package(above := folder.parent):
            files = self._modules.neighbours.scripts_in(str(above))
            scripts = (each for each in files if Path(each).name != "__main__.py")
            has_scripts = any(_has_a_main_guard(self._modules.outline(each)) for each in scripts)
            if has_scripts or folder.name in top_level or above.name == "src":
                break
            if not above.parent.is_relative_to(self._root):
                break
            depth, folder = depth + 1, above
        return depth

    def _relative(self, level: int) -> ReleaseImport:
        return self._at([self._folder, *self._folder.parents][:level][-1], "." * level)

    def _either_way(self) -> ReleaseImport:
        return self._relative(1)._replace(may_be_a_script=True)

    def _at(self, folder: Path, prefix: str) -> ReleaseImport:
        """Return the import of the folder's copy, or of a new one whose name no file there has."""
        for number in count(1):
            name = release_copy.NAME + f"_{number}" * (number > 1)
            file = folder / f"{name}.py"
            is_taken = self._sources.exists(str(file)) or self._sources.exists(str(folder / name))
            if not is_taken or release_copy.is_runtime(self._sources.text(str(file)) or ""):
                break
        return ReleaseImport(file, prefix + name)

    def _is_package(self, folder: Path) -> bool:
        return self._sources.exists(str(folder / "__init__.py"))


def _has_a_main_guard(outline: Outline | None) -> bool:
    return (
        any("__main__" in each.block.strings for each in outline.statements) if outline else False
    )
