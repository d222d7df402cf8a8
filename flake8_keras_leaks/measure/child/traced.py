"""What the probes need in code that TensorFlow traces."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from . import counters
from .hooks import Hooks

Function = TypeVar("Function", bound="Callable[..., Any]")


def as_it_is(function: Function) -> Function:
    """Mark a probe as AutoGraph's own, so that it is called and not converted."""
    vars(function)["autograph_info__"] = None
    return function


class FlaggedLines:
    """Reports that a flagged statement is reached, and the constants that it adds to a trace."""

    def __init__(
        self, report: Callable[[dict[str, Any]], None], totals: counters.Totals, hooks: Hooks
    ) -> None:
        self._report = report
        self._totals = totals
        self._constants: dict[tuple[str, int], int | None] = {}
        self._tracing: tuple[str, int] | None = None  # The latest, until its trace ends.
        self._bytes_before = 0
        hooks.after(counters.TRACED, lambda *_, **__: self._charge_constants())

    @as_it_is
    def reach(self, path: str, line: int) -> None:
        self._charge_constants()
        if (path, line) not in self._constants:
            self._note((path, line), None)
        if counters.is_building_graph():
            self._tracing, self._bytes_before = (path, line), self._totals.constant_bytes

    def _charge_constants(self) -> None:
        place, self._tracing = self._tracing, None
        size = self._totals.constant_bytes - self._bytes_before
        if place and size > (self._constants[place] or -1):
            self._note(place, size)

    def _note(self, place: tuple[str, int], constant_bytes: int | None) -> None:
        self._constants[place] = constant_bytes
        self._report({"event": "reached", "place": place, "constant_bytes": constant_bytes})
