"""The one table of what keeps memory, and what frees it, on each back end and version.

Messages, fixes and pages all read it, and the tests hold each row to the recorded measurements.
A pattern with no row keeps nothing there. A process for each pass frees everything.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from flake8_keras_leaks.knowledge.targets import (
    FIRST_WITH_KERAS_3,
    NEWEST_MEASURED,
    Backend,
    Target,
    Version,
)


class Pattern(Enum):
    """What a program does on every pass."""

    BUILT = "Build a model"
    LOADED = "Load a compiled model"
    TRAINED = "Build or load a model, and train it"
    RECOMPILED = "Compile one model again, and run it"
    SWISH = "Train a new model that has a `swish` or `silu` activation"
    XLA = "Run a new model with `jit_compile=True`"
    GRAPH = "Build a model in graph mode"
    GRAPH_TRAINED = "Build and train a model in graph mode, in a new graph"
    NEW_WIDTH = "Build a model whose layers have a new size"
    NEW_INPUT_SHAPE = "`predict` on a new shape"
    NEW_SOURCE = "`fit` on a new `Sequence` or generator"
    NEW_OPTIMIZER = "Apply a new optimizer"
    SAVED = "Save a model"


class Cure(Enum):
    """A call that frees memory. Each value is the name of the function."""

    CLEAR_SESSION = "clear_session"
    RELEASE = "release"
    CLEAR_CACHES = "clear_caches"
    RESET_GRAPH = "reset_default_graph"


class Cost(NamedTuple):
    pattern: Pattern
    cures: tuple[Cure, ...]
    first: Version = (2, 0)
    last: Version | None = None  # None if the newest release still has it.
    backend: Backend = Backend.TENSORFLOW
    keras: int | None = None  # The major version of Keras, if only one has the cost.

    def applies_to(self, target: Target) -> bool:
        """Whether the row holds for a target, or for any version that an unknown one may be."""
        if target.backend is not self.backend or self.backend is not Backend.TENSORFLOW:
            return target.backend is self.backend
        if target.version is None:
            ends = (max(each, target.oldest) for each in (self.first, self.last or NEWEST_MEASURED))
            return any(self.applies_to(target._replace(version=each)) for each in ends)
        if self.keras and not (target.has_keras_2 if self.keras == 2 else target.has_keras_3):
            return False
        return self.first <= target.version <= (self.last or target.version)


OLDEST_WITH_RELEASE: Version = (2, 10)  # It is not proved before, so it is not advised there.
IN_A_GRAPH = (Pattern.GRAPH, Pattern.GRAPH_TRAINED)
EITHER = (Cure.CLEAR_SESSION, Cure.RELEASE)
ONLY_RELEASE = (Cure.RELEASE,)
ON_JAX = (Cure.CLEAR_CACHES, Cure.RELEASE)

COSTS = (
    Cost(Pattern.BUILT, EITHER),
    Cost(Pattern.LOADED, EITHER, keras=3),
    # From 2.14 to 2.21, the gradient function that an optimizer registers holds the training graph.
    Cost(Pattern.TRAINED, EITHER, last=(2, 13)),
    Cost(Pattern.TRAINED, ONLY_RELEASE, first=(2, 14), last=(2, 21)),
    Cost(Pattern.TRAINED, EITHER, first=(2, 22)),
    Cost(Pattern.RECOMPILED, ONLY_RELEASE, first=(1, 0), keras=2),
    Cost(Pattern.RECOMPILED, ONLY_RELEASE, last=(2, 21), keras=3),
    Cost(Pattern.RECOMPILED, EITHER, first=(2, 22), keras=3),
    Cost(Pattern.SWISH, ONLY_RELEASE),
    Cost(Pattern.XLA, ()),
    Cost(Pattern.GRAPH, (Cure.CLEAR_SESSION, Cure.RESET_GRAPH), first=(1, 0)),
    Cost(Pattern.GRAPH_TRAINED, ONLY_RELEASE, first=(2, 11), last=(2, 21), keras=2),
    Cost(Pattern.NEW_INPUT_SHAPE, EITHER),
    # On Keras 2, clearing only turns the old source into garbage that waits for a full collection.
    Cost(Pattern.NEW_SOURCE, ONLY_RELEASE, keras=2),
    Cost(Pattern.NEW_SOURCE, EITHER, keras=3),
    Cost(Pattern.NEW_OPTIMIZER, EITHER, keras=3),
    Cost(Pattern.SAVED, EITHER, keras=3),
    Cost(Pattern.NEW_WIDTH, ON_JAX, backend=Backend.JAX),
    Cost(Pattern.NEW_INPUT_SHAPE, ON_JAX, backend=Backend.JAX),
)


def costs_of(pattern: Pattern, target: Target) -> list[Cost]:
    """Return a pattern's rows: one at most, unless the version or the Keras is left open."""
    return [each for each in COSTS if each.pattern is pattern and each.applies_to(target)]


def runs_of_releases() -> list[tuple[Version, Version | None]]:
    """Return the first and last release of each measured run within which no row begins or ends."""
    starts = {OLDEST_WITH_RELEASE, FIRST_WITH_KERAS_3, *(each.first for each in COSTS)}
    starts |= {(each.last[0], each.last[1] + 1) for each in COSTS if each.last}
    firsts = sorted(each for each in starts if each >= OLDEST_WITH_RELEASE)
    lasts = [(major, minor - 1) for major, minor in firsts[1:]]
    return list(zip(firsts, [*lasts, None], strict=True))


def sure_cures(pattern: Pattern, target: Target) -> set[Cure]:
    """Return the cures that work whichever version it is. Only these are advised."""
    cures = set(Cure).intersection(*(each.cures for each in costs_of(pattern, target)))
    is_too_old = target.version is not None and target.version < OLDEST_WITH_RELEASE
    return cures - {Cure.RELEASE} if is_too_old else cures


def possible_cures(pattern: Pattern, target: Target) -> set[Cure]:
    """Return the cures that may work. A program that uses one of these is not reported."""
    return {cure for each in costs_of(pattern, target) for cure in each.cures}
