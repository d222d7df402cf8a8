"""Source in, findings out: the one door for every front end.

This module is imported on every flake8 run. The analysis is imported only for a file that needs it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from flake8_keras_leaks.analysis import collector
from flake8_keras_leaks.documents.text import plain_text
from flake8_keras_leaks.findings import (
    OFF_BY_DEFAULT,
    Action,
    Analysis,
    Finding,
    RegionSpan,
    Remedy,
    Span,
    Step,
    failure,
)
from flake8_keras_leaks.knowledge.targets import Backend, Keras, Origin, Target, Version
from flake8_keras_leaks.project.settings import ProjectRoots, Settings, load_settings

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.modules import Modules
    from flake8_keras_leaks.analysis.parsing.outline import Outline
    from flake8_keras_leaks.analysis.pipeline import Pipeline
    from flake8_keras_leaks.analysis.surroundings import Surroundings
    from flake8_keras_leaks.analysis.target.finder import TargetFinder
    from flake8_keras_leaks.analysis.target.versions import Versions
    from flake8_keras_leaks.project.cache import Cache
    from flake8_keras_leaks.project.gate import Gate
    from flake8_keras_leaks.project.neighbours import Neighbours
    from flake8_keras_leaks.project.sources import Sources

T = TypeVar("T")
BY_NUMBER = "line {}".format
MOST_CHARACTERS_KEPT = 1_500_000  # Their outlines and nodes take about 50 MB.
# All that an analysis is made of, for reading one from the cache.
RECORDS = Analysis, Finding, Span, RegionSpan, Step, Remedy, Action, Target, Backend, Keras, Origin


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
        use_cache: bool = False,
    ) -> None:
        """`opt_in` has the codes that the user selected, which may turn on rules that are off.

        Without the prefilter every function is walked, which must give the same findings.
        """
        self._prefilter = prefilter
        self._package: tuple[str, ...] = ()  # The last file's folder just below its root.
        self._use_cache = use_cache
        self._caches: dict[str, Cache] = {}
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
        describe_line: Callable[[int], str] = BY_NUMBER,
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
            lines = range(1, source.count("\n") + 2) if describe_line is not BY_NUMBER else ()
            return self.cached(
                path,
                ("findings", compare_machines),
                lambda: (source, written != source and written, [*map(describe_line, lines)]),
                lambda: self._analyse(
                    source, path, settings, describe_line, written, compare_machines
                ),
                RECORDS,
                is_lasting=lambda result: not any(each.is_our_failure for each in result.findings),
            )
        except Exception as error:  # In a plugin, it would end flake8's whole run.
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return Analysis([failure(path, f"the analysis failed with {cause}")])

    def cached(
        self,
        path: Path,
        what: object,
        inputs: Callable[[], object],
        compute: Callable[[], T],
        records: Iterable[type],
        is_lasting: Callable[[T], bool] = lambda result: True,
    ) -> T:
        """Return some result for a file, from the cache if it is on and the result still holds.

        `compute` may depend only on the `inputs`, and on what it reads through this linter.
        """
        with collector.paused():
            if not self._use_cache:
                return compute()
            from flake8_keras_leaks.project.cache import Key

            file, settings = os.path.abspath(path), self.settings(path)
            opt_in = sorted({each for each in self.opt_in if each.startswith(OFF_BY_DEFAULT)})
            slot = what, file, opt_in, self._tensorflow, self._backend, self._source_roots
            key = Key(slot, (str(path), settings.for_analysis, inputs()))
            cache = self._cache_for(file)
            self._use_cache = False  # A fix is tried on an edited text, which is not worth a slot.
            try:
                return cache.result(key, compute, records, is_lasting)
            finally:
                self._use_cache = True

    def _cache_for(self, file: str) -> Cache:
        from flake8_keras_leaks.project.cache import Cache

        _ = self._neighbours, self._versions  # They answer some of a stored result's questions.
        repository = self._sources.repository(file)
        if repository not in self._caches:
            self._caches[repository] = Cache(self._sources.reads, repository)
        return self._caches[repository]

    def text_of(self, file: Path) -> str | None:
        """Return a neighbour's text as the analysis sees it, or None if it cannot be read."""
        return self._sources.text(str(file))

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

        self._forget_other_packages(os.path.abspath(path))

        def context_of(outline: Outline) -> tuple[Context, list[Target]]:
            target = self._finder.target(outline, as_written, settings)
            context = Context(
                target,
                self._modules,
                self._surroundings,
                self._versions,
                outline,
                settings.releasers,
            )
            if not compare_machines:
                return context, []
            return context, self._finder.on_other_machines(target, outline, as_written, settings)

        reporter = Reporter(self._sources, os.path.abspath(path), path, describe_line)
        return self._pipeline(settings).run(source, reporter, context_of)

    def _forget_other_packages(self, file: str) -> None:
        """Bound the memory of a long run. Files come in order, so little is read a second time."""
        from flake8_keras_leaks.analysis import modules

        package = Path(file).parent.parts[: len(Path(self._sources.root(file)).parts) + 1]
        if package != self._package and modules.characters_outlined() > MOST_CHARACTERS_KEPT:
            modules.forget_outlines()
            self._pipelines.clear()
            for name in ("_modules", "_surroundings", "_finder"):
                vars(self).pop(name, None)
            collector.collect_all()
        self._package = package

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
    def _neighbours(self) -> Neighbours:
        from flake8_keras_leaks.project.neighbours import Neighbours

        return Neighbours(self._sources)

    @cached_property
    def _versions(self) -> Versions:
        from flake8_keras_leaks.analysis.target.versions import Versions

        return Versions(self._sources.reads)

    @cached_property
    def _modules(self) -> Modules:
        from flake8_keras_leaks.analysis.modules import Modules

        return Modules(self._sources, self._neighbours)

    @cached_property
    def _surroundings(self) -> Surroundings:
        from flake8_keras_leaks.analysis.surroundings import Surroundings

        return Surroundings(self._modules)

    @cached_property
    def _finder(self) -> TargetFinder:
        from flake8_keras_leaks.analysis.target.finder import TargetFinder

        return TargetFinder(
            self._modules, self._surroundings, self._versions, self._tensorflow, self._backend
        )
