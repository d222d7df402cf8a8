"""Join the shards with `flat_map`."""

import tensorflow as tf


def read_shard(number):
    return tf.data.Dataset.range(number * 32, (number + 1) * 32).batch(32)


dataset = tf.data.Dataset.range(200).flat_map(read_shard)

for batch in dataset:
    print(int(batch[0]))
