"""Decides what a file runs on, from the options, the settings, the code and the dependencies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.surroundings import Surroundings
from flake8_keras_leaks.analysis.target import keras_choice
from flake8_keras_leaks.analysis.target.declarations import Declaration, in_program
from flake8_keras_leaks.analysis.target.keras_choice import KerasChoice
from flake8_keras_leaks.analysis.target.versions import (
    Versions,
    allows_keras_3,
    in_force,
    needs_keras_3,
)
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.costs import runs_of_releases
from flake8_keras_leaks.knowledge.targets import Backend, Keras, Origin, Target, Version
from flake8_keras_leaks.project.settings import Settings

Chosen = tuple[Backend, Origin]


class TargetFinder:
    def __init__(
        self,
        modules: Modules,
        surroundings: Surroundings,
        versions: Versions,
        version: Version | None,
        backend: Backend | None,
    ) -> None:
        """`version` and `backend` are from the command line."""
        self._modules = modules
        self._surroundings = surroundings
        self._version = version
        self._backend = backend
        self._versions = versions

    def target(
        self, outline: Outline, as_written: str, settings: Settings, with_installed: bool = True
    ) -> Target:
        """Return what a file runs on. Without `with_installed`, no environment counts."""
        path = Path(outline.path)
        own = in_program(path, outline.text, as_written)
        declarations = in_force([own, *self._versions.declared(path.parent)])
        in_settings = Origin(settings.folder / "pyproject.toml")
        if self._version:
            tensorflow = Target(self._version)
        elif settings.tensorflow:
            allowed, origin = self._versions.allowed(path.parent, own)
            against = None if settings.tensorflow in allowed else origin.path
            tensorflow = Target(
                settings.tensorflow, origin=in_settings._replace(ruled_out_by=against)
            )
        else:
            tensorflow = self._versions.target(path.parent, own, with_installed)
        code = KerasChoice(self._modules, self._surroundings, outline, as_written)

        chosen: Chosen | None = None
        if given := self._backend or settings.backend:
            chosen = given, Origin() if self._backend else in_settings
            has_a_choice = tensorflow.has_keras_3 or not code.spells(apis.KERAS_OF_TENSORFLOW)
        else:
            has_a_choice = tensorflow.has_keras_3 or _installs_keras_3(declarations, outline)
            chosen = _costliest(code.backends()) or _costliest(_declared_backends(declarations))
            if not (chosen or self._version or settings.tensorflow):
                is_there = code.spells(apis.KERAS_OF_TENSORFLOW)
                chosen = None if is_there else _depended_on(declarations)

        is_legacy = any(
            each.variables.get("TF_USE_LEGACY_KERAS") in keras_choice.YES for each in declarations
        )
        tensorflow = tensorflow._replace(keras=code.keras(is_legacy))
        is_tied = code.spells(apis.ALWAYS_ON_TENSORFLOW)
        if is_tied or not has_a_choice or tensorflow.keras is not Keras.DEFAULT:
            return tensorflow
        if chosen and chosen[0] is not Backend.TENSORFLOW:
            # A file may use tf.data or tf.function whichever back end Keras has.
            return Target(tensorflow.version, *chosen)
        return tensorflow._replace(is_backend_open=chosen is None)

    def on_other_machines(
        self, target: Target, outline: Outline, as_written: str, settings: Settings
    ) -> list[Target]:
        """Return what else the target is or may be, where the project's files leave it open."""
        if target.origin.is_installed:
            return [self.target(outline, as_written, settings, with_installed=False)]
        if target.version or target.backend is not Backend.TENSORFLOW:
            return []
        runs = [run for run in runs_of_releases() if not run[1] or target.oldest <= run[1]]
        return [target._replace(version=max(first, target.oldest)) for first, _ in runs]


def _installs_keras_3(declarations: Sequence[Declaration], outline: Outline) -> bool:
    """Whether Keras 3, or its preview, replaces the Keras 2 that an older TensorFlow brings."""
    every = (requirement for each in declarations for requirement in each.requirements)
    return "keras_core" in outline.packages or any(
        each.name == "keras" and needs_keras_3(each) for each in every
    )


def _costliest(files: Mapping[str, str | Path]) -> Chosen | None:
    """Choose among back ends, given by name with the file that sets each.

    Of several, the one that keeps the most counts, as the code runs on that one too.
    """
    chosen = next((each for each in Backend if each.value in files), None)
    return (chosen, Origin(Path(files[chosen.value]))) if chosen else None


def _declared_backends(declarations: Sequence[Declaration]) -> dict[str, Path]:
    return {each.variables.get("KERAS_BACKEND", ""): each.path for each in reversed(declarations)}


def _depended_on(declarations: Sequence[Declaration]) -> Chosen | None:
    """Return the back end that a project names, if it needs Keras 3 and nothing of TensorFlow's.

    What a notebook installs cannot show that, since TensorFlow may be there already, as on Colab.
    """
    of_tensorflow = {"tensorflow", *knowledge.distributions("same-version")}
    of_tensorflow.update(knowledge.distributions("dependents"))
    named: dict[str, Path] = {}
    for each in declarations:
        for requirement in each.requirements:
            is_keras_2 = requirement.name == "keras" and not allows_keras_3(requirement)
            if is_keras_2 or requirement.name in of_tensorflow:
                return None
            if each.is_complete:
                named.setdefault(requirement.name, each.path)
    for backend in (Backend.JAX, Backend.TORCH) if "keras" in named else ():
        if backend.value in named:
            return backend, Origin(named[backend.value])
    return None
