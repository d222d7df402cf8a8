import pytest

from flake8_keras_leaks.analysis.engine import Linter
from tools.proof.claims import On, verdicts
from tools.proof.rules import proofs

PASSES = 5
LEAKY = {proof.leaky.script.name: proof.leaky for proof in proofs()}
# Where `--fix --unsafe-fixes` has an edit to make. Elsewhere it must leave the sample alone.
FIXABLE = {
    "clear-session-not-enough/leaky": On.WITH_GRADIENT_LEAK,
    "function-in-loop/leaky": On.ALL,
    "function-in-loop/leaky_train_step": On.ALL,
    "function-in-loop/leaky_xla": On.ALL,
    "load-in-loop/leaky": On.ALL,
    "load-in-loop/leaky_checkpoints": On.KERAS_3,
    "load-in-loop/leaky_fine_tune": On.ALL,
    "missing-clear-session/leaky": On.ALL,
    "missing-clear-session/leaky_search": On.ALL,
    "model-in-loop/leaky": On.ALL,
    "model-in-loop/leaky_own_step": On.ALL,
    "model-in-loop/leaky_seeded": On.ALL,
    "model-in-loop/leaky_sequential": On.ALL,
    "model-in-loop/leaky_subclass": On.ALL,
    "model-kept-by-accident/leaky": On.ALL,
    "model-per-request/leaky": On.ALL,
    "model-per-request/leaky_training": On.ALL,
    "python-argument-retrace/leaky": On.ALL,
    "sequence-per-fit/leaky": On.ALL,
}
WHERE = {
    On.ALL: "on every version",
    On.ALL & ~On.OLDEST: "from 2.10",
    On.KERAS_2: "on Keras 2 only",
    On.KERAS_3: "on Keras 3 only",
    On.OLDER: "before 2.22 only",
    On.OLDER | On.NEWEST_WITH_TF_KERAS: "before 2.22, and with tf_keras",
    On.WITH_GRADIENT_LEAK: "on 2.14 to 2.21 only",
    On.JAX: "on JAX only",
    On.OTHER_BACKENDS: "on JAX and PyTorch",
}


def findings(source, folder, target):
    (folder / "setup.cfg").touch()  # Or this repository would be the project, with release() in it.
    linter = Linter(target.version, opt_in=["KLK9"], backend=target.backend)
    return linter.check(source, folder / "a.py")


def describe(claim):
    """A test's id, which says what is expected on which version."""
    costs = [f"{cost.name} {WHERE[on]}" for cost, on in claim.costs.items() if on]
    return f"{claim.script.name}: {', '.join(costs) or 'flat'}"


def assert_holds(claim, lab, passes=PASSES):
    on = On.of(lab.target)
    if on not in claim.runs_on:
        pytest.skip(f"it runs {WHERE[claim.runs_on]}")
    measured = claim.measure(lab, passes)
    assert verdicts(measured) == claim.expected(on), measured
