"""What the same patterns cost where Keras runs on JAX or PyTorch."""

from __future__ import annotations

from textwrap import indent

from flake8_keras_leaks.measure.judging import trend
from flake8_keras_leaks.pages.samples import Script

from .claims import KEPT_CLEARLY, Claim, On
from .cure import ANY_LENGTH, IMPORT, PREDICT, RELEASE
from .experiments import CLEAR

SET_UP = f"""\
import keras
import numpy as np
{IMPORT}
x, y = np.random.rand(64, 32).astype("float32"), np.random.rand(64, 1)

def build(width=64):
    model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(width), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    return model
"""
ONE_MODEL = "model = build()\n"
SAVED = f"{ONE_MODEL}model.fit(x, y, verbose=0)\nmodel.save('model.keras')\n"
SOURCE = f"""\
{ONE_MODEL}
class Frames(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.frames = np.random.rand(2, 16384, 32)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.frames[index, :64].copy(), y
"""
NEW_WIDTH = "build(8 + step).fit(x, y, verbose=0)\n"
CLEAR_CACHES = "jax.clear_caches()\n"


def claim(name: str, title: str, body: str, set_up: str = "", on: On = On.NONE) -> Claim:
    needs_jax = CLEAR_CACHES in body
    code = "import jax\n" * needs_jax + f"{SET_UP}{set_up}\nfor step in range(1000):\n"
    return Claim(
        Script(name, title, code + indent(body, "    ")),
        {KEPT_CLEARLY: on},
        passes=trend.MIN_PASSES if NEW_WIDTH in body else None,  # JAX takes seconds for each.
        runs_on=On.JAX if needs_jax else On.OTHER_BACKENDS,
    )


def with_each_call(name: str, title: str, body: str, set_up: str = "") -> list[Claim]:
    """Return a pattern that keeps memory on JAX, with each call that might free it."""
    return [
        claim(name, title, body, set_up, On.JAX),
        claim(f"{name}-cleared", "The same, with `clear_session()`", CLEAR + body, set_up, On.JAX),
        claim(f"{name}-caches", "The same, with `jax.clear_caches()`", CLEAR_CACHES + body, set_up),
        claim(f"{name}-released", "The same, with `release()`", RELEASE + body, set_up),
    ]


BACKEND_CLAIMS = [
    claim("backend-built", "Build a model", "build()\n"),
    claim("backend-trained", "Build and train a model", "build().fit(x, y, verbose=0)\n"),
    claim(
        "backend-loaded",
        "Load a compiled model, and predict",
        "keras.models.load_model('model.keras').predict(x, verbose=0)\n",
        SAVED,
    ),
    claim(
        "backend-recompiled",
        "Compile one model again, and train it",
        "model.compile('adam', 'mse')\nmodel.fit(x, y, verbose=0)\n",
        ONE_MODEL,
    ),
    claim("backend-source", "`fit` on a new 8 MiB `PyDataset`", "model.fit(Frames())\n", SOURCE),
    claim("backend-saved", "Save a model", "model.save('model.keras')\n", SAVED),
    claim(
        "backend-history",
        "Keep each new model's `History`",
        "histories.append(build().fit(x, y, verbose=0))\n",
        "histories = []\n",
        On.OTHER_BACKENDS,
    ),
    *with_each_call("backend-width", "Build and train with a new layer width", NEW_WIDTH),
    *with_each_call("backend-length", "`predict` on a new length", PREDICT, ANY_LENGTH),
]
