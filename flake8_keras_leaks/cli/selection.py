"""Which rules are reported: the project's settings first, then the command line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Selection(NamedTuple):
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @property
    def wanted(self) -> tuple[str, ...]:
        return (*(self.select or ()), *self.extend_select)


def is_selected(code: str, layers: Sequence[Selection]) -> bool:
    """Within a layer the longest prefix wins, and `ignore` wins a tie. `select` starts afresh."""
    selected = True
    for layer in layers:
        wanted, ignored = _longest_prefix(code, layer.wanted), _longest_prefix(code, layer.ignore)
        if wanted or ignored or layer.select is not None:
            selected = wanted > ignored
    return selected


def is_ignored(code: str, layers: Sequence[Selection]) -> bool:
    """Turned off by name, and not merely left out of a `select`."""
    without_select = [Selection(None, layer.wanted, layer.ignore) for layer in layers]
    return not is_selected(code, without_select)


def opt_in(layers: Sequence[Selection]) -> tuple[str, ...]:
    """The entries from which the engine learns whether to run a rule that is off by default."""
    entries: tuple[str, ...] = ()
    for layer in layers:
        entries = layer.wanted if layer.select is not None else entries + layer.wanted
    return entries


def _longest_prefix(code: str, prefixes: Sequence[str]) -> int:
    return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=0)
