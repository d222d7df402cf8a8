"""Open one tape for each step."""

import tensorflow as tf
from tensorflow import keras

x, y = tf.random.uniform((12800, 32)), tf.random.uniform((12800, 1))
dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(128)

model = keras.Sequential([
    keras.Input((32,)),
    keras.layers.Dense(64, activation="relu"),
    keras.layers.Dense(1),
])
optimizer = keras.optimizers.SGD()

for inputs, targets in dataset:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(inputs) - targets) ** 2)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables))
