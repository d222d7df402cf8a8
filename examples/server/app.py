"""Serves predictions from saved weights."""

import numpy as np
from flask import Flask, request

from network import build_model

app = Flask(__name__)


@app.post("/predict")
def predict():
    model = build_model()
    model.load_weights("model.weights.h5")
    return model(np.array(request.json)).numpy().tolist()
