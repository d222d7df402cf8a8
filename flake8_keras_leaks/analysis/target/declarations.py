"""Finds the files in which a project declares what it runs on, and keeps what bears on Keras."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch, translate
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.target.dependencies import (
    PACKAGE_FILE,
    READERS,
    UNREADABLE,
    VARIABLE,
    notebook_commands,
    script_header,
    text_of,
)
from flake8_keras_leaks.analysis.target.set_in_code import commands

if TYPE_CHECKING:
    from packaging.requirements import Requirement

PATTERNS = [pattern for patterns, _ in READERS for pattern in patterns.split()]
ANY_READ = re.compile("|".join(map(translate, PATTERNS)), re.IGNORECASE)
FOR_CONTAINERS = re.compile(r"docker|container", re.IGNORECASE)


class Declaration(NamedTuple):
    """What one file asks for. Each build of TensorFlow has the name "tensorflow" here."""

    path: Path
    requirements: list[Requirement]
    variables: dict[str, str]
    is_complete: bool = True  # A notebook's commands only add to what is there.


def lines_in(folder: str) -> dict[Path, list[str]]:
    """Return what a folder's files say that bears on Keras, with the most trusted file first."""
    listed = _listed(folder)  # It may hold a hundred thousand pictures.
    names = sorted(filter(ANY_READ.match, listed), key=lambda name: (len(name), name))
    if "requirements" in listed:
        names += [f"requirements/{name}" for name in sorted(_listed(Path(folder, "requirements")))]
    found: dict[Path, list[str]] = {}
    for patterns, reader in READERS if names else ():
        files = [Path(folder, n) for p in patterns.split() for n in names if fnmatch(n.lower(), p)]
        for file in files:
            with suppress(*UNREADABLE):
                if file not in found and file.is_file():
                    lines = list(reader(text_of(file)))
                    found[file] = list(_that_matter(lines))
                    files += [Path(os.path.realpath(file.parent / n)) for n in _included(lines)]
    return {file: lines for file, lines in found.items() if lines or not _may_be_other(file)}


def declared_by(lines_by_file: Mapping[Path, list[str]]) -> list[Declaration]:
    found = (_declaration(file, lines) for file, lines in lines_by_file.items())
    # A file that has nothing to do with packages must not end the search for a project's folder.
    return [
        each
        for each in found
        if each.requirements or each.variables or not _may_be_other(each.path)
    ]


def _may_be_other(file: Path) -> bool:
    return file.suffix in (".yml", ".yaml", ".txt") and "requirements" not in file.name


def container_folders(folder: str) -> list[Path]:
    """Return the subfolders that describe an image for a folder's code."""
    found = []
    for inner in _subfolders(Path(folder)):
        if FOR_CONTAINERS.search(inner.name):
            found += [inner, *_subfolders(inner)]
        elif os.path.isfile(inner / "Dockerfile") and not _is_a_program_of_its_own(inner):
            found.append(inner)
    return found


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return [folder / name for name in sorted(names)]


def _is_a_program_of_its_own(folder: Path) -> bool:
    names = (name for each in (folder, *_subfolders(folder)) for name in _listed(each))
    return any(name.endswith((".py", ".ipynb")) for name in names)


def in_program(path: Path, source: str, as_written: str) -> Declaration:
    """Return what a script's header asks for, and what a notebook or its export installs."""
    header = list(script_header(as_written))
    lines = [*header, *notebook_commands(commands(source, as_written))]
    return _declaration(path, _that_matter(lines))._replace(is_complete=bool(header))


@cache
def _names_that_matter() -> dict[str, str]:
    """Return each distribution that says something about the target, with its name here."""
    others = ("keras", "jax", "torch", *knowledge.distributions("same-version"))
    return {
        **{name: name for name in (*others, *knowledge.distributions("dependents"))},
        **dict.fromkeys(knowledge.distributions("builds"), "tensorflow"),
        "pytorch": "torch",
    }


def _that_matter(lines: Iterable[str]) -> Iterator[str]:
    """Yield the variables, and the requirements that bear on Keras under their names here."""
    for line in lines:
        if VARIABLE.fullmatch(line):
            yield line
        if file := PACKAGE_FILE.search(line):
            line = f"{file[1]}=={file[2]}"
        spelled = re.split(r"[^\w.-]", line, maxsplit=1)[0]
        if name := _names_that_matter().get(re.sub(r"[-_.]+", "-", spelled).lower()):
            yield name + line.removeprefix(spelled)


def _declaration(path: Path, lines: Iterable[str]) -> Declaration:
    found = Declaration(path, [], {})
    for line in lines:
        if variable := VARIABLE.fullmatch(line):
            found.variables[variable[1]] = variable[2]
        else:
            # It is slow to import, and half of all projects declare no version.
            from packaging.requirements import InvalidRequirement, Requirement

            with suppress(InvalidRequirement):
                found.requirements.append(Requirement(line))
    return found


def is_optional(requirement: Requirement) -> bool:
    return "extra" in str(requirement.marker)


def _listed(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _included(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if included := re.fullmatch(r"(?:-[rc]|--requirement|--constraint)[\s=]*(.+)", line):
            yield included[1]
