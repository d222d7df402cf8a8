"""Use an 8 MiB NumPy array inside a `tf.function`."""

import numpy as np
import tensorflow as tf

vectors = np.random.rand(65536, 32).astype("float32")


@tf.function
def look_up(words):
    return tf.gather(tf.constant(vectors), words)


print(look_up(tf.constant([3, 1, 4])))
