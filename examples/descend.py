"""Finds a minimum by gradient descent, with steps that shrink."""

import tensorflow as tf

position = tf.Variable([4.0, -3.0])


@tf.function
def descend(rate):
    with tf.GradientTape() as tape:
        height = tf.reduce_sum(tf.square(position - 1.0))
    position.assign_sub(rate * tape.gradient(height, position))


for step in range(1, 200):
    descend(0.4 / step)

print(position.numpy())
