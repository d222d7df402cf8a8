"""Build a `Sequential` model on each pass, and never train it."""

from tensorflow import keras

for width in range(32, 132):
    model = keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(width, activation="relu"),
        keras.layers.Dense(1),
    ])
    print(width, model.count_params())
