"""The files that one analysis may read, and their summaries."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass

from ..screening.gate import Gate
from ..screening.outline import Outline
from ..screening.prospects import Prospects
from ..settings import Settings
from ..sources import Sources
from . import nodes as n
from .reading import Summary
from .sites import PastLimit

# Keyed by text, so that no entry is ever stale. The bound is for a language server, which sees
# a new text at each key press.
_SUMMARIES: OrderedDict[str, Summary] = OrderedDict()
MOST_CACHED_CHARACTERS = 40_000_000
_cached_characters = 0


def summary_of(text: str) -> Summary:
    global _cached_characters
    if text not in _SUMMARIES:
        _SUMMARIES[text] = Summary(text)
        _cached_characters += len(text)
    _SUMMARIES.move_to_end(text)
    summary = _SUMMARIES[text]
    while _cached_characters > MOST_CACHED_CHARACTERS:
        _cached_characters -= len(_SUMMARIES.popitem(last=False)[0])
    return summary


@dataclass
class Project:
    sources: Sources
    gate: Gate
    settings: Settings
    outline: Outline  # These two are of the linted file.
    prospects: Prospects

    def __post_init__(self) -> None:
        self._neighbours: dict[str, Summary | None] = {}

    def binders(self, path: str, name: str) -> n.Block | None:
        """None if the file cannot be read, or if they do not parse or are past a limit."""
        try:
            summary = self._neighbour(path)
            return summary.binders(name) if summary else None
        except (SyntaxError, ValueError, RecursionError, MemoryError, PastLimit):
            return None

    def drop_broken_neighbours(self) -> bool:
        """Of those that were read. False if all of them are valid Python."""
        broken = [path for path, each in self._neighbours.items() if each and not each.is_valid]
        self._neighbours.update(dict.fromkeys(broken))
        return bool(broken)

    def _neighbour(self, path: str) -> Summary | None:
        if path not in self._neighbours:
            self._neighbours[path] = None  # It stays so if the file is too large.
            if (text := self.sources.text(path)) is not None:
                self._neighbours[path] = summary_of(text)
        return self._neighbours[path]
