"""Names from libraries' APIs that need more than a row, by the question that they answer."""

import re

# What a call does to the size of an array or a tensor.
SIZE_KEEPING_OPS = {"cast", "constant", "convert_to_tensor", "expand_dims", "identity"}
SIZE_KEEPING = {*SIZE_KEEPING_OPS, "array", "asarray", "astype", "copy", "numpy"}
TAKE_A_SHAPE = {"zeros", "ones", "empty", "full", "random", "random_sample", "standard_normal"}
POSITION_OF_SIZE = {"choice": 1, "randint": 2, "uniform": 2, "normal": 2}
TAKE_DIMENSIONS = {"rand", "randn"}
JOINING = {"concat", "concatenate", "append", "vstack", "hstack"}
LIST_OPS = {"split", "unstack", "gradients", "moments", "top_k", "unique"}  # These give several.
LIST_OPS |= {"dynamic_rnn", "static_rnn"}

# A model's architecture.
SWISH = ("swish", "silu")
SIZES = ("units", "filters", "kernel_size", "output_dim", "num_heads", "key_dim")
NO_PART_OF_THE_ARCHITECTURE = ("name", "seed", "kernel_initializer", "bias_initializer")
# A name that Keras makes up, or the start of one. clear_session() starts their numbers again.
AUTOMATIC_NAME = re.compile(r"(val_)?(auc|precision|recall|dense|conv\dd|lstm)_([\d{%]\S*)?")
RANDOM_LAYERS = ("Dropout", "Noise", "Random")

# Which Keras a library's name belongs to.
KERAS = re.compile(r"keras\b")
KERAS_OF_TENSORFLOW = re.compile(r"(tensorflow|tf)\.(\w+\.)*keras\b")
TF_KERAS = re.compile(r"tf_keras\b|transformers\.TF")
ALWAYS_ON_TENSORFLOW = re.compile(
    rf"{TF_KERAS.pattern}|(gpflow|tensorflow_hub|tensorflow_recommenders)\b"
)
IN_TENSORFLOW = ("tensorflow.keras", "tensorflow.compat.v2.keras", "tensorflow.compat.v1.keras")
# For each way to import Keras, the names that lead to the same session: clearing another Keras
# would free nothing. An import that has to be added uses the first.
SAME_KERAS = {
    "keras": ("keras", *IN_TENSORFLOW),
    **dict.fromkeys(IN_TENSORFLOW, (*IN_TENSORFLOW, "keras")),
    "keras_core": ("keras_core",),
    "tf_keras": ("tf_keras",),
    "tensorflow.python.keras": ("tensorflow.python.keras",),
}

# Streamlit.
BEFORE_CACHE_RESOURCE = re.compile(r"(==|<=?)\s*(0\.|1\.(\d|1[0-7])\b)")  # Streamlit 1.18 has it.
# Python 3.8 has no functools.cache, and Streamlit's spinner would be a new element on the page.
CACHE_ARGUMENTS = {
    "functools.lru_cache": "maxsize=None",
    "streamlit.cache_resource": "show_spinner=False",
}

# The rest is for proofs that an edit changes nothing.
# Functions and methods that give the same text or number for the same arguments.
PURE_FUNCTIONS = re.compile(
    r"os\.path\.(abspath|basename|dirname|expanduser|join|normpath|realpath)|os\.(getenv|getcwd)"
    r"|os\.environ\.get|pathlib\.Path(\.home|\.cwd)?|builtins\.(str|int|float|len|tuple|open)"
)
PURE_METHODS = {"absolute", "as_posix", "format", "get", "joinpath", "read", "read_text", "resolve"}
MUTATORS = {
    *("add", "append", "clear", "extend", "fill", "insert", "pop", "remove", "reverse"),
    *("setdefault", "sort", "update"),
}
# What a framework's global gives differs from one request to the next.
PER_REQUEST = re.compile(r"\w+\.(request|g|session|session_state|query_params)\b")
CHANGES_ANYTHING = re.compile(
    r"builtins\.(exec|eval|setattr)|(keras|tensorflow)\.(\w+\.)*(set|enable|disable|run)_\w+"
)
DRAWS_FROM_PYTHON = re.compile(r"random\.(?!seed)|keras\.random\.")

