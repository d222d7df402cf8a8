"""Build and train a model in each trial of an Optuna study."""

import numpy as np
import optuna
from tensorflow import keras

x, y = np.random.rand(64, 32), np.random.rand(64, 1)


def train(width):
    model = keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(width, activation="relu"),
        keras.layers.Dense(1),
    ])
    model.compile("adam", "mse")
    return model.fit(x, y, verbose=0).history["loss"][-1]


def objective(trial):
    return train(trial.suggest_int("width", 60, 68))


if __name__ == "__main__":
    study = optuna.create_study()
    study.optimize(objective, n_trials=100)
    print(study.best_params)
