"""Turns the engine's remedies into edits of the user's own text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import Action, Finding, Remedy, Span
from flake8_keras_leaks.fixes.cached_loader import cached_loader
from flake8_keras_leaks.fixes.clear_session import clear_session
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.hoist import hoist
from flake8_keras_leaks.fixes.keep_history import keep_history
from flake8_keras_leaks.fixes.release import release
from flake8_keras_leaks.fixes.remove_noqa import remove_noqa
from flake8_keras_leaks.fixes.wrap_in_tensor import wrap_in_tensor


def fixes_for(finding: Finding, code: Code) -> Iterator[Fix]:
    """Those of a finding's remedies that the text allows, best first."""
    for remedy in finding.remedies:
        with suppress(RecursionError):  # Code that is nested so deeply goes without a fix.
            if fix := _fix(remedy, finding, code):
                yield fix


def next_round(fixes: Iterable[tuple[Finding, Fix]]) -> list[Fix]:
    """One round of fixes that do not touch each other. Lint again before the next round.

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


def _fix(remedy: Remedy, finding: Finding, code: Code) -> Fix | None:
    if remedy.action is Action.WRAP_IN_TENSOR:
        return wrap_in_tensor(code, remedy)
    if remedy.action is Action.REMOVE_NOQA:
        return remove_noqa(code, remedy.span)
    if remedy.action is Action.CACHE:
        own = code.of_file(remedy.other_file or code.path)
        fix = cached_loader(own, remedy) if own else None
        if fix and remedy.other_file:
            title = f"{fix.title} of {remedy.other_file.name}"
            return replace(fix, title=title, other_file=remedy.other_file)
        return fix
    if remedy.action is Action.KEEP_HISTORY:
        return keep_history(code, remedy.span)
    if finding.region is None or finding.region.path != finding.path:
        return None
    region = code.node_at(finding.region.span)
    if remedy.action is Action.HOIST:
        return hoist(code, remedy, region)
    if remedy.action is Action.RELEASE:
        return release(finding, code, region, remedy)
    return clear_session(finding, code, region, remedy.keras)
