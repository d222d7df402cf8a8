"""The one way of measuring memory, shared by `keras-leaks confirm` and the runtime tests.

Standard library only, Python 3.8 and later, and it imports nothing of this package. An
interpreter that lacks the package loads it by path: `meter = runpy.run_path(path)`, or importlib.

1. Start the measured process with `{**os.environ, **ENVIRONMENT}`. It cannot be set later.
2. Call `freeze()` once, after the heavy imports. Forking afterwards is fine.
3. Append `bytes_in_use()` to a list at the same point of every pass, from the first pass on:
   `WARM_UP + PASSES` samples in all, and no fewer than `WARM_UP + MIN_PASSES`.
4. Give that list to `growth()`, in any process. It drops the warm-up itself.

    freeze()
    samples = []
    for _ in range(WARM_UP + PASSES):
        one_pass()
        samples.append(bytes_in_use())
    verdict, bytes_per_pass, reason = growth(samples)
"""

from __future__ import annotations

import ctypes
import gc
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

ENVIRONMENT = {
    "PYTHONMALLOC": "malloc",  # Python's own pools would hide its objects from malloc's count.
    # glibc counts the freed blocks in its per-thread caches as in use.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}

WARM_UP = 3  # Passes that fill caches and start TensorFlow's runtime. They do not count.
PASSES = 8  # Passes measured after those, by default.
MIN_PASSES = 3  # With fewer there is no verdict.
THRESHOLD = 24 * 1024  # Bytes for each pass. Healthy Keras loops stay below it.

GROWS, FLAT, INCONCLUSIVE = "grows", "flat", "inconclusive"
TOO_FEW, TOO_NOISY = "too few passes", "too noisy"


class Gauge(NamedTuple):
    name: str
    exact: bool
    read: Callable[[], int]


class Growth(NamedTuple):
    verdict: str
    bytes_per_pass: int | None  # None with too few passes.
    reason: str | None = None  # Why it is inconclusive.


def freeze() -> None:
    """Hide what exists now from the collector, which makes each later sample far cheaper."""
    gc.collect()
    gc.freeze()


def bytes_in_use() -> int:
    """The memory that this process holds once its garbage is collected."""
    gc.collect()
    return GAUGE.read()


def growth(samples: Sequence[int], threshold: int = THRESHOLD, warm_up: int = WARM_UP) -> Growth:
    """Judge the memory in use after each pass, warm-up passes included."""
    levels = samples[warm_up - 1 :]
    steps = sorted(levels[i] - levels[i - 1] for i in range(1, len(levels)))
    if len(steps) < MIN_PASSES:
        return Growth(INCONCLUSIVE, None, TOO_FEW)
    typical = round(statistics.median(steps))
    # One step up is a cache that fills or a table that doubles. It is no trend.
    sustained = round(statistics.mean(steps[:-1]))
    if sustained < threshold:
        return Growth(FLAT, min(typical, round(statistics.mean(steps))))
    if -steps[0] > sum(steps) / 2:  # One pass gave back much of what the others kept.
        return Growth(INCONCLUSIVE, typical, TOO_NOISY)
    if typical >= threshold:
        return Growth(GROWS, typical)
    if sum(step >= threshold for step in steps) >= MIN_PASSES:  # Only some passes keep memory.
        return Growth(GROWS, round(statistics.mean(steps)))
    return Growth(INCONCLUSIVE, typical, TOO_NOISY)


def _glibc() -> Gauge:
    class Mallinfo2(ctypes.Structure):
        _fields_ = (
            ("arena_and_counts", ctypes.c_size_t * 4),
            ("hblkhd", ctypes.c_size_t),
            ("unused", ctypes.c_size_t * 2),
            ("uordblks", ctypes.c_size_t),
            ("free", ctypes.c_size_t * 2),
        )

    mallinfo2 = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo2.restype = Mallinfo2

    def read() -> int:
        info = mallinfo2()
        return int(info.uordblks + info.hblkhd)

    return Gauge("heap in use (glibc)", True, read)


def _resident() -> Gauge:
    def read() -> int:
        with open("/proc/self/statm", "rb") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    read()
    return Gauge("resident memory", False, read)


def _peak() -> Gauge:
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return Gauge(
        "peak resident memory",
        False,
        lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit,
    )


def _best_gauge() -> Gauge:
    for candidate in (_glibc, _resident):
        try:
            return candidate()
        except (OSError, AttributeError):
            continue
    return _peak()


GAUGE = _best_gauge()
