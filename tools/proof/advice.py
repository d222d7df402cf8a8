"""Ties each piece of advice in a finding to the fixed sample that proves it."""

from __future__ import annotations

import re

from flake8_keras_leaks.findings import Finding

from .claims import Claim
from .rules import Proof, proofs

# What a message says, and how the name of the `fixed_*.py` that does it ends.
ADVICE = {
    r"call keras.backend.clear_session\(\) (first in each \w+|too)": "clear_session",
    r"call flake8_keras_leaks.runtime.release\(\) (first in each \w+|too)": "release",
    r"run each \w+ under flake8_keras_leaks.runtime.isolated": "isolated",
    r"clone it once and set its weights": "clone_set_weights",
    r"(build|load) and compile it once and reset its weights(, if [\w ]+)?": "reset_weights",
    r"(build|load) it once at start-up": "at_start_up",
    r"load it once, in a cached function": "cache",
    r"build it once, and feed it through a placeholder": "placeholder",
    r"Then call graph.finalize\(\), which makes any new op an error": "placeholder",
    r"create it once Pass it what changes as tensors of one shape": "arguments",
    r"load it once and reset its weights": "reset_weights",
    r"keep it until its file changes": "on_change",
    r"call tf.compat.v1.reset_default_graph\(\) before each pass": "reset_graph",
    r"give each \w+ its own graph and session, under tf.Graph\(\).as_default\(\)": "own_graph",
    r"(build|load|create) it once": "once",
    r"load_weights into one model": "load_weights",
    r"cache it": "cache",
    r"compile it once To change the rate, assign to model.optimizer.learning_rate": (
        "assign_learning_rate"
    ),
    r"create it in __init__": "init",
    r"create it in build, if it depends on the input's shape": "build",
    r"pass (a tensor|its tensors)": "tensor",
    r"make one tf.function for each model": "function_per_model",
    r"keep its .history instead": "history",
    r"keep only the figures you need": "figures",
    r"use a stateless op": "stateless",
    r"loop over the dataset itself": "dataset",
    r"give it an input_signature": "input_signature",
    r"pad to a few shapes": "padding",
    r"call the function itself": "direct_call",
    r"fit once on one source": "one_fit",
    r"use train_on_batch": "train_on_batch",
    r"derive each pass's dataset from the base one": "derive_from_base",
    r"join the parts with flat_map": "flat_map",
    r"use interleave": "interleave",
    r"vectorise it": "vectorised",
    r"loop over tf.range": "tf_range",
    r"use keras.ops.fori_loop": "fori_loop",
    r"keras.ops.scan": "scan",
    r"pass it as an argument": "argument",
    r"hold it in a variable": "variable",
    r"draw from one tf.random.Generator": "fixed_generator",
    r"use keras.random with a SeedGenerator": "seed_generator",
    r"open a tape for each step": "tape_per_step",
    r"call model\(x\)": "fixed_call",
    r"use predict_on_batch": "predict_on_batch",
    r"write a tf.train.Checkpoint": "checkpoint",
    r"save less often": "less_often",
}
# Sentences of a help line that advise nothing.
REMARKS = (
    r"clear_session\(\) (is not enough|would reset) [\w ]+",
    r"The fix takes release\(\) from one file, \S+ and so adds no dependency",
    r"Only the end of its process frees it",
    r"The numbers will differ from those before",
)
# These take their advice from one place, rules/discarded.py, so they share its proofs.
DISCARDED_MODEL = {"KLK101", "KLK102", "KLK103", "KLK105", "KLK108"}


def advised_fixes(finding: Finding, proof: Proof) -> list[Claim]:
    """Raises LookupError if the message or the help advises anything that no sample does."""
    said = f"{finding.message.rpartition('; ')[2]} {finding.help}"
    rest, fixes = re.sub("|".join(REMARKS), "", said), []
    for phrase, ending in ADVICE.items():
        rest, count = re.subn(phrase, "", rest)
        if count:
            fixes.append(_nearest_fix(ending, proof))
    if not fixes or re.sub(r"\b[Oo]r\b|[,. ]", "", rest):
        raise LookupError(f"ADVICE has no entry for {rest!r}, in {said!r}")
    return fixes


def _nearest_fix(ending: str, proof: Proof) -> Claim:
    """The pattern's own fix if it has one, so that another's success cannot hide its failure."""
    family = DISCARDED_MODEL if proof.code in DISCARDED_MODEL else {proof.code}
    relatives = [other for other in proofs() if other.code in family]
    for each in sorted(relatives, key=lambda other: (other != proof, other.code != proof.code)):
        for fix in each.fixes:
            if fix.script.name.endswith(ending):
                return fix
    raise LookupError(f"{proof.code} has no sample fixed_*{ending}.py")
