"""What the linter says of Keras on JAX and PyTorch, and what a run there shows."""

import pytest

from flake8_keras_leaks.knowledge.targets import Backend, Target
from tests.fixes.support import fixed
from tests.runtime.support import assert_holds, describe, findings
from tools.proof.backends import BACKEND_CLAIMS
from tools.proof.claims import On
from tools.proof.lab import Job

BY_NAME = {claim.script.name: claim for claim in BACKEND_CLAIMS}
REPORTED = {
    "backend-width": {Backend.JAX: ["KLK101"]},
    "backend-width-cleared": {Backend.JAX: ["KLK108"]},
    "backend-length": {Backend.JAX: ["KLK203"]},
    "backend-length-cleared": {Backend.JAX: ["KLK203"]},
    "backend-history": {Backend.JAX: ["KLK109"], Backend.TORCH: ["KLK109"]},
    # It keeps nothing, but the same file is loaded each time.
    "backend-loaded": {Backend.JAX: ["KLK103"], Backend.TORCH: ["KLK103"]},
    "backend-saved": {Backend.JAX: ["KLK902"], Backend.TORCH: ["KLK902"]},
}


@pytest.mark.parametrize("backend", [Backend.JAX, Backend.TORCH])
@pytest.mark.parametrize("name", BY_NAME)
def test_only_what_has_a_cost_is_reported(name, backend, tmp_path):
    found = findings(BY_NAME[name].script.code, tmp_path, Target(None, backend))
    assert [each.code for each in found] == REPORTED.get(name, {}).get(backend, [])
    if not BY_NAME[name].expected(On[backend.name])["kept"]:
        assert not any("keeps" in each.message or "release" in each.message for each in found)


def test_the_fix_on_jax_is_the_one_that_is_measured(tmp_path):
    leaky, cured = (BY_NAME[name].script.code for name in ("backend-width", "backend-width-caches"))
    assert fixed(f"import jax\n{leaky}", tmp_path, backend=Backend.JAX) == cured


@pytest.mark.parametrize("claim", BACKEND_CLAIMS, ids=describe)
def test_a_claim_holds(claim, other_lab):
    assert_holds(claim, other_lab)


def test_a_model_survives_release(other_lab):
    source = """
import warnings, keras, numpy as np
from flake8_keras_leaks.runtime import release
x = np.ones((4, 2))
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
before = model.predict(x)
with warnings.catch_warnings(record=True) as caught:
    release()
assert not caught and (model.predict(x) == before).all()
model.fit(x, before + 1)
assert (model.predict(x) > before).all()
"""
    other_lab.submit(Job(source, repeated=None)).result()
