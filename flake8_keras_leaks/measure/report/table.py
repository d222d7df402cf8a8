"""The table of a report, with a small curve on each line."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.child.meter import THRESHOLD
from flake8_keras_leaks.measure.judging.measurement import Growth, Measurement
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, INCONCLUSIVE, UNROLLED
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.sizes import PROJECTED_PASSES, bound, size

COLOURS = {GROWS: "red", FLAT: "green", INCONCLUSIVE: "yellow"}
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-=*#"
CURVE_WIDTH = 8


def print_table(rows: Sequence[ReportRow]) -> None:
    # In a log, nothing is gained by folding lines.
    width = None if sys.stdout.isatty() else 1000
    console = Console(highlight=False, width=width, force_jupyter=False)
    bars = BARS if console.encoding.startswith("utf") else ASCII_BARS
    table = Table(box=None, pad_edge=False, header_style="bold")
    has_device = any(row.measurement.device for row in rows)
    table.add_column("Finding" if rows[0].finding else "Line", overflow="fold")
    table.add_column("Verdict", overflow="fold")
    for heading in ("Each pass", *["On the GPU"] * has_device, f"{PROJECTED_PASSES:,} passes"):
        table.add_column(heading, overflow="fold", justify="right")
    table.add_column("Curve")
    table.add_column("Passes", justify="right")
    table.add_column("Cause", overflow="fold")
    for row in rows:
        # One scale for before and after, on which the noise of a flat curve stays flat.
        height = max(_height(each.measurement) for each in row.runs)
        for run in row.runs:
            found, colour = run.measurement, COLOURS[run.measurement.verdict]
            table.add_row(
                Text(row.title if run is row else "  with the fix"),
                Text(verdict_text(found), colour),
                ", ".join(_costs(found, row.harm)),
                *[growth_text(found, found.device or Growth())] * has_device,
                size(run.projection) if run.projection else "",
                Text(_curve(found, height, bars), colour),
                f"{found.passes:,}" if found.passes else "",
                found.cause.name if found.cause else "",
            )
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip())


def verdict_text(found: Measurement) -> str:
    return found.verdict + (f": {found.reason}" if found.reason else "")


def growth_text(found: Measurement, growth: Growth) -> str:
    """Return what a pass keeps, which for a flat one is the bound that it is shown to be under."""
    if growth.bytes_per_pass is None:
        return ""
    if found.verdict != FLAT or not found.projects:
        return size(growth.bytes_per_pass)
    return "none of its own" if growth.high is None else f"under {bound(growth.high)}"


def _costs(found: Measurement, harm: Harm) -> Iterator[str]:
    shows_ops = harm in (Harm.UNROLLING, Harm.SESSION_OPS) or found.reason == UNROLLED
    for count, noun, is_shown in (
        (found.ops_per_pass, "op", shows_ops),
        (found.traces_per_pass, "trace", harm is Harm.RETRACING),
    ):
        if is_shown and count is not None:
            yield f"{count:,} {noun}{'' if count == 1 else 's'}"
    if text := growth_text(found, found.host):
        yield text + " a trace" * (harm is Harm.CONSTANT)


def _height(found: Measurement) -> int:
    levels = [level for _, level in found.curve] or [0]
    return max(max(levels) - min(levels), 1 if found.keeps_memory else 8 * THRESHOLD * CURVE_WIDTH)


def _curve(found: Measurement, height: int, bars: str) -> str:
    if (width := min(len(found.curve), CURVE_WIDTH)) < 2:
        return ""
    passes, levels = zip(*found.curve, strict=True)
    evenly = (passes[0] + index * (passes[-1] - passes[0]) // (width - 1) for index in range(width))
    shown = (_level_at(each, passes, levels) for each in evenly)
    return "".join(bars[round((level - min(levels)) / height * (len(bars) - 1))] for level in shown)


def _level_at(wanted: int, passes: Sequence[int], levels: Sequence[int]) -> float:
    after = max(bisect_left(passes, wanted), 1)
    part = (wanted - passes[after - 1]) / (passes[after] - passes[after - 1])
    return levels[after - 1] + part * (levels[after] - levels[after - 1])
