"""Loop in Python over 200 time steps inside a layer's `call`."""

import numpy as np
from tensorflow import keras


class Decay(keras.layers.Layer):
    def call(self, series):
        state = 0 * series[:, 0]
        for step in range(series.shape[1]):
            state = keras.activations.tanh(0.9 * state + series[:, step])
        return state


model = keras.Sequential([keras.Input((200, 4)), Decay()])
print(model.predict(np.random.rand(8, 200, 4), verbose=0))
