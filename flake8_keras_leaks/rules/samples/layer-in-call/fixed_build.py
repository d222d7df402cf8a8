"""Create the layer in `build`."""

import numpy as np
from tensorflow import keras


class Residual(keras.layers.Layer):
    def build(self, input_shape):
        self.dense = keras.layers.Dense(input_shape[-1])

    def call(self, inputs):
        return inputs + self.dense(inputs)


block = Residual()
for batch in np.random.rand(200, 8, 32).astype("float32"):
    print(np.mean(block(batch)))
