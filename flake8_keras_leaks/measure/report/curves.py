"""The table that both commands print, with a small curve on each line."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from rich.console import Console
from rich.table import Table
from rich.text import Text

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.report.sizes import PROJECTED_PASSES, size
from flake8_keras_leaks.measure.verdict import Verdict

COLOURS = {meter.GROWS: "red", meter.FLAT: "green", meter.INCONCLUSIVE: "yellow"}
BARS, ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-=*#"
CURVE_WIDTH = 8

Column = tuple[str, Literal["left", "right"]]  # Its heading and its alignment.


class Charted(Protocol):
    """Declares what a plot needs of a row."""

    @property
    def title(self) -> str: ...

    @property
    def runs(self) -> list[tuple[bool, Verdict]]:
        """Return a pair for each run: whether it was of the fixed program, and its verdict."""


class TableLine(NamedTuple):
    title: str
    verdict: Verdict
    each_pass: str
    projection: int | None
    height: int  # The bytes that the curve's full height stands for.
    more: tuple[str, ...] = ()


def print_lines(subject: str, lines: Sequence[TableLine], more: Sequence[Column] = ()) -> None:
    """Print the table. `subject` heads the first column, and `more` are those after the curve."""
    # In a log, nothing is gained by folding lines.
    width = None if sys.stdout.isatty() else 1000
    console = Console(highlight=False, width=width, force_jupyter=False)
    bars = BARS if console.encoding.startswith("utf") else ASCII_BARS
    table = Table(box=None, pad_edge=False, header_style="bold")
    columns: list[Column] = [
        (subject, "left"),
        ("Verdict", "left"),
        ("Each pass", "right"),
        (f"{PROJECTED_PASSES:,} passes", "right"),
        ("Curve", "left"),
        *more,
    ]
    for heading, alignment in columns:
        table.add_column(heading, overflow="fold", justify=alignment)
    for title, verdict, each_pass, projection, height, rest in lines:
        colour = COLOURS[verdict.verdict]
        table.add_row(
            Text(title),
            Text(verdict.verdict + (f": {verdict.reason}" if verdict.reason else ""), colour),
            each_pass,
            size(projection) if projection else "",
            Text(_curve(verdict, height, bars), colour),
            *map(Text, rest),
        )
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip())


def height_of(verdict: Verdict) -> int:
    spread = max(verdict.curve, default=0) - min(verdict.curve, default=0)
    return max(spread, 1 if verdict.keeps_memory else 8 * meter.THRESHOLD * CURVE_WIDTH)


def _curve(verdict: Verdict, height: int, bars: str) -> str:
    levels, width = verdict.curve, min(len(verdict.curve), CURVE_WIDTH)
    if width < 2:
        return ""
    passes = verdict.curve_passes or range(len(levels))
    evenly = (passes[0] + index * (passes[-1] - passes[0]) // (width - 1) for index in range(width))
    shown = (_level_at(each, passes, levels) for each in evenly)
    return "".join(bars[round((level - min(levels)) / height * (len(bars) - 1))] for level in shown)


def _level_at(wanted: int, passes: Sequence[int], levels: Sequence[int]) -> float:
    after = max(bisect_left(passes, wanted), 1)
    part = (wanted - passes[after - 1]) / (passes[after] - passes[after - 1])
    return levels[after - 1] + part * (levels[after] - levels[after - 1])
