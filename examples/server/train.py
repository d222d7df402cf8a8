"""Saves the model that app.py serves."""

import numpy as np
from tensorflow import keras

model = keras.Sequential([
    keras.Input((4,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
model.compile("adam", "mse")
model.fit(np.random.rand(100, 4), np.random.rand(100), verbose=0)
model.save("model.keras")
