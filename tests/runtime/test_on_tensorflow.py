"""Runs the samples on real TensorFlow. test_samples.py lints the very same text."""

from dataclasses import replace

import pytest

from flake8_keras_leaks.fixes import fixed_source
from tools.proof.claims import On
from tools.proof.experiments import DELETE_AND_COLLECT
from tools.proof.lab import Job, LabError
from tools.proof.rules import cured, proofs

from .support import assert_holds, describe, linter

LEAKY = {proof.leaky.script.name: proof.leaky for proof in proofs()}
FIXED = [fix for proof in proofs() for fix in proof.fixes]

# Where `--fix --unsafe-fixes` has an edit to make. Elsewhere it must leave the sample alone.
FIXABLE = {
    "function-in-loop/leaky": On.ALL,
    "function-in-loop/leaky_train_step": On.ALL,
    "function-in-loop/leaky_xla": On.ALL,
    "load-in-loop/leaky": On.ALL,
    "load-in-loop/leaky_checkpoints": On.KERAS_3,
    "load-in-loop/leaky_fine_tune": On.NEWEST,
    "missing-clear-session/leaky": On.NEWEST,
    "missing-clear-session/leaky_search": On.NEWEST,
    "model-in-loop/leaky": On.NEWEST,
    "model-in-loop/leaky_sequential": On.ALL,
    "model-in-loop/leaky_subclass": On.ALL,
    "python-argument-retrace/leaky": On.ALL,
}


@pytest.mark.parametrize("claim", LEAKY.values(), ids=describe)
def test_a_leaky_sample_has_its_cost(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.parametrize("claim", FIXED, ids=describe)
def test_a_fix_removes_the_cost_except_where_we_say_it_does_not(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.parametrize("claim", [DELETE_AND_COLLECT], ids=describe)
def test_del_and_gc_collect_do_not_cure_the_model_loop(claim, lab):
    assert_holds(claim, lab)


@pytest.mark.parametrize("name", LEAKY)
def test_what_the_fixer_writes_is_flat(name, lab, tmp_path):
    leaky = LEAKY[name].script
    output = fixed_source(leaky.code, tmp_path / "a.py", linter(lab.tensorflow), unsafe=True)
    is_fixable = On.of(lab.tensorflow) in FIXABLE.get(name, On.NONE)
    assert (output != leaky.code) == is_fixable
    if is_fixable:
        assert_holds(replace(cured(LEAKY[name]), script=leaky._replace(code=output)), lab)


def run(lab, source):
    lab.submit(Job(source, repeated=None)).result()


def test_clearing_resets_mixed_precision_on_keras_3_only(lab):
    after = "float32" if On.of(lab.tensorflow) in On.KERAS_3 else "mixed_float16"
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
    if On.of(lab.tensorflow) in On.KERAS_3:
        with pytest.raises(LabError, match="Iterating over a symbolic"):
            run(lab, source)
    else:
        run(lab, source)
