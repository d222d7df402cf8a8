"""What the rules' samples are claimed to cost.

A leaky sample keeps memory on every pass of its first `for` loop, on every version, and its fixes
do not. The two tables list every departure from that, so a new rule often needs no entry.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.pages import all_rules
from flake8_keras_leaks.pages.samples import Example, Script, examples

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

TIMED = {SECONDS: On.NONE}
RETRACES = {KEPT: On.ALL, TRACES: On.ALL, **TIMED}
REBUILDS = {VARIABLES: On.ALL, **TIMED}
# On Keras 2 these samples are so close to the meter's own limit that the verdict would not repeat.
KEPT_CLEARLY = KEPT._replace(limit=40 * KIB)
# From its eleventh trial a study grows by about 60 KiB a trial, and ten trials later it stops.
KEPT_IN_STUDY = KEPT._replace(limit=100 * KIB)

# Fields of a `Claim`. A sample's fixes take them over, with no cost.
LEAKY: dict[str, dict[str, Any]] = {
    "array-in-graph/leaky": {
        "repeated": None,
        # The array is 8 MiB, and passing it may leave one more copy alive.
        "costs": {CONSTANTS: On.ALL, HELD._replace(limit=32 * MIB): On.ALL},
    },
    "clear-session-not-enough/leaky": {"costs": {KEPT: On.WITH_GRADIENT_LEAK}},
    "dataset-chain-in-loop/leaky": {"costs": {KEPT: On.ALL, **TIMED}},
    "dataset-chain-in-loop/leaky_shards": {
        "repeated": None,
        "costs": {HELD._replace(limit=2 * MIB): On.ALL},  # Any pipeline holds nearly 1 MiB.
    },
    "function-in-loop/leaky": {"costs": {**RETRACES, KEPT: On.NONE}},
    "function-in-loop/leaky_closure": {"costs": {**RETRACES, KEPT: On.NONE}},
    "function-in-loop/leaky_train_step": {"costs": {**RETRACES, KEPT: On.WITH_GRADIENT_LEAK}},
    "function-in-loop/leaky_xla": {"costs": RETRACES},
    "graph-op-in-loop/leaky": {"costs": {KEPT: On.ALL, **TIMED}},
    "load-in-loop/leaky": {"costs": {KEPT_CLEARLY: On.KERAS_3, **REBUILDS}},
    "load-in-loop/leaky_checkpoints": {"costs": {KEPT_CLEARLY: On.KERAS_3, **TIMED}},
    "load-in-loop/leaky_clone": {"costs": {KEPT: On.NONE, **REBUILDS}},
    "missing-clear-session/leaky": {"repeated": "def objective", "costs": {KEPT_IN_STUDY: On.ALL}},
    "missing-clear-session/leaky_search": {"costs": {KEPT_CLEARLY: On.ALL}},
    "model-in-loop/leaky": {"costs": {KEPT: On.ALL & ~On.OLDEST}},
    "model-per-request/leaky": {"repeated": "def predict", "costs": {KEPT: On.ALL, **TIMED}},
    "model-per-request/leaky_training": {"repeated": "def score"},
    "object-argument-retrace/leaky_object": {"costs": RETRACES},
    "ops-in-mask-loop/leaky": {"repeated": None, "costs": {OPS: On.ALL}},
    "optimizer-in-loop/leaky": {"costs": {KEPT_CLEARLY: On.KERAS_3, VARIABLES: On.ALL}},
    "predict-in-loop/leaky": {"costs": {**RETRACES, KEPT: On.NONE}},
    "python-argument-retrace/leaky": {"costs": RETRACES},
    "save-in-loop/leaky": {"costs": {KEPT: On.KERAS_3, **TIMED}},
    "sequence-per-fit/leaky": {"costs": {KEPT: On.OLDER, UNCOLLECTED: On.ALL}},
    "shape-retrace/leaky": {"costs": RETRACES},
    "unrolled-loop/leaky": {"repeated": None, "costs": {OPS: On.ALL}},
    "unrolled-loop/leaky_layer": {"repeated": None, "costs": {OPS: On.ALL}},
    "unrolled-loop/leaky_progress_bar": {"repeated": None, "costs": {OPS: On.ALL}},
    "unrolled-loop/leaky_range": {"repeated": None, "costs": {OPS: On.ALL}},
    "unrolled-loop/leaky_variable": {"repeated": None, "costs": {OPS: On.ALL}},
}

CLEARS_IN_VAIN = {"costs": {KEPT: On.WITH_GRADIENT_LEAK}}
NEEDS_KERAS_3 = {"runs_on": On.KERAS_3}
SLOW = {"passes": meter.MIN_PASSES}

FIXES: dict[str, dict[str, Any]] = {
    "clear-session-not-enough/fixed_xla_isolated": SLOW,
    "load-in-loop/fixed_fine_tune_clear_session": CLEARS_IN_VAIN,
    "load-in-loop/fixed_fine_tune_load_weights": {"costs": {KEPT: On.KERAS_3}},
    "missing-clear-session/fixed_clear_session": {"costs": {KEPT_IN_STUDY: On.WITH_GRADIENT_LEAK}},
    "missing-clear-session/fixed_search_clear_session": CLEARS_IN_VAIN,
    "model-in-loop/fixed_clear_session": {"costs": {KEPT_CLEARLY: On.WITH_GRADIENT_LEAK}},
    "model-in-loop/fixed_own_step_clear_session": CLEARS_IN_VAIN,
    "model-per-request/fixed_training_clear_session": CLEARS_IN_VAIN,
    "model-per-request/fixed_training_release": {"costs": {KEPT_CLEARLY: On.NONE}},
    "save-in-loop/fixed_less_often": {"passes": 210},  # Enough to save twice.
    "seeded-random-in-loop/fixed_seed_generator": NEEDS_KERAS_3,
    "sequence-per-fit/fixed_clear_session": {"costs": {KEPT: On.NONE, UNCOLLECTED: On.KERAS_2}},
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
    return [_proof(rule.code, example) for rule in all_rules() for example in examples(rule.name)]


def sample_claims() -> list[Claim]:
    return [claim for proof in proofs() for claim in (proof.leaky, *proof.fixes)]


def _proof(code: str, example: Example) -> Proof:
    leaky = replace(Claim(example.leaky, {KEPT: On.ALL}), **LEAKY.get(example.leaky.name, {}))
    fixes = [replace(cured(leaky, fix), **FIXES.get(fix.name, {})) for fix in example.fixes]
    return Proof(code, leaky, fixes)


def cured(leaky: Claim, script: Script) -> Claim:
    """On Keras 2, each trained model leaves up to 22 KiB that not even `release()` frees."""
    limits = {KEPT: KEPT_CLEARLY} if "release()" in script.code and ".fit(" in script.code else {}
    return replace(leaky, script=script, costs={limits.get(e, e): On.NONE for e in leaky.costs})
