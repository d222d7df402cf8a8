"""What the names of Keras and TensorFlow mean, once every spelling is reduced to one."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cache


class Api(Enum):
    MODEL = auto()
    LAYER = auto()  # With weights or random state.
    STATELESS_LAYER = auto()
    INPUT = auto()
    LOAD = auto()
    APPLICATION = auto()
    CLONE = auto()
    LIGHT_LOAD = auto()  # Costs time, and keeps nothing.
    SAVE = auto()
    CLEAR = auto()
    NEW_GRAPH = auto()
    VARIABLE = auto()
    METRIC = auto()
    OPTIMIZER = auto()
    CALLBACK = auto()
    SEQUENCE = auto()
    IMAGE_GENERATOR = auto()
    DATASET = auto()
    GENERATOR_DATASET = auto()
    FUNCTION = auto()
    BACKEND_FUNCTION = auto()
    PY_FUNCTION = auto()
    CONTROL_FLOW = auto()  # Traces the functions that it is given.
    TAPE = auto()
    SESSION = auto()
    GRAPH_PART = auto()  # Adds ops to a graph, though it is not an op.
    SEED = auto()
    RANDOM_OP = auto()
    SHAPE = auto()
    TRAINABLE_VARIABLES = auto()
    IMAGE_ARRAY = auto()
    OP = auto()


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TENSORFLOW = re.compile(r"tensorflow(\._api\.v[12])?(\.compat\.v[12])*(?=\.|$)")
_KERAS = re.compile(
    r"(tf(\.python|\.contrib(\.keras\.(api|python))?)?\.keras|tf_keras|keras_core|keras)"
    r"(\.src|\.api(\._v[12]\.keras)?|\._tf_keras\.keras)?(?=\.|$)"
)

_STATEFUL_LAYER = re.compile(
    r"(Einsum)?Dense|(Separable|Depthwise)?Conv(olution)?[123]D(Transpose)?|Deconv\w+"
    r"|(CuDNN)?(LSTM|GRU)(Cell)?|SimpleRNN(Cell)?|ConvLSTM[123]D|LocallyConnected[12]D|Embedding"
    r"|(Batch|Layer|Group|RMS|Spectral)?Normalization|(MultiHead|Additive|GroupQuery)Attention"
    r"|PReLU|(Alpha|Gaussian|Spatial)?Dropout([123]D)?|GaussianNoise|Random[A-Z]\w+"
)
_STATELESS_LAYER = re.compile(
    r"(Global)?(Max|Average|Avg)Pool(ing)?[123]D|(UpSampling|ZeroPadding|Cropping)[123]D"
    r"|Activation|(Leaky)?ReLU|ELU|Softmax|Flatten|Reshape|Permute|RepeatVector|Lambda|Masking"
    r"|Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Dot|Attention|Rescaling|Resizing"
    r"|Bidirectional|TimeDistributed|RNN|Layer|add|subtract|multiply|average|concatenate|dot"
)
_APPLICATION = re.compile(
    r"(VGG|ResNet|Inception|Xception|MobileNet|DenseNet|NASNet|EfficientNet|ConvNeXt|RegNet)\w*"
)
_OPTIMIZERS = _names("SGD RMSprop Adam AdamW Adadelta Adagrad Adamax Adafactor Nadam Ftrl Lion")

# Keyed by the last part of a name, since Keras offers most things from several modules.
_KERAS_NAMES = {
    Api.MODEL: "Model Sequential Functional",
    Api.INPUT: "Input InputLayer",
    Api.LOAD: "load_model",
    Api.CLONE: "clone_model",
    Api.LIGHT_LOAD: "model_from_json model_from_yaml model_from_config",
    Api.SAVE: "save_model",
    Api.CLEAR: "clear_session",
    Api.VARIABLE: "Variable variable",
    Api.CALLBACK: "Callback",
    Api.SEQUENCE: "Sequence PyDataset TimeseriesGenerator",
    Api.IMAGE_GENERATOR: "ImageDataGenerator",
    Api.DATASET: "image_dataset_from_directory text_dataset_from_directory "
    "timeseries_dataset_from_array",
    Api.BACKEND_FUNCTION: "function",
    Api.CONTROL_FLOW: "cond fori_loop while_loop scan map_fn vectorized_map rnn",
    Api.SESSION: "get_session",
    Api.SEED: "set_random_seed",
    Api.SHAPE: "int_shape",
    Api.IMAGE_ARRAY: "img_to_array preprocess_input pad_sequences to_categorical",
    Api.STATELESS_LAYER: "Layer",
}
# Keyed by the whole name after "tf.".
_TENSORFLOW_NAMES = {
    Api.LIGHT_LOAD: "saved_model.load saved_model.load_v2",
    Api.CLEAR: "reset_default_graph python.framework.ops.reset_default_graph",
    Api.NEW_GRAPH: "Graph",
    Api.VARIABLE: "Variable get_variable",
    Api.GENERATOR_DATASET: "data.Dataset.from_generator",
    Api.DATASET: "data.TFRecordDataset data.TextLineDataset data.experimental.make_csv_dataset",
    Api.FUNCTION: "function",
    Api.PY_FUNCTION: "py_function",
    Api.CONTROL_FLOW: "cond while_loop map_fn scan vectorized_map foldl",
    Api.TAPE: "GradientTape",
    Api.SESSION: "Session InteractiveSession get_default_session train.MonitoredSession "
    "train.MonitoredTrainingSession",
    Api.GRAPH_PART: "train.Saver train.import_meta_graph import_graph_def",
    Api.SEED: "random.set_seed set_random_seed random.set_random_seed",
    Api.TRAINABLE_VARIABLES: "trainable_variables global_variables get_collection",
}
_KERAS_API = {name: api for api, names in _KERAS_NAMES.items() for name in names.split()}
_TENSORFLOW_API = {name: api for api, names in _TENSORFLOW_NAMES.items() for name in names.split()}

_RANDOM_OP = re.compile(
    r"random[._](normal|uniform|truncated_normal|shuffle|categorical|gamma|poisson)"
    r"|truncated_normal|image\.random_\w+"
)
_OP_MODULES = _names("math nn linalg image signal strings sparse losses layers bitwise")
_TENSORFLOW_OP = re.compile(
    r"(reduce|assign|scatter|logical|matrix|tensor_scatter|clip_by|to|sparse|segment)_\w+"
    r"|(\w+_)?variables_initializer|initialize_(all_)?variables|(io\.)?(read_file|decode_\w+)"
    r"|summary\.(scalar|histogram|image|merge|merge_all)|metrics\.[a-z_]+"
)
# The ops that TensorFlow offers at its top level, and Keras in its backend.
_COMMON_OPS = _names(
    """abs add add_n all any arange argmax argmin argsort assign batch_dot batch_flatten bias_add
    binary_crossentropy boolean_mask broadcast_to cast categorical_crossentropy ceil clip concat
    concatenate confusion_matrix constant conv1d conv2d convert_to_tensor cos count_nonzero cumprod
    cumsum div divide dot einsum elu equal exp expand_dims eye fill flatten floor gather gather_nd
    gradients greater greater_equal group identity l2_normalize less less_equal linspace log matmul
    max maximum mean min minimum multinomial multiply negative norm not_equal one_hot ones
    ones_like pad permute_dimensions placeholder pow prod range relu repeat repeat_elements reshape
    reverse roll round sequence_mask shape sigmoid sign sin size slice softmax softplus sort split
    sqrt square squared_difference squeeze stack std stop_gradient subtract sum switch tanh
    tensordot tile transpose unique unstack update var where zeros zeros_like"""
)

TRAINING_METHODS = _names("fit fit_generator train_on_batch")
RUNNING_METHODS = TRAINING_METHODS | _names(
    "predict predict_on_batch predict_generator predict_classes evaluate evaluate_generator "
    "test_on_batch"
)
FORWARD_METHODS = _names("call compute_mask train_step test_step predict_step compute_loss")
STRUCTURE_ATTRIBUTES = _names(
    "layers weights variables trainable_weights trainable_variables non_trainable_weights "
    "inputs outputs"
)
# These do not keep the model or tensor that they belong to alive.
PLAIN_ATTRIBUTES = _names("name shape dtype history metrics_names input_shape output_shape")
LIST_OPS = _names("split unstack gradients moments top_k unique dynamic_rnn static_rnn")
DATASET_STEPS = _names(
    "map concatenate filter shuffle batch unbatch padded_batch repeat cache prefetch take skip "
    "flat_map interleave window apply with_options shard enumerate"
)
TRACING_STEPS = _names("map filter flat_map interleave apply")  # They take a function.
ONLY_DATASETS_HAVE = _names("batch padded_batch unbatch prefetch interleave")
SIZE_KEEPING_OPS = _names(
    "constant convert_to_tensor cast identity expand_dims array asarray astype numpy copy"
)
GRAPH_MODE = re.compile(
    # Each word boundary is tested after its word, since a literal start is far quicker to find.
    r"disable_(eager_execution|v2_behavior)|(tf(?<!\wtf)|v1(?<!\wv1))\.placeholder\b"
)
JOINING_OPS = _names("concat concatenate append vstack hstack")


@cache
def canonical(dotted: str) -> str:
    """The one spelling of a name, which starts with "keras" or "tf" if it is theirs."""
    if match := _TENSORFLOW.match(dotted):
        dotted = "tf" + dotted[match.end() :]
    elif dotted.partition(".")[0] == "tf":  # The robotics library.
        return f"ros.{dotted}"
    if match := _KERAS.match(dotted):
        return "keras" + dotted[match.end() :]
    return re.sub(r"^tf\.(?=(optimizers|metrics)\.(legacy\.)?[A-Z][a-zA-Z]*$)", "keras.", dotted)


@cache
def meaning(dotted: str) -> Api | None:
    """What calling the name does."""
    if "(" in dotted:
        return None
    package, _, rest = canonical(dotted).partition(".")
    module, name = rest.partition(".")[0], rest.rpartition(".")[2]
    if package == "keras":
        return _keras_meaning(module, name, rest)
    return _tensorflow_meaning(module, name, rest) if package == "tf" else None


def _keras_meaning(module: str, name: str, rest: str) -> Api | None:
    if name in _KERAS_API:
        return _KERAS_API[name]
    if rest in ("models.Model.from_config", "Model.from_config", "Sequential.from_config"):
        return Api.LIGHT_LOAD
    if module == "ops":
        return Api.SHAPE if name == "shape" else Api.OP
    if module == "activations" and name not in ("get", "serialize", "deserialize"):
        return Api.OP
    if module == "backend":
        return Api.OP if name in _COMMON_OPS else None
    if module == "layers" and _STATEFUL_LAYER.fullmatch(name):
        return Api.LAYER
    if module == "layers" and name[:1].isupper():
        return Api.STATELESS_LAYER
    if module == "applications" and _APPLICATION.fullmatch(name):
        return Api.APPLICATION
    if module == "optimizers" and name in _OPTIMIZERS:
        return Api.OPTIMIZER
    if module == "metrics" and name[:1].isupper():
        return Api.METRIC
    return Api.CALLBACK if module == "callbacks" and name[:1].isupper() else None


def _tensorflow_meaning(module: str, name: str, rest: str) -> Api | None:
    if rest in _TENSORFLOW_API:
        return _TENSORFLOW_API[rest]
    if rest.startswith("data.Dataset."):
        return Api.DATASET
    if _RANDOM_OP.fullmatch(rest):
        return Api.RANDOM_OP
    if module == "train" and name.endswith("Optimizer"):
        return Api.GRAPH_PART
    is_op = rest in _COMMON_OPS or (module in _OP_MODULES and name.islower() and module != name)
    return Api.OP if is_op or _TENSORFLOW_OP.fullmatch(rest) else None


def star_exports(module: str, name: str) -> bool:
    """Whether `from module import *` is known to bind a name that matters here."""
    match canonical(module).split("."):
        case ["keras"]:
            return name in _names("Model Sequential Input layers models backend optimizers utils")
        case ["keras", "layers", *_]:
            is_layer = _STATEFUL_LAYER.fullmatch(name) or _STATELESS_LAYER.fullmatch(name)
            return bool(is_layer) or _KERAS_API.get(name) is Api.INPUT
        case ["keras", "models" | "saving"]:
            return _KERAS_API.get(name) in (Api.MODEL, Api.LOAD, Api.CLONE, Api.LIGHT_LOAD)
        case ["keras", "applications", *_]:
            return bool(_APPLICATION.fullmatch(name))
        case ["keras", "optimizers", *_]:
            return name in _OPTIMIZERS
        case ["keras", "backend"]:
            return name in ("clear_session", "function")
        case ["keras", "utils"]:
            return name in ("Sequence", "PyDataset", "clear_session", "set_random_seed")
        case ["keras", "callbacks"]:
            return name in ("Callback", "LambdaCallback")
        case ["keras", "preprocessing", "image"]:
            return name == "ImageDataGenerator"
        case ["tf"]:
            return name == "keras"
    return False
