"""Keep the model until its file changes."""

import functools
import os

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


@functools.lru_cache(maxsize=1)
def load(path, modified):
    return keras.models.load_model(path)


for chunk in np.random.rand(100, 16, 32):
    model = load("model.keras", os.path.getmtime("model.keras"))
    print(model.predict(chunk, verbose=0).mean())
