"""`confirm`'s report for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.report.curves import TableLine, height_of, print_lines
from flake8_keras_leaks.measure.report.rows import FindingRow, others
from flake8_keras_leaks.measure.report.sizes import size
from flake8_keras_leaks.measure.verdict import Verdict

NOTEWORTHY = 1024 * 1024  # Bytes, of garbage or of a rise that ended.


def print_table(rows: Sequence[FindingRow], compared: bool) -> None:
    lines = [
        TableLine(
            "  with the fix" if fixed else row.title,
            verdict,
            ", ".join(_costs(row, verdict)),
            row.projection(verdict),
            # One scale for before and after, on which the noise of a flat curve stays flat.
            max(height_of(each) for _, each in row.runs),
        )
        for row in rows
        for fixed, verdict in row.runs
    ]
    print_lines("Finding", lines)
    for note in _notes(rows, compared):
        print(note)


def _costs(row: FindingRow, verdict: Verdict) -> Iterator[str]:
    for count, noun in ((verdict.ops_per_pass, "op"), (verdict.traces_per_pass, "trace")):
        if count is not None:
            yield f"{count:,} {noun}{'' if count == 1 else 's'}"
    if verdict.bytes_per_pass is not None:
        yield size(verdict.bytes_per_pass) + (" a trace" if row.is_held_once else "")


def _lasting_rise(verdict: Verdict) -> int:
    """Return the bytes of a lasting rise that the steady growth of each pass does not explain."""
    pace = max(verdict.bytes_per_pass or 0, 0)
    rises = [level - pace * passes for passes, level in enumerate(verdict.curve, 1)]
    return min(rises[len(rises) // 2 :], default=0)


def _notes(rows: Sequence[FindingRow], compared: bool) -> Iterator[str]:
    for row in rows:
        name = row.title
        for fixed, verdict in row.runs:
            subject = f"With the fix, {name}" if fixed else name
            if shared := [each.title for each in others(verdict, rows)]:
                yield (
                    f"{subject} cannot be told apart from {', '.join(shared)}; "
                    "its figure may include that growth."
                )
            if verdict.traces_per_pass and not verdict.keeps_memory:
                yield f"{subject} traces again on each pass, which costs time rather than memory."
            if verdict.verdict == meter.FLAT and (rise := _lasting_rise(verdict)) >= NOTEWORTHY:
                yield f"{subject} rose by {size(rise)} and then levelled off, as a cache does."
        garbage = row.verdict.garbage_per_pass or 0
        if row.verdict.verdict == meter.FLAT and row.finding.code == "KLK301":
            # Collecting breaks the cycle while the source is still in use, so it is never garbage.
            yield (
                f"{name} was measured with a collection after each pass, which frees old sources; "
                "in a normal run they can pile up until Python's collector gets to them."
            )
        elif row.verdict.verdict == meter.FLAT and garbage >= NOTEWORTHY:
            yield (
                f"{name} leaves {size(garbage)} of garbage on each pass. It was collected for "
                "measuring; in a normal run it piles up until Python's collector gets to it."
            )
        if row.fix:
            yield f"The fix for {name}: {row.fix}."
        if compared and row.verdict.verdict == meter.GROWS:
            if row.with_fix is None:
                yield f"{name} has no automatic fix; see `keras-leaks rule {row.finding.code}`."
            elif row.with_fix.verdict == meter.GROWS:
                yield f"{name} is not cured by the fix; see `keras-leaks rule {row.finding.code}`."
