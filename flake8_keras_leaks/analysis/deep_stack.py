"""Runs work that recurses as deeply as the limits in limits.py and calls.py allow."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
STACK_BYTES = 255 * 2**20  # On Windows, CPython refuses 256 MiB or more.
RECURSION_LIMIT = 200_000
_ONE_AT_A_TIME = threading.Lock()  # The caches, and the limits above, are the whole process's.


def on_a_deep_stack(work: Callable[[], T]) -> T:
    with _ONE_AT_A_TIME, _roomy_interpreter(), ThreadPoolExecutor(1) as executor:
        return executor.submit(_in_a_large_frame, work).result()


def _in_a_large_frame(work: Callable[[], T]) -> T:
    return work()


# From 3.11 on, CPython keeps frames in blocks of 16 KiB, which it maps and unmaps each time that
# the stack crosses the end of one. A frame of just over 1 MiB gets 2, and others use the rest.
_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=2**17)


@contextmanager
def _roomy_interpreter() -> Iterator[None]:
    limit, stack = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES)
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(stack)
