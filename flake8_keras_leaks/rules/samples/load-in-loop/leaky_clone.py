"""Clone a model on each pass, to try other weights."""

import numpy as np
from tensorflow import keras

x = np.random.rand(64, 32)
model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])

for candidate in range(100):
    mutant = keras.models.clone_model(model)
    mutant.set_weights([np.random.normal(each, 0.1) for each in model.get_weights()])
    print(float(np.mean(mutant(x))))
