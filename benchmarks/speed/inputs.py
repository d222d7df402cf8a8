"""The code that is linted."""

from __future__ import annotations

import shutil
import sysconfig
from pathlib import Path
from random import Random

HEAVY = ["alibi", "autokeras", "deepchem/models", "keras_tuner", "stable_baselines", "talos"]

NETWORKS = """\
from tensorflow import keras


def build(width):
    inputs = keras.Input((20,))
    hidden = keras.layers.Dense(width, activation="relu")(inputs)
    model = keras.Model(inputs, keras.layers.Dense(1)(hidden))
    model.compile("adam", "mse")
    return model
"""
DATA = """\
import numpy as np


def split(x, y, fold):
    held = np.arange(len(x)) % 5 == fold
    return (x[~held], y[~held]), (x[held], y[held])
"""
REPORTS = """\
def describe(name, scores):
    print(name, min(scores), max(scores))
"""
HEADER = """\
import numpy as np
from tensorflow import keras

from data import split
from networks import build
from reports import describe
"""
# Fifty lines, of which one is a leak.
EXPERIMENT = '''

class Experiment{n}:
    """Cross-validates one width."""

    def __init__(self, x, y, width=32, epochs=5):
        self.x = self.normalise(x)
        self.y = y
        self.width = width
        self.epochs = epochs
        self.scores = []

    @staticmethod
    def normalise(x):
        x = np.asarray(x, dtype="float32")
        spread = x.std(axis=0)
        spread[spread == 0] = 1
        return (x - x.mean(axis=0)) / spread

    def callbacks(self, fold):
        return [
            keras.callbacks.EarlyStopping(patience=2),
            keras.callbacks.CSVLogger(f"fold_{{fold}}.csv"),
        ]

    def run(self):
        for fold in range(5):
            train, test = split(self.x, self.y, fold)
            model = build(self.width)
            model.fit(
                *train,
                epochs=self.epochs,
                callbacks=self.callbacks(fold),
                verbose=0,
            )
            self.scores.append(model.evaluate(*test, verbose=0))
        describe("experiment {n}", self.scores)

    def summary(self):
        if not self.scores:
            raise ValueError("the experiment has not run")
        rows = []
        for fold, score in enumerate(self.scores):
            rows.append({{"fold": fold, "score": round(score, 3)}})
        return {{
            "width": self.width,
            "mean": float(np.mean(self.scores)),
            "spread": float(np.std(self.scores)),
            "rows": rows,
        }}
'''


def project(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir()
    for name, text in {"setup.cfg": "", **files}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def experiments(count: int) -> str:
    return HEADER + "".join(EXPERIMENT.format(n=n) for n in range(count))


def keras_project(folder: Path, files: int = 1, hundreds_of_lines: int = 5) -> Path:
    """Its files are train0.py and so on, each with three imports from the project."""
    scripts = {f"train{i}.py": f"# {i}\n{experiments(2 * hundreds_of_lines)}" for i in range(files)}
    helpers = {"networks.py": NETWORKS, "data.py": DATA, "reports.py": REPORTS}
    return project(folder, helpers | scripts)


def call_chain(folder: Path, depth: int) -> Path:
    text = NETWORKS.replace("build", "step0")
    for level in range(depth):
        text += f"\n\ndef step{level + 1}(width):\n    return step{level}(width + 1)\n"
    return project(folder, {"train0.py": f"{text}\n\nfor width in range(9):\n    step{depth}(1)\n"})


def edit_one_file(folder: Path, random: Random) -> bool:
    """Add a statement to any one of a project's Python files. Return whether it has one."""
    files = sorted(each for each in folder.rglob("*.py") if not each.is_symlink())
    for file in random.sample(files, 1) if files else ():
        file.write_bytes(file.read_bytes() + b"\nedited = True\n")
    return bool(files)


def without_keras(folder: Path) -> Path:
    project(folder, {})
    for package in ("asyncio", "email", "logging", "xml"):
        shutil.copytree(Path(sysconfig.get_path("stdlib"), package), folder / package)
    return folder
