"""Vectorise the loop."""

import tensorflow as tf


@tf.function
def total_activation(series):
    return tf.reduce_sum(tf.tanh(series), axis=1)


print(total_activation(tf.random.uniform((8, 200, 4))))
