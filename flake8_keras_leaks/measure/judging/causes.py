"""The causes that can be named, each with its cure. The runtime proof has their figures."""

from __future__ import annotations

from typing import NamedTuple

RELEASE = "release() from flake8_keras_leaks.runtime"


class Cause(NamedTuple):
    name: str  # One of a fixed few, for the JSON report.
    explanation: str  # It may use `{holder}` and `{example}`.
    cure: str
    rule: str | None = None

    @property
    def advice(self) -> str:
        return f"{self.cure} See `keras-leaks rule {self.rule}`." if self.rule else self.cure


HELD_MODELS = Cause(
    "live models",
    "each pass's model stays alive, held by {holder}",
    "Keep only the figures, such as history.history, and not what refers to the model.",
    "KLK109",
)
LIVE_MODELS = HELD_MODELS._replace(
    explanation="each pass's model stays alive, and no variable was found that holds it"
)
CONTAINER = Cause(
    "container",
    "{holder} gets more {example} on each pass",
    "Unless you need them all at once, keep a summary, write them to disk, or bound the container.",
)
AUTOGRAD = CONTAINER._replace(
    explanation="{holder} holds the autograd graph of each pass",
    cure="Keep .item() or keras.ops.convert_to_numpy(...), or compute under torch.no_grad().",
)
BOUNDED = CONTAINER._replace(explanation="{holder} gets more {example} until it reaches its maxlen")
LARGER_ARRAY = CONTAINER._replace(explanation="the array in {holder} is larger after each pass")
NEW_MODELS = Cause(
    "kernel cache",
    "each new model's variables have new names, and TensorFlow keeps a kernel for each name",
    f"Call {RELEASE} on each pass, or build the model once if it is always the same.",
    "KLK101",
)
LOADED_MODELS = NEW_MODELS._replace(
    cure=f"Call {RELEASE} on each pass, or load an unchanging file once.", rule="KLK103"
)
NEW_LAYERS = Cause(
    "kernel cache",
    "a new layer is built on each pass, and TensorFlow keeps a kernel for each variable's name",
    "Create the layer once, in __init__ or build.",
    "KLK106",
)
NEW_OPTIMIZERS = Cause(
    "kernel cache",
    "a new optimizer is built on each pass, and TensorFlow keeps a kernel for each variable's name",
    "Create the optimizer, and compile, once. Assign its learning rate to change that.",
    "KLK107",
)
NEW_VARIABLES = Cause(
    "kernel cache",
    "TensorFlow keeps a kernel for each new name of a variable, such as {example}",
    f"Create the variables once, or call {RELEASE} on each pass.",
)
SEEDS = Cause(
    "kernel cache",
    "TensorFlow keeps a kernel for each seed of a random op, and each call has a new seed",
    "Draw from a tf.random.Generator, or use a stateless op.",
    "KLK501",
)
PY_FUNCTIONS = Cause(
    "kernel cache",
    "TensorFlow keeps a kernel for each eager call of tf.py_function",
    "Call the function itself.",
    "KLK204",
)
DATASET_SHAPES = Cause(
    "kernel cache",
    "TensorFlow keeps kernels for each new shape of input, such as {example}",
    "Pad or resize the inputs to a few shapes.",
    "KLK203",
)
ONEDNN_SHAPES = Cause(
    "oneDNN shapes",
    "oneDNN keeps memory for each new shape, such as {example}",
    "Pad or resize to a few shapes, or start Python with TF_ENABLE_ONEDNN_OPTS=0.",
    "KLK203",
)
GRADIENTS = Cause(
    "registered gradients",
    "training is traced again on each pass, and a gradient that it registers holds the whole graph",
    f"Call {RELEASE} on each pass. clear_session() frees this only from TensorFlow 2.22 on.",
    "KLK108",
)
VALUE_TRACES = Cause(
    "traces",
    "a tf.function keeps a graph for each Python value: {example}",
    "Pass the value as a tensor.",
    "KLK202",
)
SHAPE_TRACES = Cause(
    "traces",
    "a tf.function keeps a graph for each shape: {example}",
    "Pad to a few shapes, or give the function an input_signature.",
    "KLK203",
)
OBJECT_TRACES = Cause(
    "traces",
    "a tf.function keeps a graph for each object: {example}",
    "Pass tensors, or make one tf.function for each model.",
    "KLK205",
)
KEPT_GRAPHS = Cause(
    "traces",
    "a new function is traced on each pass, and its graph stays alive",
    "Create the tf.function once.",
    "KLK201",
)
GRAPH_OPS = Cause(
    "graph ops",
    "each pass adds ops to the graph",
    "Build the ops once, feed a placeholder, and call graph.finalize().",
    "KLK403",
)
XLA = Cause(
    "XLA programs",
    "XLA compiles a program on each pass, and never frees one",
    "Compile once and keep to a few shapes, or run each pass under isolated from "
    "flake8_keras_leaks.runtime.",
    "KLK108",
)
JAX = Cause(
    "JAX programs",
    "JAX keeps a compiled program for each new shape or static argument",
    "Pad to a few shapes, or call jax.clear_caches() on each pass.",
    "KLK108",
)
DATASETS = Cause(
    "datasets",
    "each pass leaves more stages of a tf.data pipeline alive",
    "Derive each pass's pipeline from the base dataset.",
    "KLK302",
)
DATA_SOURCES = Cause(
    "data sources",
    "TensorFlow holds each Sequence or generator that it has read, with its data",
    f"Fit once on one source, or call {RELEASE} after each fit.",
    "KLK301",
)
TAPE = Cause(
    "gradient tape",
    "one GradientTape records every pass, and holds their activations",
    "Open one tape for each step.",
    "KLK502",
)
FIGURES = Cause(
    "open figures",
    "each pass leaves a matplotlib figure alive, as pyplot holds every one until it is closed",
    "Call plt.close(figure) once it is saved, and keep no reference to it.",
)
UNKNOWN = Cause("unknown", "nothing that is counted here explains it", "")
