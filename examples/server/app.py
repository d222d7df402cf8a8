"""Serves predictions from a saved model."""

import numpy as np
from flask import Flask, request
from tensorflow import keras

app = Flask(__name__)


@app.post("/predict")
def predict():
    model = keras.models.load_model("model.keras")
    return model(np.array(request.json)).numpy().tolist()
