"""Call `fit` once, and renew the data in `on_epoch_end`."""

import numpy as np
from tensorflow import keras


class Frames(keras.utils.Sequence):
    def __init__(self):
        super().__init__()
        self.frames = np.random.rand(2, 16384, 32)

    def __len__(self):
        return len(self.frames)

    def __getitem__(self, index):
        batch = self.frames[index, :64].copy()
        return batch, batch.sum(axis=1)

    def on_epoch_end(self):
        self.frames = np.random.rand(2, 16384, 32)


model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(1)])
model.compile("adam", "mse")

model.fit(Frames(), epochs=100, verbose=0)
