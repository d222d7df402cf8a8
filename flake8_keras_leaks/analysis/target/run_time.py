"""What a project lists for the places where it runs, as against for its tests and its tools."""

from __future__ import annotations

import ast
import configparser
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from flake8_keras_leaks.analysis.target import dependencies
from flake8_keras_leaks.project.settings import parse_toml

PIN = re.compile(r"[=~]=\s*(\d+(?:\.\d+)*)")


def requirements_on(folder: str, root: str, package: str) -> list[str]:
    """Return the lines that name a package, from the nearest folder that lists anything."""
    name = re.compile(rf"(?i)(?<![\w-]){package.replace('-', '[-_.]')}(?![\w-])")
    for each in (Path(folder), *Path(folder).parents):
        lines = list(_listed_in(each))
        if lines or each == Path(root):
            return [line for line in lines if name.search(line)]
    return []


def is_pinned_in(requirement: str, releases: str) -> bool:
    """Whether a requirement asks for one release, which a specifier allows."""
    from packaging.specifiers import SpecifierSet  # It is slow to import, and few rows need it.

    return (pin := PIN.search(requirement)) is not None and pin[1] in SpecifierSet(releases)


def _listed_in(folder: Path) -> Iterator[str]:
    for name, reader in READERS.items():
        with suppress(*dependencies.UNREADABLE):
            yield from filter(None, reader(dependencies.text_of(folder / name)))


def _pyproject(text: str) -> Iterator[str]:
    document = parse_toml(text)
    yield from dependencies.strings(dependencies.table(document, "project").get("dependencies"))
    yield from dependencies.from_table(
        dependencies.table(document, "tool", "poetry", "dependencies")
    )


def _pipfile(text: str) -> Iterator[str]:
    return dependencies.from_table(dependencies.table(parse_toml(text), "packages"))


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return dependencies.requirements_file(parser.get("options", "install_requires", fallback=""))


def _setup_py(text: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            yield from (str(e.value) for e in ast.walk(node) if isinstance(e, ast.Constant))


READERS: dict[str, Callable[[str], Iterable[str]]] = {
    "requirements.txt": dependencies.requirements_file,
    "pyproject.toml": _pyproject,
    "Pipfile": _pipfile,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "environment.yml": dependencies.conda_environment,
}
