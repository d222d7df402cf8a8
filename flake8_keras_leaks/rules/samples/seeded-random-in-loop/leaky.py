"""Draw from `tf.random.normal` eagerly on each pass, with a global seed set."""

import tensorflow as tf

tf.random.set_seed(11)
position = tf.zeros((100, 2))

for step in range(5000):
    position += tf.random.normal((100, 2))

print(float(tf.norm(position)))
