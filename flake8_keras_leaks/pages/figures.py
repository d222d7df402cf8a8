"""The measured figures that `python -m tools.measure` records."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from flake8_keras_leaks.knowledge.targets import parse_version

FOLDER = Path(__file__).parent / "measured"  # One file for each TensorFlow version.

COSTS = {
    "kept": "Memory kept on each pass",
    "uncollected": "Memory added on each pass, until a full collection",
    "traces": "Traces on each pass",
    "variables": "Variables made on each pass",
    "seconds": "CPU time of a pass",
    "ops": "Graph ops made",
    "constants": "Constants in the graph",
    "held": "Memory held",
}


@cache
def recorded(folder: Path = FOLDER) -> dict[str, Any]:
    """Return by version, newest first, the `environment`, `cannot_run` and `scripts`."""
    files = sorted(folder.glob("*.json"), key=lambda file: parse_version(file.stem), reverse=True)
    return {file.stem: json.loads(file.read_bytes()) for file in files}


def versions() -> list[str]:
    return list(recorded())


def costs_of(name: str) -> list[str]:
    runs = (each["scripts"][name] for each in recorded().values() if name in each["scripts"])
    return next((list(each["costs"]) for each in runs), [])


def is_measured(name: str, version: str) -> bool:
    return name in recorded()[version]["scripts"]


def cannot_run(name: str, version: str) -> bool:
    """Whether a script needs something that this version lacks."""
    return name in recorded()[version]["cannot_run"]


def figure(name: str, version: str, cost: str) -> dict[str, Any] | None:
    """Return a figure's `value` and whether it is `costly`, or None if there is none."""
    run = recorded()[version]["scripts"].get(name)
    return run["costs"].get(cost) if run else None


def costly_on(name: str, cost: str) -> list[str]:
    return [each for each in versions() if (figure(name, each, cost) or {}).get("costly")]


def amount(value: float, cost: str) -> str:
    if cost in ("traces", "variables", "ops"):
        return f"{value:,.0f}"
    if cost == "seconds":
        return f"{float(f'{value * 1000:.2g}'):g} ms"
    return f"{value / 2**20:.1f} MiB" if value >= 2**20 else f"{round(value / 2**10)} KiB"
