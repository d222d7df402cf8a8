"""Call `tf.py_function` eagerly on each pass."""

import numpy as np
import tensorflow as tf


def median(values):
    return np.median(values.numpy())


for batch in tf.random.uniform((1000, 32)):
    print(float(tf.py_function(median, [batch], tf.float32)))
