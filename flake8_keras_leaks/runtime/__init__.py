"""Cures for TensorFlow's leaks, to call from your own program: `release` and `isolated`.

This folder stands alone, so you can copy it into a project (MIT licence). It needs Python 3.8 and
the standard library, and `isolated` needs loky as well. Importing it does not import TensorFlow.
Only `assert_no_leak`, which is for test suites, needs the installed package.
"""

from __future__ import annotations

from collections.abc import Callable

from .isolation import isolated
from .keras_release import release

__all__ = ["assert_no_leak", "isolated", "release"]


def assert_no_leak(
    function: Callable[[], object], *, calls: int | None = None, max_growth: int | str | None = None
) -> None:
    """Call a function again and again, and raise AssertionError unless memory is shown to be flat.

    It is called for as long as that takes to tell, and at least `calls` times after three to warm
    up. A coroutine is awaited. `max_growth` is what a call may keep, in bytes or as in "4K".
    Unlike the rest of this file, this needs flake8-keras-leaks to be installed.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    from flake8_keras_leaks.measure.in_process.calls import describe_failure

    if (failure := describe_failure(function, calls, max_growth)) is not None:
        raise AssertionError(failure)
