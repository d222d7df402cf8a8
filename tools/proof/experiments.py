"""The other measurements: fixes that fail, folklore, and the evidence for each cause.

These are too slow for the tests. `python -m tools.measure` checks them as it records them.
"""

from __future__ import annotations

from dataclasses import replace
from textwrap import indent

from flake8_keras_leaks.pages.samples import Script, sample

from .claims import KEPT, KEPT_CLEARLY, MIB, TIMED, VARIABLES, Claim, On


def variant(
    name: str, title: str, on: On, of: str, *edits: tuple[str, str], add: str = ""
) -> Claim:
    """Return the sample `of`, with text replaced, and with `add` at the end of its last loop."""
    code = sample(of).code
    for old, new in edits:
        if old not in code:
            raise LookupError(f"{of} no longer holds {old!r}")
        code = code.replace(old, new)
    return Claim(Script(name, title, code + indent(add, "    ")), {KEPT: on})


def each_pass(name: str, title: str, body: str, set_up: str = "") -> Claim:
    """Return a loop that is claimed to keep nothing."""
    code = f"{SET_UP}{set_up}\nfor step in range(1000):\n{indent(body, '    ')}\n"
    return Claim(Script(name, title, code), {KEPT_CLEARLY: On.NONE})


def only_built(application: str) -> Claim:
    """Return a claim about a model whose layers each have a fixed name."""
    build = f"keras.applications.{application}(weights=None, input_shape=(32, 32, 3))"
    claim = each_pass(application.lower(), f"KLK103: `{application}()`, only built", build)
    return replace(claim, costs={KEPT._replace(limit=MIB // 8): On.KERAS_2}, passes=3)


def sampled(name: str, title: str, seed: str, on: On) -> Claim:
    body = f"tfp.distributions.Normal(0.0, 1.0).sample(8, seed={seed})"
    claim = each_pass(name, title, body, "import tensorflow_probability as tfp")
    return replace(claim, costs={KEPT: on}, runs_on=On.NEWEST)


def streamlit(name: str, title: str, decorator: str, rebuilds: On) -> Claim:
    """Rerun a real page. Current Streamlit cannot be installed beside TensorFlow 2.15."""
    page = STREAMLIT_PAGE.format(decorator=decorator)
    code = (
        f"from streamlit.testing.v1 import AppTest\napp = AppTest.from_string({page!r})\n"
        "for rerun in range(1000):\n    assert app.run(timeout=60).text\n"
    )
    costs = {KEPT_CLEARLY: On.NONE, VARIABLES: rebuilds, **TIMED}
    return Claim(Script(name, title, code), costs, runs_on=On.KERAS_3)


STREAMLIT_PAGE = """\
import numpy as np
import streamlit as st
from tensorflow import keras

{decorator}
def build():
    return keras.Sequential([keras.Input((32,)), *(keras.layers.Dense(64) for _ in range(30))])

st.text(float(build()(np.ones((1, 32)))[0, 0]))
"""
SET_UP = """\
import numpy as np
import tensorflow as tf
from tensorflow import keras

x, y = np.random.rand(64, 32).astype("float32"), np.random.rand(64, 1)
model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(64), keras.layers.Dense(1)])
model.compile("adam", "mse")
"""
BUILD, TRAIN = "model-in-loop/leaky_sequential", "model-in-loop/leaky"
TRAIN_AND_CLEAR = "model-in-loop/fixed_clear_session"
COMPILE = 'compile("adam", "mse")'
COMPILE_WITH_XLA = 'compile("adam", "mse", jit_compile=True)'
DELETE = "del model\n__import__('gc').collect()\n"
CLEAR = "keras.backend.clear_session()\n"
INCEPTION = "keras.applications.InceptionV3(weights=None)"
LOAD_SAVED = "tf.saved_model.load('exported')"
LOOKUP_TABLE = """\
words = [f"word{n}" for n in range(20_000)]
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, tf.range(20_000)), -1)
"""
SAVED_MODEL = """\
module = tf.Module()
module.weight, module.table = tf.Variable(x), globals().get("table")
tf.saved_model.save(module, "exported")
"""
K_FUNCTION = "keras.backend.function(model.inputs, model.layers[0].output)"
WITH_DENSE = (
    ("series = ", "dense = tf.keras.layers.Dense(64)\ndense.build((None, 8))\nseries = "),
    ("tf.square(window)", "dense(window)"),
)
EMPTY_KERNEL_CACHE = """\
from tensorflow.python.eager import context
context.context().clear_kernel_cache()
"""
FORGET_GRADIENTS = """\
from tensorflow.python.framework import ops
registry = ops._gradient_registry._registry
for name in [name for name in registry if name.startswith("CustomGradient")]:
    del registry[name]
"""
FORGET_GENERATORS = """\
from tensorflow.python.framework import ops
getattr(ops.get_default_graph(), "_py_funcs_used_in_graph", []).clear()
"""

DELETE_AND_COLLECT = variant(
    "del-built", "Build a model, then `del model` and `gc.collect()`", On.ALL, BUILD, add=DELETE
)
FAILED_FIXES = [
    DELETE_AND_COLLECT,
    variant(
        "del-trained",
        "Build and train a model, then `del model` and `gc.collect()`",
        On.ALL,
        TRAIN,
        add=DELETE,
    ),
    variant(
        "run-eagerly",
        "Build and train a model with `run_eagerly=True`",
        On.ALL,
        TRAIN,
        (COMPILE, 'compile("adam", "mse", run_eagerly=True)'),
    ),
    variant(
        "compile-and-clear",
        "Compile and train one model again, with `clear_session()`",
        On.OLDER | On.NEWEST_WITH_TF_KERAS,
        "compile-in-loop/leaky",
        add=CLEAR,
    ),
    variant(
        "load-xla-and-clear",
        "Load a model that was saved with `jit_compile=True` and predict, with `clear_session()`",
        On.ALL,
        "load-in-loop/fixed_checkpoints_clear_session",
        (COMPILE, COMPILE_WITH_XLA),
    ),
    variant(
        "reset-and-compile-xla",
        "Reset the weights of one model, but compile it again with `jit_compile=True`",
        On.ALL,
        "clear-session-not-enough/fixed_xla_reset_weights",
        ("    history =", f"    model.{COMPILE_WITH_XLA}\n    history ="),
    ),
    variant(
        "reduce-retracing-number",
        "`reduce_retracing=True`, for a Python number that changes",
        On.ALL,
        "python-argument-retrace/leaky",
        ("@tf.function", "@tf.function(reduce_retracing=True)"),
    ),
    variant(
        "one-mutated-sequence",
        "One `Sequence` whose data is replaced before each `fit`",
        On.KERAS_2,
        "sequence-per-fit/leaky",
        ("for stage", "frames = Frames()\nfor stage"),
        ("    frames = Frames()", "    frames.frames = np.random.rand(2, 16384, 32)"),
    ),
    variant(
        "save-weights",
        "`save_weights` in place of `save`",
        On.KERAS_3,
        "save-in-loop/leaky",
        ('save("model.keras")', 'save_weights("model.weights.h5")'),
    ),
]

FOLKLORE = [
    each_pass("fit", "`fit` on arrays", "model.fit(x, y, verbose=0)"),
    each_pass("evaluate", "`evaluate` on arrays", "model.evaluate(x, y, verbose=0)"),
    each_pass("predict", "`predict` on arrays of one shape", "model.predict(x, verbose=0)"),
    each_pass(
        "new-dataset",
        "A new `Dataset` with `map`, `cache` and `shuffle`",
        "dataset = tf.data.Dataset.from_tensor_slices(x).map(lambda row: row + 1)\n"
        "list(dataset.cache().shuffle(64).batch(32))",
    ),
    each_pass(
        "zeros",
        "`tf.zeros`, `tf.ones`, `tf.zeros_like` and `tf.tile`, of 4 MiB each",
        "tf.zeros_like(tf.zeros((1024, 1024)) + tf.ones((1024, 1024)))\ntf.tile(x, (16, 32))",
    ),
    each_pass("numpy-function", "`tf.numpy_function`", "tf.numpy_function(np.sin, [x], x.dtype)"),
    each_pass("map-fn", "`tf.map_fn` over 16 rows", "tf.map_fn(tf.sin, tf.constant(x[:16]))"),
    each_pass(
        "summary-writer",
        "A new summary writer",
        "with tf.summary.create_file_writer('logs').as_default():\n"
        "    tf.summary.write('loss', 1.0, step=step)",
    ),
    each_pass(
        "model-over-layers",
        "A `Model(inputs, outputs)` over layers that exist already",
        "keras.Model(model.inputs, model.layers[0].output)(x)",
    ),
    each_pass("stateless-layer", "A new layer without weights", "keras.layers.ReLU()(x)"),
    each_pass(
        "load-uncompiled",
        "`load_model` with `compile=False`",
        "keras.models.load_model('model.keras', compile=False)(x)",
        set_up="model.save('model.keras')",
    ),
    each_pass("clone", "`clone_model`, with no training", "keras.models.clone_model(model)(x)"),
    each_pass("random", "`tf.random.normal` with no global seed", "tf.random.normal((8,))"),
    each_pass(
        "random-own-seed",
        "`tf.random.normal` with a global seed and a `seed=` of its own",
        "tf.random.normal((8,), seed=2)",
        set_up="tf.random.set_seed(1)",
    ),
]

OTHER_FORMS = [
    replace(
        each_pass("inception", "KLK103: `InceptionV3()`", INCEPTION),
        costs={KEPT: On.ALL},
        passes=5,
    ),
    replace(
        each_pass("inception-cleared", "The same, with `clear_session()`", CLEAR + INCEPTION),
        costs={KEPT._replace(limit=MIB): On.NONE},  # A small part of what it kept before.
        passes=5,
    ),
    only_built("ResNet50"),
    only_built("MobileNetV2"),
    replace(
        each_pass("saved-model", "KLK103: `tf.saved_model.load`", LOAD_SAVED, SAVED_MODEL),
        passes=5,
    ),
    replace(
        each_pass(
            "saved-model-table",
            "The same, with a lookup table of 20,000 words",
            LOAD_SAVED,
            LOOKUP_TABLE + SAVED_MODEL,
        ),
        costs={KEPT: On.ALL},
        passes=5,
    ),
    variant(
        "metric-in-call",
        "KLK106: `metrics.Precision()` in `call`",
        On.KERAS_3,
        "layer-in-call/leaky",
        ("layers.Dense(32)(inputs)", "metrics.Precision()(inputs > 0.5, inputs)"),
    ),
    variant(
        "py-function-closure",
        "KLK204: a function that closes over a new 256 KiB array",
        On.ALL,
        "py-function-in-loop/leaky",
        ("(median, [", "(lambda row, big=np.ones(2**15): median(row), ["),
    ),
    variant(
        "generator-per-fit",
        "KLK301: a new generator, over 8 MiB, for each `fit`",
        On.OLDER,
        "sequence-per-fit/leaky",
        ("fit(frames,", "fit((source[0] for source in [frames] * 9), steps_per_epoch=2,"),
    ),
    variant(
        "saver",
        "KLK403: a new `Saver` on each pass",
        On.ALL,
        "graph-op-in-loop/leaky",
        ("session.run(weights.assign(update))", "tf.train.Saver().save(session, './model')"),
    ),
    variant(
        "random-flip",
        "KLK501: `tf.image.random_flip_left_right`",
        On.ALL,
        "seeded-random-in-loop/leaky",
        ("position += tf.random.normal((100, 2))", "tf.image.random_flip_left_right([[[1.0]]])"),
    ),
    sampled("tfp-seed", "KLK501: TensorFlow Probability's `sample(seed=step)`", "step", On.ALL),
    sampled("tfp-stateless", "The same, with `seed=[0, step]`", "[0, step]", On.NONE),
]

TIME_ONLY = [
    streamlit("streamlit", "KLK105: a Streamlit page that builds 30 layers", "", On.ALL),
    streamlit("streamlit-cached", "The same, with a cache", "@st.cache_resource", On.NONE),
    replace(
        each_pass("k-function", "KLK201: a new `K.function` on each pass", f"{K_FUNCTION}([x])"),
        costs={KEPT: On.NONE, **TIMED},
        runs_on=On.KERAS_2,
    ),
    replace(
        each_pass("k-function-once", "The same, made once", "run([x])", f"run = {K_FUNCTION}"),
        costs={KEPT: On.NONE, **TIMED},
        runs_on=On.KERAS_2,
    ),
]

NEW_SHAPES = [
    variant(
        "dense-shapes",
        "A `Dense` layer in a `tf.function`, on a new shape each time",
        On.ALL,
        "shape-retrace/leaky",
        *WITH_DENSE,
    ),
    variant(
        "dense-signature",
        "The same, with an `input_signature`",
        On.ALL,
        "shape-retrace/fixed_input_signature",
        *WITH_DENSE,
    ),
    variant(
        "dense-padded",
        "The same, padded to a few shapes",
        On.NONE,
        "shape-retrace/fixed_padding",
        *WITH_DENSE,
    ),
    variant(
        "new-widths",
        "Clear, then build and train a model with a new layer width each time",
        On.ALL,
        TRAIN_AND_CLEAR,
        ("Dense(64,", "Dense(64 + run,"),
    ),
]


def without_onednn(name: str, title: str, on: On) -> Claim:
    [script] = [claim.script for claim in NEW_SHAPES if claim.script.name == name]
    return Claim(Script(f"{name}-no-onednn", title, script.code), {KEPT: on}, onednn=False)


WITHOUT_ONEDNN = [
    without_onednn("dense-signature", "A `Dense` layer on new shapes, in one trace", On.NONE),
    without_onednn("new-widths", "Clear, then train a model with a new layer width", On.OLDER),
]

KERNEL_CACHE = [
    variant(
        "named-layers",
        "Build a model whose layers all have a fixed `name=`",
        On.NONE,
        BUILD,
        ("width, activation", "64, name='hidden', activation"),
        ("Dense(1)", "Dense(1, name='head')"),
        ("(32,))", "(32,), name='rows')"),
        ("    ])", "    ], name='net')"),
    ),
    each_pass(
        "new-thread",
        "Build each model in a new thread, where the names start again",
        "with ThreadPoolExecutor(1) as thread:\n    thread.submit(build).result()",
        set_up="from concurrent.futures import ThreadPoolExecutor\n"
        "build = lambda: keras.Sequential([keras.Input((32,)), keras.layers.Dense(64)])",
    ),
    variant(
        "cache-built",
        "Build a model, and empty only the kernel cache",
        On.NONE,
        BUILD,
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-trained",
        "Build and train a model, and empty only the kernel cache",
        On.OLDER,
        TRAIN,
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-optimizer",
        "Apply a new optimizer, and empty only the kernel cache",
        On.NONE,
        "optimizer-in-loop/leaky",
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-saved",
        "Save a model, and empty only the kernel cache",
        On.NONE,
        "save-in-loop/leaky",
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-random",
        "Draw with a global seed, and empty only the kernel cache",
        On.NONE,
        "seeded-random-in-loop/leaky",
        ("\nprint(float(tf.norm(position)))\n", ""),
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-py-function",
        "Call `tf.py_function`, and empty only the kernel cache",
        On.NONE,
        "py-function-in-loop/leaky",
        add=EMPTY_KERNEL_CACHE,
    ),
    variant(
        "cache-xla",
        "Make a `tf.function` with `jit_compile=True`, and empty only the kernel cache",
        On.ALL,
        "function-in-loop/leaky_xla",
        add=EMPTY_KERNEL_CACHE,
    ),
]

REGISTRIES = [
    variant(
        "gradients-trained",
        "Clear, build and train a model, and drop the registered gradients",
        On.NONE,
        TRAIN_AND_CLEAR,
        add=FORGET_GRADIENTS,
    ),
    variant(
        "gradients-train-step",
        "Define a training step again, and drop the registered gradients",
        On.NONE,
        "function-in-loop/leaky_train_step",
        add=FORGET_GRADIENTS,
    ),
    variant(
        "generators",
        "Fit on a new `Sequence`, and drop the default graph's Python functions",
        On.NONE,
        "sequence-per-fit/leaky",
        add=FORGET_GENERATORS,
    ),
]

# By the name that each table has in the page's template.
TABLES = {
    "other_forms": OTHER_FORMS,
    "time_only": TIME_ONLY,
    "failed_fixes": FAILED_FIXES,
    "new_shapes": NEW_SHAPES,
    "without_onednn": WITHOUT_ONEDNN,
    "folklore": FOLKLORE,
    "kernel_cache": KERNEL_CACHE,
    "registries": REGISTRIES,
}
EXPERIMENTS = [claim for table in TABLES.values() for claim in table]

# These are measured on the other releases too, to show where one run of them ends.
TURNING_POINTS = {
    "model-in-loop/leaky": "Build and train",
    "model-in-loop/fixed_clear_session": "Clear, build and train",
    "sequence-per-fit/leaky": "A new 8 MiB `Sequence` for each `fit`",
    "function-in-loop/leaky_train_step": "Define a training step again",
}
