"""All the tuning of Python's garbage collector.

Syntax trees and the analysis's values are many small objects that live briefly. At Python's own
pace each is scanned several times while it is still in use, and the caches are scanned again and
again.
"""

from __future__ import annotations

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# With a larger first one, garbage has left the CPU's cache by the time that it is freed.
THRESHOLDS = 5_000, 100, 10


@cache
def collect_seldom() -> None:
    """For the rest of a process whose only job is to lint."""
    gc.set_threshold(*THRESHOLDS)
    atexit.register(keep_all_so_far)  # Or Python frees the caches one object at a time as it ends.


def keep_all_so_far() -> None:
    """What is alive now is never scanned again."""
    gc.freeze()


@contextmanager
def paused() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
