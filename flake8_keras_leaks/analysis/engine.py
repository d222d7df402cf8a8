"""Source in, findings out: the one door for every front end.

This module is imported on every flake8 run. The analysis is imported only for a file that needs it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks.documents.text import plain_text
from flake8_keras_leaks.findings import Analysis, Finding, failure
from flake8_keras_leaks.knowledge.targets import Backend, Version
from flake8_keras_leaks.project.settings import ProjectRoots, Settings, load_settings

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.modules import Modules
    from flake8_keras_leaks.analysis.parsing.outline import Outline
    from flake8_keras_leaks.analysis.pipeline import Pipeline
    from flake8_keras_leaks.analysis.surroundings import Surroundings
    from flake8_keras_leaks.analysis.target.finder import TargetFinder
    from flake8_keras_leaks.knowledge.targets import Target
    from flake8_keras_leaks.project.gate import Gate
    from flake8_keras_leaks.project.sources import Sources


class Linter:
    """Analyses texts. It reads each neighbour once, so make a new one when one may have changed."""

    def __init__(
        self,
        tensorflow: Version | None = None,
        opt_in: Iterable[str] = (),
        unsaved: Mapping[Path, str] | None = None,
        prefilter: bool = True,
        backend: Backend | None = None,
        source_roots: tuple[str, ...] = (),
    ) -> None:
        """`opt_in` has the codes that the user selected, which may turn on rules that are off.

        Without the prefilter every function is walked, which must give the same findings.
        """
        self._prefilter = prefilter
        self._pipelines: dict[object, Pipeline] = {}
        self._tensorflow = tensorflow
        self._backend = backend
        self._source_roots = source_roots
        self.opt_in = tuple(opt_in)
        self._unsaved = {path: plain_text(text) for path, text in (unsaved or {}).items()}
        self._roots = ProjectRoots()
        self._settings: dict[str, Settings] = {}

    def check(self, source: str, path: Path) -> list[Finding]:
        """Return the findings in a text, which must be valid Python. Raises SettingsError."""
        return self.analyse(source, path).findings

    def analyse(
        self,
        source: str,
        path: Path,
        describe_line: Callable[[int], str] = "line {}".format,
        as_written: str = "",
        compare_machines: bool = False,
    ) -> Analysis:
        """Return the findings in a text, with what else is known of the file.

        For a notebook, `as_written` is the source line for line, with its magics and commands.
        """
        source = plain_text(source)
        settings, written = self.settings(path), plain_text(as_written) or source
        try:
            if not self.reaches_keras(source, path):
                return Analysis([], uses_keras=False)
            return self._analyse(source, path, settings, describe_line, written, compare_machines)
        except Exception as error:  # In a plugin, it would end flake8's whole run.
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return Analysis([failure(path, f"the analysis failed with {cause}")])

    def reaches_keras(self, text: str, path: Path) -> bool:
        """Whether a text imports Keras or TensorFlow, directly or not. It need not parse."""
        builders, file = self.settings(path).builders, os.path.abspath(path)
        if "import" not in text and not builders:
            return False
        self._sources.start_linting(file, text)
        return bool(builders) or self._gate.admits(file, text)

    def settings(self, file: Path) -> Settings:
        """Return the settings that apply to a file. Raises SettingsError."""
        return self._settings_of(os.path.abspath(file))

    def target(self, source: str, path: Path, as_written: str = "") -> Target | None:
        """Return what a file runs on, whether or not a finding depends on it."""
        outline, written = self._outline(source, path), plain_text(as_written or source)
        return self._finder.target(outline, written, self.settings(path)) if outline else None

    def source_roots(self, folder: str) -> tuple[str, ...]:
        """Return the further folders that a folder's imports are resolved against."""
        return self._source_roots or self._settings_of(os.path.join(folder, "")).source_roots

    def _settings_of(self, file: str) -> Settings:
        root = self._roots[os.path.dirname(file)]
        if root not in self._settings:
            self._settings[root] = load_settings(Path(root))
        return self._settings[root]

    def project_imports(self, path: Path, source: str) -> list[Path]:
        """Return the project's files that a file with this text imports, directly or not."""
        outline = self._outline(source, path)
        return [Path(e.path) for e in self._modules.with_imports(outline)[1:]] if outline else []

    def _outline(self, source: str, path: Path) -> Outline | None:
        from flake8_keras_leaks.analysis.modules import outline_of
        from flake8_keras_leaks.analysis.parsing.limits import PastLimit

        file, source = os.path.abspath(path), plain_text(source)
        self._sources.start_linting(file, source)
        try:
            return outline_of(file, source)
        except (SyntaxError, PastLimit):
            return None

    def _analyse(
        self,
        source: str,
        path: Path,
        settings: Settings,
        describe_line: Callable[[int], str],
        as_written: str,
        compare_machines: bool,
    ) -> Analysis:
        from flake8_keras_leaks.analysis.reporting import Reporter
        from flake8_keras_leaks.rules.helpers.context import Context

        def context_of(outline: Outline) -> tuple[Context, list[Target]]:
            target = self._finder.target(outline, as_written, settings)
            context = Context(
                target, self._modules, self._surroundings, outline, settings.releasers
            )
            if not compare_machines:
                return context, []
            return context, self._finder.on_other_machines(target, outline, as_written, settings)

        reporter = Reporter(self._sources, os.path.abspath(path), path, describe_line)
        return self._pipeline(settings).run(source, reporter, context_of)

    def _pipeline(self, settings: Settings) -> Pipeline:
        from flake8_keras_leaks import knowledge, rules
        from flake8_keras_leaks.analysis import pipeline

        names = settings.builders, settings.releasers, settings.repeated
        if names not in self._pipelines:
            self._pipelines[names] = pipeline.Pipeline(
                self._modules,
                knowledge.Knowledge(*names),
                rules.selected(self.opt_in),
                self._prefilter,
            )
        return self._pipelines[names]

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
        from flake8_keras_leaks.analysis.modules import Modules

        return Modules(self._sources)

    @cached_property
    def _surroundings(self) -> Surroundings:
        from flake8_keras_leaks.analysis.surroundings import Surroundings

        return Surroundings(self._modules)

    @cached_property
    def _finder(self) -> TargetFinder:
        from flake8_keras_leaks.analysis.target.finder import TargetFinder

        return TargetFinder(self._modules, self._surroundings, self._tensorflow, self._backend)
