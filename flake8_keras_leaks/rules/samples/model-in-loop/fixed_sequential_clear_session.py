"""Call `clear_session()` at the start of each pass."""

from tensorflow import keras

for width in range(32, 132):
    keras.backend.clear_session()
    model = keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(width, activation="relu"),
        keras.layers.Dense(1),
    ])
    print(width, model.count_params())
