"""What every kind of report shows about one finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from flake8_keras_leaks.findings import Finding, Harm, Span
from flake8_keras_leaks.measure.confirm.sites import harm_of
from flake8_keras_leaks.measure.report.sizes import PROJECTED_PASSES
from flake8_keras_leaks.measure.verdict import Verdict


@dataclass(frozen=True)
class FindingRow:
    finding: Finding
    path: str  # As it is shown.
    span: Span
    label: str  # The path and the line, fit for a terminal.
    verdict: Verdict
    cell: int | None = None  # In a notebook. `span` is then within the cell.
    with_fix: Verdict | None = None
    fix: str | None = None  # What the fix does.

    @property
    def title(self) -> str:
        return f"{self.label} {self.finding.code}"

    @property
    def runs(self) -> list[tuple[bool, Verdict]]:
        """Return a pair for each run: whether it was of the fixed program, and its verdict."""
        return [(False, self.verdict), *([(True, self.with_fix)] if self.with_fix else [])]

    @property
    def is_held_once(self) -> bool:
        return harm_of(self.finding.code) is Harm.CONSTANT

    def projection(self, verdict: Verdict) -> int | None:
        if verdict.keeps_memory and verdict.bytes_per_pass and not self.is_held_once:
            return verdict.bytes_per_pass * PROJECTED_PASSES
        return None


def others(verdict: Verdict, rows: Sequence[FindingRow]) -> list[FindingRow]:
    return [rows[site] for site in verdict.shared_with]
