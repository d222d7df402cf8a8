"""Chooses each finding's fix: the best one that the text can take, and that adds no finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.fixes.fix import Fix


def offered_fixes(
    findings: Sequence[Finding],
    document: Document,
    before: Sequence[Finding],
    lint: Callable[[Document], Sequence[Finding]],
    excluded: Collection[Path],
) -> list[Fix | None]:
    """Return each finding's fix. `before` is all that `lint` finds, selected or not."""
    from flake8_keras_leaks.fixes.dispatch import fixes_for  # It imports libcst.

    known = Counter(each.code for each in before)

    def harmful(fixes: list[Fix]) -> list[Fix]:
        """Return the fixes that add a finding. They are tried together, as nearly all are sound."""
        edited = document.edited(list(dict.fromkeys(e for fix in fixes for e in fix.edits)))
        parses = len(edited.broken) <= len(document.broken)
        if parses and not Counter(each.code for each in lint(edited)) - known:
            return []
        half = len(fixes) // 2
        return harmful(fixes[:half]) + harmful(fixes[half:]) if half else fixes

    candidates = [
        (fix for fix in fixes_for(finding, document.code) if _can_be_made(fix, document, excluded))
        for finding in findings
    ]
    offered: list[Fix | None] = [None] * len(findings)
    left: Sequence[int] = range(len(findings))
    while left:
        for index in left:
            offered[index] = next(candidates[index], None)
        fixes = list(dict.fromkeys(fix for index in left if (fix := offered[index])))
        own = [fix for fix in fixes if not fix.other_file]
        rejected = {fix for batch in _batches(own) for fix in harmful(batch)}
        left = [index for index in left if offered[index] in rejected]
    return offered


def _can_be_made(fix: Fix, document: Document, excluded: Collection[Path]) -> bool:
    if not fix.other_file:
        return document.can_take(fix.edits)
    other = document.code.of_file(fix.other_file)
    if other is None or fix.other_file in excluded:
        return False
    return not Document(other.path, [Cell(other.source)], expand=False).edited(fix.edits).broken


def _batches(fixes: list[Fix]) -> Iterator[list[Fix]]:
    """Yield groups in which no fix edits a line that another one removes."""
    while fixes:
        batch, later = [], []
        removed: set[int] = set()
        edited: set[int] = set()
        for fix in fixes:
            spans = [edit.span for edit in fix.edits]
            removes = {line for each in spans for line in range(each.line, each.end_line)}
            edits = {each.line for each in spans}
            if removed & (removes | edits) or edited & removes:
                later.append(fix)
            else:
                batch.append(fix)
                removed |= removes
                edited |= edits
        yield batch
        fixes = later
