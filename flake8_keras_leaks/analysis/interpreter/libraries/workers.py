"""Functions that are run for each item or task, by a pool, an executor, a thread or pandas.

A worker outlives its task, so what one task leaves behind is there for the next. The function is
walked as a handler, and so a finding goes inside it: clearing in the loop that hands out the tasks
would not reach the workers.
"""

from __future__ import annotations

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.operations import attributes
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.timeline import Role
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Container,
    Instance,
    Value,
    whole_number,
)
from flake8_keras_leaks.knowledge.schema import Meaning, Row


def run(
    walk: Walk, row: Row, function: Value, receiver: Value | None, arguments: Arguments
) -> None:
    position = row.position or 0
    # The pool is the call's receiver, or the argument before the function, as in run_in_executor.
    pool = arguments.get(position - 1) if position and row.meaning is Meaning.TASK else receiver
    pools = [each for each in pool.options if not each.is_none] if pool else []
    if not all(each.label for each in pools):
        return  # Its workers may end after each task.
    walk.footprint.is_complete = False
    passes = None
    if not _is_handed_out_repeatedly(walk, row, pools):
        items = arguments.get(position + 1, "iterable")
        if row.meaning is not Meaning.EACH or _has_a_worker_for_each(pools, items):
            return
        passes = items.length if items else None
    results = Container(walk.now, [], False)
    with walk.once(walk.open_regions), walk.repeating(Role.HANDLER, row) as region:
        region.passes = passes
        walk.keep(results, [walk.call(function, walk.anything())])


def start_thread(walk: Walk, thread: Instance) -> None:
    if row := knowledge.thread_base(base.label for base in thread.of.library_bases):
        run(walk, row, attributes.get_attribute(walk, thread, "run"), None, Arguments())


def _is_handed_out_repeatedly(walk: Walk, row: Row, pools: list[Value]) -> bool:
    """Whether this call is made again and again, for the same workers."""
    # A loop that starts threads mostly starts a few lasting ones, each with a model of its own.
    roles = [Role.HANDLER] + [Role.LOOP, Role.TRIAL] * (row.meaning is not Meaning.THREAD)
    skipped, guard, region = walk.at_most_once_in, walk.guard, walk.region
    while guard:
        skipped, guard = skipped | (guard.regions if guard.subjects else 0), guard.outer
    while region and all(pool.born < region.start for pool in pools):
        repeats = region.role in roles and region.is_long() and not skipped & region.bit
        if repeats and not _has_a_worker_for_each(pools, region.iterable):
            return True
        region = region.parent
    return False


def _has_a_worker_for_each(pools: list[Value], items: Value | None) -> bool:
    # What a library's call gives holds the callee and then the arguments. The first is the size.
    sizes = [size for pool in pools for size in pool.holds[1:2]]
    return items is not None and any(
        size is part.origin
        or size.origin is part
        or 0 < (part.length or 0) <= (whole_number(size) or 0)
        for size in sizes
        for part in items.zipped or [items]
    )
