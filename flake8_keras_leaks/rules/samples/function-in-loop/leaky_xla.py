"""Wrap a function in `tf.function` with `jit_compile=True` on each pass."""

import numpy as np
import tensorflow as tf


def similarity(rows):
    return tf.reduce_mean(tf.tanh(tf.matmul(rows, rows, transpose_b=True)))


for batch in np.random.rand(200, 16, 32).astype("float32"):
    compiled = tf.function(similarity, jit_compile=True)
    print(float(compiled(batch)))
