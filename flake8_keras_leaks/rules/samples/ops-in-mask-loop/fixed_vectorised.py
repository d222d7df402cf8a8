"""Take the maximum over the last axis, in one op."""

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K


class MaskSilence(keras.layers.Layer):
    def call(self, inputs):
        return inputs * 2

    def compute_mask(self, inputs, mask=None):
        return K.max(inputs, axis=-1) > 0


masking, pooling = MaskSilence(), keras.layers.GlobalAveragePooling1D()


@tf.function
def embed(clips):
    return pooling(masking(clips))


print(embed(np.random.rand(8, 25, 4).astype("float32")))
