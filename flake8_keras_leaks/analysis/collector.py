"""All the tuning of Python's garbage collector. The plugin only pauses it.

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
MOST_NEW_OBJECTS_IN_A_PAUSE = 300_000


def between_files() -> None:
    """Collect what one file left, and keep the caches. It is for a process that only lints."""
    _take_over()
    gc.collect()  # It scans only what is new since the last file.
    keep_all_so_far()


def between_walks() -> None:
    """Collect during a pause, if a file's walks have made so much that it could fill the memory."""
    if gc.get_count()[0] > MOST_NEW_OBJECTS_IN_A_PAUSE:
        gc.collect(1)


@cache
def _take_over() -> None:
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(keep_all_so_far)  # Or Python frees the caches one object at a time as it ends.


def collect_all() -> None:
    """Free the caches that have been dropped, which `between_files` would keep for ever."""
    if _take_over.cache_info().currsize:
        gc.unfreeze()
    gc.collect()


def keep_all_so_far() -> None:
    """Spare all that is alive now from ever being scanned again."""
    gc.freeze()


@contextmanager
def paused() -> Iterator[None]:
    was_on, collections = gc.isenabled(), gc.get_count()[2]
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[2] > collections:
            gc.collect()  # What outlived `between_walks` counts as old, and would wait for long.
        if was_on:
            gc.enable()
