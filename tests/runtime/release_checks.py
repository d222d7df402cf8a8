"""What `release()` must leave alone. Each check runs in a process of its own, with TensorFlow.

test_release.py starts them, in the interpreter that `--tensorflow-python` names.
"""

import gc
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.python.eager import context
from tensorflow.python.framework import convert_to_constants

from flake8_keras_leaks.runtime import keras_release, release

X, Y = np.ones((8, 4), "float32"), np.ones((8, 1), "float32")


def trained(activation=None):
    layers = [keras.Input((4,)), keras.layers.Dense(3, activation), keras.layers.Dense(1)]
    model = keras.Sequential(layers)
    model.compile("sgd", "mse")
    model.fit(X, Y, verbose=0)
    return model


def release_thrice():
    """What the first call moves, a later one could lose."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            release()
    assert not [each for each in caught if "release()" in str(each.message)]


@tf.custom_gradient
def scaled(value):
    factor = 3 * tf.ones_like(value)
    return value * 1.0, lambda upstream: factor * upstream


def slope(function):
    point = tf.constant(1.0)
    with tf.GradientTape() as tape:
        tape.watch(point)
        result = function(point)
    return float(tape.gradient(result, point))


def numbers():
    values = [1, 2, 3]
    return tf.data.Dataset.from_generator(lambda: iter(values), tf.int32)


def check_a_live_model_predicts_the_same_and_trains_without_a_new_trace():
    model = trained("swish")
    before, train = model.predict(X, verbose=0), model.train_function
    release_thrice()
    assert (model.predict(X, verbose=0) == before).all()
    model.fit(X, before + 1, verbose=0)
    assert (model.predict(X, verbose=0) > before).all()
    assert model.train_function is train


def check_a_traced_function_keeps_its_custom_gradient():
    function = tf.function(lambda value: scaled(value))
    function(tf.constant(1.0))
    release_thrice()
    assert slope(function) == 3
    assert function.experimental_get_tracing_count() == 1


def check_a_custom_gradient_in_a_loop_a_branch_or_a_dropped_inner_function():
    @tf.function(autograph=False)
    def function(value):
        value = tf.while_loop(lambda i, _: i < 2, lambda i, v: (i + 1, scaled(v)), (0, value))[1]
        value = tf.cond(value > 0, lambda: scaled(value), lambda: value)
        return tf.function(lambda inner: scaled(inner))(value)

    function(tf.constant(1.0))
    release_thrice()
    assert slope(function) == 3**4


def check_a_custom_gradient_can_be_saved_and_loaded():
    module = tf.Module()
    module.run = tf.function(lambda value: scaled(value), [tf.TensorSpec([])])
    module.run(1.0)
    release_thrice()
    tf.saved_model.save(module, "saved")
    del module
    release_thrice()
    loaded = tf.saved_model.load("saved")
    release_thrice()
    assert slope(loaded.run) == 3


def check_a_function_that_is_frozen_later_keeps_its_gradient():
    flipped = tf.custom_gradient(lambda value: (value * 1.0, lambda upstream: -upstream))
    traced = tf.function(lambda value: flipped(value)).get_concrete_function(tf.constant(1.0))
    release_thrice()
    frozen = convert_to_constants.convert_variables_to_constants_v2(traced)
    del traced
    gc.collect()
    release_thrice()
    assert slope(frozen) == -1


def check_a_dropped_graph_is_freed():
    function = tf.function(lambda value: scaled(value))
    graph = weakref.ref(function.get_concrete_function(tf.constant(1.0)).graph)
    del function
    gc.collect()
    assert graph() is not None
    release_thrice()
    assert graph() is None


def check_a_model_that_is_compiled_again_lets_go_of_only_its_old_function():
    model = trained()
    old = weakref.ref(model.train_function)
    model.compile("sgd", "mse")
    model.fit(X, Y, verbose=0)
    new = model.train_function
    release_thrice()
    assert old() is None and model.train_function is new
    model.compile("sgd", "mse")
    model.fit(X, Y, verbose=0)


def check_live_datasets_and_functions_still_call_python():
    dataset = numbers()
    doubled = dataset.map(lambda n: tf.numpy_function(lambda v: np.int32(v * 2), [n], tf.int32))
    function = tf.function(lambda n: tf.py_function(lambda value: value + 1, [n], tf.int32))
    function(tf.constant(1))
    del dataset
    release_thrice()
    assert list(doubled.as_numpy_iterator()) == [2, 4, 6]
    assert int(function(tf.constant(2))) == 3


def check_an_iterator_outlives_its_dataset():
    early, dataset = iter(numbers()), numbers()
    release_thrice()
    late = iter(dataset.repeat(2))
    del dataset
    gc.collect()
    release_thrice()
    assert list(map(int, early)) == [1, 2, 3]
    assert list(map(int, late)) == [1, 2, 3] * 2


def check_a_dataset_that_the_collector_cannot_see():
    dataset = numbers()
    gc.freeze()
    release_thrice()
    assert list(dataset.as_numpy_iterator()) == [1, 2, 3]


def check_a_call_in_the_middle_of_fit():
    class Batches(keras.utils.Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            return X, Y

    hook = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: release())
    history = trained().fit(Batches(), validation_data=Batches(), epochs=3, callbacks=[hook])
    assert len(history.history["val_loss"]) == 3


def check_names_the_policy_and_scopes_stay():
    keras.mixed_precision.set_global_policy("mixed_float16")
    first = keras.layers.Dense(1)
    with keras.utils.custom_object_scope({"scaled": scaled}):
        release_thrice()
        assert keras.utils.get_registered_object("scaled") is scaled
    second = keras.layers.Dense(1)
    assert (second.compute_dtype, second.name == first.name) == ("float16", False)


def check_lookup_tables_stay():
    lookup = keras.layers.StringLookup(vocabulary=["a", "b"])
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)
    table.insert("a", 7)
    release_thrice()
    assert int(lookup(["b"])[0]) == 2
    assert int(table.lookup(tf.constant("a"))) == 7


def check_a_strategy_stays():
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    with strategy.scope():
        model = trained()
        release_thrice()
        assert tf.distribute.get_strategy() is strategy
    assert np.isfinite(model.fit(X, Y, verbose=0).history["loss"][0])


def check_a_graph_and_its_session_stay():
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        point = tf.constant(1.0)
        result, negated = scaled(point), tf.numpy_function(np.negative, [1], tf.int32)
        release_thrice()
        assert tf.compat.v1.get_default_graph() is graph
        assert session.run([tf.gradients(result, point)[0], negated]) == [3, -1]


def check_trials_in_threads():
    def trial(_):
        release()
        model = trained("swish")
        return model.fit(((X, Y) for _ in range(4)), steps_per_epoch=2, verbose=0).history["loss"]

    trial(0)  # On 2.15 the first use of tf.keras is not thread-safe.
    with ThreadPoolExecutor(4) as pool:
        assert np.isfinite(list(pool.map(trial, range(8)))).all()


def check_an_object_that_iterates_over_its_own_generator_is_freed():
    class Fold:
        def __init__(self):
            self.dataset = tf.data.Dataset.from_generator(self.rows, tf.float32)
            self.batches = iter(self.dataset)

        def rows(self):
            yield from X

    folds = weakref.WeakSet()
    for _ in range(4):
        release()
        fold = Fold()
        next(fold.batches)
        folds.add(fold)
    release()
    assert list(folds) == [fold]
    assert len(list(fold.batches)) == len(X) - 1


def check_python_functions_in_branches_and_inner_functions():
    def plus(n, more):
        return tf.numpy_function(lambda value: np.int32(value + more), [n], tf.int32)

    @tf.function(autograph=False)
    def function(n):
        n = tf.cond(n > 0, lambda: plus(n, 1), lambda: n)
        return tf.function(lambda inner: plus(inner, 10))(n)

    function(tf.constant(1))
    gc.collect()
    release_thrice()
    assert int(function(tf.constant(2))) == 13


def check_ops_in_other_threads_never_fail():
    def work(_):
        count = 0
        while not stop.is_set():
            count += 1
            variable = tf.Variable(tf.ones(count % 50 + 1), name=f"v{count}")
            assert int(tf.reduce_sum(variable + 1)) == 2 * (count % 50 + 1)

    stop = threading.Event()
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(work, range(3))
        try:
            for _ in range(300):
                keras_release._drop_stateless_kernels()  # The rest of release() takes far longer.
                time.sleep(0.002)
        finally:
            stop.set()
        assert list(results) == [None] * 3


def check_it_does_not_start_tensorflow():
    context._reset_context()
    release_thrice()
    tf.config.threading.set_inter_op_parallelism_threads(
        3
    )  # It raises once TensorFlow has started.


def check_a_changed_private_part_gives_one_warning_and_the_rest_is_freed():
    from tensorflow.python.framework import ops

    def has_kernels_for_variables():
        return any("VarHandleOp" in name for name in context.context().list_function_names())

    tf.Variable(1.0)
    assert has_kernels_for_variables()
    del ops._gradient_registry
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        release()
        release()
    [warning] = caught
    assert "registered gradients" in str(warning.message)
    assert warning.filename == __file__
    assert not has_kernels_for_variables()


def check_it_does_not_raise_when_warnings_are_errors():
    from tensorflow.python.framework import ops

    del ops._gradient_registry
    warnings.simplefilter("error")
    assert release() is None
