"""All the tuning of Python's garbage collector.

At Python's own pace, each syntax tree is scanned several times while it is still in use, and the
caches again and again. Between two files almost nothing is alive, so collecting then is cheap.
"""

from __future__ import annotations

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

NEW_OBJECTS = 100_000  # Below so many, Python starts no collection of its own accord.
FILES_BETWEEN_MIDDLE_COLLECTIONS = 25
# Before version 4, pyflakes leaves trees as cycles, and some live to be old. Garbage of middle age
# is the sign of that. Without it, a full collection would only scan the caches.
GARBAGE_WORTH_A_FULL_COLLECTION = 300_000

_middle_aged_garbage = 0


def between_files() -> None:
    """For a process whose only job is to lint."""
    global _middle_aged_garbage
    _take_over()
    gc.collect(0)
    if gc.get_count()[1] >= FILES_BETWEEN_MIDDLE_COLLECTIONS:
        _middle_aged_garbage += gc.collect(1)
    if _middle_aged_garbage >= GARBAGE_WORTH_A_FULL_COLLECTION:
        _middle_aged_garbage = 0
        gc.collect()


@cache
def _take_over() -> None:
    gc.set_threshold(NEW_OBJECTS, 2 * FILES_BETWEEN_MIDDLE_COLLECTIONS, 1_000)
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
