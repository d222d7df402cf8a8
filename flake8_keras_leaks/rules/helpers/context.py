"""What every rule is given besides the timeline: the target, and facts about the project."""

from __future__ import annotations

import ast
import os
from copy import copy
from dataclasses import dataclass
from functools import cached_property

from flake8_keras_leaks.analysis.inspection import state, usage
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.analysis.interpreter.timeline import CallSite, Region
from flake8_keras_leaks.analysis.modules import Modules
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.surroundings import Surroundings
from flake8_keras_leaks.analysis.target import run_time
from flake8_keras_leaks.analysis.target.versions import Versions
from flake8_keras_leaks.knowledge.costs import Pattern, costs_of
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.knowledge.targets import Target
from flake8_keras_leaks.rules.helpers.release_import import ReleaseImport, choose_release_import


@dataclass
class Context:
    __slots__ = ("__dict__", "target")  # The contexts of one file differ only in their targets.

    target: Target
    modules: Modules
    surroundings: Surroundings
    versions: Versions
    outline: Outline  # Of the linted file.
    releasers: tuple[str, ...] = ()  # From the settings.

    @property
    def path(self) -> str:
        return self.outline.path

    @property
    def has_keras_3(self) -> bool:
        return self.target.has_keras_3

    def keeps(self, pattern: Pattern) -> bool:
        """Whether a pattern keeps memory on this back end and version, or may."""
        return bool(costs_of(pattern, self.target))

    def for_target(self, target: Target) -> Context:
        """Return a copy that shares all that either works out, none of which rests on a target."""
        other = copy(self)
        other.__dict__, other.target = self.__dict__, target
        return other

    @property
    def has_no_eager_mode(self) -> bool:
        if self.target.version is not None and self.target.version < (2, 0):
            return not self.mentions(Meaning.EAGER_MODE)
        return self.mentions(Meaning.NO_EAGER_MODE)

    @property
    def is_graph_mode(self) -> bool:
        if self.has_no_eager_mode or self.mentions(Meaning.GRAPH_MODE):
            return True
        if not self.mentions(Meaning.SESSION):
            return False
        return self._runs_a_session or (not self.target.version and self._needs_tensorflow_1)

    @cached_property
    def _runs_a_session(self) -> bool:
        return state.runs_a_session(self.with_imports)

    @cached_property
    def _needs_tensorflow_1(self) -> bool:
        return state.needs_tensorflow_1(self.with_imports)

    @cached_property
    def with_imports(self) -> Project:
        """The code of the file, and of the project's files that it imports."""
        return Project(self.modules.with_imports(self.outline), self.modules.sources)

    @cached_property
    def project(self) -> Project:
        """The text of the code that runs in one process with the file."""
        outlines = (*self.surroundings.fellow_pages(self.outline), *self.files_in_same_process)
        return Project(list({each.path: each for each in outlines}.values()), self.modules.sources)

    @cached_property
    def is_seeded(self) -> bool:
        return state.is_seeded(self.project)

    def call_at(self, call_site: CallSite) -> ast.Call | None:
        code = self.project.files.get(call_site.module.path)
        node = code and code.node_at(call_site.span)
        return node if isinstance(node, ast.Call) else None

    def loop_of(self, region: Region) -> ast.AST | None:
        code = self.project.files.get(region.module.path)
        return code.node_at(region.site.span) if code and region.site else None

    def requirements_on(self, package: str) -> list[str]:
        """Return the lines of the project's run-time dependencies that name a package."""
        root = self.modules.sources.root(self.path)
        return self.versions.requirements_on(os.path.dirname(self.path), root, package)

    def is_pinned_in(self, package: str, releases: str) -> bool:
        return any(run_time.is_pinned_in(each, releases) for each in self.requirements_on(package))

    def mentions(self, meaning: Meaning) -> bool:
        """Whether the linted file, or one that it imports, uses a name that means so."""
        return bool(self._mentioned & meaning)

    @cached_property
    def _mentioned(self) -> Meaning:
        return self.modules.mentioned(self.modules.with_imports(self.outline))

    @cached_property
    def files_in_same_process(self) -> list[Outline]:
        return self.surroundings.files_in_same_process(self.outline)

    @cached_property
    def release_import(self) -> ReleaseImport:
        return choose_release_import(self.outline, self.files_in_same_process, self.modules)

    @cached_property
    def has_global_state(self) -> bool:
        """Whether the program may have anything that clear_session() would reset or break."""
        wanted = Meaning.GRAPH_MODE | Meaning.MIXED_PRECISION | Meaning.LIVE_STATE
        return (
            bool(self.modules.mentioned(self.files_in_same_process) & wanted)
            or usage.runs_several_jobs(self.project)
            or usage.spells_an_automatic_name(self.project)
        )
