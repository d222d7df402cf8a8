"""Create a `Dense` layer inside `call`, and call the block eagerly."""

import numpy as np
from tensorflow import keras


class Residual(keras.layers.Layer):
    def call(self, inputs):
        return inputs + keras.layers.Dense(32)(inputs)


block = Residual()
for batch in np.random.rand(200, 8, 32).astype("float32"):
    print(np.mean(block(batch)))
