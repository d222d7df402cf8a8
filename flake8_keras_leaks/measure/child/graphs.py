"""Counts TensorFlow's graph work, and keeps the probes in code that AutoGraph converts."""

from __future__ import annotations

import ast
import functools
import sys
import threading
import weakref
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .hooks import DATASET_CREATED, OP_CREATED, TRACED, Hooks
from .instrument import FUNCTIONS, in_order

if TYPE_CHECKING:
    from .loading import PlannedFiles

counts = SimpleNamespace(ops=0, traces=0, constant_bytes=0, live_datasets=0)


def building_graph() -> bool:
    executing_eagerly = getattr(sys.modules.get("tensorflow"), "executing_eagerly", None)
    return executing_eagerly is not None and not executing_eagerly()


def hook_on_import(files: PlannedFiles | None = None) -> None:
    hooks = Hooks()
    hooks.after(OP_CREATED, _count_op)
    hooks.wrap(TRACED, _counting_traces)
    hooks.after(DATASET_CREATED, _count_dataset)
    if files is not None:
        keep_probes = functools.partial(_keep_probes, files)
        hooks.on_import("tensorflow.python.autograph.pyct.parser", keep_probes)


def _count_op(op: Any, /, *_: Any, **__: Any) -> None:
    counts.ops += 1
    if op.type == "Const":
        value = op.outputs[0]
        counts.constant_bytes += (value.shape.num_elements() or 0) * value.dtype.size


def _counting_traces(trace: Any) -> Any:
    thread = threading.local()

    def counted(*args: Any, **kwargs: Any) -> Any:
        nested = getattr(thread, "tracing", False)  # The body of a tf.cond is traced here too.
        counts.traces += not nested
        thread.tracing = True
        try:
            return trace(*args, **kwargs)
        finally:
            thread.tracing = nested

    return counted


def _count_dataset(_: None, dataset: Any, /, *__: Any, **___: Any) -> None:
    def forget() -> None:
        counts.live_datasets -= 1

    counts.live_datasets += 1
    weakref.finalize(dataset, forget)


def _keep_probes(files: PlannedFiles, parser: Any) -> None:
    """Make AutoGraph's parser return the tree with probes for a function that has them.

    AutoGraph compiles a function anew from its text, which has no probes.
    """
    parse_entity, ast_to_gast = parser.parse_entity, parser.gast.ast_to_gast

    def parse_with_probes(entity: Any, future_features: Any) -> Any:
        code = getattr(entity, "__code__", None)
        if code is not None and code.co_filename in files:
            matches = [
                node
                for node in in_order(files.tree(code.co_filename))
                if _identity(node) == (code.co_name, code.co_firstlineno)
            ]
            if len(matches) == 1 and "keras_leaks_" in ast.dump(matches[0]):
                return ast_to_gast(matches[0]), files.text(code.co_filename)
        return parse_entity(entity, future_features)

    parser.parse_entity = parse_with_probes


def _identity(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, FUNCTIONS):
        return node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return None
