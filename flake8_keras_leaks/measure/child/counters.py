"""Counts what the libraries make, by the lines of the project that were running.

There is one *counter* for each kind of thing and each such stack of lines. Most go down again when
the thing is freed, so one that rises from pass to pass points to a candidate cause of a leak.
"""

from __future__ import annotations

import inspect
import reprlib
import sys
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any, Tuple

from .hooks import Hooks
from .instrument import source_file

Stack = Tuple[Tuple[str, int], ...]  # Files and lines, outermost first.

# Things that are alive.
MODELS, LAYERS, GRAPHS, DATASETS, SOURCES = "models", "layers", "graphs", "datasets", "sources"
VALUE_TRACES, SHAPE_TRACES, OBJECT_TRACES = "value traces", "shape traces", "object traces"
FIGURES = "figures"
# Entries of TensorFlow's kernel cache.
NAMES, OPTIMIZER_NAMES, SEEDS, TOKENS = "names", "optimizer names", "seeds", "tokens"
DATASET_SHAPES = "dataset shapes"
KERNELS = (NAMES, OPTIMIZER_NAMES, SEEDS, TOKENS, DATASET_SHAPES)
# Things that were made, whether or not they are still there.
MODELS_BUILT, LAYERS_BUILT, GRADIENTS, OPS = "models built", "layers built", "gradients", "ops"
XLA, JAX, ONEDNN_SHAPES = "xla", "jax", "onednn shapes"

TF = "tensorflow.python"
OP_CREATED = f"{TF}.framework.ops:Graph._create_op_internal"
TRACED = f"{TF}.framework.func_graph:func_graph_from_py_func"
KERAS_2 = ("keras.src.engine", "tf_keras.src.engine", "keras.engine")
LOADED = "loaded"  # The example of a model that comes from a file.
INPUT, WEIGHTS = "an input", "weights"  # What has a shape, as an example names it.
REMEMBERED = 20_000  # Names or shapes. Past that many, the memory for them would itself grow.


def is_model(value: object) -> bool:
    return any(
        each.__name__ == "Model" and "keras" in each.__module__ for each in type(value).__mro__
    )


def tape_is_recording() -> bool:
    is_empty = getattr(sys.modules.get(f"{TF}.pywrap_tfe"), "TFE_Py_TapeSetIsEmpty", None)
    return is_empty is not None and not is_empty()


def is_building_graph() -> bool:
    return f"{TF}.eager.context" in sys.modules and not _is_eager()


def is_tracing() -> bool:
    inside_function = getattr(sys.modules.get("tensorflow"), "inside_function", None)
    return inside_function is not None and bool(inside_function())


@dataclass
class Totals:
    """Counts work in the whole process, whichever line it is for."""

    model_calls: int = 0  # Of layers and of traced functions.
    traces: int = 0
    ops: int = 0
    constant_bytes: int = 0
    collections: int = 0  # Calls of gc.collect().

    def listen(self, hooks: Hooks) -> None:
        hooks.after(OP_CREATED, self._op)
        hooks.after(TRACED, self._trace)
        hooks.after("gc:collect", self._collection)

    def _collection(self, *_: Any, **__: Any) -> None:
        self.collections += 1

    def _op(self, op: Any, /, *_: Any, **__: Any) -> None:
        self.ops += 1
        if op.type == "Const":
            value = op.outputs[0]
            self.constant_bytes += (value.shape.num_elements() or 0) * value.dtype.size

    def _trace(self, *_: Any, **__: Any) -> None:
        self.traces += not is_tracing()  # The body of a tf.cond is traced here too.


