"""Give the metric a fixed name."""

import numpy as np
from tensorflow import keras

labels = np.random.randint(0, 2, (1000, 64))
scores = np.random.rand(1000, 64)

for batch in range(1000):
    precision = keras.metrics.Precision(name="precision")
    precision.update_state(labels[batch], scores[batch])
    print(batch, float(precision.result()))
