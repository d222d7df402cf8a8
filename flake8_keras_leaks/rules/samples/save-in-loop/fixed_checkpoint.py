"""Write a `tf.train.Checkpoint`."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)

model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
model.compile("adam", "mse")
checkpoint = tf.train.Checkpoint(model=model)

for step in range(1000):
    model.train_on_batch(x, y)
    checkpoint.write("checkpoint")
