"""Train each new model under a seed, with dropout, noise and resampling."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

keras.utils.set_random_seed(0)
x, y = np.random.rand(64, 32).astype("float32"), np.random.rand(64, 1)


@tf.function
def augment(rows):
    return rows + tf.random.normal(tf.shape(rows), stddev=0.1)


for run in range(100):
    rows = tf.random.shuffle(tf.range(64), seed=42).numpy()[:32]
    model = keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dropout(0.5),
        keras.layers.Dense(1),
    ])
    model.compile("adam", "mse")
    print(run, model.fit(augment(x[rows]).numpy(), y[rows], verbose=0).history["loss"])
