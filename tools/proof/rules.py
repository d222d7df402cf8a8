"""What the rules' samples are claimed to cost.

A leaky sample keeps memory on every pass of its first `for` loop, on both versions, and its fixes
do not. The two tables list every departure from that, so a new rule often needs no entry.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from flake8_keras_leaks.confirm.child import meter
from flake8_keras_leaks.pages import all_rules
from flake8_keras_leaks.pages.samples import Pattern, patterns

from .claims import (
    CONSTANTS,
    HELD,
    KEPT,
    KIB,
    MIB,
    OPS,
    SECONDS,
    TRACES,
    UNCOLLECTED,
    VARIABLES,
    Claim,
    On,
)

TIMED = {SECONDS: On.NEITHER}
RETRACES = {KEPT: On.BOTH, TRACES: On.BOTH, **TIMED}
REBUILDS = {VARIABLES: On.BOTH, **TIMED}
# On Keras 2 these samples are so close to the meter's own limit that the verdict would not repeat.
KEPT_CLEARLY = KEPT._replace(limit=40 * KIB)

# Fields of a `Claim`. A sample's fixes take them over, with no cost.
LEAKY: dict[str, dict[str, Any]] = {
    "array-in-graph/leaky": {
        "repeated": None,
        "costs": {CONSTANTS: On.BOTH, HELD._replace(limit=16 * MIB): On.BOTH},  # Twice the array.
    },
    "clear-session-not-enough/leaky": {"costs": {KEPT: On.KERAS_2}},
    "dataset-chain-in-loop/leaky": {"costs": {KEPT: On.BOTH, **TIMED}},
    "dataset-chain-in-loop/leaky_shards": {
        "repeated": None,
        "costs": {HELD._replace(limit=2 * MIB): On.BOTH},  # Any pipeline holds nearly 1 MiB.
    },
    "function-in-loop/leaky": {"costs": {**RETRACES, KEPT: On.NEITHER}},
    "function-in-loop/leaky_train_step": {"costs": {**RETRACES, KEPT: On.KERAS_2}},
    "function-in-loop/leaky_xla": {"costs": RETRACES},
    "graph-op-in-loop/leaky": {"costs": {KEPT: On.BOTH, **TIMED}},
    "load-in-loop/leaky": {"costs": {KEPT_CLEARLY: On.KERAS_3, **REBUILDS}},
    "load-in-loop/leaky_checkpoints": {"costs": {KEPT_CLEARLY: On.KERAS_3, **TIMED}},
    "missing-clear-session/leaky": {"repeated": "def objective"},
    "model-per-request/leaky": {"repeated": "def predict", "costs": {KEPT: On.BOTH, **TIMED}},
    "model-per-request/leaky_training": {"repeated": "def score"},
    "ops-in-mask-loop/leaky": {"repeated": None, "costs": {OPS: On.BOTH}},
    "optimizer-in-loop/leaky": {"costs": {KEPT_CLEARLY: On.KERAS_3, VARIABLES: On.BOTH}},
    "predict-in-loop/leaky": {"costs": {**RETRACES, KEPT: On.NEITHER}},
    "python-argument-retrace/leaky": {"costs": RETRACES},
    "save-in-loop/leaky": {"costs": {KEPT: On.KERAS_3, **TIMED}},
    "sequence-per-fit/leaky": {"costs": {KEPT: On.KERAS_2, UNCOLLECTED: On.BOTH}},
    "shape-retrace/leaky": {"costs": RETRACES},
    "unrolled-loop/leaky": {"repeated": None, "costs": {OPS: On.BOTH}},
    "unrolled-loop/leaky_layer": {"repeated": None, "costs": {OPS: On.BOTH}},
}

FAILS_ON_KERAS_2 = {"costs": {KEPT: On.KERAS_2}}
NEEDS_KERAS_3 = {"runs_on": On.KERAS_3}
SLOW = {"passes": meter.MIN_PASSES}

FIXES: dict[str, dict[str, Any]] = {
    "clear-session-not-enough/fixed_xla_process": SLOW,
    "load-in-loop/fixed_fine_tune_clear_session": FAILS_ON_KERAS_2,
    "load-in-loop/fixed_fine_tune_load_weights": {"costs": {KEPT: On.KERAS_3}},
    "missing-clear-session/fixed_clear_session": FAILS_ON_KERAS_2,
    "missing-clear-session/fixed_process": SLOW,
    "missing-clear-session/fixed_search_clear_session": FAILS_ON_KERAS_2,
    "model-in-loop/fixed_clear_session": FAILS_ON_KERAS_2,
    "model-in-loop/fixed_process": SLOW,
    "model-per-request/fixed_training_clear_session": FAILS_ON_KERAS_2,
    "save-in-loop/fixed_less_often": {"passes": 210},  # Enough to save twice.
    "seeded-random-in-loop/fixed_seed_generator": NEEDS_KERAS_3,
    "sequence-per-fit/fixed_clear_session": {"costs": {KEPT: On.NEITHER, UNCOLLECTED: On.KERAS_2}},
    "sequence-per-fit/fixed_one_fit": {"repeated": "def on_epoch_end"},
    "shape-retrace/fixed_padding": {"passes": 520},  # Enough to reach two more lengths.
    "unrolled-loop/fixed_layer_fori_loop": NEEDS_KERAS_3,
    "unrolled-loop/fixed_layer_scan": NEEDS_KERAS_3,
}


class Proof(NamedTuple):
    code: str
    leaky: Claim
    fixes: list[Claim]


def proofs() -> list[Proof]:
    return [_proof(rule.code, pattern) for rule in all_rules() for pattern in patterns(rule.name)]


def sample_claims() -> list[Claim]:
    return [claim for proof in proofs() for claim in (proof.leaky, *proof.fixes)]


def _proof(code: str, pattern: Pattern) -> Proof:
    leaky = replace(Claim(pattern.leaky, {KEPT: On.BOTH}), **LEAKY.get(pattern.leaky.name, {}))
    fixes = [replace(cured(leaky), script=fix, **FIXES.get(fix.name, {})) for fix in pattern.fixes]
    return Proof(code, leaky, fixes)


def cured(leaky: Claim) -> Claim:
    return replace(leaky, costs=dict.fromkeys(leaky.costs, On.NEITHER))
