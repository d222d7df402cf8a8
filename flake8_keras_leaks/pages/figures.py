"""The measured figures that `python -m tools.measure` records, as Markdown tables."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from .samples import FOLDER, Pattern

FILE = FOLDER / "figures.json"

COSTS = {
    "kept": "Memory kept on each pass",
    "uncollected": "Memory added on each pass, until a full collection",
    "traces": "Traces on each pass",
    "seconds": "CPU time of a pass",
    "ops": "Graph ops made",
    "constants": "Constants in the graph",
    "held": "Memory held",
}
LEGEND = "A figure in bold is a cost; the others are at or near zero, or are the data's own size."


@cache
def recorded() -> dict[str, Any]:
    """`environments[version]`, and `scripts[name][version][cost]` with `value` and `costly`."""
    return dict(json.loads(FILE.read_text(encoding="utf-8")))


def versions() -> list[str]:
    return list(recorded()["environments"])


def costs_of(name: str) -> list[str]:
    return list(recorded()["scripts"][name][versions()[0]])


def figure(name: str, version: str, cost: str) -> dict[str, Any] | None:
    """None where the script needs an API that this version lacks."""
    runs = recorded()["scripts"][name]
    return runs[version][cost] if version in runs else None


def cells(name: str, cost: str) -> list[str]:
    """One for each version."""
    return [_cell(figure(name, version, cost), cost) for version in versions()]


def pattern_rows(pattern: Pattern, cost: str) -> list[list[str]]:
    return [
        [pattern.leaky.title, *cells(pattern.leaky.name, cost)],
        *([f"Fix: {lowered(fix.title)}", *cells(fix.name, cost)] for fix in pattern.fixes),
    ]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The `headings` are followed by one column for each version."""
    heading = [*headings, *(f"TensorFlow {version}" for version in versions())]
    rule = ["---"] * len(headings) + ["--:"] * len(versions())
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows))


def amount(value: float, cost: str) -> str:
    if cost in ("traces", "ops"):
        return f"{value:,.0f}"
    if cost == "seconds":
        return f"{float(f'{value * 1000:.2g}'):g} ms"
    return f"{value / 2**20:.1f} MiB" if value >= 2**20 else f"{round(value / 2**10)} KiB"


def _cell(measured: dict[str, Any] | None, cost: str) -> str:
    if measured is None:
        return "no such API"
    text = amount(measured["value"], cost)
    return f"**{text}**" if measured["costly"] else text


def lowered(title: str) -> str:
    return title[0].lower() + title[1:]
