"""Made-up subscribers, so that the project runs with no download."""

import numpy as np

FEATURES = 24


def load(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, FEATURES)).astype("float32")
    risk = features[:, :6] @ random.normal(size=6) + features[:, 6] * features[:, 7]
    churned = (risk + random.normal(scale=0.5, size=rows) > 1).astype("float32")
    return features, churned


def folds(rows, count, seed=0):
    """The training rows and the held-out rows of each fold."""
    order = np.random.default_rng(seed).permutation(rows)
    for held_out in np.array_split(order, count):
        yield np.setdiff1d(order, held_out), held_out
