"""Draws each pattern that keeps memory against its fixes."""

from __future__ import annotations

import hashlib
import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flake8_keras_leaks.pages import figures, samples
from flake8_keras_leaks.rules import all_rules

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.typing import LineStyleType

COLUMNS = 4
LEAKY, FIXED, FAILED = "#c1272d", "#0b7fab", "#e69f00"  # Distinct to colour-blind readers too.
LABELS = {LEAKY: "as flagged", FIXED: "fixed", FAILED: "a fix that fails on that version"}
STYLES: tuple[LineStyleType, ...] = ("-", (0, (4, 2)), (0, (1, 1.5)))  # Newest version first.


class Curve(NamedTuple):
    kib: list[int]
    colour: str
    version: str


class Panel(NamedTuple):
    code: str
    title: str
    curves: list[Curve]


def panels() -> list[Panel]:
    found = []
    for rule in all_rules().values():
        for leaky, fixes in samples.examples(rule.name):
            if "kept" in figures.costs_of(leaky.name) and figures.costly_on(leaky.name, "kept"):
                curves = [
                    Curve(kept["kib"], _colour(script is leaky, kept["costly"]), version)
                    for script in (leaky, *fixes)
                    for version in figures.versions()
                    if (kept := figures.figure(script.name, version, "kept"))
                ]
                found.append(Panel(rule.code, leaky.title.replace("`", ""), curves))
    return found


def _colour(is_leaky: bool, is_costly: bool) -> str:
    return LEAKY if is_leaky else FAILED if is_costly else FIXED


def digest() -> str:
    """Return a digest of what is drawn, since the picture's bytes differ by matplotlib."""
    drawn_from = repr(panels()) + Path(__file__).read_text(encoding="utf-8")
    return hashlib.sha256(drawn_from.encode()).hexdigest()[:16]


def draw(file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    shown = panels()
    rows = math.ceil(len(shown) / COLUMNS)
    styles = dict(zip(figures.versions(), STYLES, strict=True))
    with matplotlib.rc_context({"font.size": 9, "svg.hashsalt": "klk", "svg.fonttype": "none"}):
        figure = Figure(figsize=(10, 2 * rows + 0.7), layout="constrained")
        for number, panel in enumerate(shown, 1):
            axes = figure.add_subplot(rows, COLUMNS, number)
            unit, scale = ("MiB", 1024) if _highest(panel) >= 2048 else ("KiB", 1)
            for kib, colour, version in panel.curves:
                axes.plot([each / scale for each in kib], color=colour, linestyle=styles[version])
            _label(axes, panel, unit)
        keys = [Line2D([], [], color=colour, label=label) for colour, label in LABELS.items()]
        keys += [
            Line2D([], [], color="0.3", linestyle=style, label=f"TensorFlow {version}")
            for version, style in styles.items()
        ]
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
        figure.supxlabel("Passes after the warm-up. Each panel has its own scale.", size=9)
        figure.savefig(file, metadata={"Date": None, "Description": digest()})


def _highest(panel: Panel) -> int:
    return max(max(curve.kib) for curve in panel.curves)


def _label(axes: Axes, panel: Panel, unit: str) -> None:
    axes.set_title(textwrap.fill(f"{panel.code}  {panel.title}", 31), loc="left", size=8)
    axes.set_ylabel(f"{unit} kept", size=8)
    axes.locator_params(nbins=4, integer=True)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
