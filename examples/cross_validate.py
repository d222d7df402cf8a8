"""Scores a small classifier on ten folds."""

import numpy as np
from tensorflow import keras


def build_model():
    model = keras.Sequential([
        keras.Input((20,)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dense(1, activation="sigmoid"),
    ])
    model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    return model


def run_fold(x, y, is_held_out):
    model = build_model()
    model.fit(x[~is_held_out], y[~is_held_out], verbose=0)
    return model.evaluate(x[is_held_out], y[is_held_out], verbose=0)[1]


keras.utils.set_random_seed(0)
x = np.random.rand(500, 20)
y = x[:, 0] > 0.5
folds = np.arange(len(x)) % 10

for fold in range(10):
    accuracy = run_fold(x, y, folds == fold)
    print(f"fold {fold}: accuracy {accuracy:.2f}")
