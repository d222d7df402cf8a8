"""Hands each of a finding's remedies to its fixer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from flake8_keras_leaks.analysis.deep_stack import on_a_deep_stack
from flake8_keras_leaks.analysis.parsing.limits import PastLimit
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import Action, Finding, Remedy
from flake8_keras_leaks.fixes.cached_loader import cached_loader
from flake8_keras_leaks.fixes.clear_session import clear_session
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.hoist import hoist
from flake8_keras_leaks.fixes.keep_history import keep_history
from flake8_keras_leaks.fixes.names import UnresolvedName
from flake8_keras_leaks.fixes.release import release
from flake8_keras_leaks.fixes.remove_noqa import remove_noqa
from flake8_keras_leaks.fixes.wrap_in_tensor import wrap_in_tensor


def fixes_for(finding: Finding, code: Code) -> Iterator[Fix]:
    """Yield a fix for each of a finding's remedies that the text allows, best first."""
    for remedy in finding.remedies:
        fix = None
        with suppress(PastLimit, SyntaxError, UnresolvedName):  # Nothing is proved of such code.
            fix = on_a_deep_stack(partial(_fix, remedy, finding, code))
        if fix:
            yield fix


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
