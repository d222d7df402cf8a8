"""Runs the samples on real TensorFlow. test_samples.py lints the very same text."""

import shutil
from pathlib import Path

import pytest

from flake8_keras_leaks.pages.samples import Script
from tests.fixes.support import fixed, with_the_package
from tests.runtime.support import FIXABLE, LEAKY, assert_holds, describe
from tools.proof.claims import Claim, On
from tools.proof.cure import released_examples
from tools.proof.experiments import DELETE_AND_COLLECT
from tools.proof.lab import Job, LabError
from tools.proof.rules import cured, proofs, sample_claims

CHURN = Path(__file__).parents[2] / "examples" / "churn"
CURES = [*released_examples(), *(c for c in sample_claims() if c.script.name.endswith("isolated"))]
FIXED = [fix for proof in proofs() for fix in proof.fixes if fix not in CURES]


@pytest.mark.parametrize("claim", LEAKY.values(), ids=describe)
def test_a_leaky_sample_has_its_cost(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.parametrize("claim", FIXED, ids=describe)
def test_a_fix_removes_the_cost_except_where_we_say_it_does_not(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.cure
@pytest.mark.parametrize("claim", CURES, ids=describe)
def test_release_or_isolated_makes_it_flat(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.cure
@pytest.mark.parametrize("claim", [LEAKY["clear-session-not-enough/leaky"]], ids=describe)
def test_clearing_alone_does_not(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.parametrize("claim", [DELETE_AND_COLLECT], ids=describe)
def test_del_and_gc_collect_do_not_cure_the_model_loop(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.cure
@pytest.mark.parametrize("name", LEAKY)
def test_what_the_fixer_writes_is_flat(name, lab, tmp_path):
    leaky = LEAKY[name].script
    output = fixed(leaky.code, with_the_package(tmp_path), tensorflow=lab.target.version)
    is_fixable = On.of(lab.target) in FIXABLE.get(name, On.NONE)
    assert (output != leaky.code) == is_fixable
    if is_fixable:
        assert_holds(cured(LEAKY[name], leaky._replace(code=output)), lab)


@pytest.mark.cure
def test_the_example_search_is_flat_once_it_is_fixed(lab, tmp_path):
    shutil.copytree(CHURN, tmp_path, dirs_exist_ok=True)
    source = (tmp_path / "search.py").read_text()
    output = fixed(
        source, with_the_package(tmp_path), tensorflow=lab.target.version, name="search.py"
    )
    assert output != source
    # oneDNN keeps memory for each of the search's seven widths, until it has met them all.
    code = f"import sys\nsys.path.insert(0, {str(tmp_path)!r})\n{output}"
    script = Script("churn", "", code.replace("32, 128, step=16", "64, 64"))
    costs = dict.fromkeys(LEAKY["missing-clear-session/leaky"].costs, On.NONE)  # Those of a study.
    assert_holds(Claim(script, costs, repeated="def objective"), lab)


def run(lab, source):
    lab.submit(Job(source, repeated=None)).result()


def test_clearing_resets_mixed_precision_on_keras_3_only(lab):
    after = "float32" if On.of(lab.target) in On.KERAS_3 else "mixed_float16"
    source = f"""
from tensorflow import keras
keras.mixed_precision.set_global_policy("mixed_float16")
keras.backend.clear_session()
assert keras.mixed_precision.global_policy().name == {after!r}
"""
    run(lab, source)


def test_a_model_survives_clearing(lab):
    source = """
import numpy as np
from tensorflow import keras
x = np.ones((4, 2))
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
before = model(x).numpy()
keras.backend.clear_session()
assert (model(x).numpy() == before).all()
model.train_on_batch(x, before + 1)
assert (model(x).numpy() > before).all()
"""
    run(lab, source)


def test_tf_range_in_a_layer_raises_on_keras_3_only(lab):
    leaky = LEAKY["unrolled-loop/leaky_layer"].script.code
    source = "import tensorflow as tf\n" + leaky.replace("in range(", "in tf.range(")
    if On.of(lab.target) in On.KERAS_3:
        with pytest.raises(LabError, match="Iterating over a symbolic"):
            run(lab, source)
    else:
        run(lab, source)
