"""Works out a project's TensorFlow version from what it declares and what is installed."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.target import environments, run_time
from flake8_keras_leaks.analysis.target.declarations import (
    Declaration,
    container_folders,
    declared_by,
    is_optional,
    lines_in,
)
from flake8_keras_leaks.analysis.target.environments import release_of
from flake8_keras_leaks.knowledge.targets import (
    FIRST_WITH_KERAS_3,
    NEWEST_MEASURED,
    Origin,
    Target,
    Version,
)
from flake8_keras_leaks.project.reads import Reads

if TYPE_CHECKING:
    from packaging.requirements import Requirement

RELEASES = frozenset([*((1, minor) for minor in range(16)), *((2, minor) for minor in range(40))])
FIRST_WITH_ITS_OWN_KERAS: Version = (2, 6)  # From here to 2.15, the two have the same number.
ENVIRONMENT_FOLDERS = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
ACTIVE = ""  # In place of a folder, it stands for the environments that are active.


class Versions:
    """The versions that folders declare and environments have. It reads each of them once."""

    def __init__(self, reads: Reads) -> None:
        self._lines_in = reads.question(lines_in)
        self._container_folders = reads.question(container_folders)
        self._is_repository = reads.question(_is_repository)
        self._installed = reads.question(_first_installed)
        self.requirements_on = reads.question(run_time.requirements_on)
        self._in_folder = reads.cache(self._declared_in)
        self._folders = reads.cache(self._project_folders)
        self.declared = reads.cache(self._declared)
        self._allowed = reads.cache(self._allowed_in)

    def _declared_in(self, folder: Path) -> list[Declaration]:
        return declared_by(self._lines_in(str(folder)))

    def _allowed_in(self, folder: Path) -> tuple[frozenset[Version], Origin]:
        return _allowed(self.declared(folder))

    def _declared(self, folder: Path) -> list[Declaration]:
        """Return the declarations from a folder upwards, and then the containers'."""
        folders = self._folders(folder)
        found = [each for above in folders for each in self._in_folder(above)]
        # A folder that is in no project may be a home folder, whose subfolders are other projects.
        is_a_project = bool(found) or self._is_repository(str(folders[-1]))
        own = folders if is_a_project else folders[:1]
        containers = (each for above in own for each in self._container_folders(str(above)))
        return found + [each for inner in containers for each in self._in_folder(inner)]

    def allowed(self, folder: Path, own: Declaration) -> tuple[frozenset[Version], Origin]:
        """Return the allowed releases and their origin.

        What the file asks for itself comes first.
        """
        return (
            _allowed([own, *self.declared(folder)]) if own.requirements else self._allowed(folder)
        )

    def target(self, folder: Path, own: Declaration, with_installed: bool) -> Target:
        allowed, origin = self.allowed(folder, own)
        if with_installed and len(allowed) > 1:
            places = (*map(str, self._folders(folder)), ACTIVE)
            installed = next(filter(None, map(self._installed, places)), None)
            if installed and installed.version in allowed:
                return installed
        if max(allowed) < NEWEST_MEASURED:
            return Target(max(allowed), origin=origin)  # The one that pip would install.
        if min(allowed) >= NEWEST_MEASURED:
            return Target(min(allowed), origin=origin)
        return Target(oldest=min(allowed))

    def interpreter(self, folder: Path) -> str | None:
        """Return the Python that a folder's programs run on, or None if there is no sign of one.

        That is the project's own, or else the first active one that has Keras, or else the first.
        """
        own = [each / name for each in self._folders(folder) for name in ENVIRONMENT_FOLDERS]
        active = sorted(environments.active(), key=lambda each: not environments.has_keras(each))
        return next(filter(None, map(environments.python_in, own + active)), None)

    def _project_folders(self, folder: Path) -> list[Path]:
        """Return the folders up to the repository's root, or to the first declaration."""
        folders = [folder, *folder.parents]
        for index, each in enumerate(folders):
            if self._is_repository(str(each)):
                return folders[: index + 1]
        last = next((i for i, each in enumerate(folders) if self._in_folder(each)), len(folders))
        return folders[: last + 1]


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _first_installed(folder: str) -> Target | None:
    """Return the TensorFlow of the first environment in a folder that has one."""
    own = (Path(folder, name) for name in ENVIRONMENT_FOLDERS)
    for environment in environments.active() if folder == ACTIVE else own:
        if version := environments.tensorflow_in(environment):
            return Target(version, origin=Origin(environment, is_installed=True))
    return None


def in_force(declarations: Sequence[Declaration]) -> list[Declaration]:
    """Leave out an extra's requirement where the package, or TensorFlow, is needed anyway."""
    every = [requirement for each in declarations for requirement in each.requirements]
    needed = {each.name for each in every if not is_optional(each)}

    def counts(requirement: Requirement) -> bool:
        is_needed_anyway = not needed.isdisjoint((requirement.name, "tensorflow"))
        return not (is_needed_anyway and is_optional(requirement))

    return [e._replace(requirements=list(filter(counts, e.requirements))) for e in declarations]


def _allowed(declarations: Sequence[Declaration]) -> tuple[frozenset[Version], Origin]:
    allowed, origin, declarations = RELEASES, Origin(), in_force(declarations)
    for package in ("tensorflow", *knowledge.distributions("same-version"), "keras"):
        for each in declarations:
            narrower = allowed & _allowed_by(each, package)
            if narrower and narrower != allowed:
                is_new_cap = max(narrower) < max(allowed)
                origin = Origin(each.path) if is_new_cap or not origin.path else origin
                allowed = narrower
    return allowed, origin


def needs_keras_3(keras: Requirement) -> bool:
    return min(_releases_for(keras), default=(1, 0)) >= FIRST_WITH_KERAS_3


def allows_keras_3(keras: Requirement) -> bool:
    return FIRST_WITH_KERAS_3 in _releases_for(keras)


def _allowed_by(declaration: Declaration, package: str) -> frozenset[Version]:
    """Return the releases that a file allows.

    Lines with markers or in conflict are alternatives.
    """
    requirements = [each for each in declaration.requirements if each.name == package]
    sets = [_releases_for(each) for each in requirements]
    common = RELEASES.intersection(*sets)
    if common and not any(each.marker for each in requirements):
        return common
    return frozenset().union(*sets)


@cache
def _releases_for(requirement: Requirement) -> set[Version]:
    """Return the releases of TensorFlow that go with a requirement on itself, or on its Keras."""
    specifier = requirement.specifier
    numbers = [*RELEASES, *((3, minor) for minor in range(40))]
    candidates = [clause.version.removesuffix(".*") for clause in specifier]
    candidates += [f"{major}.{minor}.{patch}" for major, minor in numbers for patch in (0, 99)]
    candidates = [each for each in candidates if re.fullmatch(r"\d+(\.\d+)+(\.?[a-z]+\d+)?", each)]
    local = {clause.version.partition("+")[0] for clause in specifier if "+" in clause.version}
    allowed = set(filter(None, map(release_of, local or specifier.filter(candidates, True))))
    if requirement.name != "keras":
        return allowed
    releases = {each for each in allowed if FIRST_WITH_ITS_OWN_KERAS <= each < FIRST_WITH_KERAS_3}
    if any(each < FIRST_WITH_ITS_OWN_KERAS for each in allowed):
        releases |= {each for each in RELEASES if each < FIRST_WITH_ITS_OWN_KERAS}
    if any(each >= (3, 0) for each in allowed):
        releases |= {each for each in RELEASES if each >= FIRST_WITH_KERAS_3}
    return releases
