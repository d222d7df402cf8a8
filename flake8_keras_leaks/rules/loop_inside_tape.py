"""One `GradientTape` spans a loop over batches or epochs.

## The problem

The rule finds a loop over a dataset, batches or epochs inside `with tf.GradientTape()`.

The tape holds every intermediate tensor of every batch until it is used, so memory grows with the
length of the data, which is what batching is meant to prevent.

## The cure

Open one tape for each step. For one update over many batches, add up their gradients.

## What stays quiet

A loop over layers, weights, time steps or the steps of an episode, and the tasks or inner steps
of meta-learning.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind
from flake8_keras_leaks.analysis.parsing.nodes import names_in
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.knowledge import words
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report
from flake8_keras_leaks.rules.helpers.unrolling import Unrolled, outermost

CODE = "KLK502"
SUSPECTS = [Suspect(managed=[Meaning.LOOP], anywhere=[Meaning.TAPE])]


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    loops = []
    for region in timeline.regions:
        if region.role is Role.LOOP and region.tape_in and region.is_long():
            ops = region.repeated(Effect.OP)
            if ops and not region.has(Effect.TAPE) and _is_over_batches(region):
                loops.append(Unrolled(region, region, ops[0]))
    for loop, _, op in outermost(loops):
        text = (
            "one GradientTape spans {loop} over batches, and holds the tensors of them all; "
            "open a tape for each step"
        )
        is_opened_here = bool(loop.tape_in and loop.tape_in.path == context.path)
        yield Report(op, loop, text, on_header=True, needs_caller=is_opened_here)


def _is_over_batches(loop: Region) -> bool:
    header, target = list(names_in(loop.header)), list(names_in(loop.target))
    if not loop.iterable or any(map(words.META_LEARNING.matches, header + target)):
        return False
    parts = loop.iterable.zipped or [loop.iterable]
    if any(part.kind in (Kind.DATASET, Kind.SOURCE) for part in parts):
        return True
    tapes = loop.timeline.events[Effect.TAPE]
    opened = max((tape.time for tape in tapes if tape.time < loop.start), default=loop.start)
    if any(part.kind in (Kind.CONTAINER, Kind.TENSOR) and part.born >= opened for part in parts):
        target = []  # What was worked out under the tape is the parts of one step.
    # `range(batch_size)` walks the samples of one batch.
    if any(map(words.BATCH_SIZE.matches, header)):
        return len(set(header)) > 2
    # `for sample in batch` does too.
    named = target + [name for name in header if not words.ONE_BATCH.matches(name)]
    return any(map(words.BATCHES.matches, named))
