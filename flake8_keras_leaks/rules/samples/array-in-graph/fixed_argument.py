"""Pass the array as an argument."""

import numpy as np
import tensorflow as tf

vectors = np.random.rand(65536, 32).astype("float32")


@tf.function
def look_up(table, words):
    return tf.gather(table, words)


print(look_up(vectors, tf.constant([3, 1, 4])))
