"""What a name hints that the code around it may do. Hints are bits, so that they add up cheaply."""

from __future__ import annotations

import re
from functools import cache
from itertools import count

from .. import callbacks
from ..keras_api import (
    DATASET_STEPS,
    ONLY_DATASETS_HAVE,
    RUNNING_METHODS,
    TRACING_STEPS,
    Api,
    canonical,
    meaning,
)
from ..libraries import ARRAY_LOADERS, SOUNDS_LIKE_RELEASE, WELL_KNOWN

_bits = (1 << position for position in count())

MODEL = next(_bits)  # Builds or loads one.
LAYER = next(_bits)
STATELESS_LAYER = next(_bits)
INPUT = next(_bits)
VARIABLE = next(_bits)  # Or a metric.
OPTIMIZER = next(_bits)
APPLY = next(_bits)
COMPILE = next(_bits)
RUN = next(_bits)
FIT = next(_bits)
SOURCE = next(_bits)
GENERATOR = next(_bits)
FUNCTION = next(_bits)  # tf.function, K.function or tf.py_function.
TRACES = next(_bits)
TAPE = next(_bits)
OP = next(_bits)
SESSION_RUN = next(_bits)
DATASET = next(_bits)
DATASET_STEP = next(_bits)
TRACING_STEP = next(_bits)
RANDOM = next(_bits)
SEED = next(_bits)
ARRAY = next(_bits)
LARGE_ARRAY = next(_bits)
PREDICT_OR_SAVE = next(_bits)
RELEASE = next(_bits)
FRAMEWORK = next(_bits)  # One that calls the user's functions.
LOOP = next(_bits)
OPAQUE = next(_bits)  # Calls a variable, which may hold any function that was passed around.
OPAQUE_LOOP = next(_bits)  # Does so in a loop.
STORED_LEAK = next(_bits)  # Calls an attribute that was set by code that passes on a leak.
HAS_METHODS = next(_bits)  # Makes an object whose methods matter.
OWN_METHOD = next(_bits)  # An alarming one, of the linted file.
OWN_CODE = next(_bits)  # Names what holds a function that the linted file handed over.
OWN_OBJECT = next(_bits)  # Names what holds an object of one of the linted file's classes.
CALLS_BACK = next(_bits)  # Another file's loop leads to such a method.

USES = RUN | FIT | APPLY | SESSION_RUN  # Of what other code has made.

_OF_API = {
    **dict.fromkeys((Api.MODEL, Api.LOAD, Api.APPLICATION, Api.CLONE, Api.LIGHT_LOAD), MODEL),
    **dict.fromkeys((Api.VARIABLE, Api.METRIC), VARIABLE),
    **dict.fromkeys((Api.BACKEND_FUNCTION, Api.PY_FUNCTION), FUNCTION),
    **dict.fromkeys((Api.CLEAR, Api.NEW_GRAPH), RELEASE),
    **dict.fromkeys((Api.OP, Api.GRAPH_PART, Api.SHAPE), OP),
    Api.LAYER: LAYER,
    Api.INPUT: INPUT,
    Api.OPTIMIZER: OPTIMIZER,
    Api.FUNCTION: FUNCTION | TRACES,
    Api.CONTROL_FLOW: OP | TRACES,
    Api.TAPE: TAPE,
    Api.STATELESS_LAYER: STATELESS_LAYER,
    Api.SEQUENCE: SOURCE,
    Api.GENERATOR_DATASET: SOURCE | DATASET,
    Api.DATASET: DATASET,
    Api.RANDOM_OP: RANDOM | OP,
    Api.SEED: SEED,
    Api.SAVE: PREDICT_OR_SAVE,
}
_OF_METHOD = {
    **dict.fromkeys(RUNNING_METHODS, RUN),
    **dict.fromkeys(("apply_gradients", "minimize"), APPLY),
    **dict.fromkeys(("fit", "fit_generator"), RUN | FIT),
    **dict.fromkeys(("save", "save_weights"), PREDICT_OR_SAVE),
    **dict.fromkeys(("assign", "assign_add", "assign_sub"), OP),
    **dict.fromkeys(("run", "eval"), SESSION_RUN),
    **dict.fromkeys(("flow", "flow_from_directory", "flow_from_dataframe"), SOURCE),
    **dict.fromkeys(DATASET_STEPS, DATASET_STEP),
    **dict.fromkeys(ONLY_DATASETS_HAVE, DATASET_STEP | DATASET),
    **dict.fromkeys(("route", "api_route", "optimize"), FRAMEWORK),
    "apply": APPLY | DATASET_STEP,
    "compile": COMPILE,
    "add_weight": LAYER | VARIABLE,
    "predict": RUN | PREDICT_OR_SAVE,
}
_ALIASED = ("keras.layers", "keras.applications", "keras.optimizers", "keras", "tensorflow")
_BIG_IF_ASKED = ("zeros", "ones", "empty", "full")
_GENERATOR_EXPRESSION = re.compile(r"(?:=|return|fit|fit_generator)[ \t]*\([^\[\n]* for ")
_CALLS_GETATTR = re.compile(r"getattr\(.*\)\(")
# Keras takes no targets beside a generator or a Sequence.
_FIT_ON_ONE_SOURCE = re.compile(r"fit_generator|fit\b(?!\(\s*\w+\s*,\s*(?!None)\w+\s*[,)])")
_RUN_OR_EVAL = re.compile(r"\b(run|eval)\b")
_TORCH_EVAL = re.compile(r"^\s*[\w.]+\.eval\(\)$", re.M)  # It sets a mode, and has no result.
_NEW_DATASET = re.compile(r"^[^(\n]*\bDataset\.from_.*", re.M)
_DATASET_STEP = re.compile(rf"\.({'|'.join(sorted(DATASET_STEPS))})\b")


