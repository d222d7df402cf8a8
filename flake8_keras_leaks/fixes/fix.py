"""What a fixer gives back, and which fixes can be made together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from flake8_keras_leaks.documents.edits import Edit
from flake8_keras_leaks.findings import Finding, Span


@dataclass(frozen=True)
class Fix:
    title: str
    edits: tuple[Edit, ...]
    safe: bool = False  # True only if the program's behaviour cannot change.
    adds_import: bool = False
    calls_release: bool = False
    other_file: Path | None = None  # Where the edits go, if not to the finding's own file.
    creates: Path | None = None  # A copy of release() that the edits import, and that is not there.


def next_round(fixes: Iterable[tuple[Finding, Fix]]) -> list[Fix]:
    """Return one round of fixes that do not touch each other. Lint again before the next round.

    The rounds end because no fix can be made twice: a body that has a call does not get it again,
    a tensor is not a number, a cached call does not repeat, and a statement can leave only so many
    loops.
    """
    chosen: list[Fix] = []
    changed: list[Span] = []
    added_import = False
    for finding, fix in fixes:
        if fix.adds_import and added_import:
            continue
        # One fix can cure the other findings of its loop, or change what their fixes should be.
        region = finding.region
        area = region.span if region and region.path == finding.path else finding.span
        if not any(area.line <= each.end_line and each.line <= area.end_line for each in changed):
            chosen.append(fix)
            changed.append(area)
            added_import |= fix.adds_import
    return chosen
