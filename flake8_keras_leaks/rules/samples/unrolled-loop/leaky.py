"""Loop in Python over 200 time steps inside a `tf.function`."""

import tensorflow as tf


@tf.function
def total_activation(series):
    total = tf.zeros_like(series[:, 0])
    for step in range(series.shape[1]):
        total += tf.tanh(series[:, step])
    return total


print(total_activation(tf.random.uniform((8, 200, 4))))
