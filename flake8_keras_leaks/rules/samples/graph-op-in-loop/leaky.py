"""Create an `assign` op, with a 256 KiB array, for each `Session.run`."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

weights = tf.Variable(tf.zeros((256, 256)))
initializer = tf.global_variables_initializer()

with tf.Session() as session:
    session.run(initializer)
    for step in range(1000):
        update = np.random.rand(256, 256).astype("float32")
        session.run(weights.assign(update))
