"""What a name hints that the code around it may do. Hints are bits, so that they add up cheaply."""

from __future__ import annotations

from functools import cache

from ..keras_api import (
    DATASET_STEPS,
    ONLY_DATASETS_HAVE,
    RUNNING_METHODS,
    Api,
    canonical,
    meaning,
)
from ..libraries import ARRAY_LOADERS, SOUNDS_LIKE_RELEASE, WELL_KNOWN

MAKES = 1 << 0  # Something that no loop should make or do again.
TRACES = 1 << 1  # Makes a tf.function.
RECORDS = 1 << 2  # Has code traced or taped.
OP = 1 << 3
SESSION_RUN = 1 << 4
FIT = 1 << 5
SOURCE = 1 << 6
DATASET = 1 << 7
DATASET_STEP = 1 << 8
RANDOM = 1 << 9
SEED = 1 << 10
LARGE_ARRAY = 1 << 11
PREDICT_OR_SAVE = 1 << 12
RELEASE = 1 << 13
USE = 1 << 14  # Any other thing that the analysis takes note of.
LOOP = 1 << 15
OPAQUE = 1 << 16  # Calls a variable, which may hold any function that was passed around.
CALLS_BACK = 1 << 17  # Another file calls a method of the linted one that makes something.

_OF_API = {
    **dict.fromkeys((Api.MODEL, Api.LAYER, Api.VARIABLE, Api.METRIC, Api.OPTIMIZER), MAKES),
    **dict.fromkeys((Api.LOAD, Api.APPLICATION, Api.CLONE, Api.LIGHT_LOAD, Api.PY_FUNCTION), MAKES),
    **dict.fromkeys((Api.CLEAR, Api.NEW_GRAPH), RELEASE),
    **dict.fromkeys((Api.OP, Api.GRAPH_PART, Api.SHAPE), OP),
    Api.FUNCTION: MAKES | TRACES | RECORDS,
    Api.BACKEND_FUNCTION: MAKES,
    Api.CONTROL_FLOW: OP | RECORDS,
    Api.TAPE: RECORDS,
    Api.SEQUENCE: SOURCE,
    Api.GENERATOR_DATASET: SOURCE | DATASET,
    Api.DATASET: DATASET,
    Api.RANDOM_OP: RANDOM | OP,
    Api.SEED: SEED,
    Api.SAVE: PREDICT_OR_SAVE,
}
_OF_METHOD = {
    **dict.fromkeys(RUNNING_METHODS, USE),
    **dict.fromkeys(("load_weights", "apply_gradients", "minimize", "get_layer"), USE),
    **dict.fromkeys(("compile", "add_weight"), MAKES),
    **dict.fromkeys(("fit", "fit_generator"), FIT),
    **dict.fromkeys(("predict", "save", "save_weights"), PREDICT_OR_SAVE),
    **dict.fromkeys(("assign", "assign_add", "assign_sub"), OP),
    **dict.fromkeys(("run", "eval"), SESSION_RUN),
    **dict.fromkeys(("flow", "flow_from_directory", "flow_from_dataframe"), SOURCE),
    **dict.fromkeys(DATASET_STEPS, DATASET_STEP),
    **dict.fromkeys(ONLY_DATASETS_HAVE, DATASET_STEP | DATASET),
}
_ALIASED = ("keras.layers", "keras.applications", "keras.optimizers", "keras", "tensorflow")
_BIG_IF_ASKED = ("zeros", "ones", "empty", "full")


@cache
def of_library(label: str) -> int:
    name = canonical(label)
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if api := meaning(label):
        return _OF_API.get(api, USE)
    if package == "numpy":
        is_large = last in ARRAY_LOADERS or last in _BIG_IF_ASKED or ".random." in name
        return LARGE_ARRAY if is_large else 0
    if package == "scikeras" or ".wrappers." in name or name in ("gc.collect", "os.fork"):
        return USE
    if package in ("streamlit", "optuna", "hyperopt", "skopt", "bayes_opt"):
        return USE
    # What an unknown package does may silence a finding.
    return 0 if package in WELL_KNOWN or package == "tf" else USE


@cache
def of_method(name: str) -> int:
    return _OF_METHOD.get(name, RELEASE if SOUNDS_LIKE_RELEASE.search(name) else 0)


@cache
def of_alias(rest: str) -> int:
    """Of `variable.rest`, where the variable may hold one of Keras's modules."""
    found = 0
    for module in _ALIASED:
        found |= _OF_API.get(meaning(f"{module}.{rest}") or Api.INPUT, 0)
    return found
