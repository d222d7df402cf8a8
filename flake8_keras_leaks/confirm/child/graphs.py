"""Counts TensorFlow's graph work, and keeps the probes in code that AutoGraph converts.

TensorFlow has no public hooks for either. If one of these internals is ever missing, the program
still runs, and that count stays at zero.
"""

from __future__ import annotations

import ast
import functools
import sys
import threading
import weakref
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .instrument import FUNCTIONS, in_order

if TYPE_CHECKING:
    from .program import Sources

counts = SimpleNamespace(ops=0, traces=0, constant_bytes=0, live_datasets=0)


def building_graph() -> bool:
    executing_eagerly = getattr(sys.modules.get("tensorflow"), "executing_eagerly", None)
    return executing_eagerly is not None and not executing_eagerly()


def hook_on_import(sources: Sources) -> None:
    """TensorFlow is left for the program to import, as it may set variables for it first."""
    hooks: dict[str, Callable[[Any], None]] = {
        "tensorflow.python.framework.ops": _count_ops,
        "tensorflow.python.framework.func_graph": _count_traces,
        "tensorflow.python.data.ops.dataset_ops": _count_datasets,
        "tensorflow.python.autograph.pyct.parser": functools.partial(_keep_probes, sources),
    }

    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in hooks else None
        if spec is None:
            return None
        exec_module = spec.loader.exec_module

        def exec_and_hook(module: Any) -> None:
            exec_module(module)
            try:
                hooks[name](module)
            except AttributeError as error:
                print(f"keras-leaks: graphs are not measured in full: {error}", file=sys.stderr)

        spec.loader.exec_module = exec_and_hook
        return spec  # type: ignore[no-any-return]

    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def _count_ops(ops: Any) -> None:
    create = ops.Graph._create_op_internal

    @functools.wraps(create)
    def counted(*args: Any, **kwargs: Any) -> Any:
        op = create(*args, **kwargs)
        counts.ops += 1
        if op.type == "Const":
            value = op.outputs[0]
            counts.constant_bytes += (value.shape.num_elements() or 0) * value.dtype.size
        return op

    ops.Graph._create_op_internal = counted


def _count_traces(func_graph: Any) -> None:
    trace = func_graph.func_graph_from_py_func
    thread = threading.local()

    @functools.wraps(trace)
    def counted(*args: Any, **kwargs: Any) -> Any:
        nested = getattr(thread, "tracing", False)  # The body of a tf.cond is traced here too.
        counts.traces += not nested
        thread.tracing = True
        try:
            return trace(*args, **kwargs)
        finally:
            thread.tracing = nested

    func_graph.func_graph_from_py_func = counted


def _count_datasets(dataset_ops: Any) -> None:
    initialize = dataset_ops.DatasetV2.__init__

    def forget() -> None:
        counts.live_datasets -= 1

    @functools.wraps(initialize)
    def counted(dataset: Any, *args: Any, **kwargs: Any) -> None:
        initialize(dataset, *args, **kwargs)
        counts.live_datasets += 1
        weakref.finalize(dataset, forget)

    dataset_ops.DatasetV2.__init__ = counted


def _keep_probes(sources: Sources, parser: Any) -> None:
    """AutoGraph compiles a function anew from its text, which has no probes."""
    parse_entity, ast_to_gast = parser.parse_entity, parser.gast.ast_to_gast

    def parse_with_probes(entity: Any, future_features: Any) -> Any:
        code = getattr(entity, "__code__", None)
        if code is not None and code.co_filename in sources:
            matches = [
                node
                for node in in_order(sources.tree(code.co_filename))
                if _identity(node) == (code.co_name, code.co_firstlineno)
            ]
            if len(matches) == 1 and "keras_leaks_" in ast.dump(matches[0]):
                return ast_to_gast(matches[0]), sources.text(code.co_filename)
        return parse_entity(entity, future_features)

    parser.parse_entity = parse_with_probes


def _identity(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, FUNCTIONS):
        return node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return None
