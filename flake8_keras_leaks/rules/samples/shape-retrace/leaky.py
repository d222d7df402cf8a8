"""Pass a `tf.function` a slice that is longer on each pass."""

import tensorflow as tf

series = tf.random.uniform((1000, 8))


@tf.function
def energy(window):
    return tf.reduce_sum(tf.square(window))


for end in range(1, 1000):
    print(float(energy(series[:end])))
