"""Watches the calls of one function in this process, for `runtime.assert_no_leak`."""

from __future__ import annotations

import sys
from collections.abc import Callable

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.instrument_all import FUNCTION, RegionKey
from flake8_keras_leaks.measure.child.loading import is_installed
from flake8_keras_leaks.measure.report.sizes import size
from flake8_keras_leaks.measure.watch.in_process import sampling
from flake8_keras_leaks.measure.watch.results import results_of

KEY = str(RegionKey(FUNCTION, 0, 0, 0, "the function that is called"))


def describe_growth(function: Callable[[], object], calls: int) -> str | None:
    """Call a function again and again, and return a text on its leaks, or None if it has none."""
    __tracebackhide__ = True
    if calls < meter.MIN_PASSES:
        raise ValueError(f"calls must be at least {meter.MIN_PASSES}, not {calls}")
    passes = meter.WARM_UP + calls
    with sampling(lambda frame: not is_installed(frame.f_code.co_filename), passes) as (
        sampler,
        samples,
    ):
        for _ in range(passes):
            function()
            sampler.sample_now(KEY, sys._getframe(), [("function", function)])
    lines, callers = [], len(sampler.counters.stack(sys._getframe()))
    for result in results_of(samples):
        if result.verdict == meter.GROWS and result.cause and result.candidate:
            lines.append(
                f"Each call keeps {size(result.bytes_per_pass or 0)}, over {calls} calls. "
                f"Cause: {result.cause.name}; {result.candidate.explanation}."
            )
            lines += [f"  at {path}:{line}" for path, line in result.stack[callers:]]
            lines.append(result.cause.advice)
    return "\n".join(filter(None, lines)) or None
