"""`release()` frees what TensorFlow keeps of dropped Keras models, and changes no result.

It is from flake8-keras-leaks (MIT licence), and needs only Python 3.8 and the standard library.
"""

from __future__ import annotations

import contextlib
import gc
import re
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

# The text attribute by which an op names a Python function.
_FUNCTION_ATTRIBUTES = {
    "IdentityN": "_gradient_op_type",
    **dict.fromkeys(("PyFunc", "PyFuncStateless", "EagerPyFunc"), "token"),
}
# An op with one of these attributes has state in its kernel, such as its place in a sequence.
_STATE_ATTRIBUTES = {"seed", "shared_name", "first_n"}
_STATE_IS_ELSEWHERE = re.compile(r"VarHandleOp|\w*HashTable\w*|SummaryWriter")
_EAGER_OP = re.compile(r"__wrapped__([A-Z][^_]*)_")
_KERAS_2_MODELS = (
    "keras.engine.training",
    "keras.src.engine.training",
    "tf_keras.src.engine.training",
)
_releasing = threading.RLock()
_has_warned = False


def release() -> None:
    """Free what is still held of the models and data sources that you have dropped.

    Call it once on each pass of a loop, or in each trial. Whatever you still hold goes on working,
    random sequences go on where they were, and Keras's global state is not touched.

    It never raises. If a private part of TensorFlow is not as expected, it warns once and frees
    the rest. What XLA has compiled for TensorFlow is freed only when the process ends.
    """
    with _trying("JAX's caches"):
        _empty_jax_caches()
    if "tensorflow" not in sys.modules:
        gc.collect()  # A model is a reference cycle, so its weights wait for the collector.
        return
    with _releasing:
        with _trying("functions from before compile()"):
            _forget_replaced_functions()
        with _trying("TensorFlow Probability's cache"):
            _forget_traced_bijections()
        with contextlib.ExitStack() as after_collecting:
            with _trying("registered gradients"):
                _weaken_gradients(after_collecting)
            with _trying("old data sources"):
                _weaken_python_functions(after_collecting)
            gc.collect()
        with _trying("the kernel cache"):
            _drop_stateless_kernels()


@contextlib.contextmanager
def _trying(what: str) -> Iterator[None]:
    global _has_warned
    try:
        yield
    except Exception as error:
        if not _has_warned:
            _has_warned = True
            with contextlib.suppress(Warning):  # Under `-W error` a warning is raised.
                warnings.warn(
                    f"release() cannot free {what} on this version ({error!r}), so memory may "
                    "still grow. Upgrade flake8-keras-leaks and run `keras-leaks check --fix`.",
                    RuntimeWarning,
                    stacklevel=4,
                )


def _empty_jax_caches() -> None:
    # TensorFlow imports JAX wherever it is installed, so Keras's choice is what counts.
    backend = sys.modules.get("keras.src.backend.config")
    if backend and "jax" in sys.modules and backend.backend() == "jax":
        sys.modules["jax"].clear_caches()


def _forget_replaced_functions() -> None:
    """In Keras 2, a model still counts a reference to each function that `compile` replaced."""
    modules = filter(None, map(sys.modules.get, _KERAS_2_MODELS))
    for model in (each for module in modules for each in _instances(module.Model)):
        attributes = list(vars(model).values())
        counts = vars(model).get("_obj_reference_counts_dict", {})
        for each in list(counts):
            if hasattr(type(each), "get_concrete_function") and id(each) not in map(id, attributes):
                del counts[each]


def _forget_traced_bijections() -> None:
    """Drop the cached tensors of finished traces. The others stay, to keep inverses exact."""
    module = sys.modules.get("tensorflow_probability.python.internal.cache_util")
    for cache in _instances(module.EphemeralDict) if module else ():
        for key in list(cache):
            graphs = (getattr(reference(), "graph", None) for reference in key.ref_set)
            if any(getattr(graph, "structured_outputs", None) is not None for graph in graphs):
                key.cancel()
                cache.pop(key, None)


def _weaken_gradients(after_collecting: contextlib.ExitStack) -> None:
    """For one collection, let each custom gradient be held only by the graphs that use it.

    Tracing a `tf.custom_gradient`, as every optimizer does, registers a function for good, and
    that function holds the whole graph.
    """
    from tensorflow.python.framework import ops

    def restore(name: str, reference: weakref.ref[Any]) -> None:
        registry[name]["type"] = reference()
        if registry[name]["type"] is None:
            del registry[name]

    registry = ops._gradient_registry._registry
    held = {
        name: entry["type"]
        for name, entry in registry.copy().items()
        if name.startswith("CustomGradient-") and type(entry["type"]) not in weakref.ProxyTypes
    }
    # A gradient that no graph names yet, as in a thread that is still tracing, stays as it is.
    for name in _give_to_graphs(held):
        after_collecting.callback(restore, name, weakref.ref(held[name]))
        registry[name]["type"] = weakref.proxy(held[name])


