"""Create the layer in `__init__`."""

import numpy as np
from tensorflow import keras


class Residual(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.dense = keras.layers.Dense(32)

    def call(self, inputs):
        return inputs + self.dense(inputs)


block = Residual()
for batch in np.random.rand(200, 8, 32).astype("float32"):
    print(np.mean(block(batch)))
