"""Clear the session, then build and train a model with `jit_compile=True`."""

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)


def build_model():
    inputs = keras.Input((32,))
    hidden = keras.layers.Dense(64, activation="relu")(inputs)
    model = keras.Model(inputs, keras.layers.Dense(1)(hidden))
    model.compile("adam", "mse", jit_compile=True)
    return model


for run in range(100):
    keras.backend.clear_session()
    model = build_model()
    history = model.fit(x, y, verbose=0)
    print(run, history.history["loss"][-1])
