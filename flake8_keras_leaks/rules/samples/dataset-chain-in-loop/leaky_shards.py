"""Join many shards with one `concatenate` for each."""

import tensorflow as tf


def read_shard(number):
    return tf.data.Dataset.range(number * 32, (number + 1) * 32).batch(32)


dataset = read_shard(0)
for number in range(1, 200):
    dataset = dataset.concatenate(read_shard(number))

for batch in dataset:
    print(int(batch[0]))
