"""Loops over a list of names, with a branch for each name.

One such branch runs on a pass or two. But if enough of them make a model, the loop makes many.
"""

from __future__ import annotations

from flake8_keras_leaks.analysis.interpreter.timeline import (
    FEWEST_PASSES,
    MAKING_A_MODEL,
    Effect,
    Event,
    Region,
)


def close_rare_branches(region: Region) -> None:
    """Mark the branches that few passes take as running once. Call it after the loop's body."""
    branches: list[tuple[set[object], list[Event]]] = []
    seen: set[Event] = set()
    for start, end, names in region.branches:  # An inner one ends, and so comes, first.
        events = [e for e in region.timeline.since(start, *Effect) if e.time <= end]
        branches.append((set(names), [event for event in events if event not in seen]))
        seen.update(events)
    making = [each for each in branches if any(map(_makes_a_model, each[1]))]
    makes_many = len({name for names, _ in making for name in names}) >= FEWEST_PASSES
    for branch in branches:
        if len(branch[0]) < FEWEST_PASSES and not (makes_many and branch in making):
            for event in branch[1]:
                event.at_most_once_in |= region.bit


def _makes_a_model(event: Event) -> bool:
    return event.effect in MAKING_A_MODEL
