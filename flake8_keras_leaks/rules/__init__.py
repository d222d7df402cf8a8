"""One file for each rule. Its docstring is the start of its page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from ..analysis.timeline import Timeline
from . import (
    array_in_graph,
    clear_session_not_enough,
    compile_in_loop,
    dataset_chain_in_loop,
    function_in_loop,
    graph_op_in_loop,
    layer_in_call,
    load_in_loop,
    loop_inside_tape,
    missing_clear_session,
    model_in_loop,
    model_per_request,
    ops_in_mask_loop,
    optimizer_in_loop,
    predict_in_loop,
    py_function_in_loop,
    python_argument_retrace,
    save_in_loop,
    seeded_random_in_loop,
    sequence_per_fit,
    shape_retrace,
    unrolled_loop,
)
from .common import Context, Report


class Rule(Protocol):
    CODE: str

    def check(self, timeline: Timeline, context: Context) -> Iterator[Report]: ...


# Of two reports of one family on one loop, the first stands. So the more specific rule is first.
DEFAULT_RULES: tuple[Rule, ...] = (
    clear_session_not_enough,
    missing_clear_session,
    model_per_request,
    model_in_loop,
    load_in_loop,
    compile_in_loop,
    layer_in_call,
    optimizer_in_loop,
    function_in_loop,
    python_argument_retrace,
    shape_retrace,
    py_function_in_loop,
    sequence_per_fit,
    dataset_chain_in_loop,
    ops_in_mask_loop,
    unrolled_loop,
    graph_op_in_loop,
    array_in_graph,
    seeded_random_in_loop,
    loop_inside_tape,
)
OPT_IN_RULES: tuple[Rule, ...] = (predict_in_loop, save_in_loop)
