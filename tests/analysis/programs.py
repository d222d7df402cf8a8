"""Random programs that reach their models through a few helpers, each called many times."""

# Each public helper calls another, so that one call site is reached with many arguments.
HELPERS = """\
import functools, os
import keras
import numpy as np
import tensorflow as tf

def build(width=1):
    return keras.Sequential([keras.layers.Dense(width)])
def build_deep(activation):
    layers = [keras.layers.Dense(9), keras.layers.Dense(9, activation=activation)]
    model = keras.Sequential([*layers, keras.layers.Dropout(0.1), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(), metrics=[keras.metrics.AUC(), keras.metrics.AUC()])
    return model
def ready(model):
    model.compile(optimizer="adam", loss="mse")
    return model
def train(model):
    return ready(model).fit(np.zeros(3))

class Box:
    def __init__(self, model=None):
        self.model, self.items, self.table, self.is_set = model, [], {}, False
    def _read(self):
        print("reading")
        return self.model
    def read(self):
        return self._read()
    def _write(self, model):
        print("writing")
        self.model = model
    def write(self, model):
        self._write(model)
    def renew(self):
        self.write(build())
    def _lazy(self):
        if self.model is None:
            self.model = build()
        return self.model
    def lazy(self):
        return self._lazy()
    def _unless_set(self):
        return build() if not self.is_set else self.model
    def unless_set(self):
        return self._unless_set()
    def _add(self, model):
        self.items.append(model)
    def add(self, model):
        self._add(model)
    def _cached(self, key):
        if key not in self.table:
            self.table[key] = build()
        return self.table[key]
    def cached(self, key):
        return self._cached(key)

def _item(items, key):
    print("looking")
    return items[key]
def item(items, key):
    return _item(items, key)
def _passes(settings):
    return range(settings["passes"])
def passes(settings):
    return _passes(settings)
def _trainer(model):
    print("making")
    return lambda: train(model)
def trainer(model):
    return _trainer(model)
def new_trainer():
    return trainer(build())
def bound(model):
    return functools.partial(train, model)
def _is_first(index):
    print("testing")
    return index == 0
def is_first(index):
    return _is_first(index)
def is_missing(path):
    return not os.path.exists(path)
def _apply(function):
    return function()
def apply(function):
    return _apply(function)
def memoised():
    model = None
    def get():
        nonlocal model
        if model is None:
            model = build()
        return model
    print("memoising")
    return get
def _maybe_write(box, model):
    if os.environ.get("WRITE"):
        box.write(model)
def maybe_write(box, model):
    _maybe_write(box, model)
def _each(models):
    for model in models:
        yield ready(model)
def each(*models):
    return _each(models)
def _fresh():
    keras.backend.clear_session()
def maybe_fresh(wanted):
    if wanted:
        _fresh()
def boxed(model):
    return Box(model)

shared = None
def _the_one():
    global shared
    if shared is None:
        shared = build()
    return shared
def the_one():
    return _the_one()
def _make():
    return build()
def make():
    print("making")
    return _make()
def make_the_same():
    global _make
    _make = the_one
def forget():
    global shared
    shared = None

def _prefix(data, length):
    print("cutting")
    return data[None, :length]
def prefix(data, length):
    return _prefix(data, length)
def _longer(dataset):
    return dataset.shuffle(3)
def longer(dataset):
    return _longer(dataset)
def _traced(function):
    return tf.function(function)
def traced(function):
    return _traced(function)
def _load(path):
    return keras.models.load_model(path)
def load(path):
    return _load(path)
def _build_large():
    x = keras.Input((3,))
    for block in range(9):
        x = keras.layers.Dropout(0.1)(keras.layers.Dense(3)(x))
    return keras.Model(x, x)
def build_large():
    return _build_large()

@tf.function
def step(rate):
    return tf.constant(1.0) * rate
def _scaled(number):
    print("scaling")
    return number * 2
def scaled(number):
    return _scaled(number)

def _touch(box):
    box.items.append(len(box.items))
    return box.model
def touch(box):
    return _touch(box)
def _notify(box):
    box.items.append(1)
    if box.model is not None:
        return box.model()
def notify(box):
    return _notify(box)
def descend(log, depth):
    log.append(depth)
    if deeper():
        descend(log, depth - 1)
    return build()
def explore(box):
    return descend(box.items, input())
"""
START = """\
from helpers import *
a, b, c = Box(), Box(build()), Box(build())
get, notes, dataset = memoised(), np.load("notes.npy"), tf.data.Dataset.range(3)
m, n, kept, i = build(), build(), [], 0
"""
CHOICES = {
    "box": ["a", "b", "c"],
    "name": ["m", "n"],
    "number": ["i", "i", "0", "2", "20", "scaled(i)", "scaled(3)"],
    "model": [
        *("{name}", "{name}", "build()", "build({number})", "the_one()", "apply(build)"),
        *("{box}.read()", "{box}.read()", "{box}.lazy()", "{box}.lazy()", "{box}.unless_set()"),
        *("{box}.cached({number})", "boxed({name}).read()", "apply({box}.lazy)"),
        *("build_deep('swish')", "build_deep('relu')", "make()", "make()"),
        *("load({number})", "load('m.keras')", "build_large()", "build_large()"),
        *("get()", "get()", "memoised()()", "apply(get)", "apply(lambda: {name})"),
        *("item([{name}, build()], 0)", "item([build(), {name}], 0)", "item({box}.items, 0)"),
    ],
    "statement": [
        *("{model}", "{model}", "{name} = {model}", "train({model})", "{model}.fit(x)"),
        *("{model}.predict(prefix(notes, {number}))", "traced(step)({number})"),
        *("dataset = longer(dataset)", "{model}.fit(dataset)", "kept.append(train({model}))"),
        *("{box} = Box()", "{box} = Box({model})", "{box} = boxed({model})"),
        *("{box}.write({model})", "{box}.write(None)", "{box}.renew()", "{box}.add({model})"),
        *("{box}.is_set = True", "kept.append({box})", "kept.append({model})", "forget()"),
        *("maybe_fresh({box}.is_set)", "apply({name}.summary)", "apply({box}.renew)"),
        *("make_the_same()", "def apply(function): return None"),
        *("trainer({model})()", "new_trainer()()", "bound({model})()", "step({number})"),
        *("get = memoised()", "get = {box}.lazy", "maybe_write({box}, {model})"),
        *(
            "for one in each({model}, {name}): one.fit(x)",
            "[{model} for j in range(9)]",
            "[train({model}) for j in range(9)]",
        ),
        *("if is_first(i): {model}", "if is_missing('m.keras'): {model}", "if flag: {model}"),
    ],
    "loop": [
        "for i in range(50):",
        "for i in passes(dict(passes=50, other=2)):",
        "for i in passes(dict(passes=2, other=50)):",
    ],
}

