"""Load once, and reset the weights and the optimizer."""

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)

trained = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
trained.compile("adam", "mse")
trained.fit(x, y, verbose=0)
trained.save("model.keras")

model = keras.models.load_model("model.keras")
state = [*model.weights, *model.optimizer.variables]
initial = [variable.numpy() for variable in state]

for patient in range(100):
    for variable, value in zip(state, initial):
        variable.assign(value)
    history = model.fit(np.random.rand(64, 32), np.random.rand(64, 1), verbose=0)
    print(patient, history.history["loss"][-1])
