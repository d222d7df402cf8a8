"""Trains one model, and scores it on rows that it has not seen."""

from models import build_classifier


def train_and_score(features, churned, train, held_out, epochs=3, **settings):
    model = build_classifier(**settings)
    model.fit(features[train], churned[train], epochs=epochs, batch_size=64, verbose=0)
    _, accuracy = model.evaluate(features[held_out], churned[held_out], verbose=0)
    return accuracy
