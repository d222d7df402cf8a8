"""Estimates the classifier's accuracy by k-fold cross-validation."""

import argparse

import numpy as np

import data
from training import train_and_score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=20)
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()

    features, churned = data.load()
    scores = []
    for fold, (train, held_out) in enumerate(data.folds(len(features), args.folds), 1):
        scores.append(train_and_score(features, churned, train, held_out, args.epochs))
        print(f"fold {fold}: accuracy {scores[-1]:.3f}")
    print(f"accuracy {np.mean(scores):.3f} +/- {np.std(scores):.3f}")


if __name__ == "__main__":
    main()
