import pytest

from flake8_keras_leaks.analysis.engine import Linter
from tools.proof.claims import On, verdicts
from tools.proof.rules import proofs

PASSES = 5
LEAKY = {proof.leaky.script.name: proof.leaky for proof in proofs()}
# Where `--fix --unsafe-fixes` has an edit to make. Elsewhere it must leave the sample alone.
FIXABLE = {proof.leaky.script.name: proof.fixable for proof in proofs() if proof.fixable}
WHERE = {
    On.ALL: "on every version",
    On.ALL_BUT_OLDEST: "from 2.10",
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
