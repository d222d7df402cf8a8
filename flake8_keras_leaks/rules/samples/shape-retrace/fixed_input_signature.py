"""Leave the length open in an `input_signature`."""

import tensorflow as tf

series = tf.random.uniform((1000, 8))


@tf.function(input_signature=[tf.TensorSpec((None, 8))])
def energy(window):
    return tf.reduce_sum(tf.square(window))


for end in range(1, 1000):
    print(float(energy(series[:end])))
