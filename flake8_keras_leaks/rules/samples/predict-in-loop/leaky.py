"""Call `predict` on one sample on each pass."""

import numpy as np
from tensorflow import keras

model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])

for sample in np.random.rand(200, 32):
    print(model.predict(sample[np.newaxis], verbose=0))
