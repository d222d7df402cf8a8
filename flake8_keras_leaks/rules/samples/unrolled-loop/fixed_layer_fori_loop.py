"""Use `keras.ops.fori_loop`."""

import numpy as np
from tensorflow import keras


class Decay(keras.layers.Layer):
    def call(self, series):
        def advance(step, state):
            return keras.activations.tanh(0.9 * state + series[:, step])

        return keras.ops.fori_loop(0, series.shape[1], advance, 0 * series[:, 0])


model = keras.Sequential([keras.Input((200, 4)), Decay()])
print(model.predict(np.random.rand(8, 200, 4), verbose=0))
