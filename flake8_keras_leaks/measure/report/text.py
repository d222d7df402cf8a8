"""The report for people: the table, a paragraph on each leak, and notes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.judging.attribution import LOADS_DATA, OUTSIDE_MALLOC
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.samples import DEVICE
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, TOO_FEW
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.sizes import size
from flake8_keras_leaks.measure.report.table import print_table
from flake8_keras_leaks.workspace.display import printable

MOST_PLAIN_LINES = 12  # In the table. Those with the most passes are shown.
NOTEWORTHY = 1024 * 1024  # Bytes, of garbage or of a flagged loop's rise that ended.
LARGE_CACHE = 64 * NOTEWORTHY  # Most loops of a program rise a little while it warms up.


def print_report(rows: Sequence[ReportRow], compared: bool = False) -> None:
    plain = sorted(
        (
            row
            for row in rows
            if not (row.finding or row.measurement.cause or _notes(row, compared))
        ),
        key=lambda row: (row.measurement.reason == TOO_FEW, -row.measurement.passes),
    )
    shown = [row for row in rows if row not in plain[MOST_PLAIN_LINES:]]
    if shown:
        print_table(shown)
    if left_out := len(rows) - len(shown):
        print(f"{left_out} more did not grow or had too few passes; --output-format=json has all.")
    blocks = [list(_paragraph(row)) for row in rows if row.measurement.cause and not row.finding]
    blocks.append([note for row in rows for note in _notes(row, compared)])
    for lines in filter(None, blocks):
        print("", *map(printable, lines), sep="\n")


def kept_text(found: Measurement) -> str:
    return size(found.size) + " of GPU memory" * (found.memory == DEVICE)


def _paragraph(row: ReportRow) -> Iterator[str]:
    found = row.measurement
    yield f"{row.title} keeps {kept_text(found)} on each pass of {row.region_label}"
    width = max((len(step.label) for step in row.chain), default=0)
    for step in row.chain:
        yield f"    {step.label:<{width}}  {step.code}"
    yield f"  Cause: {found.candidate and found.candidate.explanation}."
    if found.reason == LOADS_DATA:
        yield "  No model runs in this loop, so it seems to load data for later."
    elif found.verdict == GROWS and found.cause and found.cause.advice:
        yield f"  Cure: {found.cause.advice}"


def _notes(row: ReportRow, compared: bool) -> list[str]:
    notes = [
        f"{'' if run is row else 'With the fix, '}{row.title} {note}"
        for run in row.runs
        for note in _about(run)
    ]
    if row.fix:
        notes.append(f"The fix for {row.title}: {row.fix}.")
    found = row.measurement
    code = row.finding.code if row.finding else found.cause and found.cause.rule
    see = f"; see `keras-leaks rule {code}`." if code else "."
    if compared and found.verdict == GROWS and not row.with_fix:
        notes.append(f"{row.title} has no automatic fix{see}")
    elif row.with_fix and row.with_fix.measurement.verdict == found.verdict == GROWS:
        notes.append(f"{row.title} is not cured by the fix{see}")
    return notes


def _about(run: ReportRow) -> Iterator[str]:
    found, levels = run.measurement, [level for _, level in run.measurement.curve]
    if others := ", ".join(each.title for each in run.shared_with):
        yield f"cannot be told apart from {others}; its figure may include that growth."
    if run.harm is Harm.RETRACING and found.traces_per_pass and not found.keeps_memory:
        yield "traces again on each pass, which costs time rather than memory."
    if found.reason == OUTSIDE_MALLOC:
        yield (
            f"rose by {size(max(levels, default=0))} in memory that malloc does not hand out. "
            "Look for Arrow or Polars data, shared tensors or an mmap that it keeps."
        )
    elif found.is_unexplained:
        yield f"rose by {size(max(levels, default=0))}, and may leak. Give it more passes."
    if found.verdict != FLAT:
        return
    rises = [level - max(found.size, 0) * passes for passes, level in found.curve]
    rise = min(rises[-len(rises) // 4 :], default=0)
    if rise >= (NOTEWORTHY if run.finding else LARGE_CACHE):
        yield f"rose by {size(rise)} and then levelled off, as a cache does."
    garbage = [
        f"{size(growth.garbage_per_pass)} of garbage{where}"
        for growth, where in ((found.device, " on the GPU"), (found.host, ""))
        if growth and growth.garbage_per_pass and growth.garbage_per_pass >= NOTEWORTHY
    ]
    if garbage:
        yield (
            f"leaves {' and '.join(garbage)} on each pass. It was collected for measuring; in a "
            "normal run that of ten passes can pile up. release() or gc.collect() frees it at once."
        )
    elif run.harm is Harm.UNCOLLECTED:
        # Collecting breaks the cycle while the source is still in use, so it is never garbage.
        yield (
            "was measured with a collection after each pass, which frees old sources; "
            "in a normal run they can pile up until Python's collector gets to them."
        )
