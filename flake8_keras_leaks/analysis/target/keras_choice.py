"""Which Keras a program's own code chooses, and which back end it sets for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from operator import itemgetter

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import Import, Outline
from flake8_keras_leaks.analysis.surroundings import Surroundings
from flake8_keras_leaks.analysis.target.set_in_code import backends_loaded, variable_values
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.targets import Backend, Keras

BACKENDS = {each.value for each in Backend}
YES = ("1", "true", "True")  # What TensorFlow takes for it.


class KerasChoice:
    """What one file's program chooses. `as_written` is its text with a notebook's magics in it."""

    def __init__(
        self, modules: Modules, surroundings: Surroundings, outline: Outline, as_written: str
    ) -> None:
        self._modules = modules
        self._surroundings = surroundings
        self._outline = outline
        self._as_written = as_written
        self._files = modules.with_imports(outline)

    def spells(self, name: re.Pattern[str]) -> bool:
        """Whether the file, or one that it imports, uses a matching name from a library."""
        return any(self._spells(each, name) for each in self._files)

    def keras(self, is_legacy_declared: bool) -> Keras:
        """Return the Keras that the file names, or else those that its imports name."""
        # TensorFlow reads the variable when tf.keras is first used, and so after its own import.
        programs = self._programs_that_may_set("TF_USE_LEGACY_KERAS")
        files = (e for each in programs for e in self._modules.with_imports(each))
        values = (v for each in files for _, v in self._values("TF_USE_LEGACY_KERAS", each))
        is_legacy = is_legacy_declared or any(value in YES for value in values)
        names = {
            apis.KERAS: Keras.DEFAULT,
            apis.KERAS_OF_TENSORFLOW: Keras.TF_KERAS if is_legacy else Keras.DEFAULT,
            apis.TF_KERAS: Keras.TF_KERAS,
        }
        found = Keras(0)
        for each in self._files:
            for name, keras in names.items():
                if self._spells(each, name):
                    found |= keras
            if found and each is self._outline:
                break
        return found or names[apis.KERAS_OF_TENSORFLOW]

    def backends(self) -> dict[str, str]:
        """Return by name the back ends that the code sets in time, each with its file."""
        found: dict[str, str] = {}
        for program in self._programs_that_may_set("KERAS_BACKEND", "set_backend"):
            files = self._modules.with_imports(program)
            reloaded = {n: e.path for e in files for n in backends_loaded(e.text) if n in BACKENDS}
            found |= reloaded or self._set_before_keras_is_imported(program)
            if found and program is self._outline:
                break
        return found

    def _programs_that_may_set(self, *words: str) -> Iterator[Outline]:
        """Yield the file, and then the scripts that import it, which are slow to find."""
        yield self._outline
        folder = os.path.dirname(self._outline.path)
        if any(self._modules.neighbours.near(folder, word) for word in words):
            yield from self._surroundings.importers(self._outline.path)

    def _set_before_keras_is_imported(self, program: Outline) -> dict[str, str]:
        """Return the back ends that are set before the import of Keras reads the variable."""
        found: dict[str, str] = {}
        sources, seen = self._modules.sources, {program.path}
        running = [(program.path, self._steps(program))]
        while running:
            path, steps = running[-1]
            step = next(steps, None)
            if step is None:
                running.pop()
            elif isinstance(step, Backend):
                found.setdefault(step.value, path)
            elif paths := sources.imported(step.module, step.member, path):
                outlines = filter(None, (self._modules.outline(p) for p in paths if p not in seen))
                running += [(each.path, self._steps(each)) for each in outlines]
                seen.update(paths)
            elif _imports_keras(step):
                break
        return found

    def _steps(self, outline: Outline) -> Iterator[Backend | Import]:
        values = self._values("KERAS_BACKEND", outline)
        steps: list[tuple[int, Backend | Import]] = [
            *((line, Backend(value)) for line, value in values if value in BACKENDS),
            *outline.imports_at_load,
        ]
        return (step for _, step in sorted(steps, key=itemgetter(0)))

    def _spells(self, outline: Outline, name: re.Pattern[str]) -> bool:
        return any(map(name.match, self._modules.library_names(outline)))

    def _values(self, name: str, outline: Outline) -> Sequence[tuple[int, str]]:
        as_written = self._as_written if outline.path == self._outline.path else outline.text
        return variable_values(name, outline.text, as_written)


def _imports_keras(imported: Import) -> bool:
    """Whether an import loads Keras, as TensorFlow, keras_tuner and scikeras do."""
    package = imported.module.partition(".")[0]
    return package == "tensorflow" or ("keras" in package and knowledge.makes_models(package))
