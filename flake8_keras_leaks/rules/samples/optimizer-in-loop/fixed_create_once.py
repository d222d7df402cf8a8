"""Create the optimizer once."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

x = np.random.rand(64, 32).astype("float32")
y = np.random.rand(64, 1).astype("float32")

model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
optimizer = keras.optimizers.Adam()

for step in range(1000):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(x) - y) ** 2)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
