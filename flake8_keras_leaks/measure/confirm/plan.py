"""Tells the child which code to watch. See child/ledger.py for the words."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.instrument import FUNCTIONS, addresses
from flake8_keras_leaks.measure.confirm.ownership import owners_of_sites, owners_of_statements
from flake8_keras_leaks.measure.confirm.sites import CodeByPath, FindingSite, NodeInFile

WHILE_TRACING = (Harm.UNROLLING, Harm.CONSTANT)


class Plan:
    """`sites` are numbered by the caller. `fixed` are the files whose text is not that on disk."""

    def __init__(
        self,
        sites: Mapping[int, FindingSite],
        sources: CodeByPath,
        passes: int,
        fixed: Collection[Path] = (),
    ) -> None:
        self.sites = sites
        self.scope_of: dict[int, int] = {}
        self.owner_of: dict[int, int] = {}
        self._passes = passes
        self._addresses = cache(addresses)
        self._scopes: list[dict[str, Any]] = []
        self._statements: list[dict[str, Any]] = []
        self._files: dict[str, dict[str, Any]] = {
            os.path.realpath(path): {"source": code.source, "fixed": path in fixed, "marks": []}
            for path, code in sources.items()
        }
        by_repeater: defaultdict[NodeInFile, dict[int, FindingSite]] = defaultdict(dict)
        for index, site in sites.items():
            by_repeater[site.repeater][index] = site
        for repeater, its_sites in by_repeater.items():
            self._add_scope(repeater, its_sites)

    def as_json(self) -> dict[str, Any]:
        parts = {"files": self._files, "scopes": self._scopes, "statements": self._statements}
        return {"command": "confirm", **parts}

    def passes_wanted(self, site: int) -> int:
        """Warm-up included. One trace shows all that there is to know about a constant."""
        return 1 if self.sites[site].harm is Harm.CONSTANT else meter.WARM_UP + self._passes

    def _add_scope(self, repeater: NodeInFile, sites: dict[int, FindingSite]) -> None:
        scope, harms = len(self._scopes), {site.harm for site in sites.values()}
        owners = owners_of_sites(sites)
        self.scope_of.update(dict.fromkeys(sites, scope))
        self.owner_of.update(owners)
        self._mark(repeater, scope=scope)

        always_hit = []
        hits: defaultdict[NodeInFile, list[int]] = defaultdict(list)
        for index, site in sites.items():
            statement = NodeInFile(site.flagged.code, site.flagged.statement)
            if site.hoisted or statement == repeater or repeater.is_inside(statement):
                always_hit.append(index)
            else:
                hits[statement].append(index)
        for statement, indexes in hits.items():
            self._add_statement(statement, scope, owners[indexes[0]], indexes)
        shared = len(set(owners.values())) > 1
        if shared or Harm.RETRACING in harms:
            for node, owner in owners_of_statements(repeater, sites, owners).items():
                self._add_statement(NodeInFile(repeater.code, node), scope, owner, [])
        self._scopes.append(
            {
                "kind": _kind(repeater.node),
                "wanted": [[index, self.passes_wanted(index)] for index in sites],
                "always_hit": always_hit,
                "shared": shared,
                "traced_only": harms <= set(WHILE_TRACING),
            }
        )

    def _add_statement(self, place: NodeInFile, scope: int, owner: int, hits: list[int]) -> None:
        self._mark(place, statement=len(self._statements))
        self._statements.append({"scope": scope, "owner": owner, "hits": hits})

    def _mark(self, place: NodeInFile, **what: int) -> None:
        address = self._addresses(place.code.tree)[place.node]
        self._files[os.path.realpath(place.code.path)]["marks"].append({"address": address, **what})


def _kind(repeater: ast.AST) -> str:
    if isinstance(repeater, ast.Module):
        return "script"
    return "function" if isinstance(repeater, (*FUNCTIONS, ast.Lambda)) else "loop"
