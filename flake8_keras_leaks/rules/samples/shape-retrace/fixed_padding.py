"""Pad to a few lengths."""

import tensorflow as tf

series = tf.random.uniform((1000, 8))


@tf.function
def energy(window):
    return tf.reduce_sum(tf.square(window))


for end in range(1, 1000):
    padded = tf.pad(series[:end], [[0, -end % 256], [0, 0]])
    print(float(energy(padded)))
