"""What every kind of report shows about one finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from flake8_keras_leaks.confirm.sites import HARMS, Harm
from flake8_keras_leaks.confirm.verdicts import Verdict
from flake8_keras_leaks.findings import Finding

PROJECTED_PASSES = 1000
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


@dataclass(frozen=True)
class Row:
    finding: Finding
    path: str  # As it is shown.
    label: str  # The path and the line, fit for a terminal.
    verdict: Verdict
    with_fix: Verdict | None = None

    @property
    def runs(self) -> list[tuple[bool, Verdict]]:
        """Each verdict, after whether it is that of the fixed program."""
        return [(False, self.verdict), *([(True, self.with_fix)] if self.with_fix else [])]

    @property
    def is_held_once(self) -> bool:
        return HARMS.get(self.finding.code) is Harm.CONSTANT

    def projection(self, verdict: Verdict) -> int | None:
        if verdict.keeps_memory and verdict.bytes_per_pass and not self.is_held_once:
            return verdict.bytes_per_pass * PROJECTED_PASSES
        return None


def others(verdict: Verdict, rows: Sequence[Row]) -> list[Row]:
    return [rows[site] for site in verdict.shared_with]


def size(number: float) -> str:
    power = next((n for n in range(len(UNITS)) if abs(number) < 1000 * 1024**n), len(UNITS) - 1)
    value = number / 1024**power
    return f"{value:.{1 if power and abs(value) < 10 else 0}f} {UNITS[power]}"
