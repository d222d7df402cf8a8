"""`watch`'s report, for people and as JSON. docs/confirm.md describes the fields."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.instrument_all import FUNCTION, SCRIPT
from flake8_keras_leaks.measure.report.curves import TableLine, height_of, print_lines
from flake8_keras_leaks.measure.report.sizes import PROJECTED_PASSES, size
from flake8_keras_leaks.measure.verdict import Verdict
from flake8_keras_leaks.measure.watch.attribution import LOADS_DATA, Result
from flake8_keras_leaks.measure.watch.trend import after_warm_up

MOST_PLOTTED = 9
MOST_FLAT_LINES = 12  # In the table. Those with the most passes are shown.


class ShownLine(NamedTuple):
    """Describes a line of the program as its author knows it."""

    path: str
    cell: int | None
    line: int
    label: str  # All of that, fit for a terminal.
    code: str

    def fields(self, prefix: str = "") -> dict[str, object]:
        return {f"{prefix}{name}": getattr(self, name) for name in ("path", "cell", "line")}


Locate = Callable[[str, int], ShownLine]


class WatchedRow:
    def __init__(self, result: Result, locate: Locate) -> None:
        self.result = result
        self.region_line = locate(result.series.path, result.series.region.line)
        self.statement = locate(*result.statement) if result.statement else self.region_line
        self.chain = [locate(*frame) for frame in result.chain]

    @property
    def title(self) -> str:
        return self.statement.label

    @property
    def runs(self) -> list[tuple[bool, Verdict]]:
        return [(False, self.verdict)]

    @cached_property
    def verdict(self) -> Verdict:
        result, points = self.result, self.result.series.points()
        start = points[min(after_warm_up(points), len(points) - 1)]
        measured = [(passes - start[0], level - start[1]) for passes, level in points]
        measured = [point for point in measured if point[0] > 0 and not result.shows_another_leak]
        return Verdict(
            result.verdict,
            result.reason,
            result.bytes_per_pass,
            keeps_memory=result.verdict == meter.GROWS,
            curve=tuple(level for _, level in measured),
            curve_passes=tuple(passes for passes, _ in measured),
        )

    @property
    def projection(self) -> int | None:
        figure = self.result.bytes_per_pass
        return figure * PROJECTED_PASSES if figure and self.verdict.keeps_memory else None

    @property
    def region_label(self) -> str:
        series, label = self.result.series, self.region_line.label
        names = {FUNCTION: f"{series.function}() at {label}", SCRIPT: f"the script at {label}"}
        workers = f" in {self.result.processes} processes" if self.result.processes > 1 else ""
        workers = workers or (" in a worker" if self.result.in_worker else "")
        return names.get(series.region.kind, f"the loop at {label}") + workers


def as_json(rows: Sequence[WatchedRow], exact: bool) -> str:
    def fields(row: WatchedRow) -> dict[str, object]:
        result, cause = row.result, row.result.cause
        return {
            **row.statement.fields(),
            **row.region_line.fields("loop_"),
            "verdict": result.verdict,
            "reason": result.reason,
            "bytes_per_pass": result.bytes_per_pass,
            "bytes_per_1000_passes": row.projection,
            "cause": cause and cause.name,
            "holder": result.candidate and result.candidate.holder,
            "detail": result.candidate and result.candidate.explanation,
            "cure": (cause and cause.cure) or None,
            "rule": cause and cause.rule,
            "chain": [step.fields() for step in row.chain],
            "passes": result.passes,
            "processes": result.processes,
            "curve": row.verdict.curve,
            "curve_passes": row.verdict.curve_passes,
            "exact": exact,
        }

    return json.dumps([fields(row) for row in rows], indent=2)


def print_report(rows: Sequence[WatchedRow], printable: Callable[[str], str]) -> None:
    """Print the table and explain each cause. `printable` makes the user's text safe to show."""
    explained = [row for row in rows if row.result.cause]
    others = sorted((row for row in rows if not row.result.cause), key=_interest)
    shown = explained + [row for row in rows if row in others[:MOST_FLAT_LINES]]
    if shown:
        lines = [_table_line(row) for row in shown]
        print_lines("Line", lines, [("Passes", "right"), ("Cause", "left")])
    if left_out := len(rows) - len(shown):
        print(f"{left_out} more did not grow or had too few passes; --output-format=json has all.")
    for row in explained:
        print("", *map(printable, _paragraph(row)), sep="\n")
    if not any(row.verdict.keeps_memory for row in rows):
        print(f"\n{summary(rows)}" if shown else summary(rows))


def plotted(rows: Sequence[WatchedRow]) -> list[WatchedRow]:
    return [row for row in rows if row.verdict.curve][:MOST_PLOTTED]


def summary(rows: Sequence[WatchedRow]) -> str:
    """Return the closing sentence for a run in which nothing grew."""
    passes = [row.result.passes for row in rows if row.result.verdict == meter.FLAT]
    if not passes:
        return "No loop or handler had the five steady passes of a verdict, so this proves nothing."
    span = f"{min(passes):,}" + (f" to {max(passes):,}" if max(passes) > min(passes) else "")
    subject = "1 loop or handler" if len(passes) == 1 else f"{len(passes)} loops and handlers"
    return f"Nothing grows in the {subject} that could be judged, over {span} passes."


def _interest(row: WatchedRow) -> tuple[bool, int]:
    return row.result.reason == meter.TOO_FEW, -row.result.passes


def _table_line(row: WatchedRow) -> TableLine:
    result = row.result
    each_pass = "" if result.bytes_per_pass is None else size(result.bytes_per_pass)
    more = f"{result.passes:,}", result.cause.name if result.cause else ""
    return TableLine(
        row.title, row.verdict, each_pass, row.projection, height_of(row.verdict), more
    )


def _paragraph(row: WatchedRow) -> Iterator[str]:
    result = row.result
    yield f"{row.title} keeps {size(result.bytes_per_pass or 0)} on each pass of {row.region_label}"
    width = max((len(step.label) for step in row.chain), default=0)
    for step in row.chain:
        yield f"    {step.label:<{width}}  {step.code}"
    yield f"  Cause: {result.candidate and result.candidate.explanation}."
    if result.reason == LOADS_DATA:
        yield "  No model runs in this loop, so it seems to load data for later."
    elif result.verdict == meter.GROWS and result.cause and result.cause.advice:
        yield f"  Cure: {result.cause.advice}"
