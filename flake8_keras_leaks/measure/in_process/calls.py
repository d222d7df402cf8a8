"""Watches the calls of one function in this process, for `runtime.assert_no_leak`."""

from __future__ import annotations

import asyncio
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from flake8_keras_leaks.measure.child.instrument import FUNCTION, RegionKey
from flake8_keras_leaks.measure.child.loading import is_installed
from flake8_keras_leaks.measure.child.meter import WARM_UP
from flake8_keras_leaks.measure.in_process.sampling import sampling
from flake8_keras_leaks.measure.judging.attribution import BOUNDED, OUTSIDE_MALLOC
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.results import results_of
from flake8_keras_leaks.measure.judging.trend import FLAT, GROWS, INCONCLUSIVE, MIN_PASSES
from flake8_keras_leaks.measure.report.sizes import parse_size, size
from flake8_keras_leaks.measure.report.text import kept_text

KEY = str(RegionKey(FUNCTION, 0, 0, 0, "the function that is called"))
# Calls, and the seconds that they may take. The first is to see a leak that is small or seldom and
# to let a cache fill, and the second is for a trend that is in doubt.
FEWEST_CALLS, THOROUGH, PATIENT = 16, (256, 10), (8192, 60)
MOST_KEPT = 512 * 1024 * 1024  # More calls could take the test machine's memory.


def describe_failure(
    function: Callable[[], object], calls: int | None, max_growth: int | str | None
) -> str | None:
    """Call a function again and again. Return None if it is shown to be flat, or else why not."""
    __tracebackhide__ = True
    if calls is not None and calls < MIN_PASSES:
        raise ValueError(f"calls must be at least {MIN_PASSES}, not {calls}")
    budget = None if max_growth is None else parse_size(str(max_growth))
    made, seconds, wanted = 0, 0.0, WARM_UP + (calls or FEWEST_CALLS)
    with ExitStack() as stack:
        sampler, samples_so_far = stack.enter_context(
            sampling(lambda frame: not is_installed(frame.f_code.co_filename), max_growth=budget)
        )
        call, callers = _awaiting(function, stack), len(sampler.counters.stack(sys._getframe()))
        while True:
            while made < wanted:
                started = time.monotonic()
                call()
                made, seconds = made + 1, seconds + time.monotonic() - started
                sampler.end_call(KEY, sys._getframe(), [("function", function)], made == wanted)
            results = results_of(samples_so_far())
            is_open = results[0].verdict == INCONCLUSIVE and results[0].reason != OUTSIDE_MALLOC
            most, longest = PATIENT if is_open else (0, 0) if calls else THOROUGH
            kept = max((level for _, level in results[0].curve), default=0)
            if made >= most or seconds >= longest or kept >= MOST_KEPT:
                break
            wanted *= 2
            del results  # Or these would count as growth.
    if results[0].verdict == FLAT:
        return None
    return "\n".join(line for each in results for line in _lines(each, made - WARM_UP, callers))


def _awaiting(function: Callable[[], object], stack: ExitStack) -> Callable[[], None]:
    """Return a function that calls the given one, and finishes a coroutine or a generator."""
    loop: asyncio.AbstractEventLoop | None = None

    async def finish(work: object) -> None:
        if inspect.isawaitable(work):
            await work
        elif inspect.isasyncgen(work):
            async for _ in work:
                pass

    def call() -> None:
        __tracebackhide__ = True
        nonlocal loop
        work = function()
        for _ in work if inspect.isgenerator(work) else ():
            pass
        if inspect.isawaitable(work) or inspect.isasyncgen(work):
            loop = loop or stack.enter_context(closing(asyncio.new_event_loop()))
            if asyncio._get_running_loop() is None:
                loop.run_until_complete(finish(work))
            else:  # As in a notebook. A thread runs one event loop at a time.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(loop.run_until_complete, finish(work)).result()

    return call


def _lines(found: Measurement, calls: int, callers: int) -> Iterator[str]:
    if found.verdict != GROWS and found.reason != BOUNDED:
        low, high = (size(each or 0) for each in (found.growth.low, found.growth.high))
        yield f"Cannot tell after {calls} calls ({found.reason}): each keeps {low} to {high}."
        if found.reason != OUTSIDE_MALLOC:
            yield "Give it inputs of one size, more `calls`, or a `max_growth` above that."
    elif found.cause and found.candidate:
        yield (
            f"Each call keeps {kept_text(found)}, over {calls} calls. "
            f"Cause: {found.cause.name}; {found.candidate.explanation}."
        )
        yield from (f"  at {path}:{line}" for path, line in found.stack[callers:])
        yield from filter(None, [found.cause.advice])
