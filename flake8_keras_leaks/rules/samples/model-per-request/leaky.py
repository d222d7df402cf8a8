"""Build the model and load its weights in a Flask handler."""

import numpy as np
from flask import Flask, request
from tensorflow import keras

app = Flask(__name__)


def build_model():
    return keras.Sequential([
        keras.Input((32,)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dense(1),
    ])


def load_model():
    model = build_model()
    model.load_weights("model.weights.h5")
    return model


@app.post("/predict")
def predict():
    model = load_model()
    return model(np.array(request.json)).numpy().tolist()


if __name__ == "__main__":
    build_model().save_weights("model.weights.h5")
    client = app.test_client()
    for rows in np.random.rand(100, 1, 32):
        print(client.post("/predict", json=rows.tolist()).json)
