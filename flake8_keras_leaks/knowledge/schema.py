"""The schema of a package's data file. docs/maintainers/knowledge.md explains it."""

from __future__ import annotations

from enum import Flag, auto
from fnmatch import fnmatchcase
from typing import Any, NamedTuple


class Meaning(Flag):
    """What a name does. A data file spells LIGHT_LOAD as "light-load".

    They are flags so that the prefilter can add them up, and a rule can ask for any of several.
    """

    __hash__ = object.__hash__  # Enum's own is slow.

    # Calls that make a model or a part of one.
    MODEL = auto()  # A model made of the layers that it is given, or a base class of models.
    BUILD = auto()  # A whole new model, layers and all.
    LOAD = auto()  # A model that is loaded with its training state, or a ready-made application.
    LIGHT_LOAD = auto()  # A load that costs time and keeps nothing.
    CLONE = auto()
    COPY = auto()  # Clones what it is given, which may be a model.
    CACHED_MODEL = auto()  # Makes its model once and reuses it, so a call costs nothing.
    LAYER = auto()  # A layer with weights or random state.
    STATELESS_LAYER = auto()
    INPUT = auto()
    VARIABLE = auto()
    METRIC = auto()
    OPTIMIZER = auto()
    CALLBACK = auto()

    # What is done with a model.
    COMPILE = auto()
    RUN = auto()  # Trains, evaluates or predicts.
    TRAIN = auto()
    PREDICT = auto()
    INFER = auto()  # A method of a package's model, which runs it and gives plain data.
    ONLY_KERAS = auto()  # A method that shows its object to be a Keras model.
    FORWARD = auto()  # A method that Keras calls for each batch.
    APPLY = auto()  # Applies an optimizer.
    SAVE = auto()
    LOAD_WEIGHTS = auto()
    STRUCTURE = auto()  # An attribute or a call that gives the parts of a model.

    # Releasing.
    CLEAR = auto()  # clear_session() itself.
    RELEASE = auto()
    COLLECT = auto()  # Collects garbage, which people mistake for a release.

    # Data.
    SOURCE = auto()  # A Sequence, a PyDataset or an image flow.
    IMAGE_GENERATOR = auto()
    DATASET = auto()
    GENERATOR_DATASET = auto()
    DATASET_STEP = auto()
    MAPS = auto()  # A step of a dataset that traces the function that it is given.
    ARRAY = auto()
    SHAPED_ARRAY = auto()  # An array whose size is in the call's arguments.
    LOADED_ARRAY = auto()

    # Tracing and graphs.
    FUNCTION = auto()  # tf.function.
    BACKEND_FUNCTION = auto()
    PY_FUNCTION = auto()
    TRACES = auto()  # Traces the functions that it is given.
    TAPE = auto()
    SESSION = auto()
    SESSION_RUN = auto()
    OP = auto()
    GRAPH_PART = auto()  # Adds ops to a graph, though it is not an op.
    RANDOM_OP = auto()
    SEED = auto()
    SHAPE = auto()

    # Frameworks.
    TRIAL = auto()  # Calls the function that it is given once for each trial of a search.
    HANDLER = auto()  # Calls the function that it is given for each request, task or event.
    TUNER = auto()  # For each trial: clears, calls the function that it is given, and trains.
    EACH = auto()  # Calls the function that it is given for each item, as a pool's `map` does.
    TASK = auto()  # Has a worker, which outlives the call, run the function that it is given.
    THREAD = auto()  # Runs the function that it is given in a new thread.
    TIMER = auto()  # Calls the function that it is given once, later.
    ONCE = auto()  # Does not repeat a function, though the rest of its package may.
    SPLITTER = auto()  # It, or its `split`, gives as many items as the argument at `position` says.
    OPTIONS = auto()  # An object of options, which stands for the one that `keywords` names.
    KEEPS_BY_ACCIDENT = auto()  # Holds what it is given for as long as the search lasts.
    ESTIMATOR = auto()  # Each `fit` makes a model, by itself or with the function at `position`.
    SEARCH = auto()  # Fits the estimator that it is given many times.
    SUGGESTS_SIZE = auto()  # A method of a trial, which gives it a whole number.
    RENDER = auto()  # Draws part of a page.
    CACHE = auto()  # Wraps a function so that a call may not reach it.
    NEW_PROCESS = auto()  # Wraps a function so that each call has a process of its own.

    # Plain Python.
    HARMLESS = auto()  # Neither keeps nor releases a model. Its result may hold its arguments.
    PLAIN = auto()  # Gives plain data, which holds nothing.
    IDENTITY = auto()  # Gives back the argument at `position`.
    SAME_ITEMS = auto()  # Gives the items of its first argument.
    PROGRESS_BAR = auto()  # Gives the items of its first argument, through a Python iterator.
    RANGE = auto()
    MAPPING = auto()
    ADDS = auto()  # Adds its other arguments to its first, or a method's to its object.
    NUMBER = auto()  # Gives a Python number that is worked out from its arguments.
    NEW_NUMBER = auto()  # Gives another Python number on each call.
    FILE_TEST = auto()

    # What a program's mere mention of a name says about it.
    GRAPH_MODE = auto()
    NO_EAGER_MODE = auto()  # The whole program is in graph mode.
    EAGER_MODE = auto()  # It is not, even on TensorFlow 1.
    MIXED_PRECISION = auto()
    LIVE_STATE = auto()  # It has global state that clear_session() would break.

    # No name has these. The prefilter finds them in the syntax.
    LOOP = auto()
    GENERATOR = auto()
    MOVING_SLICE = auto()  # A slice with a bound that is not written out.

    # Runs the function at `position` as a tf.function, which only the method's object remembers.
    # It is a sum, so that the prefilter takes it for a tf.function.
    OWN_FUNCTION = FUNCTION | TRACES


