"""A claim says what a script costs on which versions. The lab's readings bear it out or not."""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Flag
from itertools import pairwise
from typing import NamedTuple

from flake8_keras_leaks.knowledge.targets import NEWEST_MEASURED, Keras, Target
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.judging import trend
from flake8_keras_leaks.pages.samples import Script

from .lab import Job, Lab, Readings

KIB, MIB = 2**10, 2**20


class On(Flag):
    """Runs of TensorFlow releases that behave alike, and the other back ends."""

    NONE = 0
    OLDEST = 1
    EARLY_KERAS_2 = 2
    LATE_KERAS_2 = 4
    EARLY_KERAS_3 = 8
    NEWEST = 16
    JAX = 32
    TORCH = 64
    NEWEST_WITH_TF_KERAS = 128  # Up to 2.21, tf_keras is like the last Keras 2.
    KERAS_2 = OLDEST | EARLY_KERAS_2 | LATE_KERAS_2 | NEWEST_WITH_TF_KERAS
    KERAS_3 = EARLY_KERAS_3 | NEWEST
    OLDER = OLDEST | EARLY_KERAS_2 | LATE_KERAS_2 | EARLY_KERAS_3
    WITH_GRADIENT_LEAK = LATE_KERAS_2 | EARLY_KERAS_3
    ALL = KERAS_2 | KERAS_3  # Every TensorFlow.
    ALL_BUT_OLDEST = ALL & ~OLDEST
    OTHER_BACKENDS = JAX | TORCH

    @staticmethod
    def of(target: Target) -> On:
        if target.version is None:
            return On[target.backend.name]
        if target.keras is Keras.TF_KERAS:
            return On.LATE_KERAS_2 if target.version < NEWEST_MEASURED else On.NEWEST_WITH_TF_KERAS
        last_of_each = {On.OLDEST: (2, 9), On.EARLY_KERAS_2: (2, 13), **VERSIONS}
        return next((on for on, last in last_of_each.items() if target.version <= last), On.NEWEST)


# The last release of each of the three newest runs. Everything is measured on these.
VERSIONS = {On.LATE_KERAS_2: (2, 15), On.EARLY_KERAS_3: (2, 21), On.NEWEST: NEWEST_MEASURED}


class Cost(NamedTuple):
    name: str  # A key of `pages.figures.COSTS`.
    total: str  # The worker's running total that it is read from.
    limit: float  # A figure that reaches this is a cost.


# For each pass.
KEPT = Cost("kept", "bytes", meter.THRESHOLD)
UNCOLLECTED = Cost("uncollected", "bytes", MIB)
TRACES = Cost("traces", "traces", 1)
VARIABLES = Cost("variables", "variables", 1)
SECONDS = Cost("seconds", "seconds", float("inf"))  # Shown and never judged, as it is not steady.
# For a whole script.
OPS = Cost("ops", "ops", 500)
CONSTANTS = Cost("constants", "constants", MIB)
HELD = Cost("held", "bytes", MIB)
COSTS = {e.name: e for e in (KEPT, UNCOLLECTED, TRACES, VARIABLES, SECONDS, OPS, CONSTANTS, HELD)}
KEPT_CLEARLY = KEPT._replace(limit=40 * KIB)  # For what is too close to the usual limit to repeat.
TIMED = {SECONDS: On.NONE}


class Figure(NamedTuple):
    value: float
    costly: bool | None  # None if the readings are too noisy to tell.
    levels: list[float]  # Since the end of the warm-up.


@dataclass(frozen=True)
class Claim:
    script: Script
    costs: Mapping[Cost, On]  # Where each figure reaches its limit. Elsewhere it stays below.
    repeated: str | None = "for "  # See `Job`.
    passes: int | None = None  # For a script that needs more or fewer than the others.
    runs_on: On = On.ALL
    onednn: bool = True  # As TensorFlow has it by default on this kind of CPU.
    advice: tuple[str, ...] = ()  # For a fix, the words with which a finding advises it.

    def expected(self, on: On) -> dict[str, bool]:
        return {cost.name: on in where for cost, where in self.costs.items()}

    def jobs(self, passes: int) -> dict[Cost, Job]:
        passes = self.passes or passes
        return {
            cost: Job(self.script.code, self.repeated, passes, collect=cost != UNCOLLECTED)
            for cost in self.costs
        }

    def measure(self, lab: Lab, passes: int) -> dict[str, Figure]:
        figures = self._figures(lab, passes)
        if None in verdicts(figures).values():  # Memory that swings has a floor in a longer run.
            return replace(self, passes=3 * (self.passes or passes))._figures(lab, passes)
        return figures

    def _figures(self, lab: Lab, passes: int) -> dict[str, Figure]:
        return {
            cost.name: _figure(cost, lab.submit(job).result(), whole=job.repeated is None)
            for cost, job in self.jobs(passes).items()
        }


def verdicts(figures: Mapping[str, Figure]) -> dict[str, bool | None]:
    return {name: figure.costly for name, figure in figures.items()}


def _figure(cost: Cost, readings: Readings, whole: bool) -> Figure:
    totals = [reading[cost.total] for reading in readings]
    counted = totals if whole else totals[meter.WARM_UP - 1 :]
    levels = [total - counted[0] for total in counted]
    if cost.total == "bytes" and not whole:
        budget = trend.Budget(least=cost.limit, most=cost.limit)
        found = trend.trend_of(list(enumerate(map(int, totals), 1)), budget)
        costly = {trend.GROWS: True, trend.FLAT: False}.get(found.verdict)
        return Figure(found.bytes_per_pass, costly, levels)
    value = statistics.median(after - before for before, after in pairwise(levels))
    return Figure(value, value >= cost.limit, levels)
