"""What the rules' samples are claimed to cost, from the proof.toml beside them.

CONTRIBUTING.md explains its keys.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from flake8_keras_leaks.pages import samples
from flake8_keras_leaks.pages.samples import Example, Script
from flake8_keras_leaks.project.settings import parse_toml
from flake8_keras_leaks.rules import all_rules

from .claims import COSTS, KEPT, KEPT_CLEARLY, KIB, Claim, On

KEYS = {"repeated", "whole-script", "costs", "limits-kib", "passes", "runs-on", "fixable", "advice"}


class Proof(NamedTuple):
    code: str
    leaky: Claim
    fixes: list[Claim]
    fixable: On  # Where `--fix --unsafe-fixes` has an edit. Elsewhere it must change nothing.


@cache
def proofs() -> list[Proof]:
    rules = all_rules().values()
    return [_proof(rule.code, each) for rule in rules for each in samples.examples(rule.name)]


def sample_claims() -> list[Claim]:
    return [claim for proof in proofs() for claim in (proof.leaky, *proof.fixes)]


def cured(leaky: Claim, script: Script) -> Claim:
    """Return the claim that a script has none of a leaky sample's costs."""
    # On Keras 2, each trained model leaves up to 22 KiB that not even `release()` frees.
    limits = {KEPT: KEPT_CLEARLY} if "release()" in script.code and ".fit(" in script.code else {}
    return replace(leaky, script=script, costs={limits.get(e, e): On.NONE for e in leaky.costs})


def _proof(code: str, example: Example) -> Proof:
    leaky = _as_described(Claim(example.leaky, {KEPT: On.ALL}))
    fixes = [_as_described(cured(leaky, fix)) for fix in example.fixes]
    return Proof(code, leaky, fixes, _on(_description(example.leaky).get("fixable", "none")))


def _as_described(usual: Claim) -> Claim:
    """Return a claim with the departures that the sample's table in proof.toml states."""
    table, costs = _description(usual.script), usual.costs
    if "costs" in table:
        costs = {COSTS[name]: _on(where) for name, where in table["costs"].items()}
    limits = {name: kib * KIB for name, kib in table.get("limits-kib", {}).items()}
    return replace(
        usual,
        costs={e._replace(limit=limits.get(e.name, e.limit)): costs[e] for e in costs},
        repeated=None if table.get("whole-script") else table.get("repeated", usual.repeated),
        passes=table.get("passes", usual.passes),
        runs_on=_on(table["runs-on"]) if "runs-on" in table else usual.runs_on,
        advice=tuple(table.get("advice", ())),
    )


def _description(script: Script) -> dict[str, Any]:
    folder, stem = script.name.split("/")
    file = samples.FOLDER / folder / "proof.toml"
    tables: dict[str, dict[str, Any]] = parse_toml(file.read_text(encoding="utf-8"))
    for name, table in tables.items():  # A misspelt name would leave a claim as it usually is.
        if not file.with_name(f"{name}.py").exists() or table.keys() - KEYS:
            raise ValueError(f"{file}: [{name}] is no sample, or has a key that is not in {KEYS}")
    return tables.get(stem, {})


def _on(name: str) -> On:
    return On[name.upper().replace("-", "_")]