NOTHING = Meaning(0)
MAKES_A_MODEL = Meaning.MODEL | Meaning.BUILD | Meaning.LOAD | Meaning.LIGHT_LOAD | Meaning.CLONE
CAN_LEAK = MAKES_A_MODEL | Meaning.LAYER | Meaning.ESTIMATOR | Meaning.RANDOM_OP | Meaning.FUNCTION
CALLS_A_FUNCTION = Meaning.TRIAL | Meaning.TUNER | Meaning.EACH | Meaning.TASK | Meaning.THREAD
REPEATS_A_FUNCTION = CALLS_A_FUNCTION | Meaning.HANDLER | Meaning.TIMER


class NamePatterns:
    """Names, of which any may have the shell's wildcards. A `*` matches dots too."""

    def __init__(self, names: list[str]) -> None:
        self.wildcards = [name for name in names if "*" in name or "[" in name]
        self.plain = frozenset(names).difference(self.wildcards)
        self.has_calls = any("(" in name for name in names)

    def __contains__(self, name: str) -> bool:
        return name in self.plain or any(fnmatchcase(name, each) for each in self.wildcards)


class Row(NamedTuple):
    """One fact about some names."""

    meaning: Meaning
    names: NamePatterns = NamePatterns([])
    owners: NamePatterns = NamePatterns(
        []
    )  # The key "in". In a dotted name, `()` stands for a call.
    title: str = ""  # What a message calls one repetition, such as "Optuna trial".
    position: int | None = None  # This and `keywords` say which argument the meaning is about.
    keywords: tuple[str, ...] = ()
    methods: NamePatterns = NamePatterns([])  # Those of a subclass, or of a class that it is given.
    parameters: tuple[str, ...] = ()  # In [[functions]], the first parameters.
    uses: str = ""  # In [[functions]], a pattern for a name in the function's body.
    imports: str = ""  # In [[functions]] and [[methods]], a package that the file must import.
    same_as: str = ""  # In [[methods]], the call that it is taken for.
    with_keywords: tuple[str, ...] = ()  # The call needs one of these arguments.
    without_keywords: tuple[str, ...] = ()  # With one of these, nothing is known of the call.
    with_text: tuple[str, ...] = ()  # The call needs a string, or a library's object, that matches.
    with_path: bool = False  # In [[methods]], it needs a URL's path as its first argument.
    only_functions: bool = False  # A class that it is given is not called as a handler.
    not_in: str = ""  # The package's releases, as a specifier, of which the row is not true.
    default_in: str = ""  # Those in which `with_keywords` is on unless it is turned off.
    default_unless: str = ""  # A string that turns that default off, wherever the file has it.
    keeps_results: bool = False  # The search holds what each trial returns.
    trains_results: bool = False  # The search trains the model that each trial returns.
    reported_at_call: bool = False  # The finding goes on this call, and not in the function.
    passes: str = ""  # The keyword that gives the number of trials.
    in_new_thread: bool = False  # Each trial has a thread of its own.
    task_limit: str = ""  # The end of the setting for the tasks after which a process is replaced.
    replaces_grown_workers: bool = False  # A worker's process ends once its memory has grown.
    fixed_names: bool = False  # On Keras 3, nothing in what it makes has an automatic name.
    # No file has these two. They are for a library that is only assumed to repeat a function.
    is_assumed: bool = False
    may_be_start_up: bool = False  # Not even a word of the call speaks of events.

    def matches(self, dotted: str) -> bool:
        owner, _, name = dotted.rpartition(".")
        if "(" in owner and not self.owners.has_calls:
            return False  # A wildcard alone does not stand for what a call gives.
        if name.endswith("()") and not self.names.has_calls:
            return False
        return name in self.names and owner in self.owners


