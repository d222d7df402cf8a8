"""Join the shards with `interleave`."""

import tensorflow as tf


def read_shard(number):
    return tf.data.Dataset.range(number * 32, (number + 1) * 32).batch(32)


dataset = tf.data.Dataset.range(200).interleave(read_shard, cycle_length=4)

for batch in dataset:
    print(int(batch[0]))
