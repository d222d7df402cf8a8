"""All the tuning of Python's garbage collector.

Syntax trees and the analysis's values are many small objects that live briefly. At Python's own
pace each is scanned several times while it is still in use, which doubles what a file costs.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

YOUNG_OBJECTS = 100_000


def collect_seldom() -> None:
    """For the rest of a process whose only job is to lint."""
    if 0 < gc.get_threshold()[0] < YOUNG_OBJECTS:
        gc.set_threshold(YOUNG_OBJECTS)


def keep_all_so_far() -> None:
    """For a process that runs for long, once it has loaded what it will never free."""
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
