"""Chooses where a project's copy of `release()` goes, so that a file can import it."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.parsing.outline import BlockKind, Outline
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.project.sources import Sources, is_file


class ReleaseImport(NamedTuple):
    file: Path  # It may exist already.
    module: str  # As the importing file spells it.
    may_be_a_script: bool = False  # A script cannot make the relative import that `module` is.


def release_import(outline: Outline, in_sight: list[Outline], sources: Sources) -> ReleaseImport:
    """The imports that the file has, or that name it, show what is on its `sys.path`."""
    folder, root = Path(outline.path).parent, Path(sources.root(outline.path))

    def at(place: Path, prefix: str, may_be_a_script: bool = False) -> ReleaseImport:
        name = _free_name(place, sources)
        return ReleaseImport(place / f"{name}.py", prefix + name, may_be_a_script)

    def exists(option: ReleaseImport) -> bool:
        return sources.text(str(option.file)) is not None

    options: list[ReleaseImport] = []
    borrowed: list[ReleaseImport] = []  # These are another package's, so they only serve if there.
    for _, module, _ in outline.imports:
        first = module.partition(".")[0]
        if module.startswith("."):
            level = len(module) - len(module.lstrip("."))
            top = max(level, len(_packages_around(folder, root)))
            options += [at(_above(folder, n), "." * n) for n in range(top, 0, -1)]
        elif found := sources.find(first, outline.path):
            place = Path(found).parent if found.endswith("__init__.py") else Path(found)
            if folder.is_relative_to(place):
                options.append(at(place, f"{first}."))
            elif place.parent == folder:
                options.append(at(folder, ""))
            if not is_file(str(place)):
                borrowed.append(at(place, f"{first}."))
    if outline.path.endswith(".ipynb"):
        options = [at(folder, "")]
    elif at(folder, "") in options and at(folder, ".") in options:  # It is run in both ways.
        options = [at(folder, ".", True)]
    elif not options:
        options = [_without_imports(outline, in_sight, sources, at)]
    return next(filter(exists, (*options, *borrowed)), options[0])


def _without_imports(
    outline: Outline, in_sight: list[Outline], sources: Sources, at: Callable[..., ReleaseImport]
) -> ReleaseImport:
    folder, root = Path(outline.path).parent, Path(sources.root(outline.path))
    packages = _packages_around(folder, root)
    is_a_script = any("__name__" in each.block.words for each in outline.statements) or any(
        child.kind is BlockKind.LOOP for each in outline.statements for child in each.block.children
    )
    # For each import of the file, whether it names a package too.
    is_dotted = {
        sources.find(module, each.path) != outline.path or "." in module
        for each in in_sight
        for _, module, member in each.imports
        if outline.path in sources.imported(module, member, each.path)
    }
    if is_dotted == {False} or (folder == root and not is_dotted and not _is_package(folder)):
        return at(folder, "")
    if not is_a_script and (is_dotted == {True} or len(packages) > 1):
        depth = max(len(packages), 1)
        return at(_above(folder, depth), "." * depth)
    is_plain = is_a_script and not is_dotted and not _is_package(folder)
    return at(folder, "") if is_plain else at(folder, ".", True)


def _packages_around(folder: Path, root: Path) -> list[Path]:
    """Innermost first. An `__init__.py` in the root or in src/ is often there by mistake."""
    found = []
    while _is_package(folder) and folder != root and folder.name != "src":
        found.append(folder)
        folder = folder.parent
    return found


def _is_package(folder: Path) -> bool:
    return os.path.exists(folder / "__init__.py")


def _above(folder: Path, level: int) -> Path:
    """Return the folder that a relative import with this many dots means."""
    return [folder, *folder.parents][min(level - 1, len(folder.parents))]


def _free_name(folder: Path, sources: Sources) -> str:
    """Return the name of the folder's copy, or else one that no file there has."""
    names = (release_copy.NAME + f"_{number}" * (number > 1) for number in count(1))
    for name in names:
        file = folder / f"{name}.py"
        is_taken = os.path.lexists(file) or os.path.lexists(folder / name)
        if not is_taken or release_copy.is_runtime(sources.text(str(file)) or ""):
            break
    return name
