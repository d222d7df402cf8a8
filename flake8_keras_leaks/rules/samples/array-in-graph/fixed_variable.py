"""Hold the array in a variable."""

import numpy as np
import tensorflow as tf

vectors = tf.Variable(np.random.rand(65536, 32).astype("float32"), trainable=False)


@tf.function
def look_up(words):
    return tf.gather(vectors, words)


print(look_up(tf.constant([3, 1, 4])))
