"""Source in, findings out: the one door for every front end.

This module is imported on every flake8 run. The analysis is imported only for a file that needs it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from .settings import Settings, Version, load_settings
from .sources import Sources

if TYPE_CHECKING:
    from .findings import Finding
    from .screening.gate import Gate
    from .screening.links import Linker


class Linter:
    """Reads each file from disk once, so make a new one when a file may have changed."""

    def __init__(
        self,
        tensorflow: Version | None = None,
        opt_in: Iterable[str] = (),
        unsaved: Mapping[Path, str] | None = None,
    ) -> None:
        """`opt_in` is what the user selected. Of that, only "KLK9..." turns anything on."""
        self._tensorflow = tensorflow
        self._opt_in = tuple(entry for entry in opt_in if entry.startswith("KLK9"))
        self._sources = Sources({path: _plain(text) for path, text in (unsaved or {}).items()})
        self._settings: dict[str, Settings] = {}
        self._versions: dict[str, Version] = {}

    def check(
        self,
        source: str,
        path: Path,
        describe_line: Callable[[int], str] = "line {}".format,
    ) -> list[Finding]:
        """`source` must be valid Python. Raises SettingsError."""
        source, root = _plain(source), self._sources.root(os.path.abspath(path))
        if root not in self._settings:
            self._settings[root] = load_settings(Path(root))
        settings = self._settings[root]
        if "import" not in source and not settings.builders:
            return []
        try:
            return self._analyse(source, path, settings, describe_line)
        except Exception as error:  # In a plugin, it would end flake8's whole run.
            from .findings import not_analysed

            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return [not_analysed(path, f"the analysis failed with {cause}")]

    @property
    def has_met_keras(self) -> bool:
        return "_linker" in vars(self)

    def project_imports(self, path: Path) -> list[Path]:
        """The project's files that a file imports, directly or not."""
        outline = self._gate.outline(os.path.abspath(path))
        return [Path(each.path) for each in self._gate.imported_outlines(outline)]

    def _analyse(
        self,
        source: str,
        path: Path,
        settings: Settings,
        describe_line: Callable[[int], str],
    ) -> list[Finding]:
        file = os.path.abspath(path)
        outline = self._gate.outline_of_text(file, source)
        if not settings.builders and not self._gate.admits(outline):
            return []

        from .screening.evidence import Evidence
        from .screening.prospects import Prospects

        prospects = Prospects(Evidence(self._linker, outline, settings, bool(self._opt_in)))
        if prospects.is_empty:
            return []

        from .analysis.project import Project
        from .checking import check_module
        from .reporting import Reporter
        from .rules.common import Context

        project = Project(self._sources, self._gate, settings, outline, prospects)
        version = self._tensorflow or settings.tensorflow or self._declared_version(file)
        context = Context(version, project, file, source)
        new_reporter = partial(Reporter, self._sources, file, path, source, describe_line)
        return check_module(context, self._opt_in, new_reporter)

    @cached_property
    def _gate(self) -> Gate:
        from .screening.gate import Gate

        return Gate(self._sources)

    @cached_property
    def _linker(self) -> Linker:
        from .screening.links import Linker

        return Linker(self._gate)

    def _declared_version(self, file: str) -> Version:
        from .target import declared_version

        root = self._sources.root(file)
        if root not in self._versions:
            self._versions[root] = declared_version(Path(root))
        return self._versions[root]


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
