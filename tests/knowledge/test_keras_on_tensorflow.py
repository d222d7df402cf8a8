"""The rows for Keras and TensorFlow agree with the installed ones."""

import json
import subprocess
import sys

import pytest

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.knowledge.schema import Meaning

# It runs in a process of its own, so that the other tests never see TensorFlow imported.
SURVEY = """
import inspect, json
import keras, tensorflow as tf

def subclasses(module, base):
    return {n: c for n, c in vars(module).items() if inspect.isclass(c) and issubclass(c, base)}

def makes_state(layer):
    # The bases of preprocessing layers offer a seed generator, which only some layers ask for.
    own = [c for c in layer.__mro__ if keras.Layer in c.__mro__[1:]]
    own = [c for c in own if c.__name__ not in ("DataLayer", "BaseImagePreprocessingLayer")]
    source = "".join(map(inspect.getsource, own))
    return "add_weight(" in source or "SeedGenerator(" in source

layers = subclasses(keras.layers, keras.Layer)
print(json.dumps({
    "layers": {name: makes_state(layer) for name, layer in layers.items()},
    "optimizers": list(subclasses(keras.optimizers, keras.optimizers.Optimizer)),
    "metrics": {
        name: inspect.signature(metric.__init__).parameters["name"].default is not None
        for name, metric in subclasses(keras.metrics, keras.Metric).items()
    },
    "applications": [name for name in vars(keras.applications) if name[0].isupper()],
    "wrappers": [name for name in vars(keras.wrappers) if name[0].isupper()],
    "utils": [name for name in vars(keras.utils) if "_dataset_from_" in name],
    "hooks": [name for name in vars(keras.callbacks.Callback) if name.startswith("on_")],
    "tensorflow": dir(tf) + dir(tf.compat.v1),
}))
"""
# Where a layer's own source does not tell.
LAYERS_READ_ONE_BY_ONE = {
    "MultiHeadAttention": Meaning.LAYER,  # These three have layers with weights.
    "GroupQueryAttention": Meaning.LAYER,
    "GroupedQueryAttention": Meaning.LAYER,
    "Attention": Meaning.STATELESS_LAYER,  # These two have state only with some arguments.
    "RNN": Meaning.STATELESS_LAYER,
    "InputLayer": Meaning.INPUT,
    "TFSMLayer": Meaning.LIGHT_LOAD,
}


@pytest.fixture(scope="module")
def installed():
    return json.loads(subprocess.check_output([sys.executable, "-c", SURVEY]))


def meanings(module, names):
    return {name: knowledge.meaning(f"{module}.{name}") for name in names}


def test_layers_have_state_just_where_keras_gives_them_some(installed):
    expected = {
        name: LAYERS_READ_ONE_BY_ONE.get(name)
        or (Meaning.LAYER if makes_state else Meaning.STATELESS_LAYER)
        for name, makes_state in installed["layers"].items()
    }
    assert meanings("keras.layers", expected) == expected


@pytest.mark.parametrize(
    ("module", "meaning"),
    [
        ("keras.optimizers", Meaning.OPTIMIZER),
        ("tensorflow.optimizers", Meaning.OPTIMIZER),
        ("keras.metrics", Meaning.METRIC),
        ("keras.applications", Meaning.LOAD),
        ("keras.wrappers", Meaning.ESTIMATOR),
        ("keras.utils", Meaning.DATASET),
    ],
)
def test_no_member_lacks_a_row(installed, module, meaning):
    names = installed[module.partition(".")[2]]
    assert names
    assert meanings(module, names) == dict.fromkeys(names, meaning)


@pytest.mark.parametrize("module", ["keras.metrics", "tensorflow.metrics"])
def test_a_metric_has_a_fixed_name_just_where_keras_gives_it_one(installed, module):
    rows = {name: knowledge.call(f"{module}.{name}") for name in installed["metrics"]}
    assert {name: row.fixed_names for name, row in rows.items()} == installed["metrics"]


def test_the_hooks_that_repeat_are_those_for_epochs_and_batches(installed):
    repeating = {name for name in installed["hooks"] if "epoch" in name or "batch" in name}
    assert knowledge.base("keras.callbacks.Callback").methods.plain == repeating


def test_tensorflow_has_each_op_that_has_a_row(installed):
    rows = [row for row in knowledge.package("tensorflow").calls if row.meaning is Meaning.OP]
    ops = {name for row in rows if "tensorflow" in row.owners for name in row.names.plain}
    assert "no_op" in ops
    assert ops - set(installed["tensorflow"]) == set()
