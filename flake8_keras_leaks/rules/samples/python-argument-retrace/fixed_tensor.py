"""Pass the number as a tensor."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

x = np.random.rand(64, 32).astype("float32")

model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(10)])


@tf.function
def soften(inputs, temperature):
    return tf.nn.softmax(model(inputs) / temperature)


for step in range(1, 1000):
    print(np.max(soften(x, tf.constant(100.0 / step))))
