"""Add one more `map` to the same pipeline in each epoch."""

import tensorflow as tf

dataset = tf.data.Dataset.from_tensor_slices(tf.ones((64, 32))).batch(32)

for epoch in range(100):
    dataset = dataset.map(lambda batch: batch + tf.random.normal(tf.shape(batch)))
    for batch in dataset:
        print(epoch, float(tf.reduce_mean(batch)))
