"""The network."""

from tensorflow import keras


def build_model():
    return keras.Sequential([
        keras.Input((4,)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dense(1),
    ])
