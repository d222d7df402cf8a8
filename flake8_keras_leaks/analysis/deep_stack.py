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
        return executor.submit(work).result()


@contextmanager
def _roomy_interpreter() -> Iterator[None]:
    limit, stack = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES)
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(stack)