class Counters:
    def __init__(self, in_project: Callable[[FrameType], bool]) -> None:
        self.counts: dict[tuple[str, Stack], int] = {}
        self.examples: dict[tuple[str, Stack], str] = {}  # The latest for each counter.
        self._in_project = in_project
        self._kernels: dict[str, set[int]] = {kind: set() for kind in KERNELS}
        self._shapes: set[int] = set()
        self._layers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._arguments: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self._has_xla = False
        self.totals = Totals()

    def listen(self, hooks: Hooks) -> None:
        self.totals.listen(hooks)
        listeners: dict[str, Callable[..., None]] = {
            OP_CREATED: self._op,
            TRACED: self._trace,
            f"{TF}.data.ops.dataset_ops:DatasetV2.__init__": self._dataset,
            f"{TF}.framework.ops:RegisterGradient.__call__": self._gradient,
            f"{TF}.framework.random_seed:get_seed": self._seed,
            f"{TF}.ops.script_ops:FuncRegistry.insert": self._python_function,
            f"{TF}.ops.resource_variable_ops:_variable_handle_from_shape_and_dtype": self._variable,
            f"{TF}.eager.context:Context.clear_kernel_cache": self._kernel_cache_emptied,
            f"{TF}.eager.context:Context.remove_function": self._function_removed,
            f"{TF}.eager.polymorphic_function.polymorphic_function:Function._initialize": self._jit,
            f"{TF}.eager.polymorphic_function.concrete_function:ConcreteFunction._call_flat": (
                self._function_call
            ),
            "jax._src.compiler:compile_or_get_cached": lambda *_, **__: self._count(JAX),
            "matplotlib.pyplot:new_figure_manager": self._figure,
            "keras.src.layers.layer:Layer._initialize_tracker": self._layer,
            "keras.src.layers.input_spec:assert_input_compatibility": self._layer_call,
        }
        for engine in KERAS_2:
            listeners[f"{engine}.base_layer:Layer._init_set_name"] = self._layer
            listeners[f"{engine}.training:Model._init_batch_counters"] = self._layer
            listeners[f"{engine}.input_spec:assert_input_compatibility"] = self._layer_call
        for hook_point, listener in listeners.items():
            hooks.after(hook_point, listener)

    def stack(self, frame: FrameType | None) -> Stack:
        lines = []
        while frame is not None:
            if self._in_project(frame):
                lines.append((source_file(frame.f_code), frame.f_lineno or 0))
            frame = frame.f_back
        return tuple(reversed(lines))

    def _count(self, kind: str, example: str = "", while_alive: object = None) -> None:
        counter = kind, self.stack(sys._getframe(1))
        if while_alive is not None:
            weakref.finalize(while_alive, self._freed, counter).atexit = False
        self.counts[counter] = self.counts.get(counter, 0) + 1
        self.examples[counter] = example

    def _freed(self, counter: tuple[str, Stack]) -> None:
        self.counts[counter] -= 1

    def _layer(self, _: None, layer: Any, /, *__: Any, **___: Any) -> None:
        if id(layer) not in self._layers:
            self._layers[id(layer)] = layer
            alive, built = (MODELS, MODELS_BUILT) if is_model(layer) else (LAYERS, LAYERS_BUILT)
            self._count(alive, while_alive=layer)
            self._count(
                built, LOADED if built == MODELS_BUILT and _is_called_from("saving") else ""
            )

    def _op(self, _: Any, graph: Any, /, *__: Any, **___: Any) -> None:
        if not graph.building_function:
            self._count(OPS)

    def _figure(self, manager: Any, /, *_: Any, **__: Any) -> None:
        self._count(FIGURES, while_alive=manager)

    def _gradient(self, *_: Any) -> None:
        self._count(GRADIENTS)

    def _trace(
        self, graph: Any, /, name: str, python_func: Any, args: Any, kwargs: Any, *_: Any, **__: Any
    ) -> None:
        if not _is_eager():
            return  # The graph around it holds this one.
        self._count(GRAPHS, while_alive=graph)
        arguments = _described_arguments(python_func, args, kwargs)
        previous = self._arguments.get(python_func, arguments)
        self._arguments[python_func] = arguments
        for parameter, (kind, text, identity) in arguments.items():
            _, before, old_identity = previous.get(parameter, (kind, "nothing", None))
            if (before, old_identity) != (text, identity):
                change = (
                    f"is a new {text}" if kind == OBJECT_TRACES else f"was {before}, then {text}"
                )
                self._count(kind, f"`{parameter}` of {name}() {change}", while_alive=graph)
                break

    def _jit(self, _: None, function: Any, /, *__: Any, **___: Any) -> None:
        if function._jit_compile:
            self._has_xla = True
            self._count(XLA)

    def _dataset(self, _: None, dataset: Any, /, *__: Any, **___: Any) -> None:
        if _is_eager():
            self._count(DATASETS, while_alive=dataset)
            shapes = [tuple(shape) for shape in dataset._flat_shapes if shape.rank]
            if shapes:
                self._kernel(DATASET_SHAPES, tuple(shapes), str(max(shapes, key=len)))

    def _python_function(self, token: str, _: Any, function: Any) -> None:
        if _is_eager():
            self._kernel(TOKENS, token)
        else:
            self._count(SOURCES, while_alive=function)

    def _seed(self, seeds: Any, /, *_: Any, **__: Any) -> None:
        if _is_eager():
            self._kernel(SEEDS, seeds)

    def _variable(
        self, _: Any, /, shape: Any, dtype: Any, shared_name: Any, name: str, *__: Any, **___: Any
    ) -> None:
        if _is_eager():
            kind = OPTIMIZER_NAMES if _is_called_from("optimizer") else NAMES
            self._kernel(kind, (name, str(shape)), name.rstrip("/"))
            self._shape(WEIGHTS, [tuple(shape)])

    def _kernel(self, kind: str, attributes: object, example: str = "") -> None:
        if _is_new(attributes, self._kernels[kind]):
            self._count(kind, example)

    def _kernel_cache_emptied(self, *_: Any) -> None:
        self._forget_kernels(KERNELS)

    def _function_removed(self, _: None, __: Any, name: Any) -> None:
        """Forget the counted kernels when release() drops those of eager ops.

        It drops them by removing their functions, and leaves those of random ops.
        """
        if isinstance(name, str) and name.startswith("__wrapped__"):
            self._forget_kernels([kind for kind in KERNELS if kind != SEEDS])

    def _forget_kernels(self, kinds: Sequence[str]) -> None:
        if any(self._kernels[kind] for kind in kinds):
            self._kernels.update({kind: set() for kind in kinds})
            self.counts.update(
                {counter: 0 for counter in self.counts.copy() if counter[0] in kinds}
            )

    def _function_call(self, _: Any, function: Any, /, *args: Any, **kwargs: Any) -> None:
        self.totals.model_calls += 1
        tensors = args[0] if args else ()
        self._shape(INPUT, [each._shape_tuple() for each in tensors[:4]])

    def _layer_call(self, _: None, spec: Any, inputs: Any, /, *__: Any, **___: Any) -> None:
        self.totals.model_calls += 1
        if type(inputs).__name__ == "EagerTensor":
            self._shape(INPUT, [inputs._shape_tuple()])

    def _shape(self, of: str, shapes: list[Any]) -> None:
        if shapes and _is_new((of, *shapes), self._shapes) and _is_eager():
            if self._has_xla and of == INPUT:
                self._count(XLA)
            elif _has_onednn():
                self._count(ONEDNN_SHAPES, f"{of} of shape {max(shapes, key=len)}")


