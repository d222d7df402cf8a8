"""What every kind of report shows: a measurement, at lines that the program's author knows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flake8_keras_leaks.findings import Finding, Harm
from flake8_keras_leaks.measure.child.instrument import FUNCTION, SCRIPT
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.report.sizes import PROJECTED_PASSES


class ShownLine(NamedTuple):
    path: str
    cell: int | None
    line: int
    label: str  # All of that, fit for a terminal.
    code: str
    column: int | None = None  # Of a finding, from 1.


Locate = Callable[[str, int], ShownLine]


@dataclass(eq=False)
class ReportRow:
    measurement: Measurement
    place: ShownLine  # That of the finding, or else the statement that leaks, or else the region.
    region: ShownLine | None = None
    chain: Sequence[ShownLine] = ()
    finding: Finding | None = None
    harm: Harm = Harm.MEMORY
    shared_with: Sequence[ReportRow] = ()  # The findings that it cannot be told apart from.
    with_fix: ReportRow | None = None
    fix: str | None = None  # What the fix does.

    @classmethod
    def of(
        cls, measurement: Measurement, locate: Locate, place: ShownLine | None = None
    ) -> ReportRow:
        series, statement = measurement.series, measurement.statement
        region = locate(series.path, series.region.line) if series else None
        place = place or (locate(*statement) if statement else region)
        assert place
        return cls(measurement, place, region, [locate(*frame) for frame in measurement.chain])

    @property
    def title(self) -> str:
        return f"{self.place.label} {self.finding.code}" if self.finding else self.place.label

    @property
    def runs(self) -> list[ReportRow]:
        return [self, self.with_fix] if self.with_fix else [self]

    @property
    def projection(self) -> int | None:
        found = self.measurement
        return found.size * PROJECTED_PASSES if found.keeps_memory else None

    @property
    def region_label(self) -> str:
        found = self.measurement
        if not (found.series and self.region):
            return self.title
        label = self.region.label
        names = {
            FUNCTION: f"{found.series.function}() at {label}",
            SCRIPT: f"the script at {label}",
        }
        workers = f" in {found.processes} processes" if found.processes > 1 else ""
        workers = workers or (" in a worker" if found.in_worker else "")
        return names.get(found.series.region.kind, f"the loop at {label}") + workers
