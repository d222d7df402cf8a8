"""Draw from `keras.random` with a `SeedGenerator`."""

import keras
import tensorflow as tf

tf.random.set_seed(11)
seed = keras.random.SeedGenerator(11)
position = tf.zeros((100, 2))

for step in range(5000):
    position += keras.random.normal((100, 2), seed=seed)

print(float(tf.norm(position)))