def _is_eager() -> bool:
    return bool(sys.modules[f"{TF}.eager.context"].executing_eagerly())


def _is_called_from(package: str) -> bool:
    """Whether a library's package with this word in its name is on the stack."""
    frame: FrameType | None = sys._getframe()
    while frame and package not in str(frame.f_globals.get("__package__")):
        frame = frame.f_back
    return frame is not None


def _has_onednn() -> bool:
    return bool(sys.modules[f"{TF}.util._pywrap_util_port"].IsMklEnabled())


def _is_new(value: object, seen: set[int]) -> bool:
    if hash(value) in seen:
        return False
    if len(seen) >= REMEMBERED:
        seen.clear()
    seen.add(hash(value))
    return True


def _described_arguments(function: Any, args: Any, kwargs: Any) -> dict[str, tuple[str, str, Any]]:
    """Return, by parameter, the kind of trace that a change causes, a text and an identity."""
    try:
        bound = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    except (TypeError, ValueError):
        bound = {**{f"argument {index}": each for index, each in enumerate(args, 1)}, **kwargs}
    return {name: _described(value) for name, value in bound.items()}


def _described(value: Any) -> tuple[str, str, Any]:
    if value is None or isinstance(value, (int, float, str, bytes)):
        return VALUE_TRACES, reprlib.repr(value), hash(value)
    if isinstance(value, (list, tuple, dict)):
        parts = [
            _described(each) for each in (value.values() if isinstance(value, dict) else value)
        ]
        kinds = {kind for kind, _, _ in parts}
        kind = next((each for each in (OBJECT_TRACES, VALUE_TRACES) if each in kinds), SHAPE_TRACES)
        text = ", ".join([text for _, text, _ in parts[:3]] + ["..."] * (len(parts) > 3))
        return kind, f"[{text}]", hash(tuple(parts))
    if type(value).__name__ in ("SymbolicTensor", "Tensor"):
        return SHAPE_TRACES, f"a tensor of shape {value.shape}", value.dtype.name
    return OBJECT_TRACES, type(value).__name__, id(value)
