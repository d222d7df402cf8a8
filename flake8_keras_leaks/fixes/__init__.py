"""Turns the engine's remedies into edits of the user's own text."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.findings import Action, Finding, Remedy, Span
from flake8_keras_leaks.fixes.clear_session import clear_session
from flake8_keras_leaks.fixes.code import Code
from flake8_keras_leaks.fixes.edits import Edit, Fix, splice, with_plain_line_ends
from flake8_keras_leaks.fixes.hoist import hoist
from flake8_keras_leaks.fixes.noqa import without_noqa
from flake8_keras_leaks.fixes.wrap_in_tensor import wrap_in_tensor


def fixed_source(source: str, path: Path, linter: Linter, *, unsafe: bool) -> str:
    """`source` with every fix applied, but for the findings that a `# noqa` silences."""
    while True:
        code = Code(with_plain_line_ends(source), path)
        findings = without_noqa(linter.check(code.source, path), code)
        edits = next_edits(findings, code, linter, unsafe=unsafe)
        if not edits:
            return source
        source = splice(source, edits)


def best_fix(finding: Finding, code: Code, linter: Linter) -> Fix | None:
    """The first of a finding's remedies that the text allows."""
    for remedy in finding.remedies:
        with suppress(RecursionError):  # Code that is nested so deeply goes without a fix.
            if fix := _fix(remedy, finding, code, linter):
                return fix
    return None


def next_edits(
    findings: Iterable[Finding], code: Code, linter: Linter, *, unsafe: bool
) -> list[Edit]:
    """One round of fixes that do not touch each other. Lint again before the next round.

    The rounds end because no fix can be made twice: a body that clears is not cleared again, a
    tensor is not a number, and a statement can leave only so many loops.
    """
    edits: list[Edit] = []
    changed: list[Span] = []
    added_import = False
    for finding in findings:
        fix = best_fix(finding, code, linter)
        if fix is None or not (fix.safe or unsafe) or (fix.adds_import and added_import):
            continue
        # One fix can cure the other findings of its loop, or change what their fixes should be.
        repeater = finding.repeater
        area = repeater.span if repeater and repeater.path == finding.path else finding.span
        if not any(area.line <= each.end_line and each.line <= area.end_line for each in changed):
            edits += fix.edits
            changed.append(area)
            added_import |= fix.adds_import
    return edits


def _fix(remedy: Remedy, finding: Finding, code: Code, linter: Linter) -> Fix | None:
    if remedy.action is Action.WRAP_IN_TENSOR:
        return wrap_in_tensor(code, remedy)
    if finding.repeater is None or finding.repeater.path != finding.path:
        return None
    repeater = code.node_at(finding.repeater.span)
    if remedy.action is Action.HOIST:
        return hoist(code, remedy.span, repeater)
    return clear_session(finding, code, repeater, linter)
