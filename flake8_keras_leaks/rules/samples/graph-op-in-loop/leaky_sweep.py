"""Build another network in the default graph on each pass."""

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()


def spread(width):
    weights = tf.Variable(tf.truncated_normal([32, width]))
    hidden = tf.tanh(tf.matmul(tf.ones([8, 32]), weights))
    loss = tf.reduce_mean(hidden**2)
    step = tf.train.AdamOptimizer().minimize(loss, var_list=[weights])
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run([loss, step])[0]


for width in [16, 32] * 100:
    print(spread(width))
