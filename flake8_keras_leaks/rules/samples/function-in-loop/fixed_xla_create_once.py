"""Create the `tf.function` once."""

import numpy as np
import tensorflow as tf


def similarity(rows):
    return tf.reduce_mean(tf.tanh(tf.matmul(rows, rows, transpose_b=True)))


compiled = tf.function(similarity, jit_compile=True)
for batch in np.random.rand(200, 16, 32).astype("float32"):
    print(float(compiled(batch)))
