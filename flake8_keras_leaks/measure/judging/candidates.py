"""Finds the candidate causes of a region's growth in its samples."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from flake8_keras_leaks.measure.child import counters
from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.meter import THRESHOLD
from flake8_keras_leaks.measure.child.sampler import SLIGHT
from flake8_keras_leaks.measure.child.weights import BYTES
from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.measure.judging.causes import Cause
from flake8_keras_leaks.measure.judging.samples import FilledContainer, Series

KERNEL_BYTES = 40 * 1024  # An entry of the kernel cache, as the proof measures it.
DATASET_BYTES = 256 * 1024  # A stage with a traced function.
IN_STEP = 0.4  # The part of the growth that has to come in the steps in which a count rises.
MOST_LAYERS = 300  # A loop with more passes is not stacking the layers of one model.
BUILDING_A_LAYER = ("__init__", "build", "from_config")  # Nor is any other handler.


class CandidateCause(NamedTuple):
    cause: Cause | None  # None for growth that is meant: the layers of one model.
    stack: Stack
    size: int | None = None  # The bytes for each pass that it explains. None if it can be any.
    holder: str | None = None
    example: str = ""
    # As with a finding, a model is attributed to the region's own statement, not to a layer's line.
    attributed_to_caller: bool = False

    @property
    def is_vague(self) -> bool:
        """Whether the candidate rests on weighing statements alone."""
        return self.cause in (causes.UNKNOWN, causes.LARGER_ARRAY)

    @property
    def explanation(self) -> str:
        template = self.cause.explanation if self.cause else ""
        return template.format(holder=f"`{self.holder}`", example=self.example)


class Rise(NamedTuple):
    """Describes a counter that goes up whenever the memory does."""

    stack: Stack
    per_pass: float
    example: str


Rises = defaultdict[str, list[Rise]]  # By kind, in the order in which they first happened.


def candidate_causes(series: Series, first: int, bytes_per_pass: int) -> Iterator[CandidateCause]:
    """Yield each thing that could explain a region's growth, likeliest first.

    `first` is the index of the first sample that counts.
    """
    rises = rising_counters(series, first)
    yield from _in_containers(series, rises, bytes_per_pass)
    yield from _in_live_objects(series, rises)
    if all(sample.taping for sample in series.samples[first:]):
        stack = _heaviest_line(series) or series.samples[-1].stack
        yield CandidateCause(causes.TAPE, stack, attributed_to_caller=True)
    yield from _in_caches(rises, bytes_per_pass)
    yield _fallback(series)


def _filling(series: Series) -> dict[FilledContainer, int]:
    """Return the containers that are being filled, with the bytes that each gets in a pass.

    The latest inspection decides, unless it was too short: a container that gets an item only now
    and then may have got none in so few passes.
    """
    inspections = [each for each in series.inspections() if each.kept >= SLIGHT]
    latest = {
        each.path: (each, each.added * each.bytes_per_item // seen.passes)
        for seen in inspections
        for each in seen.containers
        if seen is inspections[-1] or each.added * inspections[-1].passes < seen.passes
    }
    return dict(latest.values())


def _in_containers(series: Series, rises: Rises, bytes_per_pass: int) -> Iterator[CandidateCause]:
    containers = _filling(series)
    models = rises[counters.MODELS]
    with_models = [each for each in containers if each.model and models]
    least = max(1, min(THRESHOLD, bytes_per_pass / 4))
    for each, size in sorted(containers.items(), key=lambda pair: -pair[1]):
        if size >= least and not (each in with_models or each.holds_more or each.what == BYTES):
            cause = causes.BOUNDED if each.is_bounded else causes.CONTAINER
            yield CandidateCause(
                cause, each.stack or _heaviest_line(series), size, each.path, each.what
            )
    for each in with_models:
        # Where a library fills the container, the line to show is the one that builds the model.
        stack, holder = each.stack or models[-1].stack, f"{each.path}{each.model}"
        yield CandidateCause(
            causes.HELD_MODELS, stack, holder=holder, attributed_to_caller=not each.stack
        )
    for each in containers:
        if each.holds_more and each.stack and each not in with_models:
            yield CandidateCause(causes.AUTOGRAD, each.stack, holder=each.path)


def _in_live_objects(series: Series, rises: Rises) -> Iterator[CandidateCause]:
    for kind, cause in (
        (counters.OBJECT_TRACES, causes.OBJECT_TRACES),
        (counters.VALUE_TRACES, causes.VALUE_TRACES),
        (counters.SHAPE_TRACES, causes.SHAPE_TRACES),
    ):
        yield from (CandidateCause(cause, rise.stack, example=rise.example) for rise in rises[kind])
    # The last of a pass's models is the whole, and those before it are its parts.
    for rise in rises[counters.MODELS][-1:]:
        yield CandidateCause(causes.LIVE_MODELS, rise.stack, attributed_to_caller=True)
    built = rises[counters.MODELS_BUILT]
    for kind, cause in (
        (counters.XLA, causes.XLA),
        (counters.JAX, causes.JAX),
        (counters.GRADIENTS, causes.GRADIENTS),
    ):
        # From TensorFlow 2.22 on, a gradient is still registered but lets go of its graph.
        if rises[kind] and (kind != counters.GRADIENTS or rises[counters.GRAPHS]):
            yield CandidateCause(
                cause, (built or rises[kind])[0].stack, attributed_to_caller=bool(built)
            )
    yield from (
        CandidateCause(causes.DATA_SOURCES, rise.stack) for rise in rises[counters.SOURCES][:1]
    )
    yield from (CandidateCause(causes.FIGURES, rise.stack) for rise in rises[counters.FIGURES][:1])
    for rise in rises[counters.DATASETS]:
        yield CandidateCause(causes.DATASETS, rise.stack, round(rise.per_pass * DATASET_BYTES))
    may_stack_layers = series.is_loop or series.function in BUILDING_A_LAYER
    if rises[counters.LAYERS] and not built and may_stack_layers and series.passes <= MOST_LAYERS:
        yield CandidateCause(None, rises[counters.LAYERS][0].stack)
    if ops := rises[counters.OPS]:
        yield CandidateCause(causes.GRAPH_OPS, max(ops, key=lambda rise: rise.per_pass).stack)


def _in_caches(rises: Rises, bytes_per_pass: int) -> Iterator[CandidateCause]:
    if names := rises[counters.NAMES] + rises[counters.OPTIMIZER_NAMES]:
        size = round(sum(rise.per_pass for rise in names) * KERNEL_BYTES)
        if built := rises[counters.MODELS_BUILT]:
            is_loaded = built[0].example == counters.LOADED
            cause = causes.LOADED_MODELS if is_loaded else causes.NEW_MODELS
            yield CandidateCause(cause, built[0].stack, size, attributed_to_caller=True)
        elif layers := rises[counters.LAYERS_BUILT]:
            yield CandidateCause(causes.NEW_LAYERS, layers[0].stack, size)
        else:
            cause = (
                causes.NEW_OPTIMIZERS if rises[counters.OPTIMIZER_NAMES] else causes.NEW_VARIABLES
            )
            first = (rises[counters.OPTIMIZER_NAMES] or names)[0]
            yield CandidateCause(cause, first.stack, size, example=repr(first.example))
    for kind, cause in (
        (counters.SEEDS, causes.SEEDS),
        (counters.TOKENS, causes.PY_FUNCTIONS),
        (counters.DATASET_SHAPES, causes.DATASET_SHAPES),
    ):
        for rise in rises[kind]:
            size = round(rise.per_pass * KERNEL_BYTES)
            # oneDNN can keep far more for the same shapes, and they have one cure.
            is_minor = kind == counters.DATASET_SHAPES and size < bytes_per_pass / 2
            if not (is_minor and rises[counters.ONEDNN_SHAPES]):
                yield CandidateCause(cause, rise.stack, size, example=rise.example)
    yield from (
        CandidateCause(causes.KEPT_GRAPHS, rise.stack) for rise in rises[counters.GRAPHS][:1]
    )
    for rise in rises[counters.ONEDNN_SHAPES][:1]:
        yield CandidateCause(causes.ONEDNN_SHAPES, rise.stack, example=rise.example)


def rising_counters(series: Series, first: int) -> Rises:
    """Return the counters that go up with the memory, from the sample `first` on."""
    samples = series.samples[first:]
    steps = [max(after.level - before.level, 0) for before, after in pairwise(samples)]
    passes = samples[-1].passes[series.key] - samples[0].passes[series.key]
    changes: Counter[tuple[str, Stack]] = Counter()
    rose_in: defaultdict[tuple[str, Stack], list[int]] = defaultdict(list)
    examples = {}
    for sample, step in zip(samples[1:], steps, strict=True):
        for kind, stack, change, example in sample.counter_changes:
            changes[kind, stack] += change
            examples[kind, stack] = example
            if change > 0:
                rose_in[kind, stack].append(step)
    rises = defaultdict(list)
    for (kind, stack), change in changes.items():
        its_steps = rose_in[kind, stack]
        if change >= 2 and len(its_steps) >= 2 and sum(its_steps) >= sum(steps) * IN_STEP:
            rises[kind].append(Rise(stack, change / passes, examples[kind, stack]))
    return rises


def _fallback(series: Series) -> CandidateCause:
    """Return the candidate for growth that nothing else explains: a larger array, or unknown.

    An array whose size only varies is larger now and then, so it has to have grown each time.
    """
    larger = [
        {
            each.path: each
            for each in seen.containers
            if each.what == BYTES and seen.kept / 2 < each.added < seen.kept * 2
        }
        for seen in series.inspections()[-2:]
    ]
    for path, array in larger[-1].items() if larger else ():
        if path in larger[0]:
            return CandidateCause(
                causes.LARGER_ARRAY, array.stack or _heaviest_line(series), holder=path
            )
    return CandidateCause(causes.UNKNOWN, _heaviest_line(series))


def _heaviest_line(series: Series) -> Stack:
    """Return the stack of the statement that keeps about as much as the whole pass, or ().

    Calls are followed down for as long as one statement keeps about as much as all of them do. The
    statement that adds the most may only make something that a later one frees.
    """
    weighed = [each for each in series.inspections() if each.lines and each.kept > 0]
    if not weighed:
        return ()
    lines, kept = weighed[-1].lines, weighed[-1].kept
    found: Stack = ()
    while True:
        below: Counter[Stack] = Counter()
        for stack, size in lines.items():
            if len(stack) > len(found) and stack[: len(found)] == found:
                below[stack[: len(found) + 1]] += size
        best = min(below, key=lambda stack: abs(below[stack] - kept), default=None)
        if best is None or below[best] < kept / 4:
            return found
        if found and below[best] > 2 * kept and len(found) >= len(series.samples[-1].stack):
            return found  # A function's variables are freed in its caller's statement.
        found = best
