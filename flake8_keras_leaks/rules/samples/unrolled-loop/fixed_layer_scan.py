"""Use `keras.ops.scan`."""

import numpy as np
from tensorflow import keras


class Decay(keras.layers.Layer):
    def call(self, series):
        def advance(state, values):
            state = keras.activations.tanh(0.9 * state + values)
            return state, state

        steps = keras.ops.transpose(series, (1, 0, 2))
        return keras.ops.scan(advance, 0 * series[:, 0], steps)[0]


model = keras.Sequential([keras.Input((200, 4)), Decay()])
print(model.predict(np.random.rand(8, 200, 4), verbose=0))
