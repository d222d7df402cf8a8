"""Define it once, and pass the value as a tensor."""

import numpy as np
import tensorflow as tf

rows = np.random.rand(16, 32).astype("float32")


@tf.function
def decayed(rows, rate):
    return tf.reduce_mean(rows * rate)


for step in range(200):
    print(float(decayed(rows, tf.constant(0.99**step))))
