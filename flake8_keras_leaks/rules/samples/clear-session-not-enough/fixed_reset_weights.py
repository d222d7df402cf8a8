"""Build and compile once, and reset the weights and the optimizer."""

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)


def build_model():
    inputs = keras.Input((32,))
    hidden = keras.layers.Dense(64, activation="relu")(inputs)
    model = keras.Model(inputs, keras.layers.Dense(1)(hidden))
    model.compile("adam", "mse")
    return model


model = build_model()
model.optimizer.build(model.trainable_variables)
state = [*model.weights, *model.optimizer.variables]
initial = [variable.numpy() for variable in state]

for run in range(100):
    for variable, value in zip(state, initial):
        variable.assign(value)
    history = model.fit(x, y, verbose=0)
    print(run, history.history["loss"][-1])
