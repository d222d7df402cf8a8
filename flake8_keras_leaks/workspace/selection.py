"""Which rules are reported in a file: by the project's settings, and then the command line."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.findings import NOT_ANALYSED, is_run
from flake8_keras_leaks.project.settings import Settings
from flake8_keras_leaks.workspace.patterns import PathPatterns, covers


class Selection(NamedTuple):
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*(self.select or ()), *self.extend_select)


class FileRules:
    """The rules that apply to one file."""

    def __init__(self, path: Path, settings: Settings, command_line: Selection) -> None:
        project = Selection(settings.select, settings.extend_select, settings.ignore)
        self._layers = project, command_line
        self._ignored_here = tuple(
            code
            for pattern, codes in settings.per_file_ignores
            if _applies(pattern, settings.folder, path)
            for code in codes
        )

    @property
    def opt_in(self) -> tuple[str, ...]:
        """The entries from which the engine learns whether to run a rule that is off by default."""
        entries: tuple[str, ...] = ()
        for layer in self._layers:
            entries = layer.wanted if layer.select is not None else entries + layer.wanted
        return entries

    def is_selected(self, code: str) -> bool:
        if not is_run(code, self.opt_in):
            return False
        layers: Sequence[Selection] = self._layers
        if code == NOT_ANALYSED:  # A `select` that leaves it out must not hide unchecked code.
            layers = [Selection(None, layer.wanted, layer.ignore) for layer in layers]
        return not code.startswith(self._ignored_here) and _is_selected(code, layers)


def _applies(pattern: str, folder: Path, path: Path) -> bool:
    """Whether a pattern covers a file.

    As in ruff, one with `!` covers all that it does not match.
    """
    patterns = PathPatterns.from_user(folder, [pattern.removeprefix("!")])
    return covers([patterns], path) != pattern.startswith("!")


def _is_selected(code: str, layers: Sequence[Selection]) -> bool:
    """Whether a code is reported.

    Within a layer the longest prefix wins, and `ignore` wins a tie. `select` starts afresh.
    """
    selected = True
    for layer in layers:
        wanted, ignored = _longest_prefix(code, layer.wanted), _longest_prefix(code, layer.ignore)
        if wanted or ignored or layer.select is not None:
            selected = wanted > ignored
    return selected


def _longest_prefix(code: str, prefixes: Sequence[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=0)
