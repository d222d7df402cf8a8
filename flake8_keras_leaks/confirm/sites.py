"""Finds each finding in the syntax trees, before and after the fixes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from flake8_keras_leaks.confirm.child.instrument import COMPREHENSIONS, FUNCTIONS, LOOPS, in_order
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.fixes.code import Code

Sources = Mapping[Path, Code]


class Harm(Enum):
    """What a rule says that a pass costs. Memory is measured for all of them."""

    MEMORY = "memory"
    RETRACING = "retracing"
    DATASETS = "stages in a tf.data pipeline"
    SESSION_OPS = "ops in a session's graph"
    UNROLLING = "ops in a traced graph"
    CONSTANT = "an array in a traced graph"


HARMS = {
    **dict.fromkeys(("KLK201", "KLK202", "KLK203", "KLK901"), Harm.RETRACING),
    "KLK302": Harm.DATASETS,
    **dict.fromkeys(("KLK401", "KLK402"), Harm.UNROLLING),
    "KLK403": Harm.SESSION_OPS,
    "KLK404": Harm.CONSTANT,
}
ON_THE_LOOP = ("KLK401", "KLK402", "KLK502")  # These flag the header of the loop that repeats.


@dataclass(frozen=True)
class Place:
    code: Code
    node: ast.AST

    @property
    def statement(self) -> ast.stmt:
        return self.code.statement_of(self.node)

    def is_inside(self, other: Place) -> bool:
        return other.node in self.code.ancestors(self.node)


@dataclass(frozen=True)
class Site:
    finding: Finding
    flagged: Place
    repeater: Place
    hoisted: bool = False  # A fix has moved the flagged code out of the repeater.

    @property
    def harm(self) -> Harm:
        return HARMS.get(self.finding.code, Harm.MEMORY)


def locate(finding: Finding, sources: Sources) -> Site | None:
    """None if nothing repeats that could be measured."""
    code, repeater = sources[finding.path], finding.repeater
    node: ast.AST | None = code.node_at(finding.span)
    if node is None:
        return None
    flagged, around = Place(code, node), (node, *code.ancestors(node))
    if finding.code in ON_THE_LOOP:
        node = next((each for each in around if isinstance(each, (*LOOPS, *COMPREHENSIONS))), node)
    elif repeater and repeater.path in sources:
        code = sources[repeater.path]
        node = code.tree if repeater.kind == "script" else code.node_at(repeater.span)
    elif HARMS.get(finding.code) is Harm.CONSTANT:
        node = next((each for each in around if isinstance(each, FUNCTIONS)), code.tree)
    else:
        return None
    return Site(finding, flagged, Place(code, node)) if node else None


def after_fixes(site: Site, fixed: Sources) -> Site | None:
    """The same site in the fixed sources. They need not have a finding there any more."""
    flagged, repeater = _counterpart(site.flagged, fixed), _counterpart(site.repeater, fixed)
    if flagged is None or repeater is None:
        return None
    hoisted = site.flagged.is_inside(site.repeater) and not flagged.is_inside(repeater)
    return replace(site, flagged=flagged, repeater=repeater, hoisted=hoisted)


def is_changed(before: Site, after: Site) -> bool:
    pairs = (before.repeater, after.repeater), (before.flagged, after.flagged)
    return any(_text(old.node) != _text(new.node) for old, new in pairs)


def _counterpart(place: Place, fixed: Sources) -> Place | None:
    """Fixes add, move and wrap code, so look for the same text, and then for the same outline."""
    code = fixed[place.code.path]
    if code is place.code:
        return place
    for describe in (_text, _outline):
        old, new = _alike(place.node, place.code, describe), _alike(place.node, code, describe)
        if len(old) == len(new):
            return Place(code, new[old.index(place.node)])
    return None


def _alike(node: ast.AST, code: Code, describe: Callable[[ast.AST], object]) -> list[ast.AST]:
    wanted = describe(node)
    same_kind = (each for each in in_order(code.tree) if type(each) is type(node))
    return [each for each in same_kind if describe(each) == wanted]


def _text(node: ast.AST) -> list[object]:
    """Like `ast.dump`, which a long `elif` chain is too deep for."""
    return [
        (type(each), [value for _, value in ast.iter_fields(each) if isinstance(value, str | int)])
        for each in in_order(node)
    ]


def _outline(node: ast.AST) -> object:
    head = getattr(node, "func", None) or getattr(node, "target", None)
    return _text(head) if head else getattr(node, "name", None)
