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

THRESHOLDS = 100_000, 200, 1_000  # So that Python seldom starts a collection of its own accord.


def between_files() -> None:
    """For a process whose only job is to lint. Now is when the least is alive."""
    _collect_seldom()
    gc.collect(0)


@cache
def _collect_seldom() -> None:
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
