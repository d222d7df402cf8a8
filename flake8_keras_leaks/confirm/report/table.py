"""The report for people."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flake8_keras_leaks.confirm.child import meter
from flake8_keras_leaks.confirm.report.rows import PROJECTED_PASSES, Row, others, size
from flake8_keras_leaks.confirm.verdicts import Verdict

COLOURS = {meter.GROWS: "red", meter.FLAT: "green", meter.INCONCLUSIVE: "yellow"}
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-=*#"
CURVE_WIDTH = 8
NOTEWORTHY = 1024 * 1024  # Bytes, of garbage or of a rise that ended.


def print_table(rows: Sequence[Row], compared: bool) -> None:
    # In a log, nothing is gained by folding lines.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 1000)
    bars = BARS if console.encoding.startswith("utf") else ASCII_BARS
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("Finding", "Verdict", "Each pass", f"{PROJECTED_PASSES:,} passes", "Curve"):
        table.add_column(title, overflow="fold", justify="right" if "pass" in title else "left")
    for row in rows:
        # One scale for before and after, on which the noise of a flat curve stays flat.
        height = max(_height(verdict) for _, verdict in row.runs)
        for fixed, verdict in row.runs:
            colour, projection = COLOURS[verdict.verdict], row.projection(verdict)
            table.add_row(
                Text("  with the fix" if fixed else f"{row.label} {row.finding.code}"),
                Text(verdict.verdict + (f": {verdict.reason}" if verdict.reason else ""), colour),
                ", ".join(_costs(row, verdict)),
                size(projection) if projection else "",
                Text(_curve(verdict.curve, height, bars), colour),
            )
    with console.capture() as capture:
        console.print(table)
    for line in (*capture.get().splitlines(), *_notes(rows, compared)):
        print(line.rstrip())


def _costs(row: Row, verdict: Verdict) -> Iterator[str]:
    for count, noun in ((verdict.ops_per_pass, "op"), (verdict.traces_per_pass, "trace")):
        if count is not None:
            yield f"{count:,} {noun}{'' if count == 1 else 's'}"
    if verdict.bytes_per_pass is not None:
        yield size(verdict.bytes_per_pass) + (" a trace" if row.is_held_once else "")


def _height(verdict: Verdict) -> int:
    spread = max(verdict.curve, default=0) - min(verdict.curve, default=0)
    return max(spread, 1 if verdict.keeps_memory else 8 * meter.THRESHOLD * CURVE_WIDTH)


def _curve(levels: Sequence[int], height: int, bars: str) -> str:
    width = min(len(levels), CURVE_WIDTH)
    if width < 2:
        return ""
    shown = (levels[index * (len(levels) - 1) // (width - 1)] for index in range(width))
    return "".join(bars[round((level - min(levels)) / height * (len(bars) - 1))] for level in shown)


def _lasting_rise(verdict: Verdict) -> int:
    """What the steady pace of a pass does not explain."""
    pace = max(verdict.bytes_per_pass or 0, 0)
    rises = [level - pace * passes for passes, level in enumerate(verdict.curve, 1)]
    return min(rises[len(rises) // 2 :], default=0)


def _notes(rows: Sequence[Row], compared: bool) -> Iterator[str]:
    for row in rows:
        name = f"{row.label} {row.finding.code}"
        for fixed, verdict in row.runs:
            subject = f"With the fix, {name}" if fixed else name
            if shared := [f"{each.label} {each.finding.code}" for each in others(verdict, rows)]:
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
        if compared and row.verdict.verdict == meter.GROWS:
            if row.with_fix is None:
                yield f"{name} has no automatic fix; see `keras-leaks rule {row.finding.code}`."
            elif row.with_fix.verdict == meter.GROWS:
                yield f"{name} is not cured by the fix; see `keras-leaks rule {row.finding.code}`."
