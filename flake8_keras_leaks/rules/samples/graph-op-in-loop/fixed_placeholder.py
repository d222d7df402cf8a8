"""Build the op once, feed a placeholder, and finalize the graph."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

weights = tf.Variable(tf.zeros((64, 64)))
new_weights = tf.placeholder(tf.float32, (64, 64))
assign = weights.assign(new_weights)
initializer = tf.global_variables_initializer()

with tf.Session() as session:
    session.graph.finalize()  # From here on, a new op is an error.
    session.run(initializer)
    for step in range(1000):
        update = np.random.rand(64, 64).astype("float32")
        session.run(assign, {new_weights: update})
