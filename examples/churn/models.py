"""The network."""

from tensorflow import keras

from data import FEATURES


def build_classifier(width=64, dropout=0.1, learning_rate=3e-3):
    model = keras.Sequential([
        keras.Input((FEATURES,)),
        keras.layers.Dense(width, activation="relu"),
        keras.layers.Dropout(dropout),
        keras.layers.Dense(width // 2, activation="relu"),
        keras.layers.Dense(1, activation="sigmoid"),
    ])
    model.compile(keras.optimizers.Adam(learning_rate), "binary_crossentropy", metrics=["accuracy"])
    return model
