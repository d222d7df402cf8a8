"""The evidence for `release()` that the rules' samples do not give."""

from __future__ import annotations

from dataclasses import replace
from textwrap import indent

from flake8_keras_leaks.measure.judging import trend
from flake8_keras_leaks.pages.samples import Script

from .claims import KEPT, KEPT_CLEARLY, MIB, TIMED, Claim, On
from .experiments import CLEAR, TRAIN_AND_CLEAR, each_pass, variant
from .rules import sample_claims

KERAS = "from tensorflow import keras\n"
IMPORT = "from flake8_keras_leaks.runtime import release\n"
RELEASE = "release()\n"
TRAIN_AND_RELEASE = "model-in-loop/fixed_release"
OPTIMIZER, SAVE = "optimizer-in-loop/leaky", "save-in-loop/leaky"
SWISH = ('"relu"', '"swish"')
RESNET = """\
model = keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3), classes=10)
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(np.ones((2, 32, 32, 3)), np.zeros(2), verbose=0)
"""
SMALL_MODEL = """\
model = keras.Sequential([keras.Input((32,)), keras.layers.Dense(64), keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(x, y, verbose=0)
"""
ANY_LENGTH = """\
model = keras.Sequential([keras.Input((None, 8)), keras.layers.Dense(16)])
series = np.ones((1, 1000, 8), "float32")
"""
PREDICT = "model.predict(series[:, : step + 1], verbose=0)\n"
SEQUENTIAL = SMALL_MODEL.splitlines(keepends=True)[0]
GRAPH_MODE = f"import tensorflow as tf\n{KERAS}{IMPORT}tf.compat.v1.disable_eager_execution()\n"
RESET_GRAPH = "tf.compat.v1.reset_default_graph()\n"
OWN_GRAPH = "with tf.Graph().as_default():\n"
NEW_WIDTH = ("Dense(64,", "Dense(8 + run,")
IN_A_THREAD = f"""\
import threading
def trial():
    global model
{"".join(f"    {line}" for line in SMALL_MODEL.splitlines(keepends=True))}
"""


def released(name: str, title: str, of: str, *edits: tuple[str, str]) -> Claim:
    """Return the sample `of` with `release()`, by default at the end of its last loop."""
    add = "" if edits else RELEASE
    claim = variant(name, title, On.NONE, of, (KERAS, KERAS + IMPORT), *edits, add=add)
    return replace(claim, costs={KEPT_CLEARLY: On.NONE})


def changed(name: str, title: str, *edits: tuple[str, str]) -> Claim:
    """Return another model that is built and trained with `release()`."""
    claim = variant(name, title, On.NONE, TRAIN_AND_RELEASE, *edits)
    return replace(claim, costs={KEPT_CLEARLY: On.NONE})


def cleared(name: str, title: str, of: str) -> Claim:
    return replace(variant(name, title, On.NONE, of, add=CLEAR), costs={KEPT_CLEARLY: On.NONE})


def in_graph_mode(name: str, title: str, first: str, on: On) -> Claim:
    """Return a claim for graph mode, which Keras 3 hardly has."""
    code = f"{GRAPH_MODE}for step in range(1000):\n{indent(first + SEQUENTIAL, '    ')}"
    return Claim(Script(name, title, code), {KEPT_CLEARLY: on}, runs_on=On.KERAS_2)


def trained_in_graph_mode(name: str, title: str, then: str, on: On) -> Claim:
    set_up = "import numpy as np\nx, y = np.ones((8, 32)), np.ones((8, 1))\n"
    loop = f"for step in range(1000):\n{indent(CLEAR + then + SMALL_MODEL, '    ')}"
    script = Script(name, title, GRAPH_MODE + set_up + loop)
    return Claim(script, {KEPT_CLEARLY: on}, runs_on=On.KERAS_2)


def in_own_graph(name: str, title: str, first: str, on: On) -> Claim:
    body = first + indent(SEQUENTIAL, "    " * bool(first))
    loop = f"for step in range(1000):\n{indent(body, '    ')}"
    code = f"import tensorflow as tf\n{KERAS}{OWN_GRAPH}{indent(loop, '    ')}"
    return Claim(Script(name, title, code), {KEPT_CLEARLY: on})


def on_new_shapes(name: str, title: str, first: str, on: On) -> Claim:
    claim = each_pass(name, title, first + PREDICT, IMPORT + ANY_LENGTH)
    return replace(claim, costs={KEPT: on})


def resnet(name: str, title: str, first: str, on: On) -> Claim:
    claim = each_pass(name, title, first + RESNET, IMPORT)
    # It has 23 million weights in 177 layers, so even what is harmless adds up to more.
    costs = {KEPT._replace(limit=2 * MIB): on}
    return replace(claim, costs=costs, passes=trend.MIN_PASSES, runs_on=On.EARLY_KERAS_3)


def timed(name: str, title: str, first: str) -> Claim:
    """Return a claim about time.

    The meter hides TensorFlow's own objects from the collector. A real program does not.
    """
    claim = each_pass(name, title, first + SMALL_MODEL, f"{IMPORT}__import__('gc').unfreeze()")
    return replace(claim, costs=TIMED)


