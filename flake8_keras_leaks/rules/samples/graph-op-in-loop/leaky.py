"""Create an `assign` op, with a 16 KiB array, for each `Session.run`."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

weights = tf.Variable(tf.zeros((64, 64)))
initializer = tf.global_variables_initializer()

with tf.Session() as session:
    session.run(initializer)
    for step in range(1000):
        update = np.random.rand(64, 64).astype("float32")
        session.run(weights.assign(update))