# These change the object that they are given, so no summary fits, and widening sets in.
TANGLES = ["touch({})", "notify({})", "explore({})", "train(touch({}))", "kept.append(explore({}))"]
OTHER_BOXES = ["a", "Box()", "Box(1)", "b", "Box(build())", "Box(build)", "Box(the_one)"]


class _Filler(dict):
    def __init__(self, random):
        self.random = random

    def __missing__(self, key):
        return self.random.choice(CHOICES[key]).format_map(self)


def random_program(random):
    filler, lines = _Filler(random), []
    for _ in range(3):
        # Much the same statement comes several times, since only then is a summary tried.
        forms = random.sample(CHOICES["statement"], 3)
        lines += [random.choice(forms).format_map(filler) for _ in range(random.randint(0, 3))]
        lines.append(filler["loop"])
        lines += [f"    {random.choice(forms)}".format_map(filler) for _ in range(8)]
    main = START + "\n".join(lines) + "\n"
    if random.random() < 0.3:
        return {"main.py": main.replace("from helpers import *\n", HELPERS)}
    return {"main.py": main, "helpers.py": HELPERS}


def tangled_program(random):
    """One helper is called on many plain objects, and only then on what may leak."""
    form, last = random.choices(TANGLES, k=2)
    boxes = ["Box()"] * 7 + random.choices(OTHER_BOXES, k=2)
    lines = [*map(form.format, boxes), last.format(random.choice(OTHER_BOXES))]
    loop = "for i in range(50):\n" + "".join(f"    {line}\n" for line in lines)
    return {"main.py": START + loop, "helpers.py": HELPERS}