# These examples lose time above all, so `release()` is not among their fixes.
OTHER_EXAMPLES = [
    released("load-released", "KLK103: load one model again and again", "load-in-loop/leaky"),
    released("clone-released", "KLK103: clone a model", "load-in-loop/leaky_clone"),
    replace(
        released(
            "handler-released",
            "KLK105: build a model in a handler, and predict",
            "model-per-request/leaky",
            ("def predict():\n", f"def predict():\n    {RELEASE}"),
        ),
        repeated="def predict",
    ),
]

# The rules for these advise something else, but stay quiet where a pass has such a call.
OTHER_PATTERNS = [
    cleared("optimizer-cleared", "Apply a new optimizer, with `clear_session()`", OPTIMIZER),
    released("optimizer-released", "The same, with `release()`", OPTIMIZER),
    cleared("save-cleared", "Save a model, with `clear_session()`", SAVE),
    released("save-released", "The same, with `release()`", SAVE),
    on_new_shapes("predict-shapes", "`predict` on a new length", "", On.ALL),
    on_new_shapes("predict-cleared", "The same, with `clear_session()`", CLEAR, On.NONE),
    on_new_shapes("predict-released", "The same, with `release()`", RELEASE, On.NONE),
    in_graph_mode("graph-built", "Build a model in graph mode", "", On.ALL),
    in_graph_mode("graph-cleared", "The same, with `clear_session()`", CLEAR, On.NONE),
    in_graph_mode("graph-renewed", "The same, with `reset_default_graph()`", RESET_GRAPH, On.NONE),
    in_graph_mode("graph-released", "The same, with `release()`", RELEASE, On.ALL),
    trained_in_graph_mode(
        "graph-fit-cleared", "Clear, build and train in graph mode", "", On.OLDER
    ),
    trained_in_graph_mode("graph-fit-released", "The same, with `release()` too", RELEASE, On.NONE),
    in_own_graph("graph-shared", "Build a model under `with tf.Graph().as_default()`", "", On.ALL),
    in_own_graph(
        "graph-own", "The same, with another such graph for each pass", OWN_GRAPH, On.NONE
    ),
]

HARDER_CASES = [
    resnet(
        "resnet-cleared",
        "Build and train `ResNet50`, with `clear_session()`",
        CLEAR,
        On.WITH_GRADIENT_LEAK,
    ),
    resnet("resnet-released", "The same, with `release()`", RELEASE, On.NONE),
    variant(
        "swish-cleared",
        "Build and train a small model with `swish`, with `clear_session()`",
        On.ALL,
        TRAIN_AND_CLEAR,
        SWISH,
    ),
    changed("swish-released", "The same, with `release()`", SWISH),
    replace(
        changed(
            "widths-released",
            "Build and train with `release()` and a new layer width, without oneDNN",
            NEW_WIDTH,
        ),
        onednn=False,
    ),
    variant(
        "seeds-released",
        "Draw from an eager op under a global seed, with `release()`",
        On.ALL,
        "seeded-random-in-loop/leaky",
        ("as tf\n", f"as tf\n{IMPORT}"),
        ("    position +=", f"    {RELEASE}    position +="),
    ),
    variant(
        "py-function-released",
        "Call `tf.py_function` eagerly, with `release()`",
        On.NONE,
        "py-function-in-loop/leaky",
        ("as tf\n", f"as tf\n{IMPORT}"),
        add=RELEASE,
    ),
    replace(
        variant(
            "long-run",
            "Build and train with `release()`, over 200 passes",
            On.NONE,
            TRAIN_AND_RELEASE,
            ("range(100)", "range(1000)"),
        ),
        passes=200,
        runs_on=On.EARLY_KERAS_3,
    ),
    variant(
        "xla-released",
        "Build and train with `release()` and `jit_compile=True`",
        On.ALL,
        "clear-session-not-enough/leaky_xla",
        (KERAS, KERAS + IMPORT),
        (CLEAR, RELEASE),
    ),
    variant(
        "graph-reset",
        "Build and train, with `tf.compat.v1.reset_default_graph()`",
        On.ALL,
        TRAIN_AND_CLEAR,
        (CLEAR, "__import__('tensorflow').compat.v1.reset_default_graph()\n"),
    ),
    replace(
        each_pass(
            "thread-per-trial",
            "Build and train in a new thread each time, as W&B's agent does",
            "thread = threading.Thread(target=trial)\nthread.start()\nthread.join()",
            IN_A_THREAD,
        ),
        costs={KEPT_CLEARLY: On.WITH_GRADIENT_LEAK},
    ),
]

TIMES = [
    timed("time-plain", "Build and train a small model", ""),
    timed("time-cleared", "The same, with `clear_session()`", CLEAR),
    timed("time-released", "The same, with `release()`", RELEASE),
]

# By the name that each table has in the page's template.
CURE_TABLES = {
    "other_examples": OTHER_EXAMPLES,
    "other_patterns": OTHER_PATTERNS,
    "harder_cases": HARDER_CASES,
    "times": TIMES,
}
CURE_EXPERIMENTS = [claim for table in CURE_TABLES.values() for claim in table]


def released_examples() -> list[Claim]:
    """Return each example with `release()` of a dropped model or source, without XLA."""
    samples = [claim for claim in sample_claims() if claim.script.name.endswith("_release")]
    return [*samples, *OTHER_EXAMPLES]
