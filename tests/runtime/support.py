import pytest

from flake8_keras_leaks.engine import Linter
from tools.proof.claims import On, verdicts

PASSES = 5
WHERE = {
    On.ALL: "on every version",
    On.KERAS_2: "on 2.15 only",
    On.KERAS_3: "on Keras 3 only",
    On.OLDER: "before 2.22 only",
}


def linter(tensorflow):
    return Linter(tensorflow, opt_in=["KLK9"])


def describe(claim):
    """A test's id, which says what is expected on which version."""
    costs = [f"{cost.name} {WHERE[on]}" for cost, on in claim.costs.items() if on]
    return f"{claim.script.name}: {', '.join(costs) or 'flat'}"


def assert_holds(claim, lab):
    on = On.of(lab.tensorflow)
    if on not in claim.runs_on:
        pytest.skip(f"it runs {WHERE[claim.runs_on]}")
    measured = claim.measure(lab, PASSES)
    assert verdicts(measured) == claim.expected(on), measured