@cache
def of_library(label: str) -> int:
    name = canonical(label)
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if callbacks.is_framework(name):
        return FRAMEWORK
    if api := meaning(label):
        return _OF_API.get(api, 0)
    if package == "numpy":
        is_large = last in ARRAY_LOADERS or last in _BIG_IF_ASKED or ".random." in name
        return ARRAY | (LARGE_ARRAY if is_large else 0)
    is_unknown = package not in WELL_KNOWN and package != "tf"
    is_release = is_unknown and SOUNDS_LIKE_RELEASE.search(last)
    return RELEASE if is_release or name in ("gc.collect", "os.fork") else 0


@cache
def of_method(name: str) -> int:
    found = _OF_METHOD.get(name, RELEASE if SOUNDS_LIKE_RELEASE.search(name) else 0)
    return found | (TRACING_STEP if name in TRACING_STEPS else 0)


@cache
def of_alias(rest: str) -> int:
    """Of `variable.rest`, where the variable may hold one of Keras's modules."""
    found = 0
    for module in _ALIASED:
        if api := meaning(f"{module}.{rest}"):
            found |= _OF_API.get(api, 0)
    return found


def of_unknown_call(variable: str, attributes: list[str]) -> int:
    last = attributes[-1] if attributes else variable
    found = of_method(last) | (0 if attributes else OPAQUE)
    found |= of_alias(last) & ~OP if last[:1].isupper() else 0
    for index, part in enumerate((variable, *attributes)):
        if part in ("tf", "K", "keras", "backend", "ops"):
            found |= of_alias(".".join(attributes[index:]))
    return found


def in_context(found: int, code: str, is_in_function: bool, has_torch: bool) -> int:
    """The hints of the names in some code, corrected for what stands around them."""
    if found & FIT and not _FIT_ON_ONE_SOURCE.search(code):
        found ^= FIT
    if found & DATASET and not _DATASET_STEP.search(_NEW_DATASET.sub("", code)):
        found &= ~DATASET_STEP  # No dataset that it is given gets longer.
    if found & SESSION_RUN and has_torch and not _RUN_OR_EVAL.search(_TORCH_EVAL.sub("", code)):
        found ^= SESSION_RUN
    if "](" in code or "globals(" in code:
        found |= OPAQUE
    # In a function, a later call of what it gives is opaque in itself.
    if "getattr(" in code and (not is_in_function or _CALLS_GETATTR.search(code)):
        found |= OPAQUE
    if "yield" in code or (" for " in code and _GENERATOR_EXPRESSION.search(code)):
        found |= GENERATOR
    if "for " in code or "while " in code or "map(" in code:
        found |= LOOP
    return found
