"""What was measured about one site or region."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    verdict: str
    reason: str | None = None  # Why it is inconclusive.
    bytes_per_pass: int | None = None
    ops_per_pass: int | None = None  # The counts are for the rules that are about them.
    traces_per_pass: int | None = None
    garbage_per_pass: int | None = None  # Bytes that wait for the collector in a normal run.
    keeps_memory: bool = False  # False if only a count grows.
    curve: tuple[int, ...] = ()  # The bytes kept after each measured pass.
    curve_passes: tuple[int, ...] = ()  # The pass of each of those, if some were not sampled.
    shared_with: tuple[int, ...] = ()  # Sites that it cannot be told apart from.
