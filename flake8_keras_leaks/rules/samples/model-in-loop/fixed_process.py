"""Train each model in a process of its own."""

import multiprocessing

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)


def build_model():
    inputs = keras.Input((32,))
    hidden = keras.layers.Dense(64, activation="relu")(inputs)
    model = keras.Model(inputs, keras.layers.Dense(1)(hidden))
    model.compile("adam", "mse")
    return model


def train():
    history = build_model().fit(x, y, verbose=0)
    return history.history["loss"][-1]


if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")  # On Windows: "spawn", and no preload.
    context.set_forkserver_preload(["tensorflow"])
    for run in range(100):
        with context.Pool(1) as pool:
            print(run, pool.apply(train))
