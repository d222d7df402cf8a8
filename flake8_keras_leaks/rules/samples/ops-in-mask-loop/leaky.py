"""Take a maximum for each of 8 rows and 25 time steps inside `compute_mask`."""

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K


class MaskSilence(keras.layers.Layer):
    def call(self, inputs):
        return inputs * 2

    def compute_mask(self, inputs, mask=None):
        rows = []
        for row in range(inputs.shape[0]):
            peaks = []
            for step in range(inputs.shape[1]):
                peaks.append(K.max(inputs[row, step]))
            rows.append(tf.stack(peaks))
        return tf.stack(rows) > 0


masking, pooling = MaskSilence(), keras.layers.GlobalAveragePooling1D()


@tf.function
def embed(clips):
    return pooling(masking(clips))


print(embed(np.random.rand(8, 25, 4).astype("float32")))
