"""`--plot`. Importing this needs the `plot` extra."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from flake8_keras_leaks.confirm.report.rows import Row, size

FORMATS = sorted(FigureCanvasBase.get_supported_filetypes())
MIB = 1024 * 1024
COLUMNS = 3


def draw(rows: Sequence[Row], file: Path) -> None:
    columns = min(len(rows), COLUMNS) or 1
    lines = -(-len(rows) // columns) or 1
    figure = Figure(figsize=(4.8 * columns, 3.4 * lines), dpi=120, layout="constrained")
    if not rows:
        figure.text(0.5, 0.5, "No findings", ha="center")
    for index, row in enumerate(rows, 1):
        axes = figure.add_subplot(lines, columns, index)
        axes.set_title(f"{row.label} {row.finding.code}", parse_math=False)
        for fixed, verdict in row.runs:
            detail = verdict.reason or f"{size(verdict.bytes_per_pass or 0)} a pass"
            axes.plot(
                [level / MIB for level in (0, *verdict.curve)],
                marker="s" if fixed else "o",
                markersize=4,
                color="tab:blue" if fixed else "tab:red",
                label=f"{'with the fix' if fixed else 'as it is'}: {verdict.verdict} ({detail})",
            )
        axes.set(xlabel="Passes after the warm-up", ylabel="Memory kept (MiB)")
        axes.set_ylim(top=max(axes.get_ylim()[1], 1))  # Or noise would look like a slope.
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="upper left")
    figure.savefig(file)
