"""Draws the curves for `--plot`. Importing this needs the `plot` extra."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from flake8_keras_leaks.measure.judging.samples import DEVICE
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.table import growth_text

FORMATS = sorted(FigureCanvasBase.get_supported_filetypes())
MIB = 1024 * 1024
COLUMNS, MOST_PLOTTED = 3, 9
# How a plot begins in each format. Where Matplotlib signs its work, that tells a plot from the
# user's own pictures and papers.
HEADERS = {
    ("png",): rb"\x89PNG.*Software\0Matplotlib",
    ("svg",): rb".*<svg .*<dc:title>Matplotlib",
    ("pdf",): rb"%PDF-1\.\d\n%\xac\xdc \xab\xba",
    ("eps", "ps", "pgf"): rb"%.*Creator: Matplotlib",
    ("svgz",): rb"\x1f\x8b",
    ("jpeg", "jpg"): rb"\xff\xd8\xff\xe0..JFIF\0...\0\x78\0\x78",  # At our 120 dots per inch.
    ("tif", "tiff"): rb"II\*\0|MM\0\*",
    ("gif",): rb"GIF8",
    ("webp",): rb"RIFF....WEBP",
    ("avif",): rb"....ftypavif",
    ("raw", "rgba"): rb"\xff{64}",  # The white margin.
}
HEADER_BYTES = 2048


def is_plot(file_format: str, data: bytes) -> bool:
    """Whether a file's bytes look like what `draw` returns for that format."""
    headers = (header for formats, header in HEADERS.items() if file_format in formats)
    return any(re.match(header, data[:HEADER_BYTES], re.DOTALL) for header in headers)


def draw(rows: Sequence[ReportRow], file_format: str) -> bytes:
    """Return a picture of every finding's curve, or else of the first few."""
    curves = [row for row in rows if row.measurement.curve][:MOST_PLOTTED]
    rows = [row for row in rows if row.finding] or curves
    columns = min(len(rows), COLUMNS) or 1
    lines = -(-len(rows) // columns) or 1
    figure = Figure(figsize=(4.8 * columns, 3.4 * lines), dpi=120, layout="constrained")
    if not rows:
        figure.text(0.5, 0.5, "Nothing was measured", ha="center")
    for index, row in enumerate(rows, 1):
        axes = figure.add_subplot(lines, columns, index)
        axes.set_title(row.title, parse_math=False)
        for run in row.runs:
            found, fixed = run.measurement, run is not row
            detail = found.reason or f"{growth_text(found, found.growth)} a pass"
            axes.plot(
                [0, *(passes for passes, _ in found.curve)],
                [0, *(level / MIB for _, level in found.curve)],
                marker="s" if fixed else "o",
                markersize=4,
                color="tab:blue" if fixed else "tab:red",
                label=f"{'with the fix' if fixed else 'as it is'}: {found.verdict} ({detail})",
            )
        memory = "GPU memory" if row.measurement.memory == DEVICE else "Memory"
        axes.set(xlabel="Passes after the warm-up", ylabel=f"{memory} kept (MiB)")
        axes.set_ylim(top=max(axes.get_ylim()[1], 1))  # Or noise would look like a slope.
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="upper left")
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format)
    return picture.getvalue()
