"""Saves the weights that app.py serves."""

import numpy as np

from network import build_model

model = build_model()
model.compile("sgd", "mse")
model.fit(np.random.rand(100, 4), np.random.rand(100), verbose=0)
model.save_weights("model.weights.h5")