class Package(NamedTuple):
    """The contents of one data file, which is named as the package is imported."""

    checked: str = ""  # The release whose source the rows were checked against.
    harmless: bool = False  # A name with no row keeps no model, frees none and repeats no function.
    callbacks: str = ""  # The title of a repetition, if any function that it is given is a handler.
    per_call: tuple[str, ...] = ()  # The methods that set up a subclass's new object for each call.
    is_keras: bool = False  # Whether it is Keras or TensorFlow itself.
    aliases: tuple[tuple[str, str], ...] = ()  # Prefixes of names, each with its usual spelling.
    distributions: tuple[tuple[str, list[str]], ...] = ()  # TensorFlow's relatives, by their role.
    calls: tuple[Row, ...] = ()  # The first row that matches a name counts.
    bases: tuple[Row, ...] = ()
    reruns: tuple[Row, ...] = ()  # It runs each script that imports it again and again.
    # These go by a name alone, since the object's type is seldom known.
    methods: tuple[Row, ...] = ()
    attributes: tuple[Row, ...] = ()
    functions: tuple[Row, ...] = ()
    mentions: tuple[Row, ...] = ()

    @property
    def makes_models(self) -> bool:
        """Whether a file that imports it can leak."""
        return self.is_keras or any(row.meaning & CAN_LEAK for row in self.calls)


def package_from(document: dict[str, Any]) -> Package:
    """Return a file's package. Raises TypeError or KeyError for what the schema lacks."""
    fields = {key.replace("-", "_"): value for key, value in document.items()}
    for key, value in fields.items():
        if isinstance(value, list):
            fields[key] = tuple(
                row_from(each) if isinstance(each, dict) else each for each in value
            )
        elif isinstance(value, dict):
            fields[key] = tuple(value.items())
    return Package(**fields)


def row_from(table: dict[str, Any]) -> Row:
    fields = {"owners" if key == "in" else key.replace("-", "_"): table[key] for key in table}
    for key, value in fields.items():
        if isinstance(value, list):
            fields[key] = (
                NamePatterns(value) if key in ("names", "owners", "methods") else tuple(value)
            )
    fields["meaning"] = Meaning[fields["meaning"].upper().replace("-", "_")]
    return Row(**fields)
