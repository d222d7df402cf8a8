"""All the tuning of Python's garbage collector.

Syntax trees and the analysis's values are many small objects that live briefly. At Python's own
pace each is scanned several times while it is still in use, and the caches are scanned again and
again.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# With a larger first one, garbage has left the CPU's cache by the time that it is freed.
THRESHOLDS = 5_000, 100, 10


def collect_seldom() -> None:
    """For the rest of a process whose only job is to lint."""
    gc.set_threshold(*THRESHOLDS)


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
