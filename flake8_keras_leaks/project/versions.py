"""Works out a project's TensorFlow version from what it declares and what is installed."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks.project import dependencies
from flake8_keras_leaks.project.dependencies import Declaration
from flake8_keras_leaks.project.settings import Version, is_top
from flake8_keras_leaks.project.target import FIRST_WITH_KERAS_3, NEWEST_MEASURED, Origin, Target

if TYPE_CHECKING:
    from packaging.requirements import Requirement

RELEASES = frozenset([*((1, minor) for minor in range(16)), *((2, minor) for minor in range(40))])
FIRST_WITH_ITS_OWN_KERAS: Version = (2, 6)  # From here to 2.15, the two have the same number.
BUILDS = ("", "-cpu", "-gpu", "-macos", "-intel", "-rocm")
ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda")


class Versions:
    """Reads each folder once."""

    def __init__(self) -> None:
        self._in_folder = cache(dependencies.in_folder)
        self._folders = cache(self._project_folders)
        self._installed = cache(_installed_in)
        self._of_folder = cache(lambda folder: self._target(self.declared(folder), folder))

    def declared(self, folder: Path) -> list[Declaration]:
        """From a folder upwards, with the nearest first."""
        return [each for above in self._folders(folder) for each in self._in_folder(above)]

    def target(self, folder: Path, own: Declaration) -> Target:
        """`own` is what the linted file installs for itself, which comes before all else."""
        if own.requirements:
            return self._target([own, *self.declared(folder)], folder)
        return self._of_folder(folder)

    def _target(self, declarations: Sequence[Declaration], folder: Path) -> Target:
        allowed, origin = RELEASES, Origin()
        for package in ("tensorflow", "tf-keras", "keras"):
            for each in declarations:
                narrower = allowed & _allowed_by(each, package)
                if narrower and narrower != allowed:
                    is_new_cap = max(narrower) < max(allowed)
                    origin = Origin(each.path) if is_new_cap or not origin.path else origin
                    allowed = narrower
        for environment in self._environments(folder) if len(allowed) > 1 else ():
            if installed := self._installed(environment):
                if installed in allowed:
                    return Target(installed, origin=Origin(environment, is_installed=True))
                break
        if max(allowed) < NEWEST_MEASURED:
            return Target(max(allowed), origin=origin)  # The one that pip would install.
        return Target(min(allowed), origin=origin) if min(allowed) >= NEWEST_MEASURED else Target()

    def _project_folders(self, folder: Path) -> list[Path]:
        """Up to the root of the repository. Outside one, up to the first that declares anything."""
        folders = [folder]
        while not is_top(folders[-1]):
            folders.append(folders[-1].parent)
        if os.path.exists(folders[-1] / ".git"):
            return folders
        last = next((i for i, each in enumerate(folders) if self._in_folder(each)), len(folders))
        return folders[: last + 1]

    def _environments(self, folder: Path) -> Iterator[Path]:
        yield from (each / name for each in self._folders(folder) for name in ENVIRONMENT_FOLDERS)
        yield from active_environments()


def active_environments() -> list[Path]:
    """The one that the linter runs in, and those that the shell has activated."""
    prefixes = sys.prefix, os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")
    return [Path(prefix) for prefix in prefixes if prefix]


def allows_keras_3(keras: Requirement) -> bool:
    return FIRST_WITH_KERAS_3 in _releases_for(keras)


def _installed_in(environment: Path) -> Version | None:
    if environment == Path(sys.prefix):
        folders = sys.path
    elif os.path.isdir(environment):
        layouts = "lib/python*/site-packages", "Lib/site-packages"
        folders = [str(each) for layout in layouts for each in environment.glob(layout)]
    else:
        return None
    for build in BUILDS:
        for each in metadata.distributions(name=f"tensorflow{build}", path=folders):
            return _release_of(each.version or "")
    return None


def _allowed_by(declaration: Declaration, package: str) -> frozenset[Version]:
    """Lines that have markers, or that contradict each other, are alternatives."""
    requirements = [each for each in declaration.requirements if each.name == package]
    sets = [_releases_for(each) for each in requirements]
    common = RELEASES.intersection(*sets)
    if common and not any(each.marker for each in requirements):
        return common
    return frozenset().union(*sets)


@cache
def _releases_for(requirement: Requirement) -> set[Version]:
    """The releases of TensorFlow that go with a requirement on itself, or on its Keras."""
    specifier = requirement.specifier
    numbers = [*RELEASES, *((3, minor) for minor in range(40))]
    candidates = [clause.version.removesuffix(".*") for clause in specifier]
    candidates += [f"{major}.{minor}.{patch}" for major, minor in numbers for patch in (0, 99)]
    candidates = [each for each in candidates if re.fullmatch(r"\d+(\.\d+)+(\.?[a-z]+\d+)?", each)]
    local = {clause.version.partition("+")[0] for clause in specifier if "+" in clause.version}
    allowed = set(filter(None, map(_release_of, local or specifier.filter(candidates, True))))
    if requirement.name != "keras":
        return allowed
    releases = {each for each in allowed if FIRST_WITH_ITS_OWN_KERAS <= each < FIRST_WITH_KERAS_3}
    if any(each < FIRST_WITH_ITS_OWN_KERAS for each in allowed):
        releases |= {each for each in RELEASES if each < FIRST_WITH_ITS_OWN_KERAS}
    if any(each >= (3, 0) for each in allowed):
        releases |= {each for each in RELEASES if each >= FIRST_WITH_KERAS_3}
    return releases


def _release_of(version: str) -> Version | None:
    match = re.match(r"(\d+)\.(\d+)", version)
    return (int(match[1]), int(match[2])) if match else None
