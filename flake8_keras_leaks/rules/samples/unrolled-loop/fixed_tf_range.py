"""Loop over `tf.range`."""

import tensorflow as tf


@tf.function
def total_activation(series):
    total = tf.zeros_like(series[:, 0])
    for step in tf.range(series.shape[1]):
        total += tf.tanh(series[:, step])
    return total


print(total_activation(tf.random.uniform((8, 200, 4))))
