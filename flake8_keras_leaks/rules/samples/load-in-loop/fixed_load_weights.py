"""Keep one model that is not compiled, and call `load_weights` on each pass."""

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

model = keras.models.load_model("model.keras", compile=False)
for chunk in np.random.rand(100, 16, 32):
    model.load_weights("model.keras")
    print(model.predict(chunk, verbose=0).mean())
