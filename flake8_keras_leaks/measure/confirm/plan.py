"""Tells the child which code to watch. See child/attribution.py for the terms."""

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
    """Lists the regions and statements that the child is to measure for some sites.

    `sites` are numbered by the caller. `fixed` are the files whose text is not that on disk.
    """

    def __init__(
        self,
        sites: Mapping[int, FindingSite],
        sources: CodeByPath,
        passes: int,
        fixed: Collection[Path] = (),
    ) -> None:
        self.sites = sites
        self.region_of: dict[int, int] = {}
        self.owner_of: dict[int, int] = {}
        self._passes = passes
        self._addresses = cache(addresses)
        self._regions: list[dict[str, Any]] = []
        self._statements: list[dict[str, Any]] = []
        self._files: dict[str, dict[str, Any]] = {
            os.path.realpath(path): {"source": code.source, "fixed": path in fixed, "marks": []}
            for path, code in sources.items()
        }
        by_region: defaultdict[NodeInFile, dict[int, FindingSite]] = defaultdict(dict)
        for index, site in sites.items():
            by_region[site.region][index] = site
        for region, its_sites in by_region.items():
            self._add_region(region, its_sites)

    def as_json(self) -> dict[str, Any]:
        parts = {"files": self._files, "regions": self._regions, "statements": self._statements}
        return {"command": "confirm", **parts}

    def passes_wanted(self, site: int) -> int:
        """Return the number of passes that a site needs, warm-up included.

        One trace shows all that there is to know about a constant.
        """
        return 1 if self.sites[site].harm is Harm.CONSTANT else meter.WARM_UP + self._passes

    def _add_region(self, region: NodeInFile, sites: dict[int, FindingSite]) -> None:
        number, harms = len(self._regions), {site.harm for site in sites.values()}
        owners = owners_of_sites(sites)
        self.region_of.update(dict.fromkeys(sites, number))
        self.owner_of.update(owners)
        self._mark(region, region=number)

        always_hit = []
        hits: defaultdict[NodeInFile, list[int]] = defaultdict(list)
        for index, site in sites.items():
            statement = NodeInFile(site.flagged.code, site.flagged.statement)
            if site.hoisted or statement == region or region.is_inside(statement):
                always_hit.append(index)
            else:
                hits[statement].append(index)
        for statement, indexes in hits.items():
            self._add_statement(statement, number, owners[indexes[0]], indexes)
        shared = len(set(owners.values())) > 1
        if shared or Harm.RETRACING in harms:
            for node, owner in owners_of_statements(region, sites, owners).items():
                self._add_statement(NodeInFile(region.code, node), number, owner, [])
        self._regions.append(
            {
                "kind": _kind(region.node),
                "wanted": [[index, self.passes_wanted(index)] for index in sites],
                "always_hit": always_hit,
                "shared": shared,
                "traced_only": harms <= set(WHILE_TRACING),
            }
        )

    def _add_statement(self, marked: NodeInFile, region: int, owner: int, hits: list[int]) -> None:
        self._mark(marked, statement=len(self._statements))
        self._statements.append({"region": region, "owner": owner, "hits": hits})

    def _mark(self, marked: NodeInFile, **what: int) -> None:
        address = self._addresses(marked.code.tree)[marked.node]
        self._files[os.path.realpath(marked.code.path)]["marks"].append(
            {"address": address, **what}
        )


def _kind(region: ast.AST) -> str:
    if isinstance(region, ast.Module):
        return "script"
    return "function" if isinstance(region, (*FUNCTIONS, ast.Lambda)) else "loop"
