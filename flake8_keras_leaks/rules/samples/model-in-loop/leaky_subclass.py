"""Build and call a subclassed model on each pass."""

import numpy as np
from tensorflow import keras


class Regressor(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden = keras.layers.Dense(64, activation="relu")
        self.head = keras.layers.Dense(1)

    def call(self, inputs):
        return self.head(self.hidden(inputs))


x = np.random.rand(64, 32).astype("float32")

for run in range(100):
    model = Regressor()
    print(run, np.std(model(x)))
