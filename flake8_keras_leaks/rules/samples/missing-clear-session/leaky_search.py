"""Search architectures, with `del model` and `gc.collect()` as the clean-up."""

import gc
import itertools

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)


def build_model(width, activation):
    model = keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(width, activation=activation),
        keras.layers.Dense(1),
    ])
    model.compile("adam", "mse")
    return model


for width, activation in itertools.product(range(32, 96), ["relu", "tanh"]):
    model = build_model(width, activation)
    loss = model.fit(x, y, verbose=0).history["loss"][-1]
    print(width, activation, loss)
    del model
    gc.collect()