# What a call does to a file.
SAVES_A_MODEL = {"save_model", "save_weights", "export", "ModelCheckpoint", "BackupAndRestore"}
WRITES = re.compile(r"save|copy\w*|move|rename|replace|symlink|extract\w*|urlretrieve|download\w*")
READS = re.compile(
    r"load\w*|exists|is_?file|is_?dir|getmtime|getsize|stat|print|info|debug|warning|error"
    r"|exception|success|write|jsonify|\w*Error|\w*Exception"
)
RUNS_A_COMMAND = re.compile(r"subprocess\..+|os\.(system|popen|chdir)")
MODEL_SUFFIXES = (".h5", ".hdf5", ".keras", ".pb", ".ckpt", ".zip")

# What an attribute does to a model.
READERS = {
    *("count_params", "get_config", "get_weights", "name", "summary", "to_json"),
    *("input", "input_shape", "inputs", "output", "output_shape", "outputs"),
    *("evaluate", "predict_proba", "test_on_batch", "make_predict_function", "serve", "signatures"),
}
PARTS = {"layers", "get_layer"}
CHANGERS = {
    *("add", "compile", "load_weights", "pop", "reset_states", "set_weights", "trainable"),
    *("weights", "variables", "trainable_weights", "trainable_variables", "kernel", "bias"),
}
SET_UP = {"add", "build", "compile", "load_weights", "make_predict_function"}
HARMLESS_BUILTINS = {"builtins.print", "builtins.len", "builtins.isinstance", "builtins.hasattr"}

# What a trace may hold.
PLAIN = re.compile(
    r"builtins\.(abs|enumerate|float|int|len|list|max|min|range|sum|tuple|zip)|math\.\w+"
    r"|numpy\.(pi|e|inf|newaxis)|(numpy|tensorflow)\.((b?float|u?int)\d+|bool|newaxis|TensorSpec)"
    r"|keras\.losses\.\w+"
)
DRAWS_OR_LOGS = re.compile(r"random|dropout|sampl|multinomial|fractional|summary|layers|metrics")
TENSOR_METHODS = {
    *("apply_gradients", "assign", "assign_add", "assign_sub", "gradient", "result"),
    *("update_state", "watch"),
}
RESHAPES = ("add", "compile", "pop")  # Methods after which a model traces otherwise.
MAY_DRAW = re.compile(r"Dropout|Noise|Random|dropout|load_model")

# Dtypes.
DTYPE = re.compile(r"(b?float|u?int)\d+")
# These have a float dtype of their own, if they are given nothing but a shape.
NUMPY_FLOATS = re.compile(r"numpy\.(ones|zeros|random\.(rand|randn|random))")
TENSORFLOW_FLOATS = re.compile(r"tensorflow\.(ones|zeros|random\.(normal|uniform))")
FROM_VALUES = re.compile(r"tensorflow\.(Variable|constant|convert_to_tensor)")
SAME_AS_FIRST = re.compile(
    r"tensorflow\.(\w+\.)?(reduce_(sum|mean|max|min)|exp|log|matmul|relu|reshape|sigmoid|softmax"
    r"|sqrt|square|tanh|transpose|identity)"
)
KERAS_MODELS = ("keras.Sequential", "keras.Model", "keras.models.Sequential", "keras.models.Model")
OTHER_DTYPES = re.compile(r"dtype|float16|float64|policy|floatx|Lambda|Lookup|Vectorization")
ARITHMETIC = ("add", "maximum", "minimum", "multiply", "subtract", "divide", "pow")
ASSIGNS = ("assign", "assign_add", "assign_sub")
FLOAT_FUNCTIONS = ("math.cos", "math.exp", "math.log", "math.pow", "math.sin", "math.sqrt")
FLOAT_DRAWS = ("random.random", "random.uniform", "random.gauss", "time.time")
