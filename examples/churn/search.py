"""Searches the classifier's settings with Optuna."""

import argparse

import optuna

import data
from training import train_and_score

features, churned = data.load()
train, held_out = next(data.folds(len(features), 5))


def objective(trial):
    settings = {
        "width": trial.suggest_int("width", 32, 128, step=16),
        "dropout": trial.suggest_float("dropout", 0.05, 0.4),
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
    }
    return train_and_score(features, churned, train, held_out, **settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    args = parser.parse_args()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=args.trials)
    print(study.best_params, study.best_value)
