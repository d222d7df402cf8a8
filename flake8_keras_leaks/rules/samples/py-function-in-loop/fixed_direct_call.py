"""Call the function itself."""

import numpy as np
import tensorflow as tf


def median(values):
    return np.median(values.numpy())


for batch in tf.random.uniform((1000, 32)):
    print(float(median(batch)))
