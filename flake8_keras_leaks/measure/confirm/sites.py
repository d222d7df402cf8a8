"""Finds each finding in the syntax trees, before and after the fixes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import Finding, Harm
from flake8_keras_leaks.measure.child.instrument import in_order
from flake8_keras_leaks.rules import all_rules

CodeByPath = Mapping[Path, Code]


@dataclass(frozen=True)
class NodeInFile:
    code: Code
    node: ast.AST

    @property
    def statement(self) -> ast.stmt:
        return self.code.statement_of(self.node)

    def is_inside(self, other: NodeInFile) -> bool:
        return other.node in self.code.ancestors(self.node)


@dataclass(frozen=True)
class FindingSite:
    finding: Finding
    flagged: NodeInFile
    region: NodeInFile
    hoisted: bool = False  # A fix has moved the flagged code out of the region.

    @property
    def harm(self) -> Harm:
        return harm_of(self.finding.code)


def harm_of(code: str) -> Harm:
    return all_rules()[code].harm


def locate(finding: Finding, sources: CodeByPath) -> FindingSite | None:
    """Return a finding's site in the sources, or None if nothing repeats that could be measured."""
    code, region = sources[finding.path], finding.region
    node: ast.AST | None = code.node_at(finding.span)
    if node is None:
        return None
    flagged = NodeInFile(code, node)
    if region and region.path in sources:
        code = sources[region.path]
        node = code.tree if region.kind == "script" else code.node_at(region.span)
    else:
        return None
    return FindingSite(finding, flagged, NodeInFile(code, node)) if node else None


def after_fixes(site: FindingSite, fixed: CodeByPath) -> FindingSite | None:
    """Return the same site in the fixed sources, or None if it cannot be found.

    The fixed sources need not have a finding there any more.
    """
    flagged, region = _counterpart(site.flagged, fixed), _counterpart(site.region, fixed)
    if flagged is None or region is None:
        return None
    hoisted = site.flagged.is_inside(site.region) and not flagged.is_inside(region)
    return replace(site, flagged=flagged, region=region, hoisted=hoisted)


def is_changed(before: FindingSite, after: FindingSite) -> bool:
    pairs = (before.region, after.region), (before.flagged, after.flagged)
    return any(_text(old.node) != _text(new.node) for old, new in pairs)


def _counterpart(original: NodeInFile, fixed: CodeByPath) -> NodeInFile | None:
    """Return the node that matches `original` in the fixed sources, or None.

    Fixes add, move and wrap code, so this looks for the same text, and then for the same outline.
    """
    code = fixed[original.code.path]
    if code is original.code:
        return original
    for describe in (_text, _outline):
        old = _alike(original.node, original.code, describe)
        new = _alike(original.node, code, describe)
        if len(old) == len(new):
            return NodeInFile(code, new[old.index(original.node)])
    return None


def _alike(node: ast.AST, code: Code, describe: Callable[[ast.AST], object]) -> list[ast.AST]:
    wanted = describe(node)
    same_kind = (each for each in in_order(code.tree) if type(each) is type(node))
    return [each for each in same_kind if describe(each) == wanted]


def _text(node: ast.AST) -> list[object]:
    """Return the types, strings and integers in a tree, to compare it with another.

    This stands in for `ast.dump`, which a long `elif` chain is too deep for.
    """
    return [
        (type(each), [value for _, value in ast.iter_fields(each) if isinstance(value, str | int)])
        for each in in_order(node)
    ]


def _outline(node: ast.AST) -> object:
    head = getattr(node, "func", None) or getattr(node, "target", None)
    return _text(head) if head else getattr(node, "name", None)
