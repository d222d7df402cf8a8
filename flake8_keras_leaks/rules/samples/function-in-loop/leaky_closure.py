"""Define a `tf.function` that reads a changing value on each pass."""

import numpy as np
import tensorflow as tf

rows = np.random.rand(16, 32).astype("float32")

for step in range(200):
    rate = 0.99**step

    @tf.function
    def decayed(rows):
        return tf.reduce_mean(rows * rate)

    print(float(decayed(rows)))