def _weaken_python_functions(after_collecting: contextlib.ExitStack) -> None:
    """For one collection, let each Python function be held only by what may call it.

    `fit` reads a `Sequence` or a generator through such a function, which holds the data, and
    before TensorFlow 2.22 this thread's default graph holds the function for good.
    """
    import tensorflow as tf
    from tensorflow.python.ops import script_ops

    functions = dict(script_ops._py_funcs._funcs.copy())
    if not functions or not tf.executing_eagerly():
        return
    for pipeline in _opaque_pipelines():
        # The functions that it calls are among those that exist when it is first seen.
        _owned_by(pipeline).setdefault("functions", functions)
    held = getattr(tf.compat.v1.get_default_graph(), "_py_funcs_used_in_graph", [])
    # After gc.freeze() an older function is out of sight, and so are the graphs that use it.
    in_sight = gc.get_referrers(*{getattr(each, "__code__", type(each)) for each in held})
    movable = set(map(id, held)) & set(map(id, in_sight))
    by_token = {token: each for token, each in functions.items() if id(each) in movable}
    _give_to_graphs(by_token)
    survivors = weakref.WeakValueDictionary(by_token)
    after_collecting.callback(lambda: held.extend(survivors.values()))
    held[:] = [each for each in held if id(each) not in movable]


def _opaque_pipelines() -> list[Any]:
    """Return the tensors and iterators that may hide a dataset, as in a dataset of datasets."""
    import tensorflow as tf
    from tensorflow.python.data.ops import dataset_ops, iterator_ops
    from tensorflow.python.framework import ops

    for dataset in _instances(dataset_ops.DatasetV2):
        tensor = vars(dataset).get("_variant_tensor_attr")
        if isinstance(tensor, ops.EagerTensor) and type(dataset) is not dataset_ops._VariantDataset:
            _owned_by(tensor)[id(dataset)] = dataset  # A graph may have captured the tensor alone.
            tensor._keras_leaks_is_traceable = True
    tensors = [each for each in _instances(ops.EagerTensor) if each.dtype == tf.variant]
    return [
        *(each for each in tensors if not hasattr(each, "_keras_leaks_is_traceable")),
        *(each for each in _instances(iterator_ops.OwnedIterator) if "_dataset" not in vars(each)),
    ]


def _give_to_graphs(functions: dict[str, Any]) -> set[str]:
    """Have each graph hold those of the functions that it names. Return all such names."""
    from tensorflow.python.framework import ops

    given = set()
    # A graph that is still being constructed, or has been taken apart, lacks this attribute.
    graphs = _instances(ops.Graph) if functions else []
    for graph in (each for each in graphs if hasattr(each, "_reduced_shape_cache")):
        for name in _functions_named_in(graph) & functions.keys():
            given.add(name)
            owner = graph
            _owned_by(owner)[name] = functions[name]
            # The body of a loop or a branch can be rebuilt from the function around it.
            while getattr(owner := getattr(owner, "outer_graph", None), "building_function", False):
                _owned_by(owner)[name] = functions[name]
    return given


def _functions_named_in(graph: Any) -> set[str]:
    names = set()
    for op in graph.get_operations():
        if op.type in _FUNCTION_ATTRIBUTES:
            with contextlib.suppress(ValueError):  # This op does not have the attribute.
                names.add(op.get_attr(_FUNCTION_ATTRIBUTES[op.type]).decode())
    return names


def _drop_stateless_kernels() -> None:
    """Drop the cached kernels of eager ops. There is one for each name that a variable has had.

    Emptying the whole cache would restart every seeded sequence, in live traced functions too.
    But each eager op runs as a function of its own, and removing that drops only its kernels.
    """
    from tensorflow.python.eager import context
    from tensorflow.python.framework import op_def_registry

    def has_state(op: str) -> bool:
        attributes = {each.name for each in op_def_registry.get(op).attr}
        return bool(attributes & _STATE_ATTRIBUTES) and not _STATE_IS_ELSEWHERE.fullmatch(op)

    eager = context.context_safe()
    if not (eager and eager._initialized and eager.executing_eagerly()):
        return  # Starting TensorFlow would take a GPU, and fix settings that are yet to be made.
    with _other_threads_paused() as running:
        for name in eager.list_function_names():
            op = _EAGER_OP.match(name)
            if op and op_def_registry.get(op[1]) and op[1] not in running and not has_state(op[1]):
                eager.remove_function(name)


@contextlib.contextmanager
def _other_threads_paused() -> Iterator[set[str]]:
    """Hold back other threads' next eager ops, and yield the names of those that may be running.

    An op fails if its function is removed just as it starts.
    """
    from tensorflow.python import pywrap_tfe

    def waiting(execute: Callable[..., Any]) -> Callable[..., Any]:
        def wait_and_execute(*arguments: Any) -> Any:
            if threading.get_ident() != this_thread:
                done.wait(10)  # A finalizer in the releasing thread may be waiting for this one.
            return execute(*arguments)

        return wait_and_execute

    this_thread, done = threading.get_ident(), threading.Event()
    api = vars(pywrap_tfe)
    originals = {name: api[name] for name in ("TFE_Py_FastPathExecute", "TFE_Py_Execute")}
    api.update({name: waiting(execute) for name, execute in originals.items()})
    try:
        # The Python function that runs an op has the op's name among its constants.
        yield {
            constant.decode("latin-1") if isinstance(constant, bytes) else constant
            for thread, top in sys._current_frames().items()
            if thread != this_thread
            for frame, _ in traceback.walk_stack(top)
            for constant in frame.f_code.co_consts
            if isinstance(constant, (str, bytes))
        }
    finally:
        api.update(originals)
        done.set()


def _owned_by(owner: Any) -> dict[Any, Any]:
    """Return a table that lives as long as the owner does."""
    owned: dict[Any, Any] = getattr(owner, "_keras_leaks_owned", {})
    owner._keras_leaks_owned = owned
    return owned


def _instances(base: type) -> list[Any]:
    """gc.get_objects() would also take hold of other threads' half-built tuples, and break them."""
    classes = [base]
    for each in classes:
        classes += type.__subclasses__(each)
    return [each for each in gc.get_referrers(*classes) if type(each) in classes]
