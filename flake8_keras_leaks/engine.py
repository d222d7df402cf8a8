"""Source in, findings out: the one door for every front end.

This module is imported on every flake8 run. The analysis is imported only for a file that needs it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks.project.settings import (
    Backend,
    ProjectRoots,
    Settings,
    Version,
    load_settings,
)

if TYPE_CHECKING:
    from flake8_keras_leaks.checking import Analyser
    from flake8_keras_leaks.findings import Finding
    from flake8_keras_leaks.parsing.modules import Modules
    from flake8_keras_leaks.parsing.outline import Outline
    from flake8_keras_leaks.parsing.surroundings import Surroundings
    from flake8_keras_leaks.parsing.targets import TargetFinder
    from flake8_keras_leaks.project.gate import Gate
    from flake8_keras_leaks.project.sources import Sources
    from flake8_keras_leaks.project.target import Target
    from flake8_keras_leaks.rules.common import Context


class Linter:
    """Reads each file from disk once, so make a new one when a file may have changed."""

    def __init__(
        self,
        tensorflow: Version | None = None,
        opt_in: Iterable[str] = (),
        unsaved: Mapping[Path, str] | None = None,
        prefilter: bool = True,
        backend: Backend | None = None,
        source_roots: tuple[str, ...] = (),
    ) -> None:
        """`opt_in` is what the user selected. Of that, only "KLK9..." turns anything on.

        Without the prefilter every function is walked, which must give the same findings.
        """
        self._prefilter = prefilter
        self._analysers: dict[object, Analyser] = {}
        self._tensorflow = tensorflow
        self._backend = backend
        self._source_roots = source_roots
        self._opt_in = tuple(entry for entry in opt_in if entry.startswith("KLK9"))
        self._unsaved = {path: _plain(text) for path, text in (unsaved or {}).items()}
        self._roots = ProjectRoots()
        self._settings: dict[str, Settings] = {}
        self._targets: dict[str, Target | None] = {}

    def check(
        self,
        source: str,
        path: Path,
        describe_line: Callable[[int], str] = "line {}".format,
        as_written: str = "",
    ) -> list[Finding]:
        """`source` must be valid Python. Raises SettingsError.

        For a notebook, `as_written` is the text of its cells, with their magics and commands.
        """
        source, settings = _plain(source), self._settings_of(os.path.abspath(path))
        if "import" not in source and not settings.builders:
            return []
        try:
            return self._analyse(
                source, path, settings, describe_line, _plain(as_written) or source
            )
        except Exception as error:  # In a plugin, it would end flake8's whole run.
            from flake8_keras_leaks.findings import failure

            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return [failure(path, f"the analysis failed with {cause}")]

    def check_settings(self, path: Path) -> None:
        """Raises SettingsError if the project of a file or folder has a bad setting."""
        absolute = os.path.abspath(path)
        self._settings_of(os.path.join(absolute, "") if path.is_dir() else absolute)

    def uses_keras(self, path: Path) -> bool:
        """Whether a file that has been checked imports Keras or TensorFlow, directly or not."""
        return os.path.abspath(path) in self._targets

    def target_used(self, path: Path) -> Target | None:
        """What a file was checked for. None if nothing in it could depend on that."""
        return self._targets.get(os.path.abspath(path))

    def declared_target(self, path: Path) -> Target:
        """What the options and the project's files say, whatever the code does."""
        file = os.path.abspath(path)
        return self._finder.declared(file, "", self._settings_of(file))

    def source_roots(self, folder: str) -> tuple[str, ...]:
        """The absolute folders that imports in an absolute folder are also resolved against."""
        return self._source_roots or self._settings_of(os.path.join(folder, "")).source_roots

    def _settings_of(self, file: str) -> Settings:
        root = self._roots[os.path.dirname(file)]
        if root not in self._settings:
            self._settings[root] = load_settings(Path(root))
        return self._settings[root]

    def project_imports(self, path: Path, source: str) -> list[Path]:
        """The project's files that a file with this text imports, directly or not."""
        from flake8_keras_leaks.parsing.modules import outline_of
        from flake8_keras_leaks.parsing.sites import PastLimit

        file = os.path.abspath(path)
        self._sources.start_linting(file, source)
        try:
            outline = outline_of(file, source)
        except (SyntaxError, PastLimit):
            return []
        return [Path(each.path) for each in self._modules.with_imports(outline)[1:]]

    def _analyse(
        self,
        source: str,
        path: Path,
        settings: Settings,
        describe_line: Callable[[int], str],
        as_written: str,
    ) -> list[Finding]:
        file = os.path.abspath(path)
        self._sources.start_linting(file, source)
        if not settings.builders and not self._gate.admits(file, source):
            return []

        from flake8_keras_leaks.reporting import Reporter

        def context(outline: Outline) -> Context:
            from flake8_keras_leaks.rules.common import Context

            target = self._finder.of_code(outline, as_written, settings)
            self._targets[file] = target
            return Context(target, self._modules, self._surroundings, outline, settings.releasers)

        self._targets[file] = None
        reporter = Reporter(self._sources, file, path, source, describe_line)
        return self._analyser(settings).check(source, reporter, context)

    def _analyser(self, settings: Settings) -> Analyser:
        from flake8_keras_leaks import checking, knowledge, rules

        names = settings.builders, settings.releasers, settings.repeated
        if names not in self._analysers:
            self._analysers[names] = checking.Analyser(
                self._modules,
                knowledge.Knowledge(*names),
                rules.selected(self._opt_in),
                self._prefilter,
            )
        return self._analysers[names]

    @cached_property
    def _sources(self) -> Sources:
        from flake8_keras_leaks.project.sources import Sources

        return Sources(self._unsaved, self._roots, self.source_roots)

    @cached_property
    def _gate(self) -> Gate:
        from flake8_keras_leaks.project.gate import Gate

        return Gate(self._sources)

    @cached_property
    def _modules(self) -> Modules:
        from flake8_keras_leaks.parsing.modules import Modules

        return Modules(self._sources)

    @cached_property
    def _surroundings(self) -> Surroundings:
        from flake8_keras_leaks.parsing.surroundings import Surroundings

        return Surroundings(self._modules)

    @cached_property
    def _finder(self) -> TargetFinder:
        from flake8_keras_leaks.parsing.targets import TargetFinder

        return TargetFinder(self._surroundings, self._tensorflow, self._backend)


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
