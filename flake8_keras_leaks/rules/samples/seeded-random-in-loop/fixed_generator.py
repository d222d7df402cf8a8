"""Draw from a `tf.random.Generator`."""

import tensorflow as tf

tf.random.set_seed(11)
generator = tf.random.Generator.from_seed(11)
position = tf.zeros((100, 2))

for step in range(5000):
    position += generator.normal((100, 2))

print(float(tf.norm(position)))
