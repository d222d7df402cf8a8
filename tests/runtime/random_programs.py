"""Composes seeded programs from what `release()` could disturb. Each calls it between its steps."""

import random
import re
from textwrap import indent

SET_UP = """\
import gc, random
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

# From 2.22 any collection breaks a dataset that hides a generator. Those of release() must not.
gc.disable()
x = np.arange(24, dtype="float32").reshape(8, 3) / 24

def show(*values):
    print([np.asarray(each).tolist() for each in values])

def build(width=2, seed=None):
    start = keras.initializers.Constant(0.1)
    dense = keras.layers.Dense(width, kernel_initializer=start)
    model = keras.Sequential([keras.Input((3,)), dense, keras.layers.Dropout(0.5, seed=seed)])
    model.compile("sgd", "mae")
    return model

def fit(model):
    return model.fit(x, x[:, :1], shuffle=False, verbose=0).history["loss"]

def rows(first):
    return tf.data.Dataset.from_generator(lambda: iter(range(first, first + 50)), tf.int32)

@tf.custom_gradient
def tripled_slope(value):
    return value * 1.0, lambda upstream: 3 * upstream

def slope(function):
    point = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(point)
        result = function(point)
    return tape.gradient(result, point)
"""
# What is made once, as `it`, and what each pass does. `{seed}` is None or an op's own seed.
INGREDIENTS = {
    "eager op": ("", "show(tf.random.normal([2], seed={seed}))"),
    "eager shuffle": ("", "show(tf.random.shuffle(tf.range(9), {seed}))"),
    "eager op with a fixed seed": (
        "tf.random.uniform([], seed=7)",
        "show(tf.random.uniform([], seed=7))",
    ),
    "eager dropout": ("", "show(tf.nn.dropout(x[0], 0.5, seed={seed}))"),
    "raw op": ("", "show(tf.raw_ops.RandomUniform(shape=[2], dtype=tf.float32, seed=1, seed2=2))"),
    "sampler": ("", "show(tf.random.uniform_candidate_sampler([[1]], 1, 3, True, 99, {seed})[0])"),
    "generator": ("it = tf.random.Generator.from_seed(3)", "show(it.normal([2]))"),
    "traced op": ("it = tf.function(lambda: tf.random.normal([2], seed={seed}))", "show(it())"),
    "traced augmentation": (
        "it = tf.function(lambda a: tf.image.random_brightness(a, 0.5, seed={seed}))",
        "show(it(x[None, :1]))",
    ),
    "new traced op": ("", "show(tf.function(lambda: tf.random.uniform([], seed={seed}))())"),
    "live model": ("it = build(seed={seed})", "show(fit(it))"),
    "live model, called": ("it = build(seed={seed})", "show(it(x[:2], training=True))"),
    "dropped model": ("", "show(fit(build(2 + step, {seed})))"),
    "shuffled dataset": (
        "it = tf.data.Dataset.range(20).shuffle(20, seed={seed})",
        "show(list(it.take(4)))",
    ),
    "iterator with noise": (
        "it = iter(rows(0).map(lambda n: n + tf.random.uniform([], 0, 99, tf.int32, {seed})))",
        "show(next(it))",
    ),
    "dataset of datasets": (
        "it = tf.data.Dataset.from_tensor_slices([rows(0), rows(100)]).interleave(lambda d: d)",
        "show(list(it.take(3)))",
    ),
    "captured dataset": (
        "it = rows(0)\nit = tf.data.Dataset.range(2).flat_map(lambda _: it)",
        "show(list(it.take(2)))",
    ),
    "dataset from a function": (
        "it = tf.function(lambda d: d.skip(1))(rows(0))",
        "show(list(it.take(2)))",
    ),
    "iterator from a function": ("it = tf.function(lambda i: i)(iter(rows(0)))", "show(next(it))"),
    "optional dataset": (
        "it = tf.experimental.Optional.from_value(rows(5))",
        "show(list(it.get_value().take(2)))",
    ),
    "frozen function": (
        "it = tf.function(lambda v: tripled_slope(v)).get_concrete_function(tf.constant(1.0))",
        "it = it if step else convert_variables_to_constants_v2(it)\nshow(slope(it))",
    ),
    "table": (
        "it = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int32, 0)",
        "it.insert(np.int64(step), step)\nshow(it.size())",
    ),
    "seeding again": ("", "if step == 1:\n    keras.utils.set_random_seed(5)"),
}
PASSES = 3
GLOBAL_SEEDS = ["keras.utils.set_random_seed(0)", "tf.random.set_seed(0)\nrandom.seed(0)", ""]


def programs(seed, count):
    """Deal all the ingredients out among `count` programs."""
    rng = random.Random(seed)
    names = rng.sample(sorted(INGREDIENTS), len(INGREDIENTS))
    return [_program(rng, names[index::count], GLOBAL_SEEDS[index % 3]) for index in range(count)]


def _program(rng, names, global_seed):
    before, body = [], []
    for number, name in enumerate(names):
        # Without a global seed, only ops with their own give the same numbers in two runs.
        seed = rng.randint(1, 3) if not global_seed or rng.random() < 0.4 else None
        made, used = (
            re.sub(r"\bit\b", f"it{number}", e).format(seed=seed) for e in INGREDIENTS[name]
        )
        before += [made, "release()" * rng.randint(0, 1)]
        body += [used, "release()" * rng.randint(0, 1)]
    body.insert(2 * rng.randrange(len(names)), "release()")
    loop = f"for step in range({PASSES}):\n" + indent("\n".join(body), "    ")
    return "\n".join([SET_UP, global_seed, *before, loop, ""])
