"""Save the model after every step."""

import numpy as np
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)

model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
model.compile("adam", "mse")

for step in range(1000):
    model.train_on_batch(x, y)
    model.save("model.keras")
